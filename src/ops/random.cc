#include "src/ops/random.h"

#include <cmath>
#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

Value word(Builder& b, uint64_t value) { return constant(b, DType::kU64, {}, &value); }

Value fold_down(Builder& b, const Value& x, double bits) {
  return binary(b, ElementOp::kXor, x, binary(b, ElementOp::kShiftRight, x, bits));
}

}  // namespace

Value scramble(Builder& b, const Value& words) {
  Value bits = mul(b, fold_down(b, words, 30), word(b, 0xbf58476d1ce4e5b9));
  bits = mul(b, fold_down(b, bits, 27), word(b, 0x94d049bb133111eb));
  return fold_down(b, bits, 31);
}

Value random_uniform(Builder& b, DType dtype, const Dims& dims, const Value& key) {
  const int64_t count = TensorDesc::row_major(dtype, dims, "random").count();
  Value bits = cast(b, iota(b, count), DType::kU64);
  bits = add(b, mul(b, bits, word(b, 0x9e3779b97f4a7c15)), key);
  // As many bits as the dtype holds exactly, so that nothing rounds up to 1.
  const int precision = dtype == DType::kF64 ? 53 : 24;
  bits = binary(b, ElementOp::kShiftRight, scramble(b, bits), 64.0 - precision);
  return reshape(b, mul(b, cast(b, bits, dtype), std::ldexp(1.0, -precision)), dims);
}

// Box and Muller's transform gives two numbers from two.
Value random_normal(Builder& b, DType dtype, const Dims& dims, const Value& key) {
  const int64_t count = TensorDesc::row_major(dtype, dims, "random").count();
  const Value uniform = random_uniform(b, dtype, {2, ceil_div(count, 2)}, key);
  const Value logarithm = unary(b, ElementOp::kLog1p, mul(b, pick(b, uniform, 0, 0), -1.0));
  const Value radius = unary(b, ElementOp::kSqrt, mul(b, logarithm, -2.0));
  const Value angle = mul(b, pick(b, uniform, 0, 1), 2 * std::numbers::pi);
  const Value both = join(b,
                          {mul(b, radius, unary(b, ElementOp::kCos, angle)),
                           mul(b, radius, unary(b, ElementOp::kSin, angle))},
                          0);
  return reshape(b, take(b, both, 0, 0, count), dims);
}

}  // namespace weft::ops
