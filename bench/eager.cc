// Times a million eager adds of small f32 vectors, and watches the process's memory meanwhile.
//
//   eager ELEMENTS
//
// Each result is freed before the next call, as numpy frees that of `a + b`. Prints JSON.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "resident_memory.h"

namespace {

using weft_bench::resident_bytes;

constexpr int kBursts = 100;
constexpr int kBurstCalls = 10000;

double nanoseconds_per_add(weft_scope* scope, const weft_tensor* a, const weft_tensor* b) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kBurstCalls; ++call) {
    if (weft_binary(scope, WEFT_ADD, a, b) == nullptr) throw std::runtime_error("an add failed");
    weft_scope_reset(scope);
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  return time.count() / kBurstCalls;
}

void run(int64_t elements) {
  const weft::Context context = weft::Context::create(weft::context_options());
  const auto filled = [&](float value) {
    const std::vector<float> values(elements, value);
    return weft::Tensor::create(context, WEFT_F32, {elements}, values.data(),
                                values.size() * sizeof(float));
  };
  const weft::Tensor a = filled(1);
  const weft::Tensor b = filled(2);
  weft::Scope scope(context);
  const auto sums = scope.keep(weft_binary(scope, WEFT_ADD, a, b)).to_vector<float>();
  if (sums != std::vector<float>(elements, 3)) throw std::runtime_error("the sum is wrong");

  // The first burst and the first reading bring in their own pages.
  std::vector<double> times(kBursts, nanoseconds_per_add(scope, a, b));
  resident_bytes();
  const long long before = resident_bytes();
  for (double& time : times) time = nanoseconds_per_add(scope, a, b);
  const long long growth = resident_bytes() - before;
  std::ranges::sort(times);
  std::printf("{\"calls\": %d, \"ns\": %.1f, \"growth_bytes\": %lld}\n", kBursts * kBurstCalls,
              times[kBursts / 2], growth);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: eager ELEMENTS");
    run(std::stoll(argv[1]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "eager: %s\n", error.what());
    return 1;
  }
}
