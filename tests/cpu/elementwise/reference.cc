#include "tests/cpu/elementwise/reference.h"

#include <cmath>
#include <cstring>
#include <numbers>

#include "src/core/error.h"

namespace weft::test {
namespace {

using Op = ElementOp;

double clamp(double x, double low, double high) {
  const double raised = x < low ? low : x;
  return raised > high ? high : raised;
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double unary_reference(const Instruction& instruction, double x) {
  const double alpha = instruction.alpha;
  const double beta = instruction.beta;
  switch (instruction.op) {
    case Op::kNeg: return -x;
    case Op::kAbs: return std::abs(x);
    case Op::kSign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Op::kRelu: return x < 0 ? 0 : x;
    case Op::kFloor: return std::floor(x);
    case Op::kCeil: return std::ceil(x);
    case Op::kRound: return std::nearbyint(x);
    case Op::kTrunc: return std::trunc(x);
    case Op::kSqrt: return std::sqrt(x);
    case Op::kRsqrt: return 1 / std::sqrt(x);
    case Op::kReciprocal: return 1 / x;
    case Op::kExp: return std::exp(x);
    case Op::kExpm1: return std::expm1(x);
    case Op::kLog: return std::log(x);
    case Op::kLog1p: return std::log1p(x);
    case Op::kSin: return std::sin(x);
    case Op::kCos: return std::cos(x);
    case Op::kTan: return std::tan(x);
    case Op::kAsin: return std::asin(x);
    case Op::kAcos: return std::acos(x);
    case Op::kAtan: return std::atan(x);
    case Op::kSinh: return std::sinh(x);
    case Op::kCosh: return std::cosh(x);
    case Op::kTanh: return std::tanh(x);
    case Op::kAsinh: return std::asinh(x);
    case Op::kAcosh: return std::acosh(x);
    case Op::kAtanh: return std::atanh(x);
    case Op::kErf: return std::erf(x);
    case Op::kSigmoid: return sigmoid(x);
    case Op::kSoftplus: return x > 40 ? x : std::log1p(std::exp(x));
    case Op::kSilu: return x * sigmoid(x);
    case Op::kMish: return x * std::tanh(std::log1p(std::exp(x)));
    case Op::kHardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
    case Op::kGelu: return x * (std::erfc(-x / std::numbers::sqrt2) / 2);
    case Op::kGeluTanh:
      return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    case Op::kIsNan: return std::isnan(x) ? 1 : 0;
    case Op::kIsInf: return std::isinf(x) ? 1 : 0;
    case Op::kClamp: return clamp(x, alpha, beta);
    case Op::kLeakyRelu: return x < 0 ? alpha * x : x;
    case Op::kElu: return x < 0 ? alpha * std::expm1(x) : x;
    case Op::kHardSigmoid: return clamp(alpha * x + beta, 0, 1);
    default: invalid("no reference for ", info_of(instruction.op).name);
  }
}

double mod(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  if (a == b) return std::signbit(a) ? b : a;
  return a > b ? a : b;
}

template <class T>
int compare(Op op, T a, T b) {
  switch (op) {
    case Op::kEqual: return a == b;
    case Op::kNotEqual: return a != b;
    case Op::kLess: return a < b;
    case Op::kLessEqual: return a <= b;
    case Op::kGreater: return a > b;
    case Op::kGreaterEqual: return a >= b;
    default: invalid("no reference for ", info_of(op).name);
  }
}

uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
  if (exponent == 0) return 1;
  return wrapping_power(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
}

// T is int64_t or uint64_t.
template <class T>
uint64_t division_reference(Op op, T a, T b) {
  const bool gives_quotient = op == Op::kDiv || op == Op::kFloorDiv;
  if (b == 0) return 0;
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
    return gives_quotient ? 0 - static_cast<uint64_t>(a) : 0;
  }
  T quotient = a / b;
  T rest = a % b;
  if ((op == Op::kFloorDiv || op == Op::kMod) && rest != 0 && (rest > 0) != (b > 0)) {
    quotient -= 1;
    rest += b;
  }
  return gives_quotient ? quotient : rest;
}

template <class T>
uint64_t wide_reference(Op op, uint64_t bits, T a, T b) {
  const auto ua = static_cast<uint64_t>(a);
  const auto ub = static_cast<uint64_t>(b);
  const bool a_is_negative = a != 0 && !(a > 0);
  const bool b_is_negative = b != 0 && !(b > 0);
  switch (op) {
    case Op::kNeg: return 0 - ua;
    case Op::kAbs: return a_is_negative ? 0 - ua : ua;
    case Op::kSign: return a_is_negative ? -1 : a != 0;
    case Op::kRelu: return a_is_negative ? 0 : ua;
    case Op::kNot: return ~ua;
    case Op::kAdd: return ua + ub;
    case Op::kSub: return ua - ub;
    case Op::kMul: return ua * ub;
    case Op::kDiv:
    case Op::kFloorDiv:
    case Op::kMod:
    case Op::kFmod: return division_reference(op, a, b);
    case Op::kPow:
    case Op::kPowPropagateNan:
      if (!b_is_negative) return wrapping_power(ua, ub);
      return ua == 1 || ua + 1 == 0 ? wrapping_power(ua, ub % 2) : 0;
    case Op::kMaximum: return a > b ? ua : ub;
    case Op::kMinimum: return a < b ? ua : ub;
    case Op::kSquaredDifference: return (ua - ub) * (ua - ub);
    case Op::kAnd: return ua & ub;
    case Op::kOr: return ua | ub;
    case Op::kXor: return ua ^ ub;
    case Op::kShiftLeft: return ub < bits ? ua << ub : 0;
    case Op::kShiftRight: return ub < bits ? a >> ub : a_is_negative ? -1 : 0;
    default: return compare(op, a, b);
  }
}

}  // namespace

std::vector<ElementOp> formula_ops() {
  std::vector<ElementOp> ops;
  for (int value = 1; value < 256; ++value) {
    const auto op = static_cast<ElementOp>(value);
    if (info_of(op).arity > 0 && op != Op::kCast && op != Op::kSelect) ops.push_back(op);
  }
  return ops;
}

double float_reference(const Instruction& instruction, double a, double b) {
  if (info_of(instruction.op).arity == 1) return unary_reference(instruction, a);
  const bool is_f32 = instruction.dtype == DType::kF32;
  switch (instruction.op) {
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kFloorDiv: return std::floor(is_f32 ? static_cast<float>(a / b) : a / b);
    case Op::kMod: return mod(a, b);
    case Op::kFmod: return std::fmod(a, b);
    case Op::kPow: return std::pow(a, b);
    case Op::kPowPropagateNan: return std::isnan(a) || std::isnan(b) ? NAN : std::pow(a, b);
    case Op::kMaximum: return maximum(a, b);
    case Op::kMinimum: return -maximum(-a, -b);
    case Op::kSquaredDifference: {
      const double difference = is_f32 ? static_cast<float>(a - b) : a - b;
      return difference * difference;
    }
    case Op::kAtan2: return std::atan2(a, b);
    case Op::kPrelu: return a < 0 ? a * b : a;
    default: return compare(instruction.op, a, b);
  }
}

int64_t integer_reference(ElementOp op, DType dtype, int64_t a, int64_t b) {
  if (dtype == DType::kBool && op == Op::kNot) return 1 - a;
  const uint64_t bits = 8 * size_of(dtype);
  return static_cast<int64_t>(is_signed_integer(dtype) ? wide_reference<int64_t>(op, bits, a, b)
                                                       : wide_reference<uint64_t>(op, bits, a, b));
}

Instruction instruction_of(ElementOp op, DType operand_dtype) {
  Instruction instruction{op, info_of(op).gives_bool ? DType::kBool : operand_dtype};
  for (int i = 0; i < info_of(op).arity; ++i) instruction.operands[i] = static_cast<uint8_t>(i);
  instruction.alpha = 0.25F;
  instruction.beta = 0.75F;
  return instruction;
}

Tensor run_program(Device& device, const std::vector<Instruction>& code,
                   const std::vector<Tensor>& inputs, const TensorDesc& output) {
  Elementwise program;
  for (const Instruction& instruction : code) program.append(instruction);
  return run_kernel(device, program, inputs, {output}).outputs[0];
}

Tensor run_instruction(Device& device, const Instruction& instruction,
                       const std::vector<Tensor>& inputs) {
  const std::vector<Tensor> used(inputs.begin(), inputs.begin() + info_of(instruction.op).arity);
  return run_program(device, {instruction}, used,
                     TensorDesc::row_major(instruction.dtype, inputs[0].dims()));
}

Tensor tensor_of_bits(DType dtype, const std::vector<int64_t>& values) {
  const auto size = static_cast<size_t>(size_of(dtype));
  Tensor tensor = guarded_tensor(TensorDesc::row_major(dtype, {std::ssize(values)}));
  for (size_t i = 0; i < values.size(); ++i)
    std::memcpy(tensor.data() + i * size, &values[i], size);
  return tensor;
}

Tensor repeated(Tensor single, const Dims& dims) {
  single.desc.dims = dims;
  single.desc.strides = Dims::filled(dims.size(), 0);
  return single;
}

}  // namespace weft::test
