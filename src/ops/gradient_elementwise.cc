// Evaluates the gradients that src/ir/elementwise_ops.inc gives.
//
// Where it can, a gradient reads the op's result and not its operand: the op can then still be
// fused into a convolution, and the operand need not be kept.
//
// Branches select, so that a NaN or an infinity on the side not taken goes nowhere.
#include <cmath>
#include <forward_list>
#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/gradient.h"

namespace weft::ops {
namespace {

using enum ElementOp;

// Owns the values of one formula. Its terms then need no destructor. That, and never inlining them,
// keeps the code of the many formulas small.
struct TermStore {
  Builder& builder;
  std::forward_list<Value> values;
};

// A value with its builder, so that a formula can be written with operators.
class Term {
 public:
  Term(TermStore& store, const Value& value) : store_(&store), value_(&value) {}
  const Value& value() const { return *value_; }

  [[gnu::noinline]] Term number(double value) const {
    return keep(scalar(store_->builder, value_->dtype(), value));
  }
  [[gnu::noinline]] Term apply(ElementOp op) const {
    return keep(unary(store_->builder, op, *value_));
  }
  [[gnu::noinline]] Term apply(ElementOp op, Term other) const {
    return keep(binary(store_->builder, op, *value_, other.value()));
  }
  [[gnu::noinline]] Term apply(ElementOp op, double other) const {
    return apply(op, number(other));
  }
  // For a condition.
  [[gnu::noinline]] Term pick(Term if_true, Term if_false) const {
    return keep(where(store_->builder, *value_, if_true.value(), if_false.value()));
  }
  [[gnu::noinline]] Term pick(Term if_true) const { return pick(if_true, if_true.number(0)); }
  [[gnu::noinline]] Term unless(Term if_false) const { return pick(if_false.number(0), if_false); }

 private:
  Term keep(Value value) const { return {*store_, store_->values.emplace_front(std::move(value))}; }

  TermStore* store_;
  const Value* value_;
};

Term operator-(Term x) { return x.apply(kNeg); }
Term operator+(Term x, auto y) { return x.apply(kAdd, y); }
Term operator-(Term x, auto y) { return x.apply(kSub, y); }
Term operator*(Term x, auto y) { return x.apply(kMul, y); }
Term operator/(Term x, auto y) { return x.apply(kDiv, y); }
Term operator<(Term x, auto y) { return x.apply(kLess, y); }
Term operator>(Term x, auto y) { return x.apply(kGreater, y); }
Term operator-(double x, Term y) { return y.number(x) - y; }

// For an op of one operand, `b` repeats `a`.
std::optional<Term> row_gradient(const Instruction& step, size_t input, Term a, Term b, Term y,
                                 Term dy) {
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
  if (step.op == kCast) return narrow(b, applied.dy, applied.inputs[0].dtype());
  TermStore store{b, {}};
  const Term first(store, applied.inputs[0]);
  const Term dy(store, applied.dy);
  if (step.op == kSelect) return (input == 1 ? first.pick(dy) : first.unless(dy)).value();
  const std::optional<Term> gradient = row_gradient(
      step, input, first, Term(store, applied.inputs.back()), Term(store, applied.outputs[0]), dy);
  return gradient ? gradient->value() : Value();
}

}  // namespace

Value elementwise_gradient(Builder& b, const Applied& applied, size_t input) {
  const Value gradient = broadcast_gradient(b, applied, input);
  return gradient ? sum_to(b, gradient, applied.inputs[input].dims()) : gradient;
}

}  // namespace weft::ops
