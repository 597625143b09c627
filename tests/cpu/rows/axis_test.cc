// The kernels that work along an axis, against plain loops over each line in f64.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "src/core/error.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

using Line = std::vector<double>;
using LineRule = std::function<Line(const Line&)>;

constexpr DType kDTypes[] = {DType::kF32, DType::kF64, DType::kI32, DType::kI64};

// [outer, extent, inner]: every tail of a row and of a strip, several strips, and several pieces.
std::vector<Dims> shapes() {
  std::vector<Dims> all = {{1, 1, 1},   {70, 3, 1},   {2, 64, 1},   {3, 131, 1}, {2, 4500, 1},
                           {1, 3, 300}, {2, 300, 19}, {600, 40, 1}, {2, 129, 81}};
  for (int64_t size = 1; size <= 33; ++size) {
    all.push_back({3, size, 1});
    all.push_back({2, size % 5 + 1, size});
  }
  return all;
}

Tensor map_lines(const Tensor& x, DType dtype, int64_t extent, const LineRule& rule) {
  const Dims& dims = x.dims();
  Tensor y = guarded_tensor(TensorDesc::row_major(dtype, {dims[0], extent, dims[2]}));
  for (int64_t outer = 0; outer < dims[0]; ++outer) {
    for (int64_t inner = 0; inner < dims[2]; ++inner) {
      Line line(dims[1]);
      for (int64_t i = 0; i < dims[1]; ++i) line[i] = get(x, {outer, i, inner});
      line = rule(line);
      for (int64_t i = 0; i < extent; ++i) set(y, {outer, i, inner}, line[i]);
    }
  }
  return y;
}

void check_everywhere(const Primitive& op, const Tensor& x, const std::vector<Tensor>& wanted,
                      double absolute = 0, double relative = 0) {
  std::vector<TensorDesc> descs;
  for (const Tensor& want : wanted) descs.push_back(want.desc);
  const double tightening = x.dtype() == DType::kF32 ? 1 : 1e-7;
  for (const Backend& backend : backends()) {
    INFO(name_of(op), " of ", cat(x.desc), " on ", backend.name);
    const std::vector<Tensor> got = run_kernel(*backend.device, op, {x}, descs).outputs;
    for (size_t i = 0; i < wanted.size(); ++i) {
      CHECK_EQ(mismatch(got[i], wanted[i], absolute * tightening, relative * tightening), "");
    }
  }
}

// Small whole numbers, so that there are ties. Floats also get a few special values.
Tensor tied_tensor(Random& random, DType dtype, const Dims& dims) {
  const Tensor x = guarded_tensor(TensorDesc::row_major(dtype, dims));
  constexpr double kSpecials[] = {NAN, INFINITY, -INFINITY, -0.0};
  for (int64_t i = 0; i < x.count(); ++i) {
    const bool is_special = is_float(dtype) && random.integer(0, dims[1]) == 0;
    const double value = is_special ? kSpecials[random.integer(0, 3)] : random.integer(-9, 9);
    store_double(dtype, value, x.data() + i * size_of(dtype));
  }
  return x;
}

void for_tied_tensors(const std::function<void(Random&, const Tensor&)>& check) {
  Random random(1);
  for (const Dims& dims : shapes()) {
    check(random, tied_tensor(random, DType::kF32, dims));
    check(random, tied_tensor(random, kDTypes[random.integer(1, 3)], dims));
  }
}

double reduced(ReduceOp op, const Line& line) {
  if (std::ranges::any_of(line, [](double x) { return std::isnan(x); })) return NAN;
  if (op == ReduceOp::kMax) return std::ranges::max(line);
  if (op == ReduceOp::kMin) return std::ranges::min(line);
  if (op == ReduceOp::kProduct) {
    return std::accumulate(line.begin(), line.end(), 1.0, std::multiplies());
  }
  return std::accumulate(line.begin(), line.end(), 0.0) / (op == ReduceOp::kMean ? line.size() : 1);
}

void check_reduce(ReduceOp op, const Tensor& x, double relative) {
  const Tensor want =
      map_lines(x, x.dtype(), 1, [&](const Line& line) { return Line{reduced(op, line)}; });
  check_everywhere(Reduce{op, axis_bit(1)}, x, {want}, 0, relative);
}

// The indices of a line from the best to the worst, with NaN above every number.
Line ranked(const Line& line, bool largest) {
  Line order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t i, size_t j) {
    const double low = line[largest ? j : i];
    const double high = line[largest ? i : j];
    return low < high || (std::isnan(high) && !std::isnan(low));
  });
  return order;
}

Line softmax_of(Line line, bool log) {
  const double largest = reduced(ReduceOp::kMax, line);
  double sum = 0;
  for (const double x : line) sum += std::exp(x - largest);
  for (double& x : line) x = log ? x - largest - std::log(sum) : std::exp(x - largest) / sum;
  return line;
}

void check_softmax(const Tensor& x, bool log) {
  const Tensor want =
      map_lines(x, x.dtype(), x.dims()[1], [&](const Line& line) { return softmax_of(line, log); });
  check_everywhere(Softmax{1, log}, x, {want}, log ? 1e-6 : 1e-30, 2e-6);
}

TEST_CASE("reductions match plain loops, special values included") {
  for_tied_tensors([](Random& /*random*/, const Tensor& x) {
    for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kMax, ReduceOp::kMin}) {
      check_reduce(op, x, 0);
    }
    if (is_float(x.dtype())) check_reduce(ReduceOp::kMean, x, 4e-7);
  });
  Random random(2);
  for (const Dims& dims : shapes()) {
    const DType dtype = kDTypes[random.integer(0, 1)];
    const Tensor x = random_tensor(random, TensorDesc::row_major(dtype, dims), 0.9, 1.1);
    check_reduce(ReduceOp::kProduct, x, 2e-5);
  }
}

TEST_CASE("a NaN in any lane or tail reaches the extremes, their place and a softmax") {
  for (const Dims& dims : {Dims{83, 83, 1}, Dims{1, 35, 35}, Dims{5, 5, 1}}) {
    Random random(3);
    const Tensor x = random_tensor(random, TensorDesc::row_major(DType::kF32, dims));
    const Tensor places = guarded_tensor(TensorDesc::row_major(DType::kI64, {dims[0], 1, dims[2]}));
    for (int64_t i = 0; i < dims[1]; ++i) {
      set(x, {i % dims[0], i, i % dims[2]}, NAN);
      set(places, {i % dims[0], 0, i % dims[2]}, static_cast<double>(i));
    }
    for (const bool flag : {false, true}) {
      check_reduce(flag ? ReduceOp::kMax : ReduceOp::kMin, x, 0);
      check_everywhere(ArgReduce{1, flag, flag}, x, {places});
      check_softmax(x, flag);
    }
  }
}

TEST_CASE("the error of a long sum does not grow with its length") {
  for (const Dims& dims : {Dims{1, 1 << 20, 1}, Dims{1, 1 << 18, 2}}) {
    const Tensor x = guarded_tensor(TensorDesc::row_major(DType::kF32, dims));
    std::fill_n(reinterpret_cast<float*>(x.data()), x.count(), 0.1F);
    const Tensor want = tensor_of(DType::kF32, {1, 1, dims[2]}, {0.1, 0.1});
    check_everywhere(Reduce{ReduceOp::kMean, axis_bit(1)}, x, {want}, 0, 5e-6);
  }
}

TEST_CASE("integer sums and products wrap") {
  const Tensor x = tensor_of(DType::kI32, {1, 2, 1}, {INT32_MAX, 3});
  const auto one = [](double value) { return tensor_of(DType::kI32, {1, 1, 1}, {value}); };
  check_everywhere(Reduce{ReduceOp::kSum, axis_bit(1)}, x, {one(INT32_MIN + 2)});
  check_everywhere(Reduce{ReduceOp::kProduct, axis_bit(1)}, x, {one(INT32_MAX - 2)});
  check_everywhere(Scan{1}, x, {tensor_of(DType::kI32, {1, 2, 1}, {INT32_MAX, INT32_MIN + 2})});
}

TEST_CASE("arg-reduce picks the first or last of the best, and NaN before all") {
  for_tied_tensors([](Random& /*random*/, const Tensor& x) {
    for (const int flags : {0, 1, 2, 3}) {
      const ArgReduce op{1, (flags & 1) != 0, (flags & 2) != 0};
      const Tensor want = map_lines(x, DType::kI64, 1, [&](const Line& line) {
        const double best = reduced(op.largest ? ReduceOp::kMax : ReduceOp::kMin, line);
        Line ties;
        for (size_t i = 0; i < line.size(); ++i) {
          if (line[i] == best || std::isnan(line[i])) ties.push_back(static_cast<double>(i));
        }
        return Line{op.last_of_ties ? ties.back() : ties.front()};
      });
      check_everywhere(op, x, {want});
    }
  });
}

TEST_CASE("top-k is a stable sort cut short") {
  for_tied_tensors([](Random& random, const Tensor& x) {
    const int64_t extent = x.dims()[1];
    const int64_t k = random.integer(1, random.coin() ? extent : std::min<int64_t>(extent, 9));
    const bool largest = random.coin();
    const Tensor places =
        map_lines(x, DType::kI64, k, [&](const Line& line) { return ranked(line, largest); });
    const Tensor values = map_lines(x, x.dtype(), k, [&](const Line& line) {
      Line sorted = ranked(line, largest);
      for (double& place : sorted) place = line[static_cast<size_t>(place)];
      return sorted;
    });
    check_everywhere(TopK{1, largest}, x, {values, places});
  });
}

TEST_CASE("running sums go either way, with or without their own element") {
  for_tied_tensors([](Random& random, const Tensor& x) {
    const Scan op{1, random.coin(), random.coin()};
    const Tensor want = map_lines(x, x.dtype(), x.dims()[1], [&](Line line) {
      if (op.reverse) std::ranges::reverse(line);
      if (op.exclusive) std::exclusive_scan(line.begin(), line.end(), line.begin(), 0.0);
      if (!op.exclusive) std::partial_sum(line.begin(), line.end(), line.begin());
      if (op.reverse) std::ranges::reverse(line);
      return line;
    });
    check_everywhere(op, x, {want});
  });
}

TEST_CASE("softmax matches its formula, far from zero and with special values too") {
  for_tied_tensors([](Random& random, const Tensor& tied) {
    if (!is_float(tied.dtype())) return;
    check_softmax(tied, random.coin());
    const double centre = random.real(-1000, 1000);
    check_softmax(random_tensor(random, tied.desc, centre - 4, centre + 4), random.coin());
  });
}

}  // namespace
}  // namespace weft::test
