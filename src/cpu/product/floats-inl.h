// A target's vectors of f32, as tiles-inl.h wants them, and the shape of its full tile.
#if defined(WEFT_CPU_PRODUCT_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_PRODUCT_FLOATS_INL_H
#undef WEFT_CPU_PRODUCT_FLOATS_INL_H
#else
#define WEFT_CPU_PRODUCT_FLOATS_INL_H
#endif

#include "src/cpu/product/by_lane-inl.h"
#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = cpu::HWY_NAMESPACE;

struct Floats {
  using Tag = hn::ScalableTag<float>;
  using Element = float;
  using Vector = hn::Vec<Tag>;
  static constexpr int64_t kLanes = simd::kLanesOf<Tag>;
  static constexpr bool kUnrolls = HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : WEFT_MULTIPLIES_BY_LANE;

  static HWY_INLINE Vector broadcast(float value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Vector load(const float* from) { return hn::LoadU(Tag(), from); }
  static HWY_INLINE void store(Vector v, float* to) { hn::StoreU(v, Tag(), to); }
  static HWY_INLINE Vector load_first(const float* from, int64_t count) {
    return simd::load_partial(Tag(), from, static_cast<size_t>(count));
  }
  static HWY_INLINE void store_first(Vector v, float* to, int64_t count) {
    simd::store_partial(v, Tag(), to, static_cast<size_t>(count));
  }
  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector mul_add(Vector a, Vector b, Vector c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE Vector abs(Vector v) { return hn::Abs(v); }
  static HWY_INLINE bool any_below(Vector v, float limit) {
    return !hn::AllFalse(Tag(), hn::Lt(v, broadcast(limit)));
  }
  static HWY_INLINE Vector at_least(Vector v, Vector low) { return simd::at_least(v, low); }
  static HWY_INLINE Vector at_most(Vector v, Vector high) { return simd::at_most(v, high); }

#if WEFT_MULTIPLIES_BY_LANE
  template <int kLane>
  static HWY_INLINE Vector add_lane(Vector sum, Vector row, Vector weights) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(sum.raw)
                 : "w"(weights.raw), "w"(row.raw), "i"(kLane));
    return sum;
  }
#endif
};

inline constexpr bool kHas32Registers =
    HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX3 : HWY_ARCH_ARM_A64 && !simd::kIsFallbackTarget;
// With one lane, wide and short tiles serve as well, and there are fewer of them.
inline constexpr int kTileRows = Floats::kLanes == 1 ? 2 : 6;
inline constexpr int kPanelVectors = kHas32Registers || Floats::kLanes == 1 ? 4 : 2;

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
