// Turns the sums of the 8-bit convolution into its outputs.
#if defined(WEFT_CPU_INTEGER_FINISHING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_INTEGER_FINISHING_INL_H
#undef WEFT_CPU_INTEGER_FINISHING_INL_H
#else
#define WEFT_CPU_INTEGER_FINISHING_INL_H
#endif

#include <hwy/highway.h>

#include <array>

#include "src/cpu/integer/words-inl.h"
#include "src/cpu/product/product.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::integer::HWY_NAMESPACE {

// Adding this rounds a small value to the nearest even integer, which lands in the lowest bits.
inline constexpr float kRounder = 0x1.8p23F;

HWY_INLINE Floats bounded(Floats x, const QuantizedConv::Range& range) {
  const Floats raised = simd::at_least(x, hn::Set(FloatTag(), range.low));
  return simd::at_most(raised, hn::Set(FloatTag(), range.high));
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
  HWY_INLINE Words offset() const { return offset_; }
  HWY_INLINE Floats scaled(Words sum) const {
    return hn::MulAdd(hn::ConvertTo(FloatTag(), sum), scale_, bias_);
  }

 private:
  const int32_t* sums_;
  int64_t stride_;
  Floats scale_;
  Floats bias_;
  Words offset_;
};

// Calls `store(sums, scaled sums, element index, count)` for each vector of the block that is not
// both above `done_pixels` and left of `done_columns`.
template <class Store>
HWY_INLINE void for_each_sum(const Finishing& f, const Store& store, int64_t done_pixels = 0,
                             int64_t done_columns = 0) {
  for_vectors(f.columns, kLanes, [&](int64_t column, size_t count) HWY_ATTR {
    const int64_t first = column < done_columns ? done_pixels : 0;
    if (first == f.pixels) return;
    const Columns columns(f, column, count);
#pragma GCC unroll 2
    for (int64_t pixel = first; pixel < f.pixels; ++pixel) {
      const Words sum = columns.sum(pixel);
      store(sum, columns.scaled(sum), pixel * f.output_stride + column, count);
    }
  });
}

#undef WEFT_NARROWS_IN_FOURS
#define WEFT_NARROWS_IN_FOURS (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2)

#if WEFT_NARROWS_IN_FOURS
// Bounds and rounds four vectors, adds the zero point, and gives all their bytes in order. That
// takes half as long as narrowing each alone, but Highway 1.0.3 has no op for it.
class Narrowing {
 public:
  using Tag = hn::ScalableTag<uint8_t>;

  // Saturation at the start of the range is what applies its lower bound.
  HWY_INLINE Narrowing(const QuantizedConv::Range& range, int32_t zero_point)
      : high_(hn::Set(FloatTag(), range.high)) {
    const auto low = static_cast<int32_t>((range.low + kRounder) - kRounder);
    low_ = hn::Set(PairTag(), static_cast<int16_t>(low));
    first_byte_ = hn::Set(Tag(), static_cast<uint8_t>(low + zero_point));
  }

  HWY_INLINE hn::Vec<Tag> operator()(const Floats (&steps)[4]) const {
    const auto bound = [&](int at) HWY_ATTR { return hn::Min(steps[at], high_).raw; };
#if HWY_TARGET == HWY_AVX2
    const auto pair = [&](int at) HWY_ATTR {
      return _mm256_subs_epi16(
          _mm256_packs_epi32(_mm256_cvtps_epi32(bound(at)), _mm256_cvtps_epi32(bound(at + 1))),
          low_.raw);
    };
    const Words mixed{_mm256_packus_epi16(pair(0), pair(2))};
#else
    const auto pair = [&](int at) HWY_ATTR {
      return _mm512_subs_epi16(
          _mm512_packs_epi32(_mm512_cvtps_epi32(bound(at)), _mm512_cvtps_epi32(bound(at + 1))),
          low_.raw);
    };
    const Words mixed{_mm512_packus_epi16(pair(0), pair(2))};
#endif
    // Each block of 16 bytes now has a word from each vector.
    static constexpr auto kOrder = [] {
      std::array<int32_t, kLanes> order{};
      for (int32_t i = 0; i < kLanes; ++i) order[i] = i % (kLanes / 4) * 4 + i / (kLanes / 4);
      return order;
    }();
    const Words ordered =
        hn::TableLookupLanes(mixed, hn::SetTableIndices(WordTag(), kOrder.data()));
    return hn::Add(hn::BitCast(Tag(), ordered), first_byte_);
  }

 private:
  using PairTag = hn::ScalableTag<int16_t>;

  Floats high_;
  hn::Vec<PairTag> low_;
  hn::Vec<Tag> first_byte_;
};

// Cuts a vector into kPieces, and stores them `stride` bytes apart.
template <int kPieces, class D>
HWY_INLINE void store_pieces(hn::Vec<D> bytes, D d, uint8_t* target, int64_t stride) {
  if constexpr (kPieces == 1) {
    hn::StoreU(bytes, d, target);
  } else {
    const hn::Half<D> half;
    store_pieces<kPieces / 2>(hn::LowerHalf(half, bytes), half, target, stride);
    store_pieces<kPieces / 2>(hn::UpperHalf(half, bytes), half, target + kPieces / 2 * stride,
                              stride);
  }
}

// Finishes the first kVectors vectors of columns, for as many pixels at a time as make four.
template <int kVectors>
struct Fours {
  static constexpr int kPixels = 4 / kVectors;

  HWY_INLINE Fours(const Finishing& f, const QuantizedConv::Range& range)
      : columns{{f, 0, kLanes},
                {f, 1 % kVectors * kLanes, kLanes},
                {f, 2 % kVectors * kLanes, kLanes},
                {f, 3 % kVectors * kLanes, kLanes}},
        narrow(range, f.op->zero_point) {}

  // The sums include the columns' offsets.
  template <class Steps>
  HWY_INLINE void store(const Finishing& f, const Words* sums, int64_t pixel,
                        const Steps& steps_of) const {
    Floats steps[4];
    WEFT_UNROLLED
    for (int i = 0; i < 4; ++i) {
      const int64_t index = (pixel + i / kVectors) * f.output_stride + i % kVectors * kLanes;
      steps[i] = steps_of(columns[i].scaled(sums[i]), index, kLanes);
    }
    store_pieces<kPixels>(narrow(steps), Narrowing::Tag(),
                          reinterpret_cast<uint8_t*>(f.output) + pixel * f.output_stride,
                          f.output_stride);
  }

  // Gives the pixels done.
  template <class Steps>
  HWY_INLINE int64_t store_block(const Finishing& f, const Steps& steps_of) const {
    int64_t pixel = 0;
    for (; pixel + kPixels <= f.pixels; pixel += kPixels) {
      Words sums[4];
      WEFT_UNROLLED
      for (int i = 0; i < 4; ++i) sums[i] = columns[i].sum(pixel + i / kVectors);
      store(f, sums, pixel, steps_of);
    }
    return pixel;
  }

  Columns columns[4];
  Narrowing narrow;
};
#endif

// Calls `use(range, steps_of)`. An 8-bit output is `steps_of(scaled sums, element index, count)`,
// kept within that range and rounded, plus the zero point.
template <class Use>
HWY_INLINE void with_steps(const Finishing& f, const Use& use) {
  const FloatTag d;
  const QuantizedConv::Range range = f.op->range;
  if (f.residual == nullptr) {
    return use(range, [](Floats steps, int64_t, size_t) HWY_ATTR { return steps; });
  }
  const QuantizedConv::Residual sum = f.op->residual.value_or(QuantizedConv::Residual());
  const int32_t flip = f.residual_is_signed ? 0x80 : 0;
  const Centering centering(flip, sum.zero_point + flip);
  use(sum.range, [&](Floats steps, int64_t index, size_t count) HWY_ATTR {
    const Floats own =
        hn::Sub(hn::Add(bounded(steps, range), hn::Set(d, kRounder)), hn::Set(d, kRounder));
    const Floats other = centering.load(f.residual + index, count);
    return hn::MulAdd(own, hn::Set(d, sum.own_scale), hn::Mul(other, hn::Set(d, sum.other_scale)));
  });
}

template <class Steps>
HWY_INLINE void finish_bytes(const Finishing& f, const QuantizedConv::Range range,
                             const Steps& steps_of) {
  int64_t done_pixels = 0;
  int64_t done_columns = 0;
#if WEFT_NARROWS_IN_FOURS
  if (HWY_TARGET != HWY_AVX2 && f.columns == 4 * kLanes) {
    Fours<4>(f, range).store_block(f, steps_of);
    return;
  }
  if (f.columns >= 2 * kLanes) {
    done_pixels = Fours<2>(f, range).store_block(f, steps_of);
    done_columns = 2 * kLanes;
  } else if (HWY_TARGET != HWY_AVX2 && f.columns >= kLanes) {
    done_pixels = Fours<1>(f, range).store_block(f, steps_of);
    done_columns = kLanes;
  }
#endif
  const int32_t zero_point = f.op->zero_point;
  const auto store = [&](Words, Floats value, int64_t index, size_t count) HWY_ATTR {
    store_steps(bounded(steps_of(value, index, count), range), zero_point, f.output + index, count);
  };
  for_each_sum(f, store, done_pixels, done_columns);
}

HWY_FLATTEN inline void finish(const Finishing& given) {
  // Copies, since a store of bytes could otherwise change any field.
  const Finishing f = given;
  const QuantizedConv::Range range = f.op->range;
  const FloatTag d;
  if (f.dtype == DType::kI32) {
    for_each_sum(f, [&](Words sum, Floats, int64_t index, size_t count) HWY_ATTR {
      simd::store_partial(sum, WordTag(), reinterpret_cast<int32_t*>(f.output) + index, count);
    });
  } else if (f.dtype == DType::kF32) {
    for_each_sum(f, [&](Words, Floats value, int64_t index, size_t count) HWY_ATTR {
      simd::store_partial(bounded(value, range), d, reinterpret_cast<float*>(f.output) + index,
                          count);
    });
  } else {
    with_steps(f, [&](const QuantizedConv::Range& last, const auto& steps_of)
                      HWY_ATTR { finish_bytes(f, last, steps_of); });
  }
}

}  // namespace weft::cpu::integer::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
