#include "src/cpu/simd.h"

#include <hwy/detect_targets.h>

namespace weft::cpu {

const char* name_of(Simd simd) {
  static constexpr const char* kNames[] = {"best", "fallback", "sse4", "avx2", "avx512", "neon"};
  return kNames[static_cast<int>(simd)];
}

// hwy::SupportedTargets would do, but it is all that weft would need Highway's library for, of
// which distributions have no static form. It also asks for AES, which many Arm boards lack.
std::vector<Simd> runnable_targets() {
  const auto is_built = [](int64_t targets) { return (HWY_TARGETS & targets) != 0; };
  std::vector<Simd> targets;
#if HWY_ARCH_X86
  __builtin_cpu_init();
  const bool sse4 = __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  // F16C is older than these, and some compilers have no name for it.
  const bool avx2 = sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  if (avx512 && is_built(HWY_AVX3)) targets.push_back(Simd::kAvx512);
  if (avx2 && is_built(HWY_AVX2)) targets.push_back(Simd::kAvx2);
  if (sse4 && is_built(HWY_SSE4)) targets.push_back(Simd::kSse4);
#endif
  if (WEFT_TARGET_IS_NEON) targets.push_back(Simd::kNeon);
  if (is_built(HWY_SCALAR | HWY_EMU128)) targets.push_back(Simd::kFallback);
  return targets;
}

Simd choose_target(Simd highest) {
  // NEON ranks with SSE4, so that a limit means something on either architecture.
  const auto rank = [](Simd simd) { return simd == Simd::kNeon ? Simd::kSse4 : simd; };
  const std::vector<Simd> targets = runnable_targets();
  for (const Simd simd : targets) {
    if (highest == Simd::kBest || rank(simd) <= rank(highest)) return simd;
  }
  return targets.back();
}

int cycles_per_vector([[maybe_unused]] Simd simd) {
#if HWY_ARCH_X86
  // Zen 4 takes each half of 512 bits in turn.
  if (simd == Simd::kAvx512 && __builtin_cpu_is("amdfam19h")) return 2;
#endif
  return 1;
}

}  // namespace weft::cpu
