// The elementwise loops that take one element at a time and are the same on every target: the
// integer ops that vectors do not help with, and the casts between any two dtypes.
#include <limits>
#include <type_traits>

#include "src/core/parts.h"
#include "src/cpu/elementwise/loops.h"

namespace weft::cpu {
namespace {

// Arithmetic in this type wraps; in a narrower one it would be promoted to a signed int.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
struct Integer {
  static constexpr uint64_t kBits = 8 * sizeof(T);

  static bool is_negative(T x) { return std::is_signed_v<T> && x >> (kBits - 1) != 0; }
  static bool is_minus_one(T x) { return std::is_signed_v<T> && x == static_cast<T>(-1); }

  static T neg(T x, T /*unused*/) { return static_cast<T>(0 - static_cast<Wrapping<T>>(x)); }
  static T abs(T x, T /*unused*/) { return is_negative(x) ? neg(x, 0) : x; }
  static T sign(T x, T /*unused*/) { return static_cast<T>(is_negative(x) ? -1 : x != 0); }
  static T relu(T x, T /*unused*/) { return is_negative(x) ? 0 : x; }

  static T mul(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
  static T squared_difference(T a, T b) {
    const auto difference = static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b);
    return static_cast<T>(difference * difference);
  }

  static T div(T a, T b) {
    if (b == 0) return 0;
    return is_minus_one(b) ? neg(a, 0) : static_cast<T>(a / b);
  }
  static T fmod(T a, T b) { return b == 0 || is_minus_one(b) ? 0 : static_cast<T>(a % b); }
  static bool was_rounded_up(T a, T b) {
    return fmod(a, b) != 0 && is_negative(a) != is_negative(b);
  }
  static T floor_div(T a, T b) { return static_cast<T>(div(a, b) - was_rounded_up(a, b)); }
  static T mod(T a, T b) { return static_cast<T>(fmod(a, b) + (was_rounded_up(a, b) ? b : 0)); }

  static T pow(T base, T exponent) {
    if (is_negative(exponent) && base != 1 && !is_minus_one(base)) return 0;
    T result = 1;
    for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = mul(result, base);
      base = mul(base, base);
    }
    return result;
  }

  static T shift_left(T x, T count) {
    if (static_cast<uint64_t>(count) >= kBits) return 0;
    return static_cast<T>(static_cast<Wrapping<T>>(x) << count);
  }
  static T shift_right(T x, T count) {
    if (static_cast<uint64_t>(count) >= kBits) return static_cast<T>(is_negative(x) ? -1 : 0);
    return static_cast<T>(x >> count);
  }
};

// A unary op's second input repeats its first.
template <class T, T (*kFormula)(T, T)>
void run_integer(const Operands& operands, size_t count) {
  const LoopInput<T> a(operands, 0);
  const LoopInput<T> b(operands, 1);
  T* const output = static_cast<T*>(operands.output);
  for (size_t i = 0; i < count; ++i) output[i] = kFormula(*a.at(i), *b.at(i));
}

template <class T>
auto integer_function(ElementOp op) -> decltype(Loop::run) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (op) {
    case ElementOp::kNeg: return run_integer<Unsigned, Integer<Unsigned>::neg>;
    case ElementOp::kMul: return run_integer<Unsigned, Integer<Unsigned>::mul>;
    case ElementOp::kSquaredDifference:
      return run_integer<Unsigned, Integer<Unsigned>::squared_difference>;
    case ElementOp::kShiftLeft: return run_integer<Unsigned, Integer<Unsigned>::shift_left>;
    case ElementOp::kShiftRight: return run_integer<T, Integer<T>::shift_right>;
    case ElementOp::kAbs: return run_integer<T, Integer<T>::abs>;
    case ElementOp::kSign: return run_integer<T, Integer<T>::sign>;
    case ElementOp::kRelu: return run_integer<T, Integer<T>::relu>;
    case ElementOp::kDiv: return run_integer<T, Integer<T>::div>;
    case ElementOp::kFloorDiv: return run_integer<T, Integer<T>::floor_div>;
    case ElementOp::kMod: return run_integer<T, Integer<T>::mod>;
    case ElementOp::kFmod: return run_integer<T, Integer<T>::fmod>;
    case ElementOp::kPow:
    case ElementOp::kPowPropagateNan: return run_integer<T, Integer<T>::pow>;
    default: return nullptr;
  }
}

// The dtypes that have no arithmetic type of their own.
enum class F16 : uint16_t {};
enum class BF16 : uint16_t {};
enum class Bool : uint8_t {};

// Calls body(T()) for the type that stores the dtype.
template <class Body>
auto with_type(DType dtype, const Body& body) {
  switch (dtype) {
    case DType::kF32: return body(float{});
    case DType::kF64: require_part("f64"); return body(double{});
    case DType::kF16: require_part("f16"); return body(F16{});
    case DType::kBF16: require_part("bf16"); return body(BF16{});
    case DType::kI8: require_part("i8"); return body(int8_t{});
    case DType::kU8: require_part("u8"); return body(uint8_t{});
    case DType::kI16: require_part("i16"); return body(int16_t{});
    case DType::kU16: require_part("u16"); return body(uint16_t{});
    case DType::kI32: return body(int32_t{});
    case DType::kU32: require_part("u32"); return body(uint32_t{});
    case DType::kI64: return body(int64_t{});
    case DType::kU64: require_part("u64"); return body(uint64_t{});
    case DType::kBool: break;
  }
  return body(Bool{});
}

template <class T>
T value_of(T x) {
  return x;
}
float value_of(F16 x) { return f16_to_float(static_cast<uint16_t>(x)); }
float value_of(BF16 x) { return bf16_to_float(static_cast<uint16_t>(x)); }
uint8_t value_of(Bool x) { return x != Bool{} ? 1 : 0; }

// A double that rounds to 16 bits as x does. The low bits of an integer too long for a double are
// gathered in one, so that the value is not rounded twice.
template <class T>
double to_round_once(T x) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr T kLowBits = 0xfff;
    const auto rough = static_cast<double>(x);
    if ((rough >= 0x1p53 || rough <= -0x1p53) && (x & kLowBits) != 0) x = (x & ~kLowBits) | 0x800;
  }
  return static_cast<double>(x);
}

template <class To, class From>
To convert(From x) {
  if constexpr (std::is_same_v<To, F16>) {
    return F16{to_f16(to_round_once(x))};
  } else if constexpr (std::is_same_v<To, BF16>) {
    return BF16{to_bf16(to_round_once(x))};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return Bool{x != 0};
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    if (x > static_cast<From>(Limits::min())) return static_cast<To>(x);
    return x < 0 ? Limits::min() : 0;
  } else {
    return static_cast<To>(x);
  }
}

template <class From, class To>
void run_cast(const Operands& operands, size_t count) {
  const LoopInput<From> input(operands, 0);
  To* const output = static_cast<To*>(operands.output);
  for (size_t i = 0; i < count; ++i) output[i] = convert<To>(value_of(*input.at(i)));
}

}  // namespace

Loop scalar_integer_loop(ElementOp op, DType dtype) {
  return with_type(dtype, [&]<class T>(T) -> Loop {
    if constexpr (std::is_integral_v<T>) return {integer_function<T>(op), 1, LoopCost::kScalar};
    return {};
  });
}

Loop scalar_cast_loop(DType from, DType to) {
  return with_type(from, [&]<class From>(From) {
    return with_type(to,
                     []<class To>(To) { return Loop{run_cast<From, To>, 1, LoopCost::kScalar}; });
  });
}

}  // namespace weft::cpu
