// The shape of every vector loop of the elementwise kernel.
#if defined(WEFT_CPU_MATH_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_LOOP_INL_H
#undef WEFT_CPU_MATH_LOOP_INL_H
#else
#define WEFT_CPU_MATH_LOOP_INL_H
#endif

#include "src/cpu/elementwise/loops.h"
#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

// Calls step(i) for runs of kLanes that cover [0, count), where count >= kLanes. The last run may
// overlap the one before it. Written so that `step` is compiled once.
template <size_t kLanes, class Step>
HWY_INLINE void for_each_step(size_t count, const Step& step) {
  static_assert(kLanes <= kMaxLoopLanes);
  const size_t last = count - kLanes;
  for (size_t i = 0;; i = last) {
    do {
      step(i);
      i += kLanes;
    } while (i <= last);
    if (i == count) return;
  }
}

// Unsigned lanes to bytes, and back.
template <class D>
HWY_INLINE void store_as_bytes(hn::Vec<D> v, D /*d*/, uint8_t* to) {
  const hn::Rebind<uint8_t, D> bytes;
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    hn::StoreU(v, bytes, to);
  } else {
    hn::StoreU(hn::TruncateTo(bytes, v), bytes, to);
  }
}

template <class D>
HWY_INLINE hn::Vec<D> load_from_bytes(D d, const uint8_t* from) {
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return hn::LoadU(d, from);
  } else if constexpr (sizeof(hn::TFromD<D>) == 8) {
    return hn::PromoteTo(d, load_from_bytes(hn::Rebind<uint32_t, D>(), from));
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, D>(), from));
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
