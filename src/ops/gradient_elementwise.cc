// Evaluates the gradients that src/ir/elementwise_ops.inc gives.
//
// Where it can, a gradient reads the op's result and not its operand: the op can then still be
// fused into a convolution, and the operand need not be kept.
//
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

// For an op of one operand, `b` repeats `a`.
Value row_gradient(const Instruction& step, size_t input, const Term& a, const Term& b,
                   const Term& y, const Term& dy) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const double alpha = step.alpha;
  const double beta = step.beta;
  switch (step.op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses)     \
  case k##id: {                                              \
    [[maybe_unused]] constexpr bool kIsUnary = (arity) == 1; \
    clauses break;                                           \
  }
#define LET(name, ...) const Term name = __VA_ARGS__;
#define GRADIENT(...) \
  if (kIsUnary || input == 0) return __VA_ARGS__;
#define GRADIENT_B(...) \
  if (input == 1) return __VA_ARGS__;
#include "src/ir/elementwise_ops.inc"
    default: break;
  }
  return {};
}

// With the output's shape.
Value broadcast_gradient(Builder& b, const Applied& applied, size_t input) {
  const Instruction& step = std::get<Elementwise>(applied.op).code[0];
  const Term first(b, applied.inputs[0]);
  const Term y(b, applied.outputs[0]);
  const Term dy(b, applied.dy);
  if (step.op == kCast) return narrow(b, dy, applied.inputs[0].dtype());
  if (step.op == kSelect) return input == 1 ? first.pick(dy) : first.unless(dy);
  return row_gradient(step, input, first, Term(b, applied.inputs.back()), y, dy);
}

}  // namespace

Value elementwise_gradient(Builder& b, const Applied& applied, size_t input) {
  const Value gradient = broadcast_gradient(b, applied, input);
  return gradient ? sum_to(b, gradient, applied.inputs[input].dims()) : gradient;
}

}  // namespace weft::ops
