// Ops that work along an axis: reductions, softmax, normalisation and matrix products.
#include <algorithm>
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using Line = std::vector<double>;

weft_dtype random_float(Random& random) {
  return random.pick<weft_dtype>({WEFT_F32, WEFT_F32, WEFT_F32, WEFT_F64, WEFT_F16, WEFT_BF16});
}

// One axis may be long, and in every sixth round one is empty.
Shape random_shape(Random& random, int round) {
  const int64_t rank = random.integer(1, 4);
  Shape shape = random.shape(rank, 1, 4);
  shape[random.integer(0, rank - 1)] = random.integer(1, 41);
  if (round % 6 == 5) shape[random.integer(0, rank - 1)] = 0;
  return shape;
}

// The elements of x that differ from the one at `position` only along `axis`.
Line line_through(const Data& x, int64_t position, size_t axis) {
  Index index = index_at(x.shape, position);
  Line line;
  for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis]) {
    line.push_back(x.at(position_of(x.shape, index)));
  }
  return line;
}

// NaN wins, and then the first of equals.
size_t extreme_of(weft_reduce_op op, const Line& line) {
  size_t best = 0;
  for (size_t i = 1; i < line.size() && !std::isnan(line[best]); ++i) {
    const bool better = op == WEFT_REDUCE_MAX ? line[i] > line[best] : line[i] < line[best];
    if (better || std::isnan(line[i])) best = i;
  }
  return best;
}

double fold(weft_reduce_op op, const Line& line) {
  if (op == WEFT_REDUCE_MAX || op == WEFT_REDUCE_MIN) return line[extreme_of(op, line)];
  double result = op == WEFT_REDUCE_PRODUCT ? 1 : 0;
  for (const double value : line) {
    result = op == WEFT_REDUCE_PRODUCT ? result * value : result + value;
  }
  return op == WEFT_REDUCE_MEAN ? result / static_cast<double>(line.size()) : result;
}

// The elements behind each result, and the result's shape.
struct Groups {
  Groups(const Data& x, const Layout& axes, bool keep_dims) {
    Shape kept = x.shape;
    for (const int32_t axis : axes) kept[axis] = 1;
    lines.resize(count_of(kept));
    for (int64_t i = 0; i < x.count(); ++i) {
      Index index = index_at(x.shape, i);
      for (const int32_t axis : axes) index[axis] = 0;
      lines[position_of(kept, index)].push_back(x.at(i));
    }
    for (int32_t axis = 0; axis < std::ssize(kept); ++axis) {
      if (keep_dims || std::ranges::count(axes, axis) == 0) shape.push_back(kept[axis]);
    }
  }

  std::vector<Line> lines;
  Shape shape;
};

void check_reduce(weft_reduce_op op, const Data& x, const Layout& axes, bool keep_dims) {
  INFO("reduce op ", op, " over ", text_of({axes.begin(), axes.end()}));
  const Groups groups(x, axes, keep_dims);
  const bool is_extreme = op == WEFT_REDUCE_MAX || op == WEFT_REDUCE_MIN;
  if (is_extreme && !groups.lines.empty() && groups.lines[0].empty()) return;
  Data want(x.dtype, groups.shape);
  for (int64_t i = 0; i < want.count(); ++i) want.set(i, fold(op, groups.lines[i]));
  const Op reduce = [&](Scope s, In in) {
    if (axes.size() == x.shape.size()) return weft_reduce(s, op, in[0], nullptr, 0, keep_dims);
    return weft_reduce(s, op, in[0], axes.data(), axes.size(), keep_dims);
  };
  check_op({x}, reduce, want, is_extreme ? kExact : widened(kSumTolerance, x.dtype));

  if (!is_extreme || axes.size() != 1 || x.shape[axes[0]] == 0) return;
  Data indices(WEFT_I64, groups.shape);
  for (int64_t i = 0; i < want.count(); ++i) indices.set_bits(i, extreme_of(op, groups.lines[i]));
  const Op arg = [&](Scope s, In in) { return weft_arg_reduce(s, op, in[0], axes[0], keep_dims); };
  check_op({x}, arg, indices);
}

TEST_CASE("reduce and arg_reduce: any axes and dtype") {
  Random random(21);
  for (int round = 0; round < scaled_rounds(125); ++round) {
    const weft_reduce_op op = WEFT_REDUCE_SUM + round % 5;
    const Shape shape = random_shape(random, round);
    weft_dtype dtype = random.coin() ? WEFT_F32 : random.pick(all_dtypes());
    if (op == WEFT_REDUCE_MEAN || op == WEFT_REDUCE_PRODUCT) dtype = random_float(random);
    if (op == WEFT_REDUCE_SUM && dtype == WEFT_BOOL) dtype = WEFT_I8;
    const double spread = is_float(dtype) ? 1 : 100;
    const Data x = op == WEFT_REDUCE_PRODUCT ? random.values(dtype, shape, 0.9, 1.1)
                                             : random.values(dtype, shape, -spread, spread);
    Layout axes = random.permutation(shape.size());
    axes.resize(random.coin() ? 1 : random.integer(1, std::ssize(shape)));
    check_reduce(op, x, axes, random.coin());
  }
}

TEST_CASE("reduce orders unsigned integers above the sign bit, and no axes is a copy") {
  for (const weft_dtype dtype : {WEFT_U8, WEFT_U16, WEFT_U32, WEFT_U64}) {
    const double high = std::ldexp(3, static_cast<int>(8 * weft_dtype_size(dtype)) - 2);
    const Data x(dtype, {2, 2}, {1, high, high, 2});
    check_reduce(WEFT_REDUCE_MAX, x, {1}, false);
    check_reduce(WEFT_REDUCE_MIN, x, {0}, false);
  }
  const Data x = f32({2}, {1, 2});
  const int32_t unused = 0;
  check_op(
      {x}, [&](Scope s, In in) { return weft_reduce(s, WEFT_REDUCE_SUM, in[0], &unused, 0, 0); },
      x);
}

TEST_CASE("reductions keep a NaN from every lane and tail") {
  Data x = Random(22).values(WEFT_F32, {70, 71}, 0.9, 1.1);
  for (int64_t i = 0; i < 69; ++i) x.set(i * 71 + i + 2, kNan);
  x.set(1, kNan);
  for (weft_reduce_op op = WEFT_REDUCE_SUM; op <= WEFT_REDUCE_MIN; ++op) {
    check_reduce(op, x, {0}, false);
    check_reduce(op, x, {1}, false);
  }
}

TEST_CASE("softmax and log_softmax: any axis, large values and NaN") {
  Random random(23);
  for (int round = 0; round < scaled_rounds(30); ++round) {
    const double offset = round % 3 == 0 ? 200 : 0;
    Data x =
        random.values(random_float(random), random_shape(random, round), offset - 5, offset + 5);
    if (round % 4 == 0 && x.count() > 0) x.set(random.integer(0, x.count() - 1), kNan);
    const auto axis = static_cast<int32_t>(random.integer(0, std::ssize(x.shape) - 1));
    CAPTURE(axis);
    Data plain = x;
    Data logarithm = x;
    for (int64_t i = 0; i < x.count(); ++i) {
      double sum = 0;
      for (const double value : line_through(x, i, axis)) sum += std::exp(value - x.at(i));
      plain.set(i, 1 / sum);
      logarithm.set(i, -std::log(sum));
    }
    check_op(
        {x}, [&](Scope s, In in) { return weft_softmax(s, in[0], axis); }, plain,
        widened({1e-7, 1e-5, false}, x.dtype));
    check_op(
        {x}, [&](Scope s, In in) { return weft_log_softmax(s, in[0], axis); }, logarithm,
        widened(kSumTolerance, x.dtype));
  }
}

double lrn_norm(const Line& x, int64_t c, const weft_lrn_options& o) {
  double sum = 0;
  for (int64_t k = 0; k < std::ssize(x); ++k) {
    if (k >= c - o.below && k <= c + o.above) sum += x[k] * x[k];
  }
  return o.bias + o.scale * sum;
}

Data lrn(const Data& x, size_t axis, const weft_lrn_options& o) {
  Data y = x;
  for (int64_t i = 0; i < x.count(); ++i) {
    const double norm = lrn_norm(line_through(x, i, axis), index_at(x.shape, i)[axis], o);
    y.set(i, x.at(i) * std::pow(norm, -o.beta));
  }
  return y;
}

Data lrn_grad(const Data& x, const Data& y, const Data& dy, size_t axis,
              const weft_lrn_options& o) {
  Data dx = x;
  for (int64_t i = 0; i < x.count(); ++i) {
    const Line xs = line_through(x, i, axis);
    const Line ys = line_through(y, i, axis);
    const Line dys = line_through(dy, i, axis);
    const int64_t k = index_at(x.shape, i)[axis];
    double sum = 0;
    for (int64_t c = 0; c < std::ssize(xs); ++c) {
      if (c >= k - o.above && c <= k + o.below) sum += dys[c] * ys[c] / lrn_norm(xs, c, o);
    }
    dx.set(i, dys[k] * std::pow(lrn_norm(xs, k, o), -o.beta) - 2 * o.scale * o.beta * xs[k] * sum);
  }
  return dx;
}

void check_lrn(const Data& x, const weft_lrn_options& o) {
  INFO("axis ", o.axis, ", reach ", o.below, " and ", o.above, ", beta ", o.beta);
  const size_t axis = o.axis < 0 ? o.axis + x.shape.size() : o.axis;
  const Tolerance tolerance = widened(kSumTolerance, x.dtype);
  const Data y = lrn(x, axis, o);
  check_op({x}, [&](Scope s, In in) { return weft_lrn(s, in[0], &o); }, y, tolerance);
  const Data dy = Random(x.count()).values(x.dtype, x.shape);
  const Op grad = [&](Scope s, In in) { return weft_lrn_grad(s, in[0], in[1], in[2], &o); };
  check_op({x, y, dy}, grad, lrn_grad(x, y, dy, axis, o), tolerance);
}

TEST_CASE("lrn and lrn_grad: any axis, and uneven or wide windows") {
  Random random(24);
  for (int round = 0; round < scaled_rounds(36); ++round) {
    const Data x = random.values(random_float(random), random_shape(random, round), -2, 2);
    weft_lrn_options options = weft::lrn_options();
    options.axis =
        static_cast<int32_t>(random.integer(-std::ssize(x.shape), std::ssize(x.shape) - 1));
    options.below = random.pick<int64_t>({0, 1, 2, 3, 50});
    options.above = random.pick<int64_t>({0, 1, 2, 4, 50});
    options.bias = random.pick<float>({0.5, 1, 2});
    options.scale = random.pick<float>({0.01, 0.25, 1});
    options.beta = random.pick<float>({0, 0.5, 0.75, 1, 1.3});
    check_lrn(x, options);
  }
}

TEST_CASE("lrn: the ONNX form has its extra channel above") {
  for (const int64_t size : {1, 2, 3, 4, 5, 6}) {
    weft_lrn_options options;
    weft_lrn_options_init_onnx(&options, sizeof options, size, 3);
    CHECK(options.axis == 1);
    CHECK(options.below == (size - 1) / 2);
    CHECK(options.above == size / 2);
    CHECK(options.scale == 3.0F / static_cast<float>(size));
    CHECK(options.bias == 1);
    CHECK(options.beta == 0.75F);
    check_lrn(Random(size).values(WEFT_F32, {2, 19, 2, 3}, -2, 2), options);
  }
}

TEST_CASE("lrn: a huge, infinite or NaN channel spoils only its own window") {
  weft_lrn_options options = weft::lrn_options();
  options.below = 1;
  options.above = 2;
  for (const double outlier : {1e15, kInf, kNan}) {
    CAPTURE(outlier);
    Data x = Random(25).values(WEFT_F32, {21, 21});
    for (int64_t i = 0; i < 21; ++i) x.set(i * 21 + i, outlier);
    check_lrn(x, options);
  }
  options.bias = 0;
  check_op(
      {f32({2}, {0, 0})}, [&](Scope s, In in) { return weft_lrn(s, in[0], &options); },
      f32({2}, {kNan, kNan}));
}

TEST_CASE("lrn_grad is the derivative of lrn") {
  weft_lrn_options options = weft::lrn_options();
  options.below = 1;
  options.above = 2;
  options.beta = 0.75;
  Random random(26);
  const Data x = random.values(WEFT_F64, {7});
  const Data dy = random.values(WEFT_F64, {7});
  Data slopes = x;
  for (int64_t i = 0; i < 7; ++i) {
    const auto loss_at = [&](double step) {
      Data moved = x;
      moved.set(i, x.at(i) + step);
      return dot(lrn(moved, 0, options), dy);
    };
    slopes.set(i, (loss_at(1e-5) - loss_at(-1e-5)) / 2e-5);
  }
  const Op grad = [&](Scope s, In in) {
    return weft_lrn_grad(s, in[0], weft_lrn(s, in[0], &options), in[1], &options);
  };
  check_op({x, dy}, grad, slopes, {1e-8, 0, false});
}

TEST_CASE("batch_norm along any axis") {
  Random random(27);
  for (int round = 0; round < scaled_rounds(24); ++round) {
    const Data x = random.values(random_float(random), random_shape(random, round));
    const auto axis = static_cast<int32_t>(random.integer(0, std::ssize(x.shape) - 1));
    std::vector<Data> in_data = {x};
    for (int i = 0; i < 4; ++i) in_data.push_back(random.values(x.dtype, {x.shape[axis]}, 0.2, 2));
    Data want = x;
    for (int64_t i = 0; i < x.count(); ++i) {
      const auto of = [&](size_t input) { return in_data[input].at(index_at(x.shape, i)[axis]); };
      want.set(i, (x.at(i) - of(3)) / std::sqrt(of(4) + 0.125) * of(1) + of(2));
    }
    const Op norm = [&](Scope s, In in) {
      return weft_batch_norm(s, in[0], in[1], in[2], in[3], in[4], axis, 0.125F);
    };
    check_op(in_data, norm, want, widened(kSumTolerance, x.dtype));
  }
}

// Both operands have the rank of the result.
Data matmul(const Data& a, const Data& b) {
  const size_t rank = a.shape.size();
  Shape shape = a.shape;
  for (size_t i = 0; i + 2 < rank; ++i) shape[i] = a.shape[i] == 1 ? b.shape[i] : a.shape[i];
  shape[rank - 1] = b.shape[rank - 1];
  const Line left = a.values();
  const Line right = b.values();
  Data y(a.dtype, shape);
  for (int64_t i = 0; i < y.count(); ++i) {
    Index in_a = index_at(shape, i);
    Index in_b = in_a;
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      in_a[axis] %= a.shape[axis];
      in_b[axis] %= b.shape[axis];
    }
    in_a[rank - 1] = 0;
    in_b[rank - 2] = 0;
    const int64_t row = position_of(a.shape, in_a);
    const int64_t column = position_of(b.shape, in_b);
    double sum = 0;
    for (int64_t k = 0; k < a.shape.back(); ++k) {
      sum += left[row + k] * right[column + k * shape.back()];
    }
    y.set(i, sum);
  }
  return y;
}

TEST_CASE("matmul: broadcast batches, vectors, empty sums and integers") {
  const Op call = [](Scope s, In in) { return weft_matmul(s, in[0], in[1]); };
  Random random(28);
  for (int round = 0; round < scaled_rounds(60); ++round) {
    const weft_dtype dtype = round % 2 == 0 ? WEFT_F32 : all_dtypes()[round / 2 % 12];
    const Shape batch = random.shape(random.integer(0, 2), round % 10 == 0 ? 0 : 1, 3);
    const auto extent = [&] { return random.pick<int64_t>({0, 1, 1, 2, 3, 7, 13, 17, 33}); };
    const int64_t depth = extent();
    Shape a_shape = batch;
    Shape b_shape = batch;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (random.coin()) (random.coin() ? a_shape : b_shape)[i] = 1;
    }
    a_shape.insert(a_shape.end(), {extent(), depth});
    b_shape.insert(b_shape.end(), {depth, extent()});
    const double spread = is_float(dtype) ? 1 : 20;
    Data a = random.values(dtype, a_shape, -spread, spread);
    Data b = random.values(dtype, b_shape, -spread, spread);
    Data want = matmul(a, b);
    // Leading axes of extent 1 may be left out, and a single row or column may be a vector.
    while (a.shape.size() > 2 && a.shape[0] == 1) a.shape.erase(a.shape.begin());
    if (a.shape == Shape{1, depth}) {
      a.shape = {depth};
      want.shape.erase(want.shape.end() - 2);
    }
    if (b.shape == Shape{depth, 1}) {
      b.shape = {depth};
      want.shape.pop_back();
    }
    check_op({a, b}, call, want, widened(kSumTolerance, dtype));
  }
}

}  // namespace
}  // namespace weft_test
