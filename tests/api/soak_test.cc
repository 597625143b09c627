// A short run of the workload that bench/programs/soak.cc keeps up for minutes.
#include <doctest/doctest.h>

#include "bench/programs/soak_workload.h"
#include "tests/support/effort.h"

namespace weft_test {
namespace {

TEST_CASE("eight threads share a model, with changing shapes and cancellations") {
  constexpr int kShapes = 24;
  const int attempts = 500 + scaled_rounds(2000);
  for (const int threads : {1, 3}) {
    INFO(threads, " threads in the context");
    weft_context_options options = weft::context_options();
    options.threads = threads;
    weft_bench::Soak soak(options, kShapes);
    soak.run(attempts);
    const weft_bench::Soak::Counts counts = soak.counts();
    CHECK(counts.runs + counts.cancellations == attempts);
    CHECK(counts.runs > attempts / 2);
    CHECK(counts.cancellations > 0);
    CHECK(counts.compilations < kShapes);  // a shape that was dropped is only bound again
  }
}

}  // namespace
}  // namespace weft_test
