// Norms and rotary embedding, against their formulas in f64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "tests/cpu/rows/check_layer.h"

namespace weft::test {
namespace {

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

Tensor reference_rotary(const Rotary& op, const std::vector<Tensor>& in, const TensorDesc& desc) {
  Tensor y = guarded_tensor(desc);
  const int64_t pairs = std::min(desc.dims.back() / 2, in[1].dims().back());
  Dims index = Dims::filled(desc.rank(), 0);
  do {
    const int64_t feature = index.back();
    if (feature >= 2 * pairs) {
      set(y, index, get(in[0], index));
      continue;
    }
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
    const int64_t unturned = pairs % 3 == 2 ? random.integer(1, 20) : 0;
    const Dims dims = {random.integer(1, 2), random.integer(1, 3),
                       pairs == 36 ? 300 : random.integer(1, 4), 2 * pairs + unturned};
    const auto shuffled = [&](const Dims& extents) {
      Dims order = random.permutation(3);
      order.push_back(3);
      return TensorDesc::row_major(DType::kF32, extents).dense(order);
    };
    const Dims angles = {random.coin() ? dims[0] : 1, 1, dims[2],
                         unturned > 0 || random.coin() ? pairs : dims[3]};
    const std::vector in = {random_tensor(random, shuffled(dims)),
                            random_tensor(random, shuffled(angles)),
                            random_tensor(random, shuffled(angles))};
    set(in[pairs % 3], {0, 0, 0, pairs - 1}, random.coin() ? NAN : INFINITY);
    for (const Rotary op : {Rotary{false}, Rotary{true}}) {
      check_layer(op, in, reference_rotary(op, in, shuffled(dims)), 1e-6, pairs % 4 == 1);
    }
  }
}

}  // namespace
}  // namespace weft::test
