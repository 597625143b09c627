#include "src/cpu/integer/routines.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/integer/routines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/core/fork_safe.h"
#include "src/cpu/dense/product.h"
#include "src/cpu/integer/words-inl.h"
#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::integer::HWY_NAMESPACE {
namespace {

namespace simd = cpu::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
using ByteTag = hn::Rebind<uint8_t, WordTag>;

constexpr int64_t kLanes = simd::kLanesOf<WordTag>;
constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 ? WEFT_TARGET_IS_NEON : HWY_TARGET == HWY_AVX3;
constexpr int kDepthwiseVectors = 2;
static_assert(kLanes <= kMaxLanes);

// ---- Sums ----

template <class Product, int kVectors>
struct DenseTile {
  template <int kPixels>
  static HWY_INLINE void run(Block& block, int64_t first) {
    const WordTag d;
    Words sums[kPixels * kVectors];
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums[p * kVectors + v] = hn::Zero(d);
    }
    const std::byte* pixels[kPixels];
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) pixels[p] = block.image + block.pixel_offsets[first + p];

    const auto* weights = reinterpret_cast<const int32_t*>(block.weights);
    uintptr_t prefetch = block.prefetch;
    int64_t run = 0;
    do {
      int64_t at = block.run_offsets[run];
      const int64_t end = at + block.words * kWordBytes;
      do {
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
        prefetch += block.prefetch_step_bytes;
        add_word<kPixels>(pixels, at, weights, sums);
        weights += kVectors * kLanes;
      } while ((at += kWordBytes) != end);
    } while (++run != block.runs);
    block.prefetch = prefetch;

    int32_t* target = block.sums + first * kVectors * kLanes;
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v, target += kLanes) {
        hn::StoreU(sums[p * kVectors + v], d, target);
      }
    }
  }

  template <int kPixels>
  static HWY_INLINE void add_word(const std::byte* const* pixels, int64_t at,
                                  const int32_t* weights, Words* sums) {
    Words columns[kVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) columns[v] = Product::load(weights + v * kLanes);
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      int32_t word = 0;
      std::memcpy(&word, pixels[p] + at, sizeof word);
      const Words image = hn::Set(WordTag(), word);
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        sums[p * kVectors + v] = Product::add(sums[p * kVectors + v], image, columns[v]);
      }
    }
  }
};

template <int kVectors>
struct DepthwiseTile {
  template <int kPixels>
  static HWY_INLINE void run(Block& block, int64_t first) {
    const FloatTag d;
    Floats sums[kPixels * kVectors];
    WEFT_UNROLLED
    for (Floats& sum : sums) sum = hn::Zero(d);
    const std::byte* pixels[kPixels];
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) pixels[p] = block.image + block.pixel_offsets[first + p];

    const auto* weights = reinterpret_cast<const float*>(block.weights);
    int64_t tap = 0;
    do {
      const int64_t at = block.run_offsets[tap];
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v, weights += kLanes) {
        const Floats weight = hn::LoadU(d, weights);
        WEFT_UNROLLED
        for (int p = 0; p < kPixels; ++p) {
          const Floats x =
              hn::LoadU(d, reinterpret_cast<const float*>(pixels[p] + at) + v * kLanes);
          sums[p * kVectors + v] = hn::MulAdd(x, weight, sums[p * kVectors + v]);
        }
      }
    } while (++tap != block.runs);

    int32_t* target = block.sums + first * kVectors * kLanes;
    WEFT_UNROLLED
    for (int i = 0; i < kPixels * kVectors; ++i) {
      hn::StoreU(hn::ConvertTo(WordTag(), sums[i]), WordTag(), target + i * kLanes);
    }
  }
};

template <class Tile>
void multiply(Block& block) {
  int64_t pixel = 0;
  for (; pixel + 6 <= block.pixels; pixel += 6) Tile::template run<6>(block, pixel);
  for (; pixel + 2 <= block.pixels; pixel += 2) Tile::template run<2>(block, pixel);
  if (pixel < block.pixels) Tile::template run<1>(block, pixel);
}

// ---- Staging ----

// Calls `step(index, count)` for whole vectors and then for the rest, so that the first is quick.
template <class Step>
HWY_INLINE void for_vectors(int64_t count, int64_t lanes, const Step& step) {
  int64_t index = 0;
  for (; index + lanes <= count; index += lanes) step(index, static_cast<size_t>(lanes));
  if (index < count) step(index, static_cast<size_t>(count - index));
}

void stage_pairs(const Staging& given) {
  const Staging s = given;
  const hn::ScalableTag<int16_t> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const auto flip = hn::Set(bytes, s.flip);
  const auto zero = hn::Set(d, static_cast<int16_t>(s.zero));
  for_vectors(s.count, hn::MaxLanes(d), [&](int64_t index, size_t count) HWY_ATTR {
    const auto x =
        hn::PromoteTo(d, hn::Xor(simd::load_partial(bytes, s.source + index, count), flip));
    simd::store_partial(hn::Sub(x, zero), d, reinterpret_cast<int16_t*>(s.target) + index, count);
  });
}

[[maybe_unused]] void stage_quads(const Staging& given) {
  const Staging s = given;
  const hn::ScalableTag<uint8_t> d;
  const auto flip = hn::Set(d, s.flip);
  for_vectors(s.count, hn::MaxLanes(d), [&](int64_t index, size_t count) HWY_ATTR {
    const auto x = hn::Xor(simd::load_partial(d, s.source + index, count), flip);
    simd::store_partial(x, d, reinterpret_cast<uint8_t*>(s.target) + index, count);
  });
}

HWY_INLINE Floats load_centered(const uint8_t* source, size_t count, Words flip, Words zero) {
  const Words x = hn::PromoteTo(WordTag(), simd::load_partial(ByteTag(), source, count));
  return hn::ConvertTo(FloatTag(), hn::Sub(hn::Xor(x, flip), zero));
}

void stage_floats(const Staging& given) {
  const Staging s = given;
  const Words flip = hn::Set(WordTag(), s.flip);
  const Words zero = hn::Set(WordTag(), s.zero);
  for_vectors(s.count, kLanes, [&](int64_t index, size_t count) HWY_ATTR {
    float* target = reinterpret_cast<float*>(s.target) + index;
#pragma GCC unroll 2
    for (int64_t i = 0; i < s.repeats; ++i, target += kDepthwiseVectors * kLanes) {
      const uint8_t* source = s.source + i * s.source_stride + index;
      hn::StoreU(load_centered(source, count, flip, zero), FloatTag(), target);
    }
  });
}

// ---- Finishing ----

// Adding this rounds a small value to the nearest even integer, which lands in the lowest bits.
constexpr float kRounder = 0x1.8p23F;

HWY_INLINE Floats bounded(Floats x, const QuantizedConv::Range& range) {
  return hn::Min(hn::Max(x, hn::Set(FloatTag(), range.low)), hn::Set(FloatTag(), range.high));
}

HWY_INLINE void store_steps(Floats steps, int32_t zero_point, std::byte* target, size_t count) {
  const hn::RebindToUnsigned<WordTag> d;
  const auto rounded = hn::BitCast(d, hn::Add(steps, hn::Set(FloatTag(), kRounder)));
  const auto bytes = hn::Add(rounded, hn::Set(d, static_cast<uint32_t>(zero_point)));
  simd::store_partial(hn::TruncateTo(ByteTag(), bytes), ByteTag(),
                      reinterpret_cast<uint8_t*>(target), count);
}

// One vector of a block's columns.
class Columns {
 public:
  HWY_INLINE Columns(const Finishing& f, int64_t first, size_t count)
      : sums_(f.sums + first),
        stride_(f.sums_stride),
        scale_(simd::load_partial(FloatTag(), f.scales + first, count)),
        bias_(simd::load_partial(FloatTag(), f.biases + first, count)) {
    const WordTag d;
    const Words excess =
        hn::Mul(simd::load_partial(d, f.weight_sums + first, count), hn::Set(d, f.zero));
    offset_ = hn::Sub(simd::load_partial(d, f.offsets + first, count), excess);
  }

  HWY_INLINE Words sum(int64_t pixel) const {
    return hn::Add(hn::LoadU(WordTag(), sums_ + pixel * stride_), offset_);
  }
  HWY_INLINE Floats scaled(int64_t pixel) const {
    return hn::MulAdd(hn::ConvertTo(FloatTag(), sum(pixel)), scale_, bias_);
  }

 private:
  const int32_t* sums_;
  int64_t stride_;
  Floats scale_;
  Floats bias_;
  Words offset_;
};

// Calls `store(sums, scaled sums, element index, count)` for each vector of the block.
template <class Store>
HWY_INLINE void for_each_sum(const Finishing& f, const Store& store, int64_t first_pixel = 0) {
  const QuantizedConv::Range range = f.op->range;
  for_vectors(f.columns, kLanes, [&](int64_t column, size_t count) HWY_ATTR {
    const Columns columns(f, column, count);
#pragma GCC unroll 2
    for (int64_t pixel = first_pixel; pixel < f.pixels; ++pixel) {
      store(columns.sum(pixel), bounded(columns.scaled(pixel), range),
            pixel * f.output_stride + column, count);
    }
  });
}

// Stores `steps_of(scaled sums, element index, count)` for each vector of the block, as bytes.
template <class Steps>
HWY_INLINE void finish_bytes(const Finishing& f, const Steps& steps_of) {
  const int32_t zero_point = f.op->zero_point;
  int64_t pixel = 0;
#if HWY_TARGET == HWY_AVX2
  if (f.columns == 2 * kLanes) {
    const QuantizedConv::Range range = f.op->range;
    const Columns halves[2] = {{f, 0, kLanes}, {f, kLanes, kLanes}};
    for (; pixel + 2 <= f.pixels; pixel += 2) {
      Floats steps[4];
      WEFT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        steps[i] = steps_of(bounded(halves[i % 2].scaled(pixel + i / 2), range),
                            (pixel + i / 2) * f.output_stride + i % 2 * kLanes, kLanes);
      }
      std::byte* target = f.output + pixel * f.output_stride;
      store_two_pixels(steps, zero_point, target, target + f.output_stride);
    }
    if (pixel == f.pixels) return;
  }
#endif
  const auto store = [&](Words, Floats value, int64_t index, size_t count) HWY_ATTR {
    store_steps(steps_of(value, index, count), zero_point, f.output + index, count);
  };
  for_each_sum(f, store, pixel);
}

HWY_FLATTEN void finish(const Finishing& given) {
  // Copies, since a store of bytes could otherwise change any field.
  const Finishing f = given;
  const FloatTag d;
  if (f.dtype == DType::kI32) {
    for_each_sum(f, [&](Words sum, Floats, int64_t index, size_t count) HWY_ATTR {
      simd::store_partial(sum, WordTag(), reinterpret_cast<int32_t*>(f.output) + index, count);
    });
  } else if (f.dtype == DType::kF32) {
    for_each_sum(f, [&](Words, Floats value, int64_t index, size_t count) HWY_ATTR {
      simd::store_partial(value, d, reinterpret_cast<float*>(f.output) + index, count);
    });
  } else if (f.residual == nullptr) {
    finish_bytes(f, [](Floats steps, int64_t, size_t) HWY_ATTR { return steps; });
  } else {
    const QuantizedConv::Residual sum = f.op->residual.value_or(QuantizedConv::Residual());
    const int32_t flip = f.residual_is_signed ? 0x80 : 0;
    const Words flips = hn::Set(WordTag(), flip);
    const Words zero = hn::Set(WordTag(), sum.zero_point + flip);
    finish_bytes(f, [&](Floats steps, int64_t index, size_t count) HWY_ATTR {
      const Floats own = hn::Sub(hn::Add(steps, hn::Set(d, kRounder)), hn::Set(d, kRounder));
      const Floats other = load_centered(f.residual + index, count, flips, zero);
      const Floats total =
          hn::MulAdd(own, hn::Set(d, sum.own_scale), hn::Mul(other, hn::Set(d, sum.other_scale)));
      return bounded(total, sum.range);
    });
  }
}

template <class Product>
Tiles dense_tiles(Word word, void (*stage)(const Staging&)) {
  Tiles tiles{word, 2, {multiply<DenseTile<Product, 1>>, multiply<DenseTile<Product, 2>>}, stage};
  if constexpr (kHas32Registers) {
    tiles.panel_vectors = 4;
    tiles.multiply[2] = multiply<DenseTile<Product, 3>>;
    tiles.multiply[3] = multiply<DenseTile<Product, 4>>;
  }
  return tiles;
}

}  // namespace

Routines all_routines() {
  Routines routines{.lanes = kLanes, .finish = finish};
  routines.pairs = dense_tiles<Pairs>(Word::kPair, stage_pairs);
#if WEFT_HAS_QUADS
  routines.quads = dense_tiles<Quads>(Quads::kWord, stage_quads);
#endif
  routines.depthwise = {Word::kFloat,
                        kDepthwiseVectors,
                        {multiply<DepthwiseTile<1>>, multiply<DepthwiseTile<2>>},
                        stage_floats};
  return routines;
}

}  // namespace weft::cpu::integer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#endif

namespace weft::cpu::integer {
namespace {

// Asking is slow in a virtual machine, so each answer is kept.
bool has_dot_product([[maybe_unused]] Simd simd) {
#if HWY_ARCH_X86
  enum Register : uint8_t { kEax, kEbx, kEcx, kEdx };
  const auto has_feature = [](unsigned subleaf, Register where, unsigned bit) {
    unsigned r[4] = {};
    return __get_cpuid_count(7, subleaf, &r[kEax], &r[kEbx], &r[kEcx], &r[kEdx]) != 0 &&
           (r[where] >> bit & 1U) != 0;
  };
  static Lazy<bool> has_avx512_vnni;
  static Lazy<bool> has_avx_vnni;
  if (simd == Simd::kAvx512) return has_avx512_vnni.get([&] { return has_feature(0, kEcx, 11); });
  return has_avx_vnni.get([&] { return has_feature(1, kEax, 4); });
#elif HWY_ARCH_ARM_A64
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace

Routines routines_for(Simd simd) {
  Routines routines = WEFT_FOR_SIMD(simd, all_routines)();
  if (!has_dot_product(simd)) routines.quads = {};
  return routines;
}

}  // namespace weft::cpu::integer
#endif
