// What a model's shapes share: a weight is read from its file for the first of them only.
#include <doctest/doctest.h>

#include <cmath>

#include "src/cpu/cpu_device.h"
#include "src/ops/conv.h"
#include "src/ops/rearrange.h"
#include "tests/support/backends.h"
#include "tests/support/compile.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

Executable compile_padded_conv(const Engine& engine, int64_t side, const ConstantPtr& filter,
                               WeightCache& cache) {
  Graph graph;
  GraphBuilder b(graph, engine);
  const Value x = b.add_input({DType::kF32, {1, side, side, 1}});
  b.add_output(ops::conv2d(b, ops::pad_axis(b, x, 1, 1, 1), Value::of(filter), {}, {}));
  return compile(graph, engine, {}, cache);
}

}  // namespace

TEST_CASE("a second shape reads no weight again, and folds a pad only into a finite one") {
  cpu::CpuDevice device(allocator(), {});
  const std::unique_ptr<Queue> queue = device.create_queue();
  const Engine engine{device, *queue, device, *queue};
  WeightCache cache;
  for (const double tap : {1.0, HUGE_VAL}) {
    const Tensor values = tensor_of(DType::kF32, {3, 1, 1, 1}, {1, 2, tap});
    int reads = 0;
    const ConstantPtr filter = make_constant(values.desc, [&] {
      ++reads;
      return values;
    });
    const Executable first = compile_padded_conv(engine, 5, filter, cache);
    CHECK_GT(std::exchange(reads, 0), 0);
    const Executable second = compile_padded_conv(engine, 6, filter, cache);
    CHECK_EQ(reads, 0);
    CHECK_EQ(second.steps.size(), std::isinf(tap) ? 2 : 1);
  }
}

}  // namespace weft::test
