// Times a million eager adds of small f32 vectors, and watches the process's memory meanwhile.
//
//   eager ELEMENTS
//
// Each result is freed before the next call, as numpy frees that of `a + b`. Prints JSON.
#include <cstdio>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"
#include "resident_memory.h"

namespace {

using weft_bench::resident_bytes;

constexpr int kBursts = 100;
constexpr int kBurstCalls = 10000;

double nanoseconds_per_add(weft_scope* scope, const weft_tensor* a, const weft_tensor* b) {
  const double ms = weft_bench::time_ms([&] {
    for (int call = 0; call < kBurstCalls; ++call) {
      if (weft_binary(scope, WEFT_ADD, a, b) == nullptr) throw std::runtime_error("an add failed");
      weft_scope_reset(scope);
    }
  });
  return ms * 1e6 / kBurstCalls;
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
  std::printf("{\"calls\": %d, \"ns\": %.1f, \"growth_bytes\": %lld}\n", kBursts * kBurstCalls,
              weft_bench::median(times), growth);
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("eager", [&] {
    if (argc != 2) throw std::runtime_error("usage: eager ELEMENTS");
    run(std::stoll(argv[1]));
  });
}
