// The Highway targets that weft is built for, and the choice among them.
//
// Each context has its own target, so Highway's process-wide dispatch is not used. A source with
// hot loops is compiled once per target through hwy/foreach_target.h; under HWY_ONCE it hands them
// to ordinary code with WEFT_FOR_SIMD.
#pragma once

#include <cstdint>
#include <vector>

#include "src/core/dtype.h"

namespace weft::cpu {

// The values are those of the C API.
enum class Simd : uint8_t { kBest, kFallback, kSse4, kAvx2, kAvx512, kNeon };

const char* name_of(Simd simd);
// The targets that are built in and that this machine runs, best first. The fallback is the last,
// except on 64-bit Arm, where NEON takes its place.
std::vector<Simd> runnable_targets();
// The best runnable target that is not above `highest`, or else the last.
Simd choose_target(Simd highest);

// How long one of this machine's arithmetic units is busy with a vector.
int cycles_per_vector(Simd simd);

// The target for arithmetic in a dtype. NEON on 32-bit Arm has no f64 lanes.
constexpr Simd simd_for(Simd simd, DType dtype) {
  const bool lacks_lanes = sizeof(void*) == 4 && simd == Simd::kNeon && dtype == DType::kF64;
  return lacks_lanes ? Simd::kFallback : simd;
}

template <class Function>
Function for_simd(Simd simd, Function fallback, decltype(fallback) sse4, decltype(fallback) avx2,
                  decltype(fallback) avx512, decltype(fallback) neon) {
  const Function by_target[] = {fallback, fallback, sse4, avx2, avx512, neon};
  return by_target[static_cast<int>(simd)];
}

}  // namespace weft::cpu

// NEON is built only where the compiler may use it anyway, so it is Highway's static target. Which
// of Highway's names for it that is depends on the version and on extensions that weft never uses.
#define WEFT_TARGET_IS_NEON (HWY_ARCH_ARM && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

// A pointer to HWY_NAMESPACE::function as compiled for a runnable target.
#define WEFT_FOR_SIMD(simd, function)                                                   \
  ::weft::cpu::for_simd(simd, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_SSE4(function), \
                        HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function),           \
                        HWY_ARCH_ARM ? &HWY_STATIC_DISPATCH(function) : nullptr)
