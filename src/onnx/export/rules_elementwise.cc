// ONNX for elementwise ops. Where ONNX lacks an op, or leaves open a case that weft defines (an
// integer divisor of 0, a cast out of range), the rule spells out weft's definition. Small integers
// are computed in i32 or i64, which every runtime has, and wrap when they are cast back.
#include <cmath>
#include <numbers>

#include "src/onnx/export/translator.h"
#include "src/onnx/proto/element_nodes.h"

namespace weft::onnx::exporting {
namespace {

using enum ElementOp;

// For the ops that are one node on floats.
const char* plain_op(ElementOp op) {
  if (const char* type = node_of(op).type) return type;
  fail(Code::kUnsupported, "there is no ONNX for the op ", info_of(op).name);
}

// Formulas on tensors of one dtype.
class Formulas {
 public:
  Formulas(Writer& writer, DType dtype) : w_(writer), dtype_(dtype) {}

  Ref select(Ref condition, Ref a, Ref b) {
    const bool is_common = dtype_ == DType::kF32 || dtype_ == DType::kF64 ||
                           dtype_ == DType::kI32 || dtype_ == DType::kI64;
    if (is_common) return w_.node("Where", {condition, a, b});
    const DType wide = is_float(dtype_) ? DType::kF32 : DType::kI64;
    return w_.cast(w_.node("Where", {condition, w_.cast(a, wide), w_.cast(b, wide)}), dtype_);
  }

  Ref float_unary(const Instruction& step, Ref x) {
    switch (step.op) {
      case kTrunc: return select(op("Less", x, 0), op("Ceil", x), op("Floor", x));
      case kRsqrt: return op("Reciprocal", op("Sqrt", x));
      case kExpm1: return expm1(x);
      case kLog1p: return log1p(x);
      case kSilu: return op("Mul", x, op("Sigmoid", x));
      case kGelu: return gate(x, op("Erf", op("Div", x, std::numbers::sqrt2)));
      case kGeluTanh: return gelu_tanh(x);
      case kClamp: return w_.node("Clip", {x, number(step.alpha), number(step.beta)});
      default: return plain_unary(step, x);
    }
  }

  Ref float_binary(ElementOp which, Ref a, Ref b) {
    switch (which) {
      case kFloorDiv: return op("Floor", op("Div", a, b));
      case kFmod: return w_.node("Mod", {a, b}, {{"fmod", 1}});
      case kMod: {
        const Ref rest = float_binary(kFmod, a, b);
        return select(has_wrong_sign(rest, b), op("Add", rest, b), rest);
      }
      case kPowPropagateNan:
        return select(op("Or", op("IsNaN", a), op("IsNaN", b)), number(NAN), op("Pow", a, b));
      case kAtan2: return atan2(a, b);
      case kPrelu: return select(op("Less", a, 0), op("Mul", a, b), a);
      default: return common_binary(which, a, b);
    }
  }

  // `narrow` is the dtype that the operands were widened from.
  Ref integer_op(ElementOp which, DType narrow, Ref a, Ref b) {
    switch (which) {
      case kNeg: return op("Sub", number(0), a);
      case kRelu: return op("Max", a, 0);
      case kNot: return op("BitwiseNot", a);
      case kAbs:
      case kSign: return op(plain_op(which), a);
      case kAnd: return op("BitwiseAnd", a, b);
      case kOr: return op("BitwiseOr", a, b);
      case kXor: return op("BitwiseXor", a, b);
      case kDiv:
      case kFloorDiv:
      case kMod:
      case kFmod: return divide(which, a, b);
      case kPow:
      case kPowPropagateNan: return power(narrow, a, b);
      case kShiftLeft:
      case kShiftRight: return shift(which, narrow, a, b);
      default: return common_binary(which, a, b);
    }
  }

  // Saturates, with NaN as 0.
  Ref float_to_integer(Ref x, DType target) {
    const int value_bits = 8 * static_cast<int>(size_of(target)) - is_signed_integer(target);
    const double end = std::ldexp(1, value_bits);
    const double lowest = is_signed_integer(target) ? -end : 0;
    const Ref not_nan = select(op("IsNaN", x), number(0), x);
    if (size_of(target) <= 2) {
      return w_.cast(w_.node("Clip", {not_nan, number(lowest), number(end - 1)}), target);
    }
    // The highest integer is no float.
    const Ref too_high = op("GreaterOrEqual", x, end);
    const Ref in_range = w_.cast(select(too_high, number(0), op("Max", not_nan, lowest)), target);
    return Formulas(w_, target).select(too_high, w_.scalar(target, end), in_range);
  }

 private:
  Ref number(double value) { return w_.scalar(dtype_, value); }
  Ref op(const char* name, Ref x) { return w_.node(name, {x}); }
  Ref op(const char* name, Ref a, Ref b) { return w_.node(name, {a, b}); }
  Ref op(const char* name, Ref a, double b) { return op(name, a, number(b)); }

  Ref plain_unary(const Instruction& step, Ref x) {
    const auto [alpha, beta] = attributes_of(step.op);
    std::vector<Attribute> attributes;
    if (alpha.name != nullptr) attributes.emplace_back(alpha.name, step.alpha);
    if (beta.name != nullptr) attributes.emplace_back(beta.name, step.beta);
    return w_.node(plain_op(step.op), std::span(&x, 1), attributes);
  }

  Ref common_binary(ElementOp which, Ref a, Ref b) {
    if (which == kNotEqual) return op("Not", op("Equal", a, b));
    if (which != kSquaredDifference) return op(plain_op(which), a, b);
    const Ref difference = op("Sub", a, b);
    return op("Mul", difference, difference);
  }

  // Near 0, exp(x) - 1 cancels, but 2 tanh(x / 2) / (1 - tanh(x / 2)) does not.
  Ref expm1(Ref x) {
    const Ref half = op("Tanh", op("Mul", x, 0.5));
    const Ref near_zero = op("Div", op("Mul", half, 2), op("Sub", number(1), half));
    return select(op("Less", op("Abs", x), 0.5), near_zero, op("Sub", op("Exp", x), 1));
  }

  // The factor x / ((1 + x) - 1) makes up for the rounding of 1 + x.
  Ref log1p(Ref x) {
    const Ref sum = op("Add", x, 1);
    const Ref corrected = op("Mul", op("Log", sum), op("Div", x, op("Sub", sum, 1)));
    return select(op("Or", op("Equal", sum, 1), op("Equal", x, INFINITY)), x, corrected);
  }

  Ref gate(Ref x, Ref curve) { return op("Mul", op("Mul", x, op("Add", curve, 1)), 0.5); }

  Ref gelu_tanh(Ref x) {
    const Ref cubic = op("Add", x, op("Mul", op("Mul", op("Mul", x, x), x), 0.044715));
    return gate(x, op("Tanh", op("Mul", cubic, std::sqrt(2 / std::numbers::pi))));
  }

  Ref has_sign_bit(Ref x) { return op("Or", op("Less", x, 0), op("Less", op("Reciprocal", x), 0)); }

  Ref atan2(Ref y, Ref x) {
    const Ref height = op("Abs", y);
    const Ref width = op("Abs", x);
    // Two zeros have the slope 0, and two infinities the slope 1.
    const Ref slope =
        select(op("Equal", height, width), op("Sign", width), op("Div", height, width));
    const Ref acute = op("Atan", slope);
    const Ref angle = select(has_sign_bit(x), op("Sub", number(std::numbers::pi), acute), acute);
    return select(has_sign_bit(y), op("Neg", angle), angle);
  }

  // Is a truncating division's remainder one that flooring would not leave?
  Ref has_wrong_sign(Ref rest, Ref divisor) {
    const Ref signs_differ = op("Xor", op("Less", rest, 0), op("Less", divisor, 0));
    return op("And", op("Not", op("Equal", rest, 0)), signs_differ);
  }

  // The divisors 0 and -1 may trap. For both, the quotient is a * b and the remainder 0.
  Ref divide(ElementOp which, Ref a, Ref b) {
    Ref traps = op("Equal", b, 0);
    if (is_signed_integer(dtype_)) traps = op("Or", traps, op("Equal", b, -1));
    const Ref divisor = select(traps, number(1), b);
    if (which == kMod) return op("Mod", a, divisor);
    const Ref truncated = op("Div", a, divisor);
    if (which == kDiv) return op("Mul", truncated, select(traps, b, number(1)));
    const Ref rest = op("Sub", a, op("Mul", truncated, divisor));
    if (which == kFmod) return rest;
    const Ref quotient = op("Mul", truncated, select(traps, b, number(1)));
    return op("Sub", quotient, w_.cast(has_wrong_sign(rest, b), dtype_));
  }

  // By squaring, since runtimes compute Pow in floats, which neither wrap nor hold every i64.
  Ref power(DType narrow, Ref a, Ref b) {
    const int value_bits = 8 * static_cast<int>(size_of(narrow)) - is_signed_integer(narrow);
    Ref result = number(1);
    Ref square = a;
    for (int bit = 0; bit < value_bits; ++bit) {
      if (bit > 0) square = op("Mul", square, square);
      const Ref is_clear = op("Equal", op("BitwiseAnd", b, std::ldexp(1, bit)), 0);
      result = select(is_clear, result, op("Mul", result, square));
    }
    if (!is_signed_integer(narrow)) return result;
    const Ref vanishes = op("And", op("Less", b, 0), op("Not", op("Equal", op("Abs", a), 1)));
    return select(vanishes, number(0), result);
  }

  // BitShift takes only unsigned operands, and only counts below their width.
  Ref shift(ElementOp which, DType narrow, Ref a, Ref b) {
    const bool keeps_sign = which == kShiftRight && is_signed_integer(narrow);
    const Ref sign = keeps_sign ? op("Neg", w_.cast(op("Less", a, 0), dtype_)) : Ref::kAbsent;
    const auto width = static_cast<double>(8 * size_of(narrow));
    const Ref count = op("BitwiseAnd", b, width - 1);
    const Ref bits = w_.cast(keeps_sign ? op("BitwiseXor", a, sign) : a, DType::kU64);
    const Ref shifted = w_.node("BitShift", {bits, w_.cast(count, DType::kU64)},
                                {{"direction", which == kShiftLeft ? "LEFT" : "RIGHT"}});
    const Ref result = select(op("Equal", count, b), w_.cast(shifted, dtype_), number(0));
    return keeps_sign ? op("BitwiseXor", result, sign) : result;
  }

  Writer& w_;
  DType dtype_;
};

// `b` is absent for an op of one operand.
Ref write_integer_op(Writer& w, const Instruction& step, DType dtype, Ref a, Ref b) {
  if (dtype == DType::kBool) {
    if (step.op == kNot) return w.node("Not", {a});
    if (step.op == kAnd) return w.node("And", {a, b});
    if (step.op == kOr) return w.node("Or", {a, b});
    if (step.op == kXor) return w.node("Xor", {a, b});
  }
  const DType wide = size_of(dtype) < 4 ? DType::kI32 : dtype == DType::kU32 ? DType::kI64 : dtype;
  const auto widen = [&](Ref x) {
    return wide == dtype || x == Ref::kAbsent ? x : w.cast(x, wide);
  };
  const Ref left = widen(a);
  const Ref result = Formulas(w, wide).integer_op(step.op, dtype, left, widen(b));
  return wide == dtype || step.dtype == DType::kBool ? result : w.cast(result, dtype);
}

}  // namespace

Ref write_cast(Writer& w, Ref x, DType source, DType target) {
  if (!is_float(source) || !is_integer(target)) return w.cast(x, target);
  if (is_half(source)) return write_cast(w, w.cast(x, DType::kF32), DType::kF32, target);
  return Formulas(w, source).float_to_integer(x, target);
}

Ref float_unary(Writer& writer, const Instruction& step, DType dtype, Ref x) {
  return Formulas(writer, dtype).float_unary(step, x);
}

// The graph was never fused, so the program has one instruction.
void translate(Translator& t, const Elementwise& op) {
  const Instruction& step = op.code[0];
  Writer& w = t.writer();
  const Dims order = t.common_order();
  const int arity = info_of(step.op).arity;
  std::array<Ref, 3> in = {Ref::kAbsent, Ref::kAbsent, Ref::kAbsent};
  for (int i = 0; i < arity; ++i) in[i] = t.read(step.operands[i], order);
  const DType dtype = t.input(step.operands[arity - 1]).dtype;
  Formulas formulas(w, dtype);
  if (step.op == kCast) return t.give(write_cast(w, in[0], dtype, step.dtype), order);
  if (step.op == kSelect) return t.give(formulas.select(in[0], in[1], in[2]), order);
  if (!is_float(dtype)) return t.give(write_integer_op(w, step, dtype, in[0], in[1]), order);
  if (step.op == kPrelu && always_equal(t.input(step.operands[0]).dims, t.result().dims)) {
    return t.give(w.node("PRelu", {in[0], in[1]}), order);
  }
  t.give(
      arity == 1 ? formulas.float_unary(step, in[0]) : formulas.float_binary(step.op, in[0], in[1]),
      order);
}

}  // namespace weft::onnx::exporting
