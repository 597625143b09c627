// Values near the ends of f32's range give the same results however a model is optimised.
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

constexpr Tolerance kNear{0, 1e-5, false};

weft_tensor* with_number(Scope s, weft_binary_op op, weft_tensor* x, double number) {
  return weft_binary(s, op, x, weft_scalar(s, weft_tensor_dtype(x), number));
}

Data all_of(const Shape& shape, double value) {
  return f32(shape, std::vector<double>(static_cast<size_t>(count_of(shape)), value));
}

TEST_CASE("subnormals are ordinary numbers") {
  const Op guarded_log = [](Scope s, In in) {
    return weft_unary(s, WEFT_LOG, with_number(s, WEFT_ADD, in[0], 1e-38));
  };
  const Op guarded_ratio = [](Scope s, In in) {
    return weft_binary(s, WEFT_DIV, in[0], with_number(s, WEFT_ADD, in[0], 1e-38));
  };
  const Op sign = [](Scope s, In in) { return weft_unary(s, WEFT_SIGN, in[0]); };
  const Op log = [](Scope s, In in) { return weft_unary(s, WEFT_LOG, in[0]); };
  const Op log_of_softmax = [](Scope s, In in) {
    return weft_unary(s, WEFT_LOG, weft_softmax(s, in[0], -1));
  };
  check_op({all_of({70000}, 0)}, guarded_log, all_of({70000}, -87.498233), kNear);
  check_op({all_of({19}, 0)}, guarded_ratio, all_of({19}, 0));
  for (const weft_dtype dtype : {WEFT_F32, WEFT_BF16}) {
    check_op({Data(dtype, {2}, {1e-40, -1e-39})}, sign, Data(dtype, {2}, {1, -1}));
  }
  check_op({f32({3}, {0, -90, -95})}, log_of_softmax, f32({3}, {0, -90, -95}), kNear);
  check_op({Data(WEFT_F64, {1}, {1e-310})}, log, Data(WEFT_F64, {1}, {-713.8013788}), kNear);
}

TEST_CASE("reductions, pools and resizing keep subnormals") {
  const Data x = all_of({1, 4, 4, 19}, 0x1p-140);
  const Op sum = [](Scope s, In in) {
    return weft_reduce(s, WEFT_REDUCE_SUM, in[0], nullptr, 0, 0);
  };
  check_op({x}, sum, f32({}, {0x1p-140 * 16 * 19}));
  weft_pool_options options = weft::pool_options();
  options.window[0] = options.window[1] = 2;
  for (const auto pool : {weft_avg_pool, weft_max_pool}) {
    check_op(
        {x}, [&](Scope s, In in) { return pool(s, in[0], &options); },
        all_of({1, 3, 3, 19}, 0x1p-140));
  }
  const Data larger = all_of({1, 8, 8, 19}, 0x1p-140);
  const Op resize = [&](Scope s, In in) {
    return weft_resize(s, in[0], larger.shape.data(), 4, nullptr);
  };
  check_op({x}, resize, larger);
}

TEST_CASE("a subnormal that guards a product's result is not lost in its sums") {
  for (const weft_binary_op guard : {WEFT_ADD, WEFT_MAXIMUM}) {
    const Op op = [&](Scope s, In in) {
      return weft_unary(s, WEFT_LOG, with_number(s, guard, weft_matmul(s, in[0], in[1]), 1e-38));
    };
    check_op({all_of({7, 5}, 0), all_of({5, 33}, 1)}, op, all_of({7, 33}, -87.498233), kNear);
  }
}

TEST_CASE("no factor is folded into a weight or a bias that it would take out of range") {
  struct Case {
    double x;
    double weight;
    double mean;
    double scale;
  };
  for (const Case& c : {Case{1e-20, 1e30, 0, 1e9}, Case{1e30, 1e-30, 0, 1e-20},
                        Case{0x1p100, 1, 0x1p100, 0x1p30}, Case{1e20, 1e-20, 0, 1e-19}}) {
    const Op op = [&](Scope s, In in) {
      const auto vector = [&](double value) { return constant(s, all_of({1}, value)); };
      return weft_batch_norm(s, weft_conv2d(s, in[0], in[1], nullptr, nullptr), vector(c.scale),
                             vector(0), vector(c.mean), vector(1), -1, 0);
    };
    check_op({all_of({1, 2, 2, 1}, c.x), all_of({1, 1, 1, 1}, c.weight)}, op,
             all_of({1, 2, 2, 1}, (c.x * c.weight - c.mean) * c.scale), kNear);
  }
  const Op two_biases = [](Scope s, In in) {
    weft_tensor* once = with_number(s, WEFT_ADD, weft_matmul(s, in[0], in[1]), 0x1p127);
    return with_number(s, WEFT_ADD, once, 0x1p127);
  };
  check_op({all_of({2, 1}, -0x1p127), all_of({1, 3}, 1)}, two_biases, all_of({2, 3}, 0x1p127));
}

TEST_CASE("attention overflows only where its formula does") {
  for (const int scaled : {0, 1}) {
    const Op attention = [&](Scope s, In in) {
      weft_tensor* sides[] = {in[0], in[1]};
      sides[scaled] = with_number(s, WEFT_MUL, sides[scaled], 0x1p-8);
      return weft_matmul(s, weft_softmax(s, weft_matmul(s, sides[0], sides[1]), -1), in[2]);
    };
    check_op({all_of({8, 4}, 0x1p64), all_of({4, 8}, 0x1p64), all_of({8, 5}, 1e38)}, attention,
             all_of({8, 5}, 1e38), kNear);
  }
}

}  // namespace
}  // namespace weft_test
