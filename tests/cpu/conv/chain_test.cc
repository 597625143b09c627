// Chains against their links run one by one, which the other tests hold to the reference.
#include <doctest/doctest.h>

#include "src/core/error.h"
#include "tests/cpu/product/reference.h"

namespace weft::test {
namespace {

// Rows are long enough for a band to hold only a few.
struct ChainCase {
  explicit ChainCase(Random& random) {
    const Dims x = {random.integer(1, 2), random.integer(9, 45), random.integer(30, 260),
                    random.integer(1, 24)};
    inputs = {result = random_operand(random, TensorDesc::row_major(DType::kF32, x))};
    for (int64_t links = random.integer(2, 4); links > 0; --links) {
      random.integer(0, 3) == 0 ? add_pool(random) : add_conv(random);
    }
  }

  static WindowAxis axis(Random& random, int64_t size, int64_t extent, bool dilates) {
    const int64_t dilation = dilates ? random.integer(1, 2) : 1;
    const int64_t reach = (size - 1) * dilation;
    const int64_t before = random.integer(0, reach);
    return {size, random.coin() ? 1 : random.integer(1, 3), dilation, before,
            std::max(random.integer(0, reach), reach + 1 - extent - before)};
  }

  TensorDesc output_of(const Window& window, int64_t channels) const {
    const auto extent = [](const WindowAxis& a, int64_t n) {
      return (n + a.pad_before + a.pad_after - (a.size - 1) * a.dilation - 1) / a.stride + 1;
    };
    const Dims& x = result.dims();
    return TensorDesc::row_major(
        DType::kF32, {x[0], extent(window.height, x[1]), extent(window.width, x[2]), channels});
  }

  void add_pool(Random& random) {
    const Dims x = result.dims();
    const Window window{axis(random, random.integer(1, 3), x[1], false),
                        axis(random, random.integer(1, 3), x[2], false)};
    const Pool pool{{random.coin() ? PoolKind::kMax : PoolKind::kAverage, window, random.coin()}};
    add(pool, {result}, output_of(window, x[3]));
  }

  void add_conv(Random& random) {
    const Dims x = result.dims();
    const bool is_depthwise = random.coin();
    const int64_t size = is_depthwise ? 3 : random.integer(1, 2);
    Window window{axis(random, size, x[1], random.coin()), axis(random, size, x[2], false)};
    window.width.stride = window.height.stride;
    const TensorDesc y = output_of(window, is_depthwise ? x[3] : random.integer(20, 70));
    const int64_t groups = is_depthwise ? x[3] : 1;
    const Conv conv{{window, groups, true}, random_epilogue(random, DType::kF32)};
    const Dims w = {size, size, x[3] / groups, y.dims[3]};
    std::vector<Tensor> operands = {result,
                                    random_operand(random, random_layout(random, y.dtype, w))};
    add_epilogue_operands(random, conv.epilogue, y, operands);
    constants |= axis_bit(std::ssize(inputs));
    inputs.insert(inputs.end(), operands.begin() + 1, operands.end());
    add(conv, operands, y);
  }

  template <class Op>
  void add(const Op& op, const std::vector<Tensor>& operands, const TensorDesc& output) {
    chain.links.push_back({op, output.dims});
    result = run_kernel(*backends()[0].device, op, operands, {output}).outputs[0];
  }

  ConvChain chain;
  std::vector<Tensor> inputs;
  uint32_t constants = 0;
  Tensor result;
};

TEST_CASE("chains of any convolutions and pools") {
  if (!backends()[0].device->is_host()) return;
  Random random(1);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    const ChainCase test(random);
    const double tolerance = 1e-5 * std::max(largest_magnitude(test.result), 10.0);
    for (const Backend& backend : backends()) {
      if (backend.device->band_cache_bytes() == 0) continue;
      const KernelResult got =
          run_kernel(*backend.device, test.chain, test.inputs, {test.result.desc}, test.constants);
      INFO(cat("round ", round, ", ", got.variant, " on ", backend.name));
      CHECK_EQ(mismatch(got.outputs[0], test.result, tolerance, 0), "");
    }
  }
}

}  // namespace
}  // namespace weft::test
