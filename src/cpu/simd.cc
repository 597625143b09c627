#include "src/cpu/simd.h"

#include <hwy/targets.h>

#include <utility>

#include "src/core/fork_safe.h"

namespace weft::cpu {

const char* name_of(Simd simd) {
  static constexpr const char* kNames[] = {"best", "fallback", "sse4", "avx2", "avx512", "neon"};
  return kNames[static_cast<int>(simd)];
}

std::vector<Simd> runnable_targets() {
  constexpr std::pair<Simd, int64_t> kHighwayTargets[] = {{Simd::kAvx512, HWY_AVX3},
                                                          {Simd::kAvx2, HWY_AVX2},
                                                          {Simd::kSse4, HWY_SSE4},
                                                          {Simd::kNeon, HWY_NEON}};
  // Asked once: in a virtual machine each CPUID instruction traps.
  static Lazy<int64_t> supported;
  const int64_t runnable = supported.get(hwy::SupportedTargets) & HWY_TARGETS;
  std::vector<Simd> targets;
  for (const auto& [simd, bit] : kHighwayTargets) {
    if ((runnable & bit) != 0) targets.push_back(simd);
  }
  targets.push_back(Simd::kFallback);
  return targets;
}

Simd choose_target(Simd highest) {
  // NEON ranks with SSE4, so that a limit means something on either architecture.
  const auto rank = [](Simd simd) { return simd == Simd::kNeon ? Simd::kSse4 : simd; };
  for (const Simd simd : runnable_targets()) {
    if (highest == Simd::kBest || rank(simd) <= rank(highest)) return simd;
  }
  return Simd::kFallback;
}

}  // namespace weft::cpu
