#include "src/onnx/rules/ml/shared.h"

#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/movement.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// Scores that are zero stay so.
Value softmax_of_others(Builder& b, const Value& x) {
  const Value is_zero = binary(b, kLessEqual, unary(b, kAbs, x), 1e-7);
  const Value largest = reduce(b, ReduceOp::kMax, x, axis_bit(1), true);
  const Value powers =
      where(b, is_zero, scalar(b, x.dtype(), 0), unary(b, kExp, sub(b, x, largest)));
  const Value total = reduce(b, ReduceOp::kSum, powers, axis_bit(1), true);
  return div(b, powers, total);
}

// With Winitzki's approximation of the inverse error function, by which ONNX defines it.
Value probit(Builder& b, const Value& p) {
  constexpr double kA = 0.147;
  const Value x = sub(b, mul(b, p, 2.0), 1.0);
  const Value log = unary(b, kLog1p, unary(b, kNeg, mul(b, x, x)));
  const Value middle = add(b, mul(b, log, 0.5), 2 / (std::numbers::pi * kA));
  const Value root = unary(b, kSqrt, sub(b, mul(b, middle, middle), div(b, log, kA)));
  return mul(b, unary(b, kSign, x), unary(b, kSqrt, mul(b, sub(b, root, middle), 2.0)));
}

}  // namespace

Value numbers_as(Builder& b, const ConstantPtr& values, DType dtype) {
  return cast(b, Value::of(values), dtype);
}

ConstantPtr to_constant(Node& node, const Numbers& values) {
  return node.constant(DType::kF64, {std::ssize(values)}, values.data());
}

ConstantPtr to_constant(Node& node, const Ints& values) {
  return node.constant(DType::kI64, {std::ssize(values)}, values.data());
}

Value as_rows(Builder& b, const Value& x) {
  if (x.rank() != 1) require_rank("rows", "X", x.dims(), 2);
  return expand_rank(b, x, 2);
}

Value as_float(Builder& b, const Value& x) {
  return x.dtype() == DType::kF64 ? x : cast(b, x, DType::kF32);
}

void refuse_strings(Node& node, const char* name) {
  if (!node.texts(name).empty()) {
    fail(Code::kUnsupported, "it has ", name, ", but no tensor of weft can hold strings");
  }
}

Transform transform_of(Node& node) {
  return static_cast<Transform>(
      node.choice("post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Value transformed(Builder& b, Transform transform, const Value& scores) {
  switch (transform) {
    case Transform::kSoftmax: return softmax(b, scores, 1);
    case Transform::kLogistic: return unary(b, kSigmoid, scores);
    case Transform::kSoftmaxZero: return softmax_of_others(b, scores);
    case Transform::kProbit: return probit(b, scores);
    default: return scores;
  }
}

ConstantPtr class_labels(Node& node, const char* name) {
  refuse_strings(node, "classlabels_strings");
  const Ints labels = node.ints(name);
  if (labels.empty()) bad_model("it has no class labels");
  return to_constant(node, labels);
}

Value best_label(Builder& b, const ConstantPtr& labels, const Value& scores) {
  return gather(b, Value::of(labels), arg_reduce(b, scores, 1, true, false), 0);
}

Value both_classes(Builder& b, const Value& second, double total) {
  const Value columns[] = {sub(b, scalar(b, second.dtype(), total), second), second};
  return concat(b, columns, 1);
}

}  // namespace weft::onnx
