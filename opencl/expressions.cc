#include "opencl/expressions.h"

#include "opencl/source.h"

namespace weft::opencl {
namespace {

// Each text works on scalars and on vectors, in terms of a, b, alpha, beta and the macros of
// kernels/element_ops.cl. Statements may come before the final expression.
struct Expression {
  const char* for_floats = nullptr;
  const char* for_integers = nullptr;  // if it differs
};

Expression unary_expression(ElementOp op) {
  using enum ElementOp;
  switch (op) {
    case kNeg: return {"-a", "WRAP(K(0), -, a)"};
    case kAbs: return {"fabs(a)", "AS_T(abs(a))"};
    case kSign: return {"a > K(0) ? K(1) : a < K(0) ? K(-1) : a"};
    case kRelu: return {"a < K(0) ? K(0) : a"};
    case kFloor: return {"floor(a)"};
    case kCeil: return {"ceil(a)"};
    case kRound: return {"rint(a)"};
    case kTrunc: return {"trunc(a)"};
    case kSqrt: return {"sqrt(a)"};
    case kRsqrt: return {"K(1) / sqrt(a)"};
    case kReciprocal: return {"K(1) / a"};
    case kExp: return {"exp(a)"};
    case kExpm1: return {"expm1(a)"};
    case kLog: return {"log(a)"};
    case kLog1p: return {"LOG1P(a)"};
    case kSin: return {"BY_LANE(sin(x), a); lanes.all"};
    case kCos: return {"BY_LANE(cos(x), a); lanes.all"};
    case kTan: return {"BY_LANE(tan(x), a); lanes.all"};
    case kAsin: return {"asin(a)"};
    case kAcos: return {"acos(a)"};
    case kAtan: return {"atan(a)"};
    case kSinh: return {"sinh(a)"};
    case kCosh: return {"cosh(a)"};
    case kTanh: return {"tanh(a)"};
    case kAsinh: return {"asinh(a)"};
    case kAcosh: return {"acosh(a)"};
    case kAtanh: return {"atanh(a)"};
    case kErf: return {"erf(a)"};
    case kSigmoid: return {"TIMES_SIGMOID(K(1), a); product"};
    case kSoftplus: return {"OP_T t = exp(-fabs(a)); (a < K(0) ? K(0) : a) + LOG1P(t)"};
    case kSilu: return {"TIMES_SIGMOID(a, a); product"};
    case kHardSwish: return {"OP_T t = a / K(6) + K(0.5); a * CLAMPED(t, K(0), K(1))"};
    case kGelu: return {"K(0.5) * a * erfc(a * K(-0.70710678118654752))"};
    case kGeluTanh:
      return {
          "OP_T t = K(1.5957691216057308) * (a + K(0.044715) * a * a * a);"
          "TIMES_SIGMOID(a, t); product"};
    case kIsNan: return {"isnan(a)"};
    case kIsInf: return {"isinf(a)"};
    case kNot: return {"~a"};
    case kClamp: return {"CLAMPED(a, K(alpha), K(beta))"};
    case kLeakyRelu: return {"a < K(0) ? K(alpha) * a : a"};
    case kElu: return {"a < K(0) ? K(alpha) * expm1(a) : a"};
    case kHardSigmoid: return {"OP_T t = K(alpha) * a + K(beta); CLAMPED(t, K(0), K(1))"};
    default: return {};
  }
}

Expression binary_expression(ElementOp op) {
  using enum ElementOp;
  switch (op) {
    case kAdd: return {"a + b", "WRAP(a, +, b)"};
    case kSub: return {"a - b", "WRAP(a, -, b)"};
    case kMul: return {"a * b", "WRAP(a, *, b)"};
    case kDiv: return {"a / b", "QUOTIENT"};
    case kFloorDiv: return {"floor(a / b)", "WRAP(QUOTIENT, -, ROUNDS_DOWN ? K(1) : K(0))"};
    case kMod:
      return {
          "BY_LANE(fmod(x, y), b); OP_T r = lanes.all;"
          "r == K(0) ? copysign(r, b) : (r < K(0)) != (b < K(0)) ? r + b : r",
          "WRAP(REMAINDER, +, ROUNDS_DOWN ? b : K(0))"};
    case kFmod: return {"BY_LANE(fmod(x, y), b); lanes.all", "REMAINDER"};
    case kPow: return {"POWER(OP_T, OP_LANE, a, b); lanes.all", "INTEGER_POWER; power"};
    case kPowPropagateNan:
      return {"POWER(OP_T, OP_LANE, a, b); KEEP_NAN(lanes.all)", "INTEGER_POWER; power"};
    case kMaximum: return {"KEEP_NAN(a == b ? WRAP(a, &, b) : a > b ? a : b)", "max(a, b)"};
    case kMinimum: return {"KEEP_NAN(a == b ? WRAP(a, |, b) : a < b ? a : b)", "min(a, b)"};
    case kSquaredDifference: return {"(a - b) * (a - b)", "OP_T t = WRAP(a, -, b); WRAP(t, *, t)"};
    case kAtan2:
      return {
          "OP_T t = TOWARDS_ONE(fmax(fabs(a), fabs(b)));"
          "KEEP_NAN(fabs(a) < b * TINY ? a / b : atan2(a * t, b * t))"};
    case kPrelu: return {"a < K(0) ? a * b : a"};
    case kEqual: return {"a == b"};
    case kNotEqual: return {"a != b"};
    case kLess: return {"a < b"};
    case kLessEqual: return {"a <= b"};
    case kGreater: return {"a > b"};
    case kGreaterEqual: return {"a >= b"};
    case kAnd: return {"a & b"};
    case kOr: return {"a | b"};
    case kXor: return {"a ^ b"};
    case kShiftLeft: return {"SHIFTS_OUT ? K(0) : WRAP(a, <<, b)"};
    case kShiftRight: return {"SHIFTS_OUT ? (a < K(0) ? K(-1) : K(0)) : a >> b"};
    default: return {};
  }
}

// Writes the body of a step, in which `a` is the first operand.
class StepWriter {
 public:
  explicit StepWriter(int width) : lanes_(width > 1 ? cat(width) : "") {}

  std::string body(ElementOp op, DType operand, DType result) const {
    if (op == ElementOp::kCast) return cast(operand, result);
    if (op == ElementOp::kSelect) {
      return cat("return convert_", type(bits_of(result)), "(a) != (", type_of(bits_of(result)),
                 ")0 ? b : c;");
    }
    const Expression both = info_of(op).arity == 1 ? unary_expression(op) : binary_expression(op);
    if (both.for_floats == nullptr)
      fail(Code::kInternal, "opencl: ", info_of(op).name, " has no expression");
    const bool differs = !is_float(operand) && both.for_integers != nullptr;
    const std::string_view text = differs ? both.for_integers : both.for_floats;
    const size_t last = text.rfind(';') + 1;
    return cat(text.substr(0, last), give(text.substr(last), result));
  }

 private:
  std::string type(DType dtype) const { return type_of(dtype) + lanes_; }

  // A true comparison is 1 in a scalar and -1 in a vector; a bool is the lowest bit of either.
  std::string give(std::string_view value, DType result) const {
    if (result != DType::kBool) return cat("return ", value, ";");
    return cat("return convert_uchar", lanes_, "(", value, ") & (uchar)1;");
  }

  std::string cast(DType from, DType to) const {
    if (from == to) return "return a;";
    const DType wide = is_half(from) ? DType::kF32 : from;
    std::string value = "a";
    if (from == DType::kF16) value = cat("vload_half", lanes_, "(0, (const half*)&a)");
    if (from == DType::kBF16)
      value = cat("as_float", lanes_, "(convert_uint", lanes_, "(a) << 16)");
    const std::string start = cat("const ", type(wide), " x = ", value, ";\n");
    if (to == DType::kBool) return start + give(cat("x != (", type_of(wide), ")0"), to);
    if (is_half(to)) return start + to_float_for_half(wide) + float_to_half(to);
    if (!is_float(wide) || is_float(to)) return cat(start, "return convert_", type(to), "(x);");
    return cat(start, "return convert_", type(to), "_sat(isnan(x) ? (", type(wide), ")(0) : x);");
  }

  // Makes the float `f` of `x`. An inexact one is cut towards zero and made odd, so that rounding
  // it again to 16 bits gives what rounding `x` once would.
  std::string to_float_for_half(DType dtype) const {
    const std::string start = cat("float", lanes_, " f = convert_float", lanes_, "(x);\n");
    if (dtype == DType::kF32 || size_of(dtype) < 4) return start;
    const char* magnitude = is_float(dtype) ? "fabs" : "abs";
    return cat(start, "const ", type(dtype), " back = convert_", type(dtype),
               is_float(dtype) ? "" : "_sat", "(f);\nconst int", lanes_, " grew = convert_int",
               lanes_, "(", magnitude, "(back) > ", magnitude, "(x)) & 1;\nf = as_float", lanes_,
               "((as_int", lanes_, "(f) - grew) | (convert_int", lanes_, "(back != x) & 1));\n");
  }

  std::string float_to_half(DType dtype) const {
    if (dtype == DType::kF16) {
      return cat("ushort", lanes_, " bits;\nvstore_half", lanes_,
                 "_rte(f, 0, (half*)&bits);\nreturn bits;");
    }
    return cat("const uint", lanes_, " bits = as_uint", lanes_, "(f);\nreturn convert_ushort",
               lanes_,
               "((isnan(f) ? bits | 0x400000u : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);");
  }

  std::string lanes_;
};

}  // namespace

std::string vector_type(DType dtype, int width) {
  return width > 1 ? cat(type_of(dtype), width) : type_of(dtype);
}

bool has_parameters(ElementOp op) {
  return op >= ElementOp::kClamp && op <= ElementOp::kHardSigmoid;
}

std::string define_step(const std::string& name, ElementOp op, DType operand, DType result,
                        int width) {
  const int arity = info_of(op).arity;
  const std::string type = vector_type(operand, width);
  const std::string first = op == ElementOp::kSelect ? vector_type(DType::kBool, width) : type;
  return cat("#define OP_T ", type, "\n#define OP_U ", vector_type(bits_of(operand), width),
             "\n#define OP_LANE ", type_of(operand), "\nINLINE ", vector_type(result, width), " ",
             name, "(", first, " a, ", arity > 1 ? "OP_T b, " : "", arity > 2 ? "OP_T c, " : "",
             "float alpha, float beta) {\n", StepWriter(width).body(op, operand, result),
             "\n}\n#undef OP_T\n#undef OP_U\n#undef OP_LANE\n");
}

}  // namespace weft::opencl
