// The CPU's layer norm and attention, against their formulas in f64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "src/core/error.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

void check_on_cpus(const Primitive& op, const std::vector<Tensor>& inputs, const Tensor& want,
                   double tolerance) {
  for (const Backend& backend : backends()) {
    if (!backend.device->is_host()) continue;
    INFO(name_of(op), " of ", cat(inputs[0].desc, " ", inputs[1].desc), " on ", backend.name);
    const Tensor got = run_kernel(*backend.device, op, inputs, {want.desc}).outputs[0];
    CHECK_EQ(mismatch(got, want, tolerance, tolerance), "");
  }
}

Tensor plain_layer_norm(float epsilon, const Tensor& x, const Tensor& scale, const Tensor& bias) {
  Tensor y = guarded_tensor(x.desc);
  const int64_t extent = x.dims()[1];
  for (int64_t row = 0; row < x.dims()[0]; ++row) {
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; i < extent; ++i) mean += get(x, {row, i}) / extent;
    for (int64_t i = 0; i < extent; ++i) variance += std::pow(get(x, {row, i}) - mean, 2) / extent;
    for (int64_t i = 0; i < extent; ++i) {
      const double standard = (get(x, {row, i}) - mean) / std::sqrt(variance + epsilon);
      set(y, {row, i}, standard * get(scale, {i}) + get(bias, {i}));
    }
  }
  return y;
}

TEST_CASE("layer norm matches its formula for every tail, and keeps special values to their rows") {
  Random random(1);
  std::vector<Dims> shapes = {{3, 4500}, {401, 48}};
  for (int64_t extent = 1; extent <= 81; ++extent) shapes.push_back({extent % 9 + 2, extent});
  for (const Dims& dims : shapes) {
    const Tensor x = random_tensor(random, TensorDesc::row_major(DType::kF32, dims), 18, 22);
    set(x, {1, random.integer(0, dims[1] - 1)}, random.coin() ? NAN : INFINITY);
    const Tensor scale = random_tensor(random, TensorDesc::row_major(DType::kF32, {dims[1]}));
    const Tensor bias = random_tensor(random, scale.desc);
    check_on_cpus(LayerNorm{0.1F}, {x, scale, bias}, plain_layer_norm(0.1F, x, scale, bias), 2e-5);
  }
}

double broadcast_get(const Tensor& x, Dims index) {
  for (int axis = 0; axis < x.rank(); ++axis) index[axis] %= x.dims()[axis];
  return get(x, index);
}

// Of q, k, v and perhaps a mask, with two batch axes.
Tensor plain_attention(float scale, const std::vector<Tensor>& in, const TensorDesc& desc) {
  Tensor y = guarded_tensor(desc);
  const int64_t keys = in[1].dims()[3];
  Dims query = {0, 0, 0};
  do {
    const auto at = [&](size_t input, int64_t row, int64_t column) {
      return broadcast_get(in[input], {query[0], query[1], row, column});
    };
    std::vector<double> weights(keys);
    for (int64_t n = 0; n < keys; ++n) {
      for (int64_t k = 0; k < in[0].dims()[3]; ++k) weights[n] += at(0, query[2], k) * at(1, k, n);
      weights[n] = weights[n] * scale + (in.size() > 3 ? at(3, query[2], n) : 0);
    }
    const double largest = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights) sum += weight = std::exp(weight - largest);
    for (int64_t d = 0; d < desc.dims[3]; ++d) {
      double value = 0;
      for (int64_t n = 0; n < keys; ++n) value += weights[n] / sum * at(2, n, d);
      set(y, {query[0], query[1], query[2], d}, value);
    }
  } while (next_index(query, desc.dims.slice(0, 3)));
  return y;
}

TEST_CASE("attention matches its formula for any strides, broadcasts and masks") {
  Random random(2);
  for (int64_t keys = 1; keys <= 70; ++keys) {
    const bool is_large = keys == 70;
    const Dims batch = {random.integer(1, 2), is_large ? 3 : random.integer(1, 2)};
    const int64_t queries = is_large ? 90 : random.integer(1, 26);
    const int64_t depth = is_large ? 32 : random.integer(1, 9);
    const int64_t width = is_large ? 32 : keys * 7 % 36 + 1;
    const auto operand = [&](int64_t rows, int64_t columns, const Dims& order) {
      const Dims dims = {random.coin() ? batch[0] : 1, random.coin() ? batch[1] : 1, rows, columns};
      return random_tensor(random, TensorDesc::row_major(DType::kF32, dims).dense(order), -2, 2);
    };
    Dims order = random.permutation(3);
    order.push_back(3);
    std::vector<Tensor> in = {operand(queries, depth, order),
                              operand(depth, keys, random.permutation(4)),
                              operand(keys, width, random.permutation(4))};
    if (keys % 3 != 0) {
      in.push_back(
          operand(random.coin() ? queries : 1, keys % 8 == 0 ? 1 : keys, random.permutation(4)));
      set(in[3], {0, 0, 0, random.integer(0, in[3].dims()[3] - 1)}, -INFINITY);
    }
    if (keys % 5 == 0) set(in[keys / 5 % in.size()], {0, 0, 0, 0}, NAN);
    const auto scale = static_cast<float>(random.real(-1, 1));
    const TensorDesc y = TensorDesc::row_major(DType::kF32, {batch[0], batch[1], queries, width});
    const Attention op{scale, keys % 2 == 0 ? 1 : -0.5F, keys % 4 < 2 ? 1 : 0.25F};
    const float whole_scale = scale * op.query_scale * op.key_scale;
    check_on_cpus(op, in, plain_attention(whole_scale, in, y.dense(order)), 1e-5);
  }
}

}  // namespace
}  // namespace weft::test
