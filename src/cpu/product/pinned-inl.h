// Barriers for the optimiser, which cost no instruction. The tiles use every register there is, and
// left alone the compiler reorders an unrolled loop until it spills some.
#if defined(WEFT_CPU_DENSE_PINNED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_DENSE_PINNED_INL_H
#undef WEFT_CPU_DENSE_PINNED_INL_H
#else
#define WEFT_CPU_DENSE_PINNED_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

// Keeps an index or a pointer in a register of its own. Otherwise the compiler derives several from
// it, and moves each of them on in every turn of a loop.
template <class T>
HWY_INLINE T pinned(T value) {
  asm("" : "+r"(value));
  return value;
}

// Has a Highway vector computed here, and not wherever it is next used.
template <class V>
HWY_INLINE V in_order(V v) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
#elif HWY_ARCH_X86
  asm volatile("" : "+v"(v.raw));
#elif HWY_ARCH_ARM_A64
  asm volatile("" : "+w"(v.raw));
#endif
  return v;
}

// a * b + sum, in the register of `sum`. On x86 the compiler may instead overwrite a factor that is
// not needed again, and the sums then wander from register to register.
template <class V>
HWY_INLINE V add_product_in_place(V a, V b, V sum) {
  sum = hwy::HWY_NAMESPACE::MulAdd(a, b, sum);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
  return sum;
}

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
