// Vectors run along a slice. A slice that is shorter than a vector, such as an RGB pixel, takes a
// narrow one whose spare lanes spill into the next slice, which is written afterwards.
#include "src/cpu/movement/resize_loops.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/resize_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockVectors = 4;

// kVectors vectors of output slice `slice`; `source` and `target` point at the same place in
// theirs.
template <int kVectors, class D, class T = hn::TFromD<D>>
HWY_INLINE void blend_vectors(D d, const Blend<T>& blend, const T* source, int64_t slice,
                              T* target) {
  hn::Vec<D> sums[kVectors];
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) sums[i] = hn::Zero(d);
  for (int64_t tap = blend.first[slice]; tap < blend.first[slice + 1]; ++tap) {
    const T* from = source + (blend.indices[tap] & blend.index_mask) * blend.length;
    const auto weight = hn::Set(d, blend.weights[tap]);
#pragma GCC unroll 4
    for (int i = 0; i < kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::LoadU(d, from + i * kLanesOf<D>), weight, sums[i]);
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) hn::StoreU(sums[i], d, target + i * kLanesOf<D>);
}

// For slices of at least a vector. The last vector overlaps the one before it.
template <class D, class T = hn::TFromD<D>>
void blend_long(D d, const Blend<T> blend, const T* source, int64_t begin, int64_t end, T* target) {
  constexpr int64_t kLanes = kLanesOf<D>;
  for (int64_t slice = begin; slice < end; ++slice, target += blend.length) {
    int64_t i = 0;
    for (; i + kBlockVectors * kLanes <= blend.length; i += kBlockVectors * kLanes) {
      blend_vectors<kBlockVectors>(d, blend, source + i, slice, target + i);
    }
    for (; i < blend.length; i += kLanes) {
      const int64_t at = std::min(i, blend.length - kLanes);
      blend_vectors<1>(d, blend, source + at, slice, target + at);
    }
  }
}

// For slices of at most a vector.
template <class D, class T = hn::TFromD<D>>
void blend_short(D d, const Blend<T> blend, const T* source, int64_t begin, int64_t end,
                 T* target) {
  constexpr bool kIsScalar = kLanesOf<D> == 1;
  const int64_t length = kIsScalar ? 1 : blend.length;
  const int64_t source_length = blend.source_slices * length;
  int64_t tap = blend.first[begin];
  for (int64_t slice = begin; slice < end; ++slice, target += length) {
    auto sum = hn::Zero(d);
    for (const int64_t last = blend.first[slice + 1]; tap < last; ++tap) {
      const int64_t at = (blend.indices[tap] & blend.index_mask) * length;
      const auto value = load_partial(d, source + at, kIsScalar ? 1 : source_length - at);
      sum = hn::MulAdd(value, hn::Set(d, blend.weights[tap]), sum);
    }
    store_partial(sum, d, target, kIsScalar ? 1 : (end - slice) * length);
  }
}

template <class T>
void blend_slices(const Blend<T>& blend, const T* source, int64_t begin, int64_t end, T* target) {
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 4> narrow;
  const auto length = static_cast<size_t>(blend.length);
  if (length == 1) return blend_short(hn::CappedTag<T, 1>(), blend, source, begin, end, target);
  if (length <= hn::Lanes(narrow)) return blend_short(narrow, blend, source, begin, end, target);
  if (length < hn::Lanes(wide)) return blend_long(narrow, blend, source, begin, end, target);
  blend_long(wide, blend, source, begin, end, target);
}

#if HWY_HAVE_FLOAT64
constexpr BlendLoops kBlendLoops{blend_slices<float>, blend_slices<double>};
#else
constexpr BlendLoops kBlendLoops{blend_slices<float>};
#endif

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

BlendLoops blend_loops(Simd simd) {
  return {WEFT_FOR_SIMD(simd, kBlendLoops)->f32,
          WEFT_FOR_SIMD(simd_for(simd, DType::kF64), kBlendLoops)->f64};
}

}  // namespace weft::cpu
#endif
