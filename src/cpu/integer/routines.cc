#include "src/cpu/integer/routines.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/integer/routines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/integer/finishing-inl.h"
#include "src/cpu/integer/words-inl.h"
#include "src/cpu/product/product.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::integer::HWY_NAMESPACE {
namespace {

constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 ? WEFT_TARGET_IS_NEON : HWY_TARGET == HWY_AVX3;
constexpr int kDepthwiseVectors = 2;
constexpr int64_t kWordBytes = sizeof(int32_t);
static_assert(kLanes <= kMaxLanes);

// ---- Sums ----

#if WEFT_MULTIPLIES_BY_LANE
using dense::HWY_NAMESPACE::load_in_order;
#endif

template <class Product, int kVectors>
struct DenseTile {
  template <int kPixels>
  static HWY_INLINE void run(Block& block, int64_t first) {
    const WordTag d;
    Words sums[kPixels][kVectors];
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums[p][v] = hn::Zero(d);
    }
    add_words(block, first, sums);
    if constexpr (Product::kWord == Word::kBoundedQuad) add_excess(block, first, sums);
    int32_t* target = block.sums + first * kVectors * kLanes;
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v, target += kLanes) hn::StoreU(sums[p][v], d, target);
    }
  }

  template <int kPixels>
  static HWY_INLINE void add_words(Block& block, int64_t first, Words (&sums)[kPixels][kVectors]) {
    const std::byte* pixels[kPixels];
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) pixels[p] = block.image + block.pixel_offsets[first + p];

    const auto* weights = reinterpret_cast<const int32_t*>(block.weights);
    uintptr_t prefetch = block.prefetch;
    const auto fetch_next = [&, step = block.prefetch_step_bytes] {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += step;
    };
    int64_t run = 0;
    do {
      int64_t at = block.run_offsets[run];
      const int64_t end = at + block.words * kWordBytes;
#if WEFT_MULTIPLIES_BY_LANE
      for (; kPixels == kTilePixels && at + 4 * kWordBytes <= end; at += 4 * kWordBytes) {
        WEFT_UNROLLED
        for (int v = 0; v < 4; ++v) fetch_next();
        const auto load = [weights](int i)
                              HWY_ATTR { return load_in_order<Words>(weights + i * kLanes); };
        const Words column = load(0);
        Words image[kPixels];
        WEFT_UNROLLED
        for (int p = 0; p < kPixels; ++p) image[p] = load_in_order<Words>(pixels[p] + at);
        dense::HWY_NAMESPACE::add_four_steps<Product>(sums, image, column, load);
        weights += 4 * kVectors * kLanes;
      }
      if (at == end) continue;
#endif
      do {
        fetch_next();
        add_word(pixels, at, weights, sums);
        weights += kVectors * kLanes;
      } while ((at += kWordBytes) != end);
    } while (++run != block.runs);
    block.prefetch = prefetch;
  }

  template <int kPixels>
  static HWY_INLINE void add_excess(const Block& block, int64_t first,
                                    Words (&sums)[kPixels][kVectors]) {
    constexpr int64_t kEntryWords = Excess::kHeaderWords + kLanes;
    const Excess& excess = block.excess;
    const int32_t* entry = excess.entries + excess.starts[0] * kEntryWords;
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      const int32_t* const end = excess.entries + excess.starts[v + 1] * kEntryWords;
      for (; entry != end; entry += kEntryWords) {
        const std::byte* const word =
            block.image + block.run_offsets[entry[0]] + entry[1] * kWordBytes;
        const Words weights = hn::LoadU(WordTag(), entry + Excess::kHeaderWords);
        WEFT_UNROLLED
        for (int p = 0; p < kPixels; ++p) {
          const Words image = load_word(word + block.pixel_offsets[first + p]);
          sums[p][v] = Product::add_word(sums[p][v], image, weights);
        }
      }
    }
  }

  template <int kPixels>
  static HWY_INLINE void add_word(const std::byte* const* pixels, int64_t at,
                                  const int32_t* weights, Words (&sums)[kPixels][kVectors]) {
    Words columns[kVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) columns[v] = hn::LoadU(WordTag(), weights + v * kLanes);
    WEFT_UNROLLED
    for (int p = 0; p < kPixels; ++p) {
      const Words image = load_word(pixels[p] + at);
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        sums[p][v] = Product::add_word(sums[p][v], image, columns[v]);
      }
    }
  }
};

#if WEFT_MULTIPLIES_BY_LANE
// One instruction multiplies the words of two pixels by those of two columns.
template <int kVectors>
struct MatrixTile {
  template <int kPixels>
  static HWY_INLINE void run(Block& block, int64_t first) {
    constexpr int kPairs = (kPixels + 1) / 2;
    constexpr int64_t kBytes = bytes_of(Word::kSignedOctet);
    const std::byte* pixels[2 * kPairs];
    WEFT_UNROLLED
    for (int p = 0; p < 2 * kPairs; ++p) {
      pixels[p] = block.image + block.pixel_offsets[first + std::min(p, kPixels - 1)];
    }
    int32x4_t sums[kPairs][2 * kVectors];
    WEFT_UNROLLED
    for (int p = 0; p < kPairs; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < 2 * kVectors; ++v) sums[p][v] = vdupq_n_s32(0);
    }
    const std::byte* weights = block.weights;
    const uintptr_t prefetch_step = block.prefetch_step_bytes;
    uintptr_t prefetch = block.prefetch;
    for (int64_t run = 0; run < block.runs; ++run) {
      int64_t at = block.run_offsets[run];
      const int64_t end = at + block.words * kBytes;
      do {
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
        prefetch += prefetch_step;
        add_word(pixels, at, weights, sums);
        weights += kVectors * kLanes * kBytes;
      } while ((at += kBytes) != end);
    }
    block.prefetch = prefetch;

    int32_t* target = block.sums + first * kVectors * kLanes;
    WEFT_UNROLLED
    for (int p = 0; p < kPairs; ++p, target += 2 * kVectors * kLanes) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        const int64x2_t left = vreinterpretq_s64_s32(sums[p][2 * v]);
        const int64x2_t right = vreinterpretq_s64_s32(sums[p][2 * v + 1]);
        vst1q_s32(target + v * kLanes, vreinterpretq_s32_s64(vzip1q_s64(left, right)));
        if constexpr (kPixels == 1) continue;
        vst1q_s32(target + (kVectors + v) * kLanes, vreinterpretq_s32_s64(vzip2q_s64(left, right)));
      }
    }
  }

  static HWY_INLINE int32x4_t add(int32x4_t sums, int8x16_t image, Words columns) {
    asm volatile(WEFT_NEWER_ARM "smmla %0.4s, %1.16b, %2.16b"
                 : "+w"(sums)
                 : "w"(image), "w"(columns.raw));
    return sums;
  }

  template <int kPairs>
  static HWY_INLINE void add_word(const std::byte* const* pixels, int64_t at,
                                  const std::byte* weights,
                                  int32x4_t (&sums)[kPairs][2 * kVectors]) {
    int8x16_t image[kPairs];
    WEFT_UNROLLED
    for (int p = 0; p < 2 * kPairs; p += 2) {
      image[p / 2] = vcombine_s8(vld1_s8(reinterpret_cast<const int8_t*>(pixels[p] + at)),
                                 vld1_s8(reinterpret_cast<const int8_t*>(pixels[p + 1] + at)));
    }
    constexpr int kAhead = 3;  // for cores that run in order
    Words columns[2 * kVectors];
    WEFT_UNROLLED
    for (int next = 0; next < 2 * kVectors + kAhead; ++next) {
      if (next < 2 * kVectors) columns[next] = load_in_order<Words>(weights + next * sizeof(Words));
      const int v = next - kAhead;
      if (v < 0) continue;
      WEFT_UNROLLED
      for (int p = 0; p < kPairs; ++p) sums[p][v] = add(sums[p][v], image[p], columns[v]);
    }
  }
};
#endif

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
HWY_NOINLINE void multiply(Block& block) {
  int64_t pixel = 0;
  for (; pixel + 6 <= block.pixels; pixel += 6) Tile::template run<6>(block, pixel);
  for (; pixel + 2 <= block.pixels; pixel += 2) Tile::template run<2>(block, pixel);
  if (pixel < block.pixels) Tile::template run<1>(block, pixel);
}

#if WEFT_NARROWS_IN_FOURS
// A whole tile's sums never leave the registers, and the next tile starts while they are narrowed.
template <class Product, int kVectors>
HWY_FLATTEN int64_t multiply_to_bytes(Block& block, const Finishing& given) {
  const WordTag d;
  const int64_t pixels = block.pixels / kTilePixels * kTilePixels;
  WEFT_UNROLLED
  for (int v = 0; v < kVectors; ++v) {
    hn::StoreU(Columns(given, v * kLanes, kLanes).offset(), d, block.sums + v * kLanes);
  }
  for (int64_t pixel = 0, fetched = 0; pixel < pixels; pixel += kTilePixels) {
    // Rows of outputs lie far apart, and are often in another core's cache.
    for (; fetched < std::min(pixel + 2 * kTilePixels, given.pixels); ++fetched) {
      const int64_t row = fetched * given.output_stride;
      asm volatile("prefetchw %0" : : "m"(given.output[row]));
      if (given.residual != nullptr) __builtin_prefetch(given.residual + row);
    }
    Words made[kTilePixels][kVectors];
    WEFT_UNROLLED
    for (int p = 0; p < kTilePixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) made[p][v] = hn::LoadU(d, block.sums + v * kLanes);
    }
    DenseTile<Product, kVectors>::add_words(block, pixel, made);

    Words sums[kTilePixels * kVectors];
    WEFT_UNROLLED
    for (int p = 0; p < kTilePixels; ++p) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums[p * kVectors + v] = copy_of(made[p][v]);
    }
    // Read only now: held in registers, its constants would crowd out the sums.
    asm volatile("" : : : "memory");
    const Finishing f = given;
    with_steps(f, [&](const QuantizedConv::Range& range, const auto& steps_of) HWY_ATTR {
      const Fours<kVectors> fours(f, range);
      WEFT_UNROLLED
      for (int p = 0; p < kTilePixels; p += 4 / kVectors) {
        fours.store(f, sums + p * kVectors, pixel + p, steps_of);
      }
    });
  }
  return pixels;
}
#endif

#if WEFT_HAS_QUADS
template <class Product>
void add_shifts(const Block& given, const int32_t* shifts, int64_t columns) {
  const Block block = given;
  const WordTag d;
  const hn::ScalableTag<uint8_t> bytes;
  const Words ones = hn::Set(d, 0x01010101);
  int32_t* sums = block.sums;
  for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
    Words total = hn::Zero(d);
    for (int64_t run = 0; run < block.runs; ++run) {
      const auto* values = reinterpret_cast<const uint8_t*>(block.image) +
                           block.pixel_offsets[pixel] + block.run_offsets[run];
      for_vectors(block.run_values, kLanes * kWordBytes, [&](int64_t at, size_t count) HWY_ATTR {
        const Words words = hn::BitCast(d, simd::load_partial(bytes, values + at, count));
        total = hn::Add(total, Product::add(hn::Zero(d), words, ones));
      });
    }
    total = hn::SumOfLanes(d, total);
    for_vectors(columns, kLanes, [&](int64_t column, size_t count) HWY_ATTR {
      const Words added = hn::Mul(total, simd::load_partial(d, shifts + column, count));
      hn::StoreU(hn::Add(hn::LoadU(d, sums), added), d, sums);
      sums += kLanes;
    });
  }
}

// One vector of channels along one row of a 3x3 depthwise convolution.
class PatchRow {
 public:
  HWY_INLINE PatchRow(const Patches& p, int64_t row, int64_t channel, size_t count)
      : flip_(hn::Set(WordTag(), p.flip * 0x010101)),
        padding_(hn::Set(WordTag(), p.zero * 0x010101)),
        count_(count),
        channels_(p.channels),
        width_(p.width) {
    int32_t inside = 0;
    WEFT_UNROLLED
    for (int tap = 0; tap < 3; ++tap) {
      const int64_t y = p.top + row * p.row_stride + tap * p.row_dilation;
      const bool is_inside = y >= 0 && y < p.height;
      rows_[tap] = p.image + (is_inside ? y : 0) * p.width * p.channels + channel;
      if (is_inside) inside |= 0xFF << (8 * tap);
    }
    has_padding_ = inside != 0xFFFFFF;
    inside_ = hn::Set(WordTag(), inside);
  }

  // Each lane's word has that channel's byte from each of the three rows.
  HWY_INLINE Words column(int64_t x) const {
    if (HWY_UNLIKELY(x < 0 || x >= width_)) return padding_;
    const auto load = [&](int tap)
                          HWY_ATTR { return load_bytes(rows_[tap] + x * channels_, count_); };
    const Words upper = hn::Or(hn::ShiftLeft<8>(load(1)), hn::ShiftLeft<16>(load(2)));
    const Words word = hn::Xor(hn::Xor(load(0), flip_), upper);
    return has_padding_ ? hn::Or(hn::And(inside_, word), hn::AndNot(inside_, padding_)) : word;
  }

 private:
  const uint8_t* rows_[3];
  Words flip_;
  Words padding_;
  Words inside_;
  bool has_padding_;
  size_t count_;
  int64_t channels_;
  int64_t width_;
};

template <class Product, int kStride>
HWY_FLATTEN void multiply_patches(const Patches& given) {
  const Patches p = given;
  const int64_t stride = round_up(p.columns, kLanes);
  for_vectors(p.columns, kLanes, [&](int64_t channel, size_t count) HWY_ATTR {
    const auto* weights = reinterpret_cast<const int32_t*>(p.weights) + channel;
    const Words taps[3] = {hn::LoadU(WordTag(), weights), hn::LoadU(WordTag(), weights + stride),
                           hn::LoadU(WordTag(), weights + 2 * stride)};
    int32_t* target = p.sums + channel;
    for (int64_t row = 0; row < p.rows; ++row) {
      const PatchRow image(p, row, channel, count);
      Words left = image.column(p.left);
      Words middle = kStride == 1 ? image.column(p.left + 1) : left;
      const int64_t end = p.left + p.row_pixels * kStride;
      for (int64_t x = p.left; x < end; x += kStride, target += stride) {
        if (kStride == 2) middle = image.column(x + 1);
        const Words right = image.column(x + 2);
        const Words sum = Product::add(hn::Zero(WordTag()), left, taps[0]);
        hn::StoreU(Product::add(Product::add(sum, middle, taps[1]), right, taps[2]), WordTag(),
                   target);
        left = kStride == 1 ? middle : right;
        middle = right;
      }
    }
  });
}
#endif

// ---- Staging ----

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

[[maybe_unused]] void stage_bytes(const Staging& given) {
  const Staging s = given;
  const hn::ScalableTag<uint8_t> d;
  const auto flip = hn::Set(d, s.flip);
  for_vectors(s.count, hn::MaxLanes(d), [&](int64_t index, size_t count) HWY_ATTR {
    const auto x = hn::Xor(simd::load_partial(d, s.source + index, count), flip);
    simd::store_partial(x, d, reinterpret_cast<uint8_t*>(s.target) + index, count);
  });
}

void stage_floats(const Staging& given) {
  const Staging s = given;
  const Centering centering(s.flip, s.zero);
  for_vectors(s.count, kLanes, [&](int64_t index, size_t count) HWY_ATTR {
    float* target = reinterpret_cast<float*>(s.target) + index;
#pragma GCC unroll 2
    for (int64_t i = 0; i < s.repeats; ++i, target += kDepthwiseVectors * kLanes) {
      const uint8_t* source = s.source + i * s.source_stride + index;
      hn::StoreU(centering.load(source, count), FloatTag(), target);
    }
  });
}

template <class Product>
constexpr Tiles dense_tiles(void (*stage)(const Staging&)) {
  Tiles tiles{
      Product::kWord, 2, {multiply<DenseTile<Product, 1>>, multiply<DenseTile<Product, 2>>}, stage};
  if constexpr (kHas32Registers) {
    tiles.panel_vectors = 4;
    tiles.multiply[2] = multiply<DenseTile<Product, 3>>;
    tiles.multiply[3] = multiply<DenseTile<Product, 4>>;
  }
#if WEFT_NARROWS_IN_FOURS
  // The other words take so long that their finishing hardly counts.
  if constexpr (Product::kWord == Word::kUnsignedQuad) {
    tiles.multiply_to_bytes[1] = multiply_to_bytes<Product, 2>;
    if constexpr (kHas32Registers) tiles.multiply_to_bytes[3] = multiply_to_bytes<Product, 4>;
  }
#endif
  return tiles;
}

constexpr Routines make_routines() {
  Routines routines{.lanes = kLanes, .finish = finish};
  routines.pairs = dense_tiles<Pairs>(stage_pairs);
#if WEFT_HAS_QUADS
  routines.quads = dense_tiles<Quads>(stage_bytes);
  routines.quads.add_shifts = add_shifts<Quads>;
  routines.patches[0] = multiply_patches<Quads, 1>;
  routines.patches[1] = multiply_patches<Quads, 2>;
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  routines.bounded_quads = dense_tiles<BoundedQuads>(stage_bytes);
  routines.bounded_quads.add_shifts = add_shifts<BoundedQuads>;
#elif WEFT_MULTIPLIES_BY_LANE
  routines.octets = {Word::kSignedOctet,
                     4,
                     {multiply<MatrixTile<1>>, multiply<MatrixTile<2>>, multiply<MatrixTile<3>>,
                      multiply<MatrixTile<4>>},
                     stage_bytes,
                     add_shifts<Quads>};
#endif
  routines.depthwise = {Word::kFloat,
                        kDepthwiseVectors,
                        {multiply<DepthwiseTile<1>>, multiply<DepthwiseTile<2>>},
                        stage_floats};
  return routines;
}

const Routines& all_routines() {
  static constexpr Routines kRoutines = make_routines();
  return kRoutines;
}

}  // namespace
}  // namespace weft::cpu::integer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::integer {

const Routines& routines_for(Simd simd) { return WEFT_FOR_SIMD(simd, all_routines)(); }

}  // namespace weft::cpu::integer
#endif
