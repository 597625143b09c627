#include "fma_peak.h"

#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fma_peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace layers::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Independent chains, enough to cover the latency of every FMA unit.
template <int... kChain>
double run_chains(int64_t rounds, float* sink) {
  const hn::ScalableTag<float> d;
  const auto factor = hn::Set(d, *sink);
  const auto run = [&](auto... sums) HWY_ATTR {
    for (int64_t i = 0; i < rounds; ++i) ((sums = hn::MulAdd(factor, factor, sums)), ...);
    *sink = (hn::GetLane(sums) + ...);
  };
  run(hn::Set(d, *sink + kChain)...);
  return 2.0 * static_cast<double>(rounds) * static_cast<double>(sizeof...(kChain) * hn::Lanes(d));
}

double multiply_add(int64_t rounds, float* sink) {
  return run_chains<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(rounds, sink);
}

}  // namespace layers::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace layers {

HWY_EXPORT(multiply_add);

double run_multiply_adds(int threads) {
  const auto run = [] {
    constexpr int64_t kRounds = 5'000'000;
    float sink = 0.5F;
    return HWY_DYNAMIC_DISPATCH(multiply_add)(kRounds, &sink);
  };
  std::vector<std::jthread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back(run);
  return run() * threads;
}

}  // namespace layers
#endif
