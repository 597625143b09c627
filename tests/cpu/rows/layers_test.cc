// The CPU's norms, rotary embedding and attention, against their formulas in f64. Their
// decompositions meet the same references, on every back end.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/exec/eager.h"
#include "src/ops/decompose.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

void check_layer(const Primitive& op, const std::vector<Tensor>& inputs, const Tensor& want,
                 double tolerance, bool also_decomposed) {
  for (const Backend& backend : backends()) {
    INFO(name_of(op), " of ", cat(inputs[0].desc, " ", inputs.back().desc), " on ", backend.name);
    if (backend.device->supports(op, {DType::kF32, inputs[0].dims()})) {
      const Tensor got = run_kernel(*backend.device, op, inputs, {want.desc}).outputs[0];
      CHECK_EQ(mismatch(got, want, tolerance, tolerance), "");
    }
    if (!also_decomposed) continue;
    cpu::CpuDevice host(allocator(), {});
    const auto queue = backend.device->create_queue();
    const auto host_queue = host.create_queue();
    EagerBuilder b({*backend.device, *queue, host, *host_queue});
    std::vector<Value> values;
    for (const Tensor& input : inputs) values.push_back(Value::of(input));
    CHECK_EQ(
        mismatch(b.host(ops::decompose(b, op, values, want.dims())[0]), want, tolerance, tolerance),
        "");
  }
}

// Of x, and perhaps a scale and a bias.
Tensor reference_norm(const Norm& op, const std::vector<Tensor>& in) {
  const Tensor& x = in[0];
  Tensor y = guarded_tensor(x.desc);
  const int64_t extent = x.dims()[1];
  for (int64_t row = 0; row < x.dims()[0]; ++row) {
    double mean = 0;
    double variance = 0;
    for (int64_t i = 0; op.centers && i < extent; ++i) mean += get(x, {row, i}) / extent;
    for (int64_t i = 0; i < extent; ++i) variance += std::pow(get(x, {row, i}) - mean, 2) / extent;
    for (int64_t i = 0; i < extent; ++i) {
      double value = (get(x, {row, i}) - mean) / std::sqrt(variance + op.epsilon);
      if (in.size() > 1) value *= get(in[1], {i});
      if (in.size() > 2) value += get(in[2], {i});
      set(y, {row, i}, value);
    }
  }
  return y;
}

TEST_CASE("norms match their formula for every tail, and keep special values to their rows") {
  Random random(1);
  std::vector<Dims> shapes = {{3, 4500}, {401, 48}};
  for (int64_t extent = 1; extent <= 81; ++extent) shapes.push_back({extent % 9 + 2, extent});
  for (const Dims& dims : shapes) {
    std::vector in = {random_tensor(random, TensorDesc::row_major(DType::kF32, dims), 18, 22)};
    set(in[0], {1, random.integer(0, dims[1] - 1)}, random.coin() ? NAN : INFINITY);
    while (in.size() <= 3) {
      for (const bool centers : {true, false}) {
        const Norm op{axis_bit(1), 0.1F, centers};
        check_layer(op, in, reference_norm(op, in), 2e-5, dims[1] == 19);
      }
      in.push_back(random_tensor(random, TensorDesc::row_major(DType::kF32, {dims[1]})));
    }
  }
}

double broadcast_get(const Tensor& x, Dims index) {
  for (int axis = 0; axis < x.rank(); ++axis) index[axis] %= x.dims()[axis];
  return get(x, index);
}

Tensor reference_rotary(const Rotary& op, const std::vector<Tensor>& in, const TensorDesc& desc) {
  Tensor y = guarded_tensor(desc);
  const int64_t pairs = desc.dims.back() / 2;
  Dims index = Dims::filled(desc.rank(), 0);
  do {
    const int64_t feature = index.back();
    const bool is_second = op.interleaved ? feature % 2 == 1 : feature >= pairs;
    Dims partner = index;
    Dims angle = index;
    partner[3] += (is_second ? -1 : 1) * (op.interleaved ? 1 : pairs);
    if (op.interleaved && in[1].dims()[3] == pairs) angle[3] /= 2;
    const double across = get(in[0], partner) * broadcast_get(in[2], angle);
    set(y, index, get(in[0], index) * broadcast_get(in[1], angle) + (is_second ? across : -across));
  } while (next_index(index, desc.dims));
  return y;
}

TEST_CASE("rotary embedding matches its formula for every tail, order and broadcast") {
  Random random(3);
  for (int64_t pairs = 1; pairs <= 36; ++pairs) {
    const Dims dims = {random.integer(1, 2), random.integer(1, 3),
                       pairs == 36 ? 300 : random.integer(1, 4), 2 * pairs};
    const auto shuffled = [&](const Dims& extents) {
      Dims order = random.permutation(3);
      order.push_back(3);
      return TensorDesc::row_major(DType::kF32, extents).dense(order);
    };
    const Dims angles = {random.coin() ? dims[0] : 1, 1, dims[2], random.coin() ? pairs : dims[3]};
    const std::vector in = {random_tensor(random, shuffled(dims)),
                            random_tensor(random, shuffled(angles)),
                            random_tensor(random, shuffled(angles))};
    set(in[pairs % 3], {0, 0, 0, pairs - 1}, random.coin() ? NAN : INFINITY);
    for (const Rotary op : {Rotary{false}, Rotary{true}}) {
      check_layer(op, in, reference_rotary(op, in, shuffled(dims)), 1e-6, pairs % 12 == 5);
    }
  }
}

// What becomes of a score, given the masks' elements at its place.
using Adjust = double (*)(double score, const std::vector<double>& masks);

// Of q, k, v and any masks, with two batch axes.
Tensor reference_attention(const Attention& op, Adjust adjust, const std::vector<Tensor>& in,
                           const TensorDesc& desc) {
  Tensor y = guarded_tensor(desc);
  const int64_t keys = in[1].dims()[3];
  Dims query = {0, 0, 0};
  do {
    const auto at = [&](size_t input, int64_t row, int64_t column) {
      return broadcast_get(in[input], {query[0], query[1], row, column});
    };
    std::vector<double> weights(keys);
    bool is_blind = true;
    for (int64_t n = 0; n < keys; ++n) {
      for (int64_t k = 0; k < in[0].dims()[3]; ++k) weights[n] += at(0, query[2], k) * at(1, k, n);
      std::vector<double> masks;
      for (size_t i = 3; i < in.size(); ++i) masks.push_back(at(i, query[2], n));
      weights[n] = adjust(weights[n] * op.scale * op.query_scale * op.key_scale, masks);
      is_blind = is_blind && adjust(0, masks) == -INFINITY;
    }
    const double largest = std::ranges::max(weights);
    double sum = 0;
    for (double& weight : weights) sum += weight = std::exp(weight - largest);
    const bool is_zeroed = (op.guard == Attention::Guard::kNanRows && std::isnan(sum)) ||
                           (op.guard == Attention::Guard::kBlindRows && is_blind);
    for (double& weight : weights) weight = is_zeroed ? 0 : weight / sum;
    for (int64_t d = 0; d < desc.dims[3]; ++d) {
      double value = 0;
      for (int64_t n = 0; n < keys; ++n) value += weights[n] * at(2, n, d);
      set(y, {query[0], query[1], query[2], d}, value);
    }
  } while (next_index(query, desc.dims.slice(0, 3)));
  return y;
}

// Random operands of any strides, which may broadcast.
class AttentionCase {
 public:
  AttentionCase(Random& random, int64_t queries, int64_t keys, int64_t depth, int64_t width)
      : random_(random),
        dims_{random.integer(1, 2), random.integer(1, 6), queries, width},
        keys_(keys),
        order_(random.permutation(3)) {
    order_.push_back(3);
    const bool is_grouped = random.coin();
    const Dims q = {dims_[0], dims_[1], queries, depth};
    in_.push_back(
        random_tensor(random, TensorDesc::row_major(DType::kF32, q).dense(order_), -2, 2));
    add(DType::kF32, depth, keys, is_grouped);
    add(DType::kF32, keys, width, is_grouped);
    op_.scale = static_cast<float>(random.real(-1, 1));
    op_.query_scale = random.coin() ? 1 : -0.5;
    op_.key_scale = random.coin() ? 1 : random.coin() ? 0.25 : 1.5;
  }

  // Half of the time, hides one key from a query, and otherwise all.
  void add_bias() {
    const Tensor bias = add(DType::kF32, random_.coin() ? dims_[2] : 1, keys_ % 8 == 0 ? 1 : keys_);
    const int64_t count = bias.dims()[3];
    for (int64_t n = random_.coin() ? count - 1 : 0; n < count; ++n) {
      set(bias, {0, 0, 0, n}, -INFINITY);
    }
    op_.adjust.append({ElementOp::kAdd, DType::kF32, {0, 1}});
    op_.guard = static_cast<Attention::Guard>(random_.integer(0, 2));
    adjust_ = [](double score, const std::vector<double>& masks) { return score + masks[0]; };
  }

  // where(a key's position <= a query's, tanh(score), a fill)
  void select_by_positions() {
    add(DType::kI64, 1, keys_);
    add(DType::kI64, dims_[2], 1);
    set(add(DType::kF32, 1, 1), {0, 0, 0, 0}, -INFINITY);
    op_.adjust.append({ElementOp::kLessEqual, DType::kBool, {1, 2}});
    op_.adjust.append({ElementOp::kTanh, DType::kF32, {0}});
    op_.adjust.append({ElementOp::kSelect, DType::kF32, {4, 5, 3}});
    op_.guard = static_cast<Attention::Guard>(random_.integer(0, 1));
    adjust_ = [](double score, const std::vector<double>& masks) {
      return masks[0] <= masks[1] ? std::tanh(score) : masks[2];
    };
  }

  void spoil(size_t input) { set(in_[input], {0, 0, 0, 0}, NAN); }

  void check(bool also_decomposed) const {
    const TensorDesc y = TensorDesc::row_major(DType::kF32, dims_).dense(order_);
    check_layer(op_, in_, reference_attention(op_, adjust_, in_, y), 1e-5, also_decomposed);
  }

 private:
  Tensor add(DType dtype, int64_t rows, int64_t columns, bool is_shared = false) {
    const Dims dims = {random_.coin() ? dims_[0] : 1, is_shared || random_.coin() ? 1 : dims_[1],
                       rows, columns};
    const TensorDesc desc = TensorDesc::row_major(dtype, dims).dense(random_.permutation(4));
    return in_.emplace_back(random_tensor(random_, desc, -2, 2));
  }

  Random& random_;
  Dims dims_;
  int64_t keys_;
  Dims order_;
  Attention op_;
  Adjust adjust_ = [](double score, const std::vector<double>& /*masks*/) { return score; };
  std::vector<Tensor> in_;
};

TEST_CASE("attention matches its formula for any strides, broadcasts, masks and guards") {
  Random random(2);
  for (int64_t keys = 1; keys <= 150; ++keys) {
    const bool is_large = keys == 70;
    const bool decodes = keys > 70 || keys % 7 == 0;
    const int64_t queries = is_large ? 90 : random.integer(1, decodes ? 3 : 26);
    const int64_t depth = is_large ? 32 : random.integer(1, decodes ? 20 : 9);
    const int64_t width = is_large || (decodes && random.coin()) ? 32 : keys * 7 % 36 + 1;
    AttentionCase layer(random, queries, keys, depth, width);
    if (keys % 3 == 1) layer.add_bias();
    if (keys % 3 == 2) layer.select_by_positions();
    if (keys % 5 == 0) layer.spoil(keys / 15 % 3);
    layer.check(keys % 10 == 0);
  }
}

}  // namespace
}  // namespace weft::test
