// The three convolution kernels against the reference.
#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "src/core/error.h"
#include "src/cpu/simd.h"
#include "tests/cpu/conv/layer.h"
#include "tests/cpu/product/reference.h"
#include "tests/cpu/product/wide_backend.h"

namespace weft::test {
namespace {

WindowAxis random_axis(Random& random, int64_t extent) {
  WindowAxis axis{random.integer(1, 4), random.integer(1, 3),
                  random.coin() ? 1 : random.integer(1, 4),
                  random.integer(0, random.coin() ? 1 : 5), random.integer(0, 2)};
  const int64_t span = (axis.size - 1) * axis.dilation + 1;
  axis.pad_after = std::max(axis.pad_after, span - extent - axis.pad_before);
  return axis;
}

Layer random_layer(Random& random, int64_t groups, int64_t channels, int64_t columns) {
  const Dims x = {random.integer(1, 2), random.integer(1, 9), random.integer(1, 12),
                  groups * channels};
  return {x, groups * columns, random_axis(random, x[1]), random_axis(random, x[2]), groups};
}

using Variants = std::set<std::string>;

// Runs the kernel everywhere, and notes which algorithms the CPU chose.
void check_kernel(const Primitive& op, const std::vector<Tensor>& inputs, const Tensor& want,
                  int64_t terms, uint32_t constants, Variants& variants) {
  for (const Backend& backend : dense_backends()) {
    const KernelResult got = run_kernel(*backend.device, op, inputs, {want.desc}, constants);
    INFO(cat(name_of(op), epilogue_name(op), " ", got.variant, " on ", backend.name, " of ",
             inputs[0].desc, " and ", inputs[1].desc, ", constants ", constants));
    const double tolerance = got.variant.starts_with("winograd")
                                 ? 2e-5 * largest_magnitude(want)
                                 : sum_tolerance(want.dtype(), terms);
    CHECK_EQ(mismatch(got.outputs[0], want, tolerance, 0), "");
    if (backend.device->is_host()) variants.insert(cat(name_of(op), " ", got.variant));
  }
}

// Checks the convolution and both its gradients.
Variants check_layer(Random& random, const Layer& layer) {
  const ConvGeometry geometry = layer.geometry();
  const Tensor x = random_operand(random, layer.desc(layer.x));
  const Tensor w = random_operand(random, random_layout(random, layer.dtype, layer.w()));
  const Tensor dy = random_operand(random, layer.desc(layer.y()));
  const int64_t taps = layer.height.size * layer.width.size;
  Variants variants;

  Conv conv{geometry, random_epilogue(random, layer.dtype)};
  // Winograd's bound is relative to the largest sum, which a bounded activation would hide.
  if (!layer.direct_only)
    conv.epilogue.activation = random.coin() ? ElementOp::kRelu : ElementOp::kSilu;
  std::vector<Tensor> inputs = {x, w};
  add_epilogue_operands(random, conv.epilogue, dy.desc, inputs);
  const Tensor y = reference_conv(conv, inputs, layer.y());
  for (const uint32_t constants : {0U, kConstantFilter}) {
    check_kernel(conv, inputs, y, taps * layer.w()[2], constants, variants);
  }
  if (!is_float(layer.dtype)) return variants;

  check_kernel(
      ConvBackpropInput{geometry}, {dy, w}, reference_backprop_input(geometry, dy, w, layer.x),
      taps * layer.out_channels / layer.groups, random.coin() ? kConstantFilter : 0, variants);
  check_kernel(ConvBackpropFilter{geometry}, {x, dy},
               reference_backprop_filter(geometry, x, dy, layer.w()), layer.y().product(0, 3), 0,
               variants);
  return variants;
}

TEST_CASE("dense convolutions with every count of output channels") {
  Random random(1);
  for (int64_t columns = 1; columns <= 84; ++columns) {
    CAPTURE(columns);
    check_layer(random, random_layer(random, 1, random.integer(1, 20), columns));
  }
}

TEST_CASE("depthwise convolutions with every count of channels") {
  Random random(2);
  for (int64_t channels = 2; channels <= 52; ++channels) {
    CAPTURE(channels);
    check_layer(random, random_layer(random, channels, 1, 1));
  }
  CHECK(
      check_layer(random, {{2, 9, 140, 24}, 24, same(7), same(7), 24}).contains("conv depthwise"));
}

TEST_CASE("depthwise 3x3 convolutions with any sides and pads") {
  Random random(12);
  for (int round = 0; round < scaled_rounds(60); ++round) {
    CAPTURE(round);
    const int64_t channels = random.integer(2, 40);
    const Dims x = {random.integer(1, 2), random.integer(1, 14), random.integer(1, 30), channels};
    const auto axis = [&](int64_t extent) {
      const int64_t before = random.integer(0, 3);
      return WindowAxis{3, 1 + round % 2, 1, before,
                        std::max(random.integer(0, 3), 3 - extent - before)};
    };
    check_layer(random, {x, channels, axis(x[1]), axis(x[2]), channels});
  }
  for (const int64_t stride : {1, 2}) {
    const Layer tall{{9, 37, 15, 36}, 36, same(3, stride), same(3, stride), 36};
    CHECK(check_layer(random, tall) == Variants{"conv depthwise3x3",
                                                "conv_backprop_filter depthwise3x3",
                                                "conv_backprop_input depthwise3x3"});
  }
}

TEST_CASE("grouped convolutions and channel multipliers") {
  Random random(3);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    CAPTURE(round);
    const int64_t channels = random.coin() ? 1 : random.integer(2, 10);
    check_layer(random, random_layer(random, random.integer(2, 9), channels,
                                     random.integer(1, random.coin() ? 4 : 20)));
  }
}

TEST_CASE("convolutions in f64 and i32") {
  Random random(4);
  for (int round = 0; round < scaled_rounds(36); ++round) {
    CAPTURE(round);
    const int64_t most = round % 3 == 0 ? 1 : 9;
    Layer layer = random_layer(random, random.integer(1, 7), random.integer(1, most),
                               random.integer(1, most));
    layer.dtype = round % 2 == 0 ? DType::kF64 : DType::kI32;
    check_layer(random, layer);
  }
}

TEST_CASE("convolutions large enough for blocks, chunks, slices and threads") {
  Random random(5);
  check_layer(random, {{2, 30, 37, 9}, 20, same(3), same(3)});
  check_layer(random, {{1, 3, 4, 610}, 41, same(3), same(3)});
  check_layer(random, {{1, 5, 5, 130}, 420, same(1), same(1)});
  check_layer(random, {{1, 4, 3, 600}, 300, same(3, 2), same(3, 2), 3});
  check_layer(random, {{3, 21, 19, 72}, 72, same(3, 2), same(3), 72});
  check_layer(random, {{1, 1, 1, 520}, 256, same(1), same(1)});
}

TEST_CASE("last layers with few channels") {
  Random random(13);
  for (int round = 0; round < scaled_rounds(40); ++round) {
    CAPTURE(round);
    check_layer(random, random_layer(random, random.integer(1, 2), random.integer(2, 50),
                                     random.integer(1, 3)));
  }
  check_layer(random, {{1, 1, 700, 1}, 1, same(1), same(99, 2)});
  check_layer(random, {{2, 5, 40, 1}, 24, {2, 2}, {2, 2}});
  check_layer(random, {{1, 2, 3, 6000}, 2, same(3), same(3)});
}

TEST_CASE("first layers with few channels") {
  Random random(6);
  Variants variants = check_layer(random, {{2, 12, 210, 3}, 16, same(7, 2), same(7, 2)});
  for (int round = 0; round < 20; ++round) {
    variants.merge(check_layer(random, random_layer(random, 1, random.integer(1, 3), 33)));
  }
  if (cpu::choose_target(cpu::Simd::kBest) != cpu::Simd::kFallback)
    CHECK(variants.contains("conv_backprop_input narrow"));
}

TEST_CASE("Winograd with uneven sides, channels and pads") {
  Random random(9);
  Variants variants;
  for (int round = 0; round < 8; ++round) {
    CAPTURE(round);
    const int64_t columns = round % 2 == 0 ? 16 * random.integer(2, 5) : random.integer(30, 80);
    Layer layer = winograd_layer({random.integer(1, 2), random.integer(11, 17),
                                  random.integer(11, 17), random.integer(30, 55)},
                                 columns);
    layer.height.pad_before = random.integer(0, 3);
    layer.width.pad_before = random.integer(0, 3);
    layer.width.pad_after = random.integer(0, 2);
    variants.merge(check_layer(random, layer));
  }
  variants.merge(check_layer(random, winograd_layer({1, 43, 45, 19}, 32)));   // many blocks
  variants.merge(check_layer(random, winograd_layer({1, 8, 12, 170}, 180)));  // a shared block
  Layer flat = winograd_layer({4, 4, 20, 90}, 112);
  flat.height = {3};
  variants.merge(check_layer(random, flat));                                // small tiles
  variants.merge(check_layer(random, winograd_layer({4, 2, 24, 96}, 96)));  // for dx too
  for (const char* op : {"conv", "conv_backprop_input", "conv_backprop_filter"}) {
    CAPTURE(std::string(op));
    CHECK(variants.contains(cat(op, " winograd2")));
    CHECK(variants.contains(cat(op, " winograd4")));
  }
}

TEST_CASE("Winograd for 5x5 filters, and for those of one row or column") {
  Random random(15);
  for (const auto& [rows, columns] :
       {std::pair{5, 5}, {1, 3}, {3, 1}, {1, 5}, {5, 1}, {1, 7}, {7, 1}}) {
    Layer layer =
        winograd_layer({1, random.integer(16, 23), random.integer(16, 23), random.integer(60, 70)},
                       random.integer(50, 66));
    if (rows == columns) layer.x[3] /= 2;
    layer.height = {rows, 1, 1, random.integer(0, rows), random.integer(0, 1)};
    layer.width = {columns, 1, 1, random.integer(0, columns), random.integer(0, 1)};
    // Two outputs per tile pay only with many channels, and little padding.
    if (rows * columns == 7) {
      layer = winograd_layer({1, rows > 1 ? 61 : 2, rows > 1 ? 2 : 61, 150}, 141);
      layer.height = same(rows);
      layer.width = same(columns);
    }
    const int side = rows == columns ? 2 : 9 - rows * columns;
    const Variants variants = check_layer(random, layer);
    INFO(cat(rows, "x", columns));
    CHECK(variants.contains(cat("conv winograd", side)));
    CHECK(variants.contains(cat("conv_backprop_input winograd", side)));
  }
}

// The same images as the leading channels of wider ones.
TensorDesc with_more_channels(const TensorDesc& images, int64_t more) {
  Dims wide = images.dims;
  wide[3] += more;
  return {images.dtype, images.dims, TensorDesc::row_major(images.dtype, wide).strides};
}

TEST_CASE("a convolution reads and writes some channels of wider images, and no others") {
  Random random(14);
  std::vector<Layer> layers = {winograd_layer({1, 15, 18, 40}, 35),
                               {{2, 7, 19, 21}, 21, same(3), same(3), 21},
                               {{1, 9, 22, 16}, 16, same(3, 2), same(3, 2), 16},
                               {{1, 3, 4, 610}, 41, same(3), same(3)}};
  for (int64_t i = 1; i <= 20; ++i) layers.push_back(random_layer(random, 1 + i % 2, 25 - i, i));
  for (const Layer& layer : layers) {
    const Conv conv{layer.geometry(), {.activation = ElementOp::kSilu}};
    const std::vector<Tensor> inputs = {
        random_operand(random, with_more_channels(layer.desc(layer.x), 3)),
        random_operand(random, layer.desc(layer.w()))};
    const Tensor want = reference_conv(conv, inputs, layer.y());
    const TensorDesc y = with_more_channels(want.desc, 1);
    const Tensor untouched = guarded_tensor(y);
    for (const Backend& backend : dense_backends()) {
      if (!backend.device->is_host()) continue;
      const Tensor got = run_kernel(*backend.device, conv, inputs, {y}, kConstantFilter).outputs[0];
      INFO(cat(inputs[0].desc, " to ", y, " on ", backend.name));
      CHECK_EQ(mismatch(got, want, 2e-5 * std::max(largest_magnitude(want), 1.0), 0), "");
      const TensorDesc gaps{y.dtype, {y.dims.product(0, 3) - 1}, {y.dims[3] + 1}};
      const int64_t first = y.dims[3] * size_of(y.dtype);
      CHECK_EQ(bit_mismatch({gaps, got.buffer, first}, {gaps, untouched.buffer, first}), "");
    }
  }
}

TEST_CASE("small convolutions, and those that ask for it, use direct sums") {
  Random random(10);
  Layer asks = winograd_layer({1, 16, 16, 48}, 48);
  asks.direct_only = true;
  for (const Layer& layer : {asks, winograd_layer({1, 8, 8, 32}, 32)}) {
    CHECK(check_layer(random, layer) ==
          Variants{"conv direct", "conv_backprop_filter direct", "conv_backprop_input direct"});
  }
}

TEST_CASE("strides, dilations and pads far beyond the image") {
  constexpr int64_t kFar = int64_t{1} << 60;
  Random random(7);
  for (const int64_t groups : {1, 9}) {
    check_layer(random, {{2, 4, 5, 9}, 9, {2, kFar, 1, 1, 0}, {2, kFar, 1, 0, 0}, groups});
    check_layer(random, {{2, 4, 5, 9}, 9, {2, 1, kFar, kFar, 0}, {2, 1, kFar, 0, kFar}, groups});
  }
}

TEST_CASE("a dilated window with same padding") {
  const Conv conv{{{{}, {3, 1, 2, 2, 2}}}};
  const Tensor x = tensor_of(DType::kF32, {1, 1, 5, 1}, {1, 2, 3, 4, 5});
  const Tensor w = tensor_of(DType::kF32, {1, 3, 1, 1}, {1, 1, 1});
  Variants variants;
  check_kernel(conv, {x, w}, tensor_of(DType::kF32, x.dims(), {4, 6, 9, 6, 8}), 0, 0, variants);
}

TEST_CASE("NaN in any channel survives a fused activation") {
  Random random(8);
  for (const int64_t groups : {1, 19}) {
    const Layer layer{{1, 1, 19, 19}, 19, same(1), same(1), groups};
    std::vector<Tensor> inputs = {random_operand(random, layer.desc(layer.x)),
                                  random_operand(random, layer.desc(layer.w()))};
    for (int64_t i = 0; i < 19; i += groups == 1 ? 2 : 1) set(inputs[0], {0, 0, i, i}, NAN);
    for (const ElementOp op : {ElementOp::kRelu, ElementOp::kClamp, ElementOp::kHardSigmoid}) {
      const Conv conv{layer.geometry(), {false, false, op, 0.25F, 0.75F}};
      Variants variants;
      check_kernel(conv, inputs, reference_conv(conv, inputs, layer.y()), 19, 0, variants);
    }
  }
}

TEST_CASE("scratch for a large image is far smaller than the image") {
  for (const int64_t stride : {1, 2}) {
    const Layer layer{{1, 2048, 2048, 64}, 64,   same(3, stride), same(3, stride), 1,
                      DType::kF32,         false};
    const TensorDesc x = layer.desc(layer.x);
    const TensorDesc w = layer.desc(layer.w());
    const TensorDesc y = layer.desc(layer.y());
    const auto check = [&](const Primitive& op, const std::vector<TensorDesc>& operands) {
      for (const Backend& backend : dense_backends()) {
        INFO(cat(name_of(op), " on ", backend.name));
        const KernelPtr kernel =
            backend.device->prepare({op, {&operands[0], 2}, {&operands[2], 1}});
        CHECK_LT(kernel->scratch_bytes(), x.bytes() / 16);
      }
    };
    check(Conv{layer.geometry()}, {x, w, y});
    check(ConvBackpropInput{layer.geometry()}, {y, w, x});
    check(ConvBackpropFilter{layer.geometry()}, {x, y, w});
  }
}

}  // namespace
}  // namespace weft::test
