// How tiles multiply on 64-bit Arm: by a lane of a register, where other targets broadcast.
#if defined(WEFT_CPU_PRODUCT_BY_LANE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_PRODUCT_BY_LANE_INL_H
#undef WEFT_CPU_PRODUCT_BY_LANE_INL_H
#else
#define WEFT_CPU_PRODUCT_BY_LANE_INL_H
#endif

#include <hwy/highway.h>

#include "src/cpu/product/product.h"

#undef WEFT_MULTIPLIES_BY_LANE
#define WEFT_MULTIPLIES_BY_LANE (HWY_ARCH_ARM_A64 && WEFT_TARGET_IS_NEON)

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

// Four steps of a tile whose `rows` have a lane for each. `load(i)` gives the i-th vector of
// weights, which is fetched while the one before it is in use. Six rows by four vectors then take
// all 32 registers. `Way::add_lane` must be volatile assembly, so that this order stays.
template <class Way, int kAt = 0, int kRows, int kVectors, class V, class Load>
HWY_INLINE void add_four_steps(V (&sums)[kRows][kVectors], const V (&rows)[kRows], V weights,
                               const Load& load) {
  constexpr bool kIsLast = kAt + 1 == 4 * kVectors;
  V next = weights;
  if constexpr (!kIsLast) next = load(kAt + 1);
  WEFT_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    V& sum = sums[r][kAt % kVectors];
    sum = Way::template add_lane<kAt / kVectors>(sum, rows[r], weights);
  }
  if constexpr (!kIsLast) add_four_steps<Way, kAt + 1>(sums, rows, next, load);
}

#if WEFT_MULTIPLIES_BY_LANE
// Loads 16 bytes here and now. The compiler would load many vectors early, and spill sums for them.
template <class V>
HWY_INLINE V load_in_order(const void* from) {
  using Bytes [[gnu::may_alias, gnu::aligned(1)]] = uint8x16_t;
  V v;
  asm volatile("ldr %q0, %1" : "=w"(v.raw) : "m"(*static_cast<const Bytes*>(from)));
  return v;
}

// The same for lane 0 alone.
template <class V>
HWY_INLINE V load_lane_in_order(const void* from) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = float;
  V v;
  asm volatile("ldr %s0, %1" : "=w"(v.raw) : "m"(*static_cast<const Word*>(from)));
  return v;
}
#endif

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
