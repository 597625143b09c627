// The table of elementwise ops, and the small programs that chain them.
// include/weft/weft.h and docs/ops.md say what each op computes.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "src/core/dtype.h"

// Columns: enumerator, C constant, its value, name, operand count, operand dtypes, gives bool.
#define WEFT_PUBLIC_ELEMENTWISE_OPS(X)                                                     \
  X(kNeg, NEG, 1, "neg", 1, kNumbers, false)                                               \
  X(kAbs, ABS, 2, "abs", 1, kNumbers, false)                                               \
  X(kSign, SIGN, 3, "sign", 1, kNumbers, false)                                            \
  X(kRelu, RELU, 4, "relu", 1, kNumbers, false)                                            \
  X(kFloor, FLOOR, 5, "floor", 1, kFloats, false)                                          \
  X(kCeil, CEIL, 6, "ceil", 1, kFloats, false)                                             \
  X(kRound, ROUND, 7, "round", 1, kFloats, false)                                          \
  X(kTrunc, TRUNC, 8, "trunc", 1, kFloats, false)                                          \
  X(kSqrt, SQRT, 9, "sqrt", 1, kFloats, false)                                             \
  X(kRsqrt, RSQRT, 10, "rsqrt", 1, kFloats, false)                                         \
  X(kReciprocal, RECIPROCAL, 11, "reciprocal", 1, kFloats, false)                          \
  X(kExp, EXP, 12, "exp", 1, kFloats, false)                                               \
  X(kExpm1, EXPM1, 13, "expm1", 1, kFloats, false)                                         \
  X(kLog, LOG, 14, "log", 1, kFloats, false)                                               \
  X(kLog1p, LOG1P, 15, "log1p", 1, kFloats, false)                                         \
  X(kSin, SIN, 16, "sin", 1, kFloats, false)                                               \
  X(kCos, COS, 17, "cos", 1, kFloats, false)                                               \
  X(kTan, TAN, 18, "tan", 1, kFloats, false)                                               \
  X(kAsin, ASIN, 19, "asin", 1, kFloats, false)                                            \
  X(kAcos, ACOS, 20, "acos", 1, kFloats, false)                                            \
  X(kAtan, ATAN, 21, "atan", 1, kFloats, false)                                            \
  X(kSinh, SINH, 22, "sinh", 1, kFloats, false)                                            \
  X(kCosh, COSH, 23, "cosh", 1, kFloats, false)                                            \
  X(kTanh, TANH, 24, "tanh", 1, kFloats, false)                                            \
  X(kAsinh, ASINH, 25, "asinh", 1, kFloats, false)                                         \
  X(kAcosh, ACOSH, 26, "acosh", 1, kFloats, false)                                         \
  X(kAtanh, ATANH, 27, "atanh", 1, kFloats, false)                                         \
  X(kErf, ERF, 28, "erf", 1, kFloats, false)                                               \
  X(kSigmoid, SIGMOID, 29, "sigmoid", 1, kFloats, false)                                   \
  X(kSoftplus, SOFTPLUS, 30, "softplus", 1, kFloats, false)                                \
  X(kSilu, SILU, 31, "silu", 1, kFloats, false)                                            \
  X(kHardSwish, HARD_SWISH, 32, "hard_swish", 1, kFloats, false)                           \
  X(kGelu, GELU, 33, "gelu", 1, kFloats, false)                                            \
  X(kGeluTanh, GELU_TANH, 34, "gelu_tanh", 1, kFloats, false)                              \
  X(kIsNan, IS_NAN, 35, "is_nan", 1, kFloats, true)                                        \
  X(kIsInf, IS_INF, 36, "is_inf", 1, kFloats, true)                                        \
  X(kNot, NOT, 37, "not", 1, kBits, false)                                                 \
  X(kAdd, ADD, 101, "add", 2, kNumbers, false)                                             \
  X(kSub, SUB, 102, "sub", 2, kNumbers, false)                                             \
  X(kMul, MUL, 103, "mul", 2, kNumbers, false)                                             \
  X(kDiv, DIV, 104, "div", 2, kNumbers, false)                                             \
  X(kFloorDiv, FLOOR_DIV, 105, "floor_div", 2, kNumbers, false)                            \
  X(kMod, MOD, 106, "mod", 2, kNumbers, false)                                             \
  X(kFmod, FMOD, 107, "fmod", 2, kNumbers, false)                                          \
  X(kPow, POW, 108, "pow", 2, kNumbers, false)                                             \
  X(kPowPropagateNan, POW_PROPAGATE_NAN, 109, "pow_nan", 2, kNumbers, false)               \
  X(kMaximum, MAXIMUM, 110, "maximum", 2, kNumbers, false)                                 \
  X(kMinimum, MINIMUM, 111, "minimum", 2, kNumbers, false)                                 \
  X(kSquaredDifference, SQUARED_DIFFERENCE, 112, "squared_difference", 2, kNumbers, false) \
  X(kAtan2, ATAN2, 113, "atan2", 2, kFloats, false)                                        \
  X(kPrelu, PRELU, 114, "prelu", 2, kFloats, false)                                        \
  X(kEqual, EQUAL, 115, "equal", 2, kAny, true)                                            \
  X(kNotEqual, NOT_EQUAL, 116, "not_equal", 2, kAny, true)                                 \
  X(kLess, LESS, 117, "less", 2, kAny, true)                                               \
  X(kLessEqual, LESS_EQUAL, 118, "less_equal", 2, kAny, true)                              \
  X(kGreater, GREATER, 119, "greater", 2, kAny, true)                                      \
  X(kGreaterEqual, GREATER_EQUAL, 120, "greater_equal", 2, kAny, true)                     \
  X(kAnd, AND, 121, "and", 2, kBits, false)                                                \
  X(kOr, OR, 122, "or", 2, kBits, false)                                                   \
  X(kXor, XOR, 123, "xor", 2, kBits, false)                                                \
  X(kShiftLeft, SHIFT_LEFT, 124, "shift_left", 2, kIntegers, false)                        \
  X(kShiftRight, SHIFT_RIGHT, 125, "shift_right", 2, kIntegers, false)

// Ops with a C function of their own. `alpha` and `beta` are the instruction's.
//   clamp:        t = x < alpha ? alpha : x, then t > beta ? beta : t
//   leaky_relu:   x < 0 ? alpha * x : x
//   elu:          x < 0 ? alpha * expm1(x) : x
//   hard_sigmoid: clamp(alpha * x + beta, 0, 1)
//   select:       the first operand, a bool, picks the second or else the third
#define WEFT_INTERNAL_ELEMENTWISE_OPS(X)                                \
  X(kClamp, CLAMP, 201, "clamp", 1, kFloats, false)                     \
  X(kLeakyRelu, LEAKY_RELU, 202, "leaky_relu", 1, kFloats, false)       \
  X(kElu, ELU, 203, "elu", 1, kFloats, false)                           \
  X(kHardSigmoid, HARD_SIGMOID, 204, "hard_sigmoid", 1, kFloats, false) \
  X(kCast, CAST, 205, "cast", 1, kAny, false)                           \
  X(kSelect, SELECT, 206, "where", 3, kAny, false)

namespace weft {

enum class ElementOp : uint8_t {
  kNone = 0,
#define WEFT_ENUMERATOR(op, constant, value, ...) op = (value),
  WEFT_PUBLIC_ELEMENTWISE_OPS(WEFT_ENUMERATOR) WEFT_INTERNAL_ELEMENTWISE_OPS(WEFT_ENUMERATOR)
#undef WEFT_ENUMERATOR
};

// kBits: integers and bool.
enum class DTypeSet : uint8_t { kAny, kNumbers, kFloats, kIntegers, kBits };
bool contains(DTypeSet set, DType dtype);

struct ElementOpInfo {
  const char* name = nullptr;
  int arity = 0;  // 0 for a value that is no op
  DTypeSet dtypes = DTypeSet::kAny;
  bool gives_bool = false;
};
ElementOpInfo info_of(ElementOp op);

}  // namespace weft
