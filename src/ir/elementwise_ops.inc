// The table of elementwise ops. An op is a row here, and a functor of the same name in
// src/cpu/elementwise. docs/ops.md says what each computes.
//
//   WEFT_OP(Name, value, "name", operand count, operand dtypes, clauses)
//
// The operands are `a` and `b`. Every clause is optional, and no commas come between them.
//
//   C_NAME(X)             weft_unary or weft_binary takes it as WEFT_X, which has the same value
//   GIVES_BOOL()          otherwise the result has the operands' dtype
//   STEPS()               it is constant between its jumps, so gradients pass it by
//   ALPHA(name, default)  it reads the instruction's `alpha`, which ONNX knows by that name
//   BETA(name, default)   and its `beta`
//   ONNX(type, opset)     the node that computes it, and since when; perhaps a note for the manual
//   GRADIENT(term)        the gradient of `a`, from the result `y` and its gradient `dy`, written
//                         with the Term of src/ops/gradient_elementwise.cc
//   GRADIENT_B(term)      that of `b`
//   LET(name, term)       a term that the gradients after it use
//   OPENCL(text)          an expression for scalars and vectors, perhaps after statements, with the
//                         macros of opencl/kernels/element_ops.cl; a second text is for integers
//
// A reader defines WEFT_OP and the clauses that it wants, and includes this file, which undefines
// them all again.
// clang-format off
#ifndef C_NAME
#define C_NAME(...)
#endif
#ifndef GIVES_BOOL
#define GIVES_BOOL(...)
#endif
#ifndef STEPS
#define STEPS(...)
#endif
#ifndef ALPHA
#define ALPHA(...)
#endif
#ifndef BETA
#define BETA(...)
#endif
#ifndef ONNX
#define ONNX(...)
#endif
#ifndef LET
#define LET(...)
#endif
#ifndef GRADIENT
#define GRADIENT(...)
#endif
#ifndef GRADIENT_B
#define GRADIENT_B(...)
#endif
#ifndef OPENCL
#define OPENCL(...)
#endif

// ---- The ops of weft_unary. ----

WEFT_OP(Neg, 1, "neg", 1, kNumbers, C_NAME(NEG) ONNX("Neg", 1)
  GRADIENT(-dy)
  OPENCL("-a", "WRAP(K(0), -, a)"))

WEFT_OP(Abs, 2, "abs", 1, kNumbers, C_NAME(ABS) ONNX("Abs", 1)
  GRADIENT(dy * a.apply(kSign))
  OPENCL("fabs(a)", "AS_T(abs(a))"))

WEFT_OP(Sign, 3, "sign", 1, kNumbers, C_NAME(SIGN) ONNX("Sign", 9) STEPS()
  OPENCL("a > K(0) ? K(1) : a < K(0) ? K(-1) : a"))

WEFT_OP(Relu, 4, "relu", 1, kNumbers, C_NAME(RELU) ONNX("Relu", 1)
  GRADIENT((y > 0.0).pick(dy))
  OPENCL("a < K(0) ? K(0) : a"))

WEFT_OP(Floor, 5, "floor", 1, kFloats, C_NAME(FLOOR) ONNX("Floor", 1) STEPS()
  OPENCL("floor(a)"))

WEFT_OP(Ceil, 6, "ceil", 1, kFloats, C_NAME(CEIL) ONNX("Ceil", 1) STEPS()
  OPENCL("ceil(a)"))

WEFT_OP(Round, 7, "round", 1, kFloats, C_NAME(ROUND) ONNX("Round", 11) STEPS()
  OPENCL("rint(a)"))

WEFT_OP(Trunc, 8, "trunc", 1, kFloats, C_NAME(TRUNC) STEPS()
  OPENCL("trunc(a)"))

WEFT_OP(Sqrt, 9, "sqrt", 1, kFloats, C_NAME(SQRT) ONNX("Sqrt", 1)
  GRADIENT(dy * 0.5 / y)
  OPENCL("sqrt(a)"))

WEFT_OP(Rsqrt, 10, "rsqrt", 1, kFloats, C_NAME(RSQRT)
  GRADIENT(dy * -0.5 * y * y * y)
  OPENCL("K(1) / sqrt(a)"))

WEFT_OP(Reciprocal, 11, "reciprocal", 1, kFloats, C_NAME(RECIPROCAL) ONNX("Reciprocal", 1)
  GRADIENT(-dy * y * y)
  OPENCL("K(1) / a"))

WEFT_OP(Exp, 12, "exp", 1, kFloats, C_NAME(EXP) ONNX("Exp", 1)
  GRADIENT(dy * y)
  OPENCL("exp(a)"))

WEFT_OP(Expm1, 13, "expm1", 1, kFloats, C_NAME(EXPM1) ONNX("Expm1", 29)
  GRADIENT(dy * a.apply(kExp))
  OPENCL("expm1(a)"))

WEFT_OP(Log, 14, "log", 1, kFloats, C_NAME(LOG) ONNX("Log", 1)
  GRADIENT(dy / a)
  OPENCL("log(a)"))

WEFT_OP(Log1p, 15, "log1p", 1, kFloats, C_NAME(LOG1P) ONNX("Log1p", 29)
  GRADIENT(dy / (a + 1.0))
  OPENCL("LOG1P(a)"))

WEFT_OP(Sin, 16, "sin", 1, kFloats, C_NAME(SIN) ONNX("Sin", 7)
  GRADIENT(dy * a.apply(kCos))
  OPENCL("BY_LANE(sin(x), a); lanes.all"))

WEFT_OP(Cos, 17, "cos", 1, kFloats, C_NAME(COS) ONNX("Cos", 7)
  GRADIENT(-dy * a.apply(kSin))
  OPENCL("BY_LANE(cos(x), a); lanes.all"))

WEFT_OP(Tan, 18, "tan", 1, kFloats, C_NAME(TAN) ONNX("Tan", 7)
  GRADIENT(dy * (y * y + 1.0))
  OPENCL("BY_LANE(tan(x), a); lanes.all"))

WEFT_OP(Asin, 19, "asin", 1, kFloats, C_NAME(ASIN) ONNX("Asin", 7)
  GRADIENT(dy * ((1.0 - a) * (a + 1.0)).apply(kRsqrt))
  OPENCL("asin(a)"))

WEFT_OP(Acos, 20, "acos", 1, kFloats, C_NAME(ACOS) ONNX("Acos", 7)
  GRADIENT(-dy * ((1.0 - a) * (a + 1.0)).apply(kRsqrt))
  OPENCL("acos(a)"))

WEFT_OP(Atan, 21, "atan", 1, kFloats, C_NAME(ATAN) ONNX("Atan", 7)
  GRADIENT(dy / (a * a + 1.0))
  OPENCL("atan(a)"))

WEFT_OP(Sinh, 22, "sinh", 1, kFloats, C_NAME(SINH) ONNX("Sinh", 9)
  GRADIENT(dy * a.apply(kCosh))
  OPENCL("sinh(a)"))

WEFT_OP(Cosh, 23, "cosh", 1, kFloats, C_NAME(COSH) ONNX("Cosh", 9)
  GRADIENT(dy * a.apply(kSinh))
  OPENCL("cosh(a)"))

WEFT_OP(Tanh, 24, "tanh", 1, kFloats, C_NAME(TANH) ONNX("Tanh", 1)
  GRADIENT(dy * (1.0 - y * y))
  OPENCL("tanh(a)"))

WEFT_OP(Asinh, 25, "asinh", 1, kFloats, C_NAME(ASINH) ONNX("Asinh", 9)
  GRADIENT(dy / y.apply(kCosh))
  OPENCL("asinh(a)"))

WEFT_OP(Acosh, 26, "acosh", 1, kFloats, C_NAME(ACOSH) ONNX("Acosh", 9)
  GRADIENT(dy / y.apply(kSinh))
  OPENCL("acosh(a)"))

WEFT_OP(Atanh, 27, "atanh", 1, kFloats, C_NAME(ATANH) ONNX("Atanh", 9)
  GRADIENT(dy / ((1.0 - a) * (a + 1.0)))
  OPENCL("atanh(a)"))

WEFT_OP(Erf, 28, "erf", 1, kFloats, C_NAME(ERF) ONNX("Erf", 9)
  GRADIENT(dy * (-(a * a)).apply(kExp) * (2 * inv_sqrtpi))
  OPENCL("erf(a)"))

WEFT_OP(Sigmoid, 29, "sigmoid", 1, kFloats, C_NAME(SIGMOID) ONNX("Sigmoid", 1)
  GRADIENT(dy * y * (1.0 - y))
  OPENCL("TIMES_SIGMOID(K(1), a); product"))

WEFT_OP(Softplus, 30, "softplus", 1, kFloats, C_NAME(SOFTPLUS) ONNX("Softplus", 1)
  GRADIENT(dy * a.apply(kSigmoid))
  OPENCL("OP_T t = exp(-fabs(a)); (a < K(0) ? K(0) : a) + LOG1P(t)"))

WEFT_OP(Silu, 31, "silu", 1, kFloats, C_NAME(SILU)
  GRADIENT(dy * (y + a.apply(kSigmoid) * (1.0 - y)))
  OPENCL("TIMES_SIGMOID(a, a); product"))

WEFT_OP(HardSwish, 32, "hard_swish", 1, kFloats, C_NAME(HARD_SWISH) ONNX("HardSwish", 14)
  GRADIENT((a > -3.0).pick((a < 3.0).pick(dy * (a / 3.0 + 0.5), dy)))
  OPENCL("OP_T t = a / K(6) + K(0.5); a * CLAMPED(t, K(0), K(1))"))

WEFT_OP(Gelu, 33, "gelu", 1, kFloats, C_NAME(GELU)
  LET(cumulative, ((a * (1 / sqrt2)).apply(kErf) + 1.0) * 0.5)
  LET(density, (a * a * -0.5).apply(kExp) * (inv_sqrtpi / sqrt2))
  GRADIENT(dy * (cumulative + a * density))
  OPENCL("K(0.5) * a * erfc(a * K(-0.70710678118654752))"))

WEFT_OP(GeluTanh, 34, "gelu_tanh", 1, kFloats, C_NAME(GELU_TANH)
  LET(t, ((a * a * 0.044715 + 1.0) * a * (sqrt2 * inv_sqrtpi)).apply(kTanh))
  LET(rest, a * (1.0 - t * t) * (a * a * (3 * 0.044715) + 1.0) * (sqrt2 * inv_sqrtpi))
  GRADIENT(dy * ((t + 1.0 + rest) * 0.5))
  OPENCL("OP_T t = K(1.5957691216057308) * (a + K(0.044715) * a * a * a);"
         "TIMES_SIGMOID(a, t); product"))

WEFT_OP(IsNan, 35, "is_nan", 1, kFloats, C_NAME(IS_NAN) ONNX("IsNaN", 9) GIVES_BOOL()
  OPENCL("isnan(a)"))

WEFT_OP(IsInf, 36, "is_inf", 1, kFloats, C_NAME(IS_INF) ONNX("IsInf", 10) GIVES_BOOL()
  OPENCL("isinf(a)"))

WEFT_OP(Not, 37, "not", 1, kBits, C_NAME(NOT) ONNX("Not", 1)
  OPENCL("~a"))

// ---- The ops of weft_binary. ----

WEFT_OP(Add, 101, "add", 2, kNumbers, C_NAME(ADD) ONNX("Add", 1)
  GRADIENT(dy)
  GRADIENT_B(dy)
  OPENCL("a + b", "WRAP(a, +, b)"))

WEFT_OP(Sub, 102, "sub", 2, kNumbers, C_NAME(SUB) ONNX("Sub", 1)
  GRADIENT(dy)
  GRADIENT_B(-dy)
  OPENCL("a - b", "WRAP(a, -, b)"))

WEFT_OP(Mul, 103, "mul", 2, kNumbers, C_NAME(MUL) ONNX("Mul", 1)
  GRADIENT(dy * b)
  GRADIENT_B(dy * a)
  OPENCL("a * b", "WRAP(a, *, b)"))

WEFT_OP(Div, 104, "div", 2, kNumbers,
  C_NAME(DIV) ONNX("Div", 1, "An integer divisor of 0 gives 0.")
  GRADIENT(dy / b)
  GRADIENT_B(-dy * y / b)
  OPENCL("a / b", "QUOTIENT"))

WEFT_OP(FloorDiv, 105, "floor_div", 2, kNumbers, C_NAME(FLOOR_DIV) STEPS()
  OPENCL("floor(a / b)", "WRAP(QUOTIENT, -, ROUNDS_DOWN ? K(1) : K(0))"))

WEFT_OP(Mod, 106, "mod", 2, kNumbers, C_NAME(MOD)
  GRADIENT(dy)
  GRADIENT_B(-dy * a.apply(kFloorDiv, b))
  OPENCL("BY_LANE(fmod(x, y), b); OP_T r = lanes.all;"
         "r == K(0) ? copysign(r, b) : (r < K(0)) != (b < K(0)) ? r + b : r",
         "WRAP(REMAINDER, +, ROUNDS_DOWN ? b : K(0))"))

WEFT_OP(Fmod, 107, "fmod", 2, kNumbers, C_NAME(FMOD)
  GRADIENT(dy)
  GRADIENT_B(-dy * (a / b).apply(kTrunc))
  OPENCL("BY_LANE(fmod(x, y), b); lanes.all", "REMAINDER"))

WEFT_OP(Pow, 108, "pow", 2, kNumbers, C_NAME(POW) ONNX("Pow", 1)
  GRADIENT(b.apply(kEqual, 0.0).unless(dy * b * a.apply(kPow, b - 1.0)))
  GRADIENT_B((a > 0.0).pick(dy * y * a.apply(kLog)))
  OPENCL("POWER(OP_T, OP_LANE, a, b); lanes.all", "INTEGER_POWER; power"))

WEFT_OP(PowPropagateNan, 109, "pow_nan", 2, kNumbers, C_NAME(POW_PROPAGATE_NAN)
  GRADIENT(b.apply(kEqual, 0.0).unless(dy * b * a.apply(kPow, b - 1.0)))
  GRADIENT_B((a > 0.0).pick(dy * y * a.apply(kLog)))
  OPENCL("POWER(OP_T, OP_LANE, a, b); KEEP_NAN(lanes.all)", "INTEGER_POWER; power"))

WEFT_OP(Maximum, 110, "maximum", 2, kNumbers, C_NAME(MAXIMUM) ONNX("Max", 1)
  GRADIENT((b > a).unless(dy))
  GRADIENT_B((b > a).pick(dy))
  OPENCL("KEEP_NAN(a == b ? WRAP(a, &, b) : a > b ? a : b)", "max(a, b)"))

WEFT_OP(Minimum, 111, "minimum", 2, kNumbers, C_NAME(MINIMUM) ONNX("Min", 1)
  GRADIENT((b < a).unless(dy))
  GRADIENT_B((b < a).pick(dy))
  OPENCL("KEEP_NAN(a == b ? WRAP(a, |, b) : a < b ? a : b)", "min(a, b)"))

WEFT_OP(SquaredDifference, 112, "squared_difference", 2, kNumbers, C_NAME(SQUARED_DIFFERENCE)
  GRADIENT((a - b) * (dy * 2.0))
  GRADIENT_B((a - b) * (dy * -2.0))
  OPENCL("(a - b) * (a - b)", "OP_T t = WRAP(a, -, b); WRAP(t, *, t)"))

WEFT_OP(Atan2, 113, "atan2", 2, kFloats, C_NAME(ATAN2)
  GRADIENT(dy * b / (a * a + b * b))
  GRADIENT_B(-dy * a / (a * a + b * b))
  OPENCL("OP_T t = TOWARDS_ONE(fmax(fabs(a), fabs(b)));"
         "KEEP_NAN(fabs(a) < b * TINY ? a / b : atan2(a * t, b * t))"))

WEFT_OP(Prelu, 114, "prelu", 2, kFloats, C_NAME(PRELU)
  GRADIENT((a > 0.0).pick(dy, dy * b))
  GRADIENT_B((a > 0.0).unless(dy * a))
  OPENCL("a < K(0) ? a * b : a"))

WEFT_OP(Equal, 115, "equal", 2, kAny, C_NAME(EQUAL) ONNX("Equal", 1) GIVES_BOOL()
  OPENCL("a == b"))

WEFT_OP(NotEqual, 116, "not_equal", 2, kAny, C_NAME(NOT_EQUAL) GIVES_BOOL()
  OPENCL("a != b"))

WEFT_OP(Less, 117, "less", 2, kAny, C_NAME(LESS) ONNX("Less", 1) GIVES_BOOL()
  OPENCL("a < b"))

WEFT_OP(LessEqual, 118, "less_equal", 2, kAny,
  C_NAME(LESS_EQUAL) ONNX("LessOrEqual", 12) GIVES_BOOL()
  OPENCL("a <= b"))

WEFT_OP(Greater, 119, "greater", 2, kAny, C_NAME(GREATER) ONNX("Greater", 1) GIVES_BOOL()
  OPENCL("a > b"))

WEFT_OP(GreaterEqual, 120, "greater_equal", 2, kAny,
  C_NAME(GREATER_EQUAL) ONNX("GreaterOrEqual", 12) GIVES_BOOL()
  OPENCL("a >= b"))

WEFT_OP(And, 121, "and", 2, kBits, C_NAME(AND) ONNX("And", 1)
  OPENCL("a & b"))

WEFT_OP(Or, 122, "or", 2, kBits, C_NAME(OR) ONNX("Or", 1)
  OPENCL("a | b"))

WEFT_OP(Xor, 123, "xor", 2, kBits, C_NAME(XOR) ONNX("Xor", 1)
  OPENCL("a ^ b"))

WEFT_OP(ShiftLeft, 124, "shift_left", 2, kIntegers, C_NAME(SHIFT_LEFT)
  OPENCL("SHIFTS_OUT ? K(0) : WRAP(a, <<, b)"))

WEFT_OP(ShiftRight, 125, "shift_right", 2, kIntegers, C_NAME(SHIFT_RIGHT)
  OPENCL("SHIFTS_OUT ? (a < K(0) ? K(-1) : K(0)) : a >> b"))

// ---- Ops with a C function of their own, or with none. ----

// t = a < alpha ? alpha : a, then t > beta ? beta : t
WEFT_OP(Clamp, 201, "clamp", 1, kFloats,
  ALPHA("min", -FLT_MAX) BETA("max", FLT_MAX)
  GRADIENT((a < alpha).unless((a > beta).unless(dy)))
  OPENCL("CLAMPED(a, K(alpha), K(beta))"))

// a < 0 ? alpha * a : a
WEFT_OP(LeakyRelu, 202, "leaky_relu", 1, kFloats, ONNX("LeakyRelu", 1)
  ALPHA("alpha", 0.01F)
  GRADIENT(((alpha > 0 ? y : a) > 0.0).pick(dy, dy * alpha))
  OPENCL("a < K(0) ? K(alpha) * a : a"))

// a < 0 ? alpha * expm1(a) : a
WEFT_OP(Elu, 203, "elu", 1, kFloats, ONNX("Elu", 1)
  ALPHA("alpha", 1)
  GRADIENT((a > 0.0).pick(dy, dy * (y + alpha)))
  OPENCL("a < K(0) ? K(alpha) * expm1(a) : a"))

// clamp(alpha * a + beta, 0, 1)
WEFT_OP(HardSigmoid, 204, "hard_sigmoid", 1, kFloats, ONNX("HardSigmoid", 1)
  ALPHA("alpha", 0.2F) BETA("beta", 0.5F)
  GRADIENT((y > 0.0).pick((y < 1.0).pick(dy * alpha)))
  OPENCL("OP_T t = K(alpha) * a + K(beta); CLAMPED(t, K(0), K(1))"))

// These two mix dtypes, so each reader of the table treats them apart. The first operand of select,
// a bool, picks the second or else the third.
WEFT_OP(Cast, 205, "cast", 1, kAny, )

WEFT_OP(Select, 206, "where", 3, kAny, )

// a * tanh(softplus(a))
WEFT_OP(Mish, 207, "mish", 1, kFloats, ONNX("Mish", 18)
  LET(t, a.apply(kSoftplus).apply(kTanh))
  GRADIENT(dy * (t + a * a.apply(kSigmoid) * (1.0 - t * t)))
  OPENCL("OP_T e = exp(a < K(-64) ? K(0.5) * a : -fabs(a));"
         "OP_T n = a < K(0) ? e * (e + K(2)) : K(2) * e + K(1);"
         "a < K(-64) ? a * e * e : a * (n / (n + K(2) * (a < K(0) ? K(1) : e * e)))"))

#undef WEFT_OP
#undef C_NAME
#undef GIVES_BOOL
#undef STEPS
#undef ALPHA
#undef BETA
#undef ONNX
#undef LET
#undef GRADIENT
#undef GRADIENT_B
#undef OPENCL
