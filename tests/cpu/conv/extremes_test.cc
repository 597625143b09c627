// Convolutions and matmuls with values that are far larger or far smaller than the rest.
#include <doctest/doctest.h>

#include <cfloat>
#include <cmath>
#include <set>

#include "src/core/error.h"
#include "tests/cpu/conv/layer.h"
#include "tests/cpu/product/reference.h"
#include "tests/cpu/product/wide_backend.h"

namespace weft::test {
namespace {

constexpr double kOutliers[] = {NAN, INFINITY, -INFINITY, -FLT_MAX, -1e9, 1e5, 3000, 200, 30, 15};

// Some pixels of the first image, in one channel or in all.
struct Spot {
  int64_t top;
  int64_t left;
  int64_t side;
  int64_t channel;  // -1 for all
};

Spot random_spot(Random& random, const Dims& dims) {
  const auto place = [&](int64_t extent) {
    return random.coin() ? random.integer(0, 1) * (extent - 1) : random.integer(0, extent - 1);
  };
  return {place(dims[1]), place(dims[2]), random.integer(0, 3) == 0 ? 7 : 1,
          random.coin() ? -1 : random.integer(0, dims[3] - 1)};
}

Tensor with_spot(const Tensor& images, const Spot& spot, double value) {
  Tensor changed = guarded_tensor(images.desc);
  std::copy_n(images.data<float>(), images.count(), changed.data<float>());
  const Dims& dims = images.dims();
  for (int64_t row = spot.top; row < std::min(spot.top + spot.side, dims[1]); ++row) {
    for (int64_t column = spot.left; column < std::min(spot.left + spot.side, dims[2]); ++column) {
      for (int64_t channel = 0; channel < dims[3]; ++channel) {
        if (spot.channel < 0 || channel == spot.channel)
          set(changed, {0, row, column, channel}, value);
      }
    }
  }
  return changed;
}

// An output that is NaN in `reach` holds the outlier, and must be accurate beside the largest
// output; but a sum near overflow may do so in any order. The others must be accurate beside the
// largest clean one.
std::string first_spoiled(const Tensor& got, const Tensor& want, const Tensor& reach,
                          double outlier) {
  double clean_largest = 0;
  double largest = 0;
  for (int64_t i = 0; i < want.count(); ++i) {
    const double size = std::abs(want.data<float>()[i]);
    if (std::isfinite(size)) largest = std::max(largest, size);
    if (!std::isnan(reach.data<float>()[i])) clean_largest = std::max(clean_largest, size);
  }
  for (int64_t i = 0; i < want.count(); ++i) {
    const float value = got.data<float>()[i];
    const float wanted = want.data<float>()[i];
    const bool is_reached = std::isnan(reach.data<float>()[i]);
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
    if (is_reached && outlier == -FLT_MAX) continue;
    if (std::abs(double{value} - wanted) <= 1e-4 * (is_reached ? largest : clean_largest)) continue;
    return cat("at ", i, ": got ", value, ", want ", wanted);
  }
  return "";
}

// Puts outliers into input `changed`. Gives the algorithms that the CPU chose.
template <class Reference>
std::set<std::string> check_outliers(Random& random, const Primitive& op,
                                     std::vector<Tensor> inputs, size_t changed,
                                     const Reference& reference) {
  std::set<std::string> variants;
  const Tensor images = inputs[changed];
  const bool has_weights = !std::holds_alternative<ConvBackpropFilter>(op);
  for (const double outlier : kOutliers) {
    // Where dy is not finite, it is open whether padding is skipped or multiplied.
    if (!has_weights && changed == 1 && !std::isfinite(outlier)) continue;
    if (!variants.empty() && random.integer(0, 99) >= scaled_rounds(100)) continue;
    const Spot spot = random_spot(random, images.dims());
    inputs[changed] = with_spot(images, spot, NAN);
    const Tensor reach = reference(inputs);
    inputs[changed] = with_spot(images, spot, outlier);
    const Tensor want = reference(inputs);
    const uint32_t constants = has_weights && random.coin() ? kConstantFilter : 0;
    for (const Backend& backend : dense_backends()) {
      const KernelResult got = run_kernel(*backend.device, op, inputs, {want.desc}, constants);
      INFO(cat(name_of(op), " ", got.variant, " on ", backend.name, " with ", outlier, " in input ",
               changed, " at ", spot.top, ",", spot.left, ", constants ", constants));
      CHECK_EQ(first_spoiled(got.outputs[0], want, reach, outlier), "");
      if (backend.device->is_host()) variants.insert(got.variant);
    }
  }
  return variants;
}

TEST_CASE("an outlier reaches only the outputs whose windows hold it") {
  Random random(21);
  const auto with_window = [](Layer layer, int64_t rows, int64_t columns) {
    layer.height = same(rows);
    layer.width = same(columns);
    return layer;
  };
  const std::pair<Layer, const char*> cases[] = {
      {winograd_layer({1, 16, 16, 24}, 24), "winograd4"},
      {winograd_layer({1, 13, 10, 53}, 70), "winograd4"},
      {winograd_layer({4, 2, 24, 96}, 96), "winograd2"},
      {with_window(winograd_layer({1, 17, 18, 32}, 50), 5, 5), "winograd2"},
      {with_window(winograd_layer({1, 17, 23, 64}, 50), 1, 3), "winograd6"},
      {with_window(winograd_layer({1, 23, 17, 64}, 50), 5, 1), "winograd4"},
      {with_window(winograd_layer({1, 2, 61, 150}, 141), 1, 7), "winograd2"}};
  for (const auto& [layer, variant] : cases) {
    INFO(cat(layer.x, " by ", layer.w()));
    const Dims y = layer.y();
    const Tensor w = random_operand(random, layer.desc(layer.w()));
    // An infinity times this is NaN.
    for (int64_t channel = 0; channel < layer.x[3]; ++channel) {
      set(w, {layer.height.size / 2, layer.width.size / 2, channel, 3}, 0);
    }
    const Conv conv{layer.geometry(),
                    {true, true, random.coin() ? ElementOp::kNone : ElementOp::kLeakyRelu, 0.5F}};
    std::vector<Tensor> inputs = {random_operand(random, layer.desc(layer.x)), w};
    add_epilogue_operands(random, conv.epilogue, layer.desc(y), inputs);
    const auto forward = [&](const auto& in) { return reference_conv(conv, in, y); };
    CHECK(check_outliers(random, conv, inputs, 0, forward).contains(variant));
  }
}

TEST_CASE("an outlier reaches only the gradients that depend on it") {
  Random random(22);
  const Layer layer = winograd_layer({2, 13, 14, 52}, 32);
  const ConvGeometry geometry = layer.geometry();
  const Tensor x = random_operand(random, layer.desc(layer.x));
  const Tensor w = random_operand(random, layer.desc(layer.w()));
  const Tensor dy = random_operand(random, layer.desc(layer.y()));
  const auto for_input = [&](const auto& in) {
    return reference_backprop_input(geometry, in[0], in[1], layer.x);
  };
  const auto for_filter = [&](const auto& in) {
    return reference_backprop_filter(geometry, in[0], in[1], layer.w());
  };
  const ConvBackpropFilter op{geometry};
  CHECK(check_outliers(random, ConvBackpropInput{geometry}, {dy, w}, 0, for_input)
            .contains("winograd4"));
  CHECK(check_outliers(random, op, {x, dy}, 0, for_filter).contains("winograd4"));
  CHECK(check_outliers(random, op, {x, dy}, 1, for_filter).contains("winograd4"));

  // A loss that leaves out the surroundings of a pixel with no data.
  const std::vector<Tensor> masked = {with_spot(x, {6, 6, 1, -1}, -1e9),
                                      with_spot(dy, {5, 5, 3, -1}, 0)};
  const Tensor want = for_filter(masked);
  for (const Backend& backend : dense_backends()) {
    CAPTURE(backend.name);
    const Tensor got = run_kernel(*backend.device, op, masked, {want.desc}).outputs[0];
    CHECK_EQ(mismatch(got, want, 1e-4 * largest_magnitude(want), 0), "");
  }
}

TEST_CASE("a convolution overflows only where its direct sums do") {
  Random random(23);
  Layer layer = winograd_layer({1, 18, 18, 32}, 32);
  layer.height = layer.width = {3};
  const Conv conv{layer.geometry()};
  for (const auto& [input, weight] : {std::pair{3e38, 1e-3}, {1e-3, 3e38}, {1e18, 2e18}}) {
    const std::vector<Tensor> inputs = {
        random_tensor(random, layer.desc(layer.x), -input, input),
        random_tensor(random, layer.desc(layer.w()), -weight, weight)};
    const Tensor want = reference_conv(conv, inputs, layer.y());
    for (const Backend& backend : dense_backends()) {
      for (const uint32_t constants : {0U, kConstantFilter}) {
        INFO(cat(input, " by ", weight, " on ", backend.name, ", constants ", constants));
        const Tensor got =
            run_kernel(*backend.device, conv, inputs, {want.desc}, constants).outputs[0];
        CHECK_EQ(mismatch(got, want, 1e-4 * largest_magnitude(want), 0), "");
      }
    }
  }
}

// With inputs of 0, the result is the activation of the residual.
template <class Op, class Reference>
void check_fused_subnormals(Random& random, Op op, const Dims& x, const TensorDesc& w,
                            const Dims& y, const Reference& reference) {
  for (const ElementOp activation :
       {ElementOp::kRelu, ElementOp::kLeakyRelu, ElementOp::kSigmoid}) {
    op.epilogue = {false, true, activation, 0.5F};
    const bool makes_them = activation == ElementOp::kSigmoid;
    const std::vector<Tensor> inputs = {
        random_tensor(random, TensorDesc::row_major(DType::kF32, x), 0, 0),
        random_operand(random, w),
        random_tensor(random, TensorDesc::row_major(DType::kF32, y), makes_them ? -95 : -1e-39,
                      makes_them ? -90 : 1e-39)};
    const Tensor want = reference(op, inputs, y);
    for (const Backend& backend : dense_backends()) {
      if (!backend.has_subnormals) continue;
      const KernelResult got =
          run_kernel(*backend.device, op, inputs, {want.desc}, random.coin() ? kConstantFilter : 0);
      INFO(cat(name_of(op), epilogue_name(op), " ", got.variant, " of ", x, " on ", backend.name));
      CHECK_EQ(mismatch(got.outputs[0], want, 4 * FLT_TRUE_MIN, 0), "");
    }
  }
}

TEST_CASE("a fused residual and activation keep subnormals") {
  Random random(24);
  const Layer layers[] = {
      winograd_layer({1, 16, 16, 24}, 40),        {{1, 5, 7, 9}, 70, same(1), same(1)},
      {{1, 3, 4, 2100}, 64, same(3), same(3)},    {{1, 5, 7, 64}, 1, same(3), same(3)},
      {{1, 9, 21, 32}, 32, same(3), same(3), 32}, {{1, 5, 7, 20}, 20, same(5), same(5), 20},
      {{1, 5, 7, 3}, 3, same(5), same(5), 3}};
  for (const Layer& layer : layers) {
    check_fused_subnormals(random, Conv{layer.geometry()}, layer.x, layer.desc(layer.w()),
                           layer.y(), reference_conv);
  }
  const TensorDesc matrix = TensorDesc::row_major(DType::kF32, {64, 40});
  check_fused_subnormals(random, MatMul{}, {7, 64}, matrix, {7, 40}, reference_matmul);
  for (int round = 0; round < 2; ++round) {
    check_fused_subnormals(random, MatMul{}, {1, 64}, matrix.dense({1, 0}), {1, 40},
                           reference_matmul);
  }
}

}  // namespace
}  // namespace weft::test
