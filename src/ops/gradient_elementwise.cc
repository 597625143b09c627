// Derivatives of the elementwise ops. Where it can, a rule reads the op's result and not its
// operand: the op can then still be fused into a convolution, and the operand need not be kept.
// Branches select, so that a NaN or an infinity on the side not taken goes nowhere.
#include <cmath>
#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/gradient.h"

namespace weft::ops {
namespace {

using enum ElementOp;

// A value with its builder, so that a formula can be written with operators.
class Term {
 public:
  Term(Builder& b, Value value) : b_(&b), value_(std::move(value)) {}
  operator const Value&() const { return value_; }

  Term number(double value) const { return {*b_, scalar(*b_, value_.dtype(), value)}; }
  Term apply(ElementOp op) const { return {*b_, unary(*b_, op, value_)}; }
  Term apply(ElementOp op, const Term& other) const {
    return {*b_, binary(*b_, op, value_, other)};
  }
  Term apply(ElementOp op, double other) const { return apply(op, number(other)); }
  // For a condition.
  Term pick(const Term& if_true, const Term& if_false) const {
    return {*b_, where(*b_, value_, if_true, if_false)};
  }
  Term pick(const Term& if_true) const { return pick(if_true, if_true.number(0)); }
  Term unless(const Term& if_false) const { return pick(if_false.number(0), if_false); }

 private:
  Builder* b_;
  Value value_;
};

Term operator-(const Term& x) { return x.apply(kNeg); }
Term operator+(const Term& x, const auto& y) { return x.apply(kAdd, y); }
Term operator-(const Term& x, const auto& y) { return x.apply(kSub, y); }
Term operator*(const Term& x, const auto& y) { return x.apply(kMul, y); }
Term operator/(const Term& x, const auto& y) { return x.apply(kDiv, y); }
Term operator<(const Term& x, const auto& y) { return x.apply(kLess, y); }
Term operator>(const Term& x, const auto& y) { return x.apply(kGreater, y); }
Term operator-(double x, const Term& y) { return y.number(x) - y; }

Term gelu_slope(const Term& x) {
  const Term cumulative = ((x * (1 / std::numbers::sqrt2)).apply(kErf) + 1.0) * 0.5;
  const Term density =
      (x * x * -0.5).apply(kExp) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return cumulative + x * density;
}

Term gelu_tanh_slope(const Term& x) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715;
  const Term t = ((x * x * kCubic + 1.0) * x * kScale).apply(kTanh);
  return (t + 1.0 + x * (1.0 - t * t) * (x * x * (3 * kCubic) + 1.0) * kScale) * 0.5;
}

Value activation_gradient(const Instruction& step, const Term& x, const Term& y, const Term& dy) {
  const double alpha = step.alpha;
  switch (step.op) {
    case kRelu: return (y > 0.0).pick(dy);
    case kClamp: return (x < alpha).unless((x > double{step.beta}).unless(dy));
    case kLeakyRelu: return ((alpha > 0 ? y : x) > 0.0).pick(dy, dy * alpha);
    case kElu: return (x > 0.0).pick(dy, dy * (y + alpha));
    case kHardSigmoid: return (y > 0.0).pick((y < 1.0).pick(dy * alpha));
    case kHardSwish: return (x > -3.0).pick((x < 3.0).pick(dy * (x / 3.0 + 0.5), dy));
    case kSigmoid: return dy * y * (1.0 - y);
    case kTanh: return dy * (1.0 - y * y);
    case kSoftplus: return dy * x.apply(kSigmoid);
    case kSilu: return dy * (y + x.apply(kSigmoid) * (1.0 - y));
    case kGelu: return dy * gelu_slope(x);
    case kGeluTanh: return dy * gelu_tanh_slope(x);
    default: return {};
  }
}

Value unary_gradient(const Instruction& step, const Term& x, const Term& y, const Term& dy) {
  switch (step.op) {
    case kNeg: return -dy;
    case kAbs: return dy * x.apply(kSign);
    case kSqrt: return dy * 0.5 / y;
    case kRsqrt: return dy * -0.5 * y * y * y;
    case kReciprocal: return -dy * y * y;
    case kExp: return dy * y;
    case kExpm1: return dy * x.apply(kExp);
    case kLog: return dy / x;
    case kLog1p: return dy / (x + 1.0);
    case kSin: return dy * x.apply(kCos);
    case kCos: return -dy * x.apply(kSin);
    case kTan: return dy * (y * y + 1.0);
    case kAsin: return dy * ((1.0 - x) * (x + 1.0)).apply(kRsqrt);
    case kAcos: return -dy * ((1.0 - x) * (x + 1.0)).apply(kRsqrt);
    case kAtan: return dy / (x * x + 1.0);
    case kSinh: return dy * x.apply(kCosh);
    case kCosh: return dy * x.apply(kSinh);
    case kAsinh: return dy / y.apply(kCosh);
    case kAcosh: return dy / y.apply(kSinh);
    case kAtanh: return dy / ((1.0 - x) * (x + 1.0));
    case kErf: return dy * (-(x * x)).apply(kExp) * (2 * std::numbers::inv_sqrtpi);
    default: return activation_gradient(step, x, y, dy);
  }
}

Value left_gradient(ElementOp op, const Term& a, const Term& b, const Term& dy) {
  switch (op) {
    case kAdd:
    case kSub:
    case kMod:
    case kFmod: return dy;
    case kMul: return dy * b;
    case kDiv: return dy / b;
    case kPow:
    case kPowPropagateNan: return b.apply(kEqual, 0.0).unless(dy * b * a.apply(kPow, b - 1.0));
    case kMaximum: return (b > a).unless(dy);
    case kMinimum: return (b < a).unless(dy);
    case kSquaredDifference: return (a - b) * (dy * 2.0);
    case kAtan2: return dy * b / (a * a + b * b);
    case kPrelu: return (a > 0.0).pick(dy, dy * b);
    default: return {};
  }
}

Value right_gradient(ElementOp op, const Term& a, const Term& b, const Term& y, const Term& dy) {
  switch (op) {
    case kAdd: return dy;
    case kSub: return -dy;
    case kMod: return -dy * a.apply(kFloorDiv, b);
    case kFmod: return -dy * (a / b).apply(kTrunc);
    case kMul: return dy * a;
    case kDiv: return -dy * y / b;
    case kPow:
    case kPowPropagateNan: return (a > 0.0).pick(dy * y * a.apply(kLog));
    case kMaximum: return (b > a).pick(dy);
    case kMinimum: return (b < a).pick(dy);
    case kSquaredDifference: return (a - b) * (dy * -2.0);
    case kAtan2: return -dy * a / (a * a + b * b);
    case kPrelu: return (a > 0.0).unless(dy * a);
    default: return {};
  }
}

// With the output's shape.
Value broadcast_gradient(Builder& b, const Applied& applied, size_t input) {
  const Instruction& step = std::get<Elementwise>(applied.op).code[0];
  const Term first(b, applied.inputs[0]);
  const Term y(b, applied.outputs[0]);
  const Term dy(b, applied.dy);
  if (step.op == kCast) return narrow(b, dy, applied.inputs[0].dtype());
  if (step.op == kSelect) return input == 1 ? first.pick(dy) : first.unless(dy);
  if (applied.inputs.size() == 1) return unary_gradient(step, first, y, dy);
  const Term second(b, applied.inputs[1]);
  return input == 0 ? left_gradient(step.op, first, second, dy)
                    : right_gradient(step.op, first, second, y, dy);
}

}  // namespace

Value elementwise_gradient(Builder& b, const Applied& applied, size_t input) {
  const Value gradient = broadcast_gradient(b, applied, input);
  return gradient ? sum_to(b, gradient, applied.inputs[input].dims()) : gradient;
}

}  // namespace weft::ops
