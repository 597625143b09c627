// Turns each elementwise functor into a loop, and finds the loop for an op and a dtype.
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "src/core/parts.h"
#include "src/cpu/elementwise/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/elementwise/vector_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/elementwise/binary-inl.h"
#include "src/cpu/elementwise/cast-inl.h"
#include "src/cpu/elementwise/unary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace functors {
#define WEFT_OP(id, ...) struct id;
#include "src/ir/elementwise_ops.inc"
}  // namespace functors

namespace {

using namespace functors;

template <class Op>
constexpr bool kIsUnary = requires(Op op, hn::ScalableTag<float> d) { op.formula(d, hn::Zero(d)); };
template <class Op>
constexpr bool kHasF64Formula = requires { &Op::f64; };

// These have no time to spare for counting their loop. Unrolled, a plain sum or product was slower
// on data beyond the second-level cache.
template <class Op>
constexpr bool kIsUnrolled = std::is_same_v<Op, Maximum> || std::is_same_v<Op, Minimum>;

// An op with its operands.
template <class Op, class T>
class Call {
 public:
  HWY_INLINE explicit Call(const Operands& operands) : a_(operands, 0), b_(operands, 1) {
    op_.alpha = operands.alpha;
    op_.beta = operands.beta;
  }

  // The vector that lies `offset` elements into the step at `i`.
  template <class D>
  HWY_INLINE auto vector(D d, size_t i, size_t offset = 0) const {
    if constexpr (kIsUnary<Op>) {
      return evaluate(op_, d, hn::LoadU(d, a_.at(i) + offset));
    } else {
      return evaluate(op_, d, hn::LoadU(d, a_.at(i) + offset), hn::LoadU(d, b_.at(i) + offset));
    }
  }

  HWY_INLINE double scalar(size_t i) const {
    if constexpr (kIsUnary<Op>) {
      return evaluate_f64(op_, *a_.at(i));
    } else {
      return evaluate_f64(op_, *a_.at(i), *b_.at(i));
    }
  }

 private:
  Op op_;
  LoopInput<T> a_;
  LoopInput<T> b_;
};

template <class Op, class T>
HWY_FLATTEN void run_vectors(const Operands& operands, size_t count) {
  const hn::ScalableTag<T> d;
  const Call<Op, T> call(operands);
  T* const output = static_cast<T*>(operands.output);
  constexpr size_t kLanes = kLanesOf<decltype(d)>;
  size_t done = 0;
  if constexpr (kIsUnrolled<Op> && !kIsFallbackTarget) {
    static_assert(4 * kLanes * sizeof(T) <= kUniformBytes);
    for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
#pragma GCC unroll 4
      for (size_t offset = 0; offset < 4 * kLanes; offset += kLanes) {
        hn::StoreU(call.vector(d, done, offset), d, output + done + offset);
      }
    }
    if (done == count) return;
    done = std::min(done, count - kLanes);
  }
  for_each_step<kLanes>(count - done, [&](size_t i) HWY_ATTR {
    hn::StoreU(call.vector(d, done + i), d, output + done + i);
  });
}

template <class Op>
void run_f64_scalars(const Operands& operands, size_t count) {
  const Call<Op, double> call(operands);
  auto* const output = static_cast<double*>(operands.output);
  for (size_t i = 0; i < count; ++i) output[i] = call.scalar(i);
}

// The lanes of `value` where the mask is set.
template <class D>
HWY_INLINE auto bits_where(D d, hn::Mask<D> mask, hwy::MakeUnsigned<hn::TFromD<D>> value) {
  const hn::RebindToUnsigned<D> du;
  return hn::And(hn::BitCast(du, hn::VecFromMask(d, mask)), hn::Set(du, value));
}

template <class Op, class T>
HWY_FLATTEN void run_predicate(const Operands& operands, size_t count) {
  const hn::ScalableTag<T> d;
  const Call<Op, T> call(operands);
  auto* const output = static_cast<uint8_t*>(operands.output);
  for_each_step<kLanesOf<decltype(d)>>(count, [&](size_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> du;
    store_as_bytes(bits_where(d, call.vector(d, i), 1), du, output + i);
  });
}

#if HWY_TARGET != HWY_SCALAR
// For 32-bit operands. Four masks go into the four bytes of each lane, and two shuffles then put
// the bytes in order.
template <class Op, class T>
HWY_FLATTEN void run_predicate_in_fours(const Operands& operands, size_t count) {
  const hn::ScalableTag<T> d;
  const hn::ScalableTag<uint32_t> du;
  const hn::ScalableTag<uint8_t> bytes;
  constexpr size_t kLanes = kLanesOf<decltype(d)>;
  alignas(16) static constexpr uint8_t kTransposed[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                        2, 6, 10, 14, 3, 7, 11, 15};
  uint32_t sources[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) {
    sources[lane] = static_cast<uint32_t>(lane % (kLanes / 4) * 4 + lane / (kLanes / 4));
  }
  const auto byte_order = hn::LoadDup128(bytes, kTransposed);
  const auto lane_order = hn::SetTableIndices(du, sources);

  const Call<Op, T> call(operands);
  auto* const output = static_cast<uint8_t*>(operands.output);
  for_each_step<4 * kLanes>(count, [&](size_t i) HWY_ATTR {
    const auto part = [&](size_t k) HWY_ATTR {
      return bits_where(d, call.vector(d, i, k * kLanes), 1U << (8 * k));
    };
    const auto mixed = hn::Or(hn::Or(part(0), part(1)), hn::Or(part(2), part(3)));
    const auto grouped = hn::TableLookupBytes(hn::BitCast(bytes, mixed), byte_order);
    const auto ordered = hn::TableLookupLanes(hn::BitCast(du, grouped), lane_order);
    hn::StoreU(hn::BitCast(bytes, ordered), bytes, output + i);
  });
}
#endif

template <class T, bool kIsBool = false>
HWY_FLATTEN void run_select(const Operands& operands, size_t count) {
  const hn::ScalableTag<T> d;
  const LoopInput<uint8_t> condition(operands, 0);
  const LoopInput<T> if_true(operands, 1);
  const LoopInput<T> if_false(operands, 2);
  T* const output = static_cast<T*>(operands.output);
  for_each_step<kLanesOf<decltype(d)>>(count, [&](size_t i) HWY_ATTR {
    const auto is_false = hn::Eq(load_from_bytes(d, condition.at(i)), hn::Zero(d));
    auto v = hn::IfThenElse(is_false, hn::LoadU(d, if_false.at(i)), hn::LoadU(d, if_true.at(i)));
    if constexpr (kIsBool) v = hn::Min(v, hn::Set(d, 1));
    hn::StoreU(v, d, output + i);
  });
}

struct MulThenAdd {
  template <class D, class V>
  static HWY_INLINE V formula(D d, V a, V b, V c) {
    return evaluate(Add(), d, evaluate(Mul(), d, a, b), c);
  }
};

struct ToSteps {
  template <class D, class V>
  static HWY_INLINE V formula(D d, V x, V scale, V zero_point) {
    return evaluate(Add(), d, evaluate(Round(), d, evaluate(Div(), d, x, scale)), zero_point);
  }
};

struct FromSteps {
  template <class D, class V>
  static HWY_INLINE V formula(D d, V steps, V zero_point, V scale) {
    return evaluate(Mul(), d, evaluate(Sub(), d, steps, zero_point), scale);
  }
};

template <class Ops, class To, class From = casts::F32>
HWY_FLATTEN void run_compound(const Operands& operands, size_t count) {
  const hn::ScalableTag<float> d;
  const LoopInput<typename From::Stored> a(operands, 0);
  const LoopInput<float> b(operands, 1);
  const LoopInput<float> c(operands, 2);
  auto* const output = static_cast<typename To::Stored*>(operands.output);
  for_each_step<kLanesOf<decltype(d)>>(count, [&](size_t i) HWY_ATTR {
    hn::Vec<decltype(d)> first;
    if constexpr (std::is_same_v<From, casts::F32>) {
      first = From::load(a.at(i));
    } else {
      first = hn::ConvertTo(d, From::load(a.at(i)));
    }
    To::store(Ops::formula(d, first, hn::LoadU(d, b.at(i)), hn::LoadU(d, c.at(i))), output + i);
  });
}

template <class T>
constexpr uint8_t kLanesFor = kLanesOf<hn::ScalableTag<T>>;

template <class Op, class T>
constexpr Loop loop() {
  if constexpr (std::is_same_v<T, double> && kHasF64Formula<Op>) {
    return {run_f64_scalars<Op>, 1, LoopCost::kScalar};
  } else if constexpr (!std::is_base_of_v<Predicate, Op>) {
    const LoopCost cost = kHasF64Formula<Op> ? LoopCost::kPolynomial : LoopCost::kCheap;
    return {run_vectors<Op, T>, kLanesFor<T>, cost};
#if HWY_TARGET != HWY_SCALAR
  } else if constexpr (sizeof(T) == 4) {
    return {run_predicate_in_fours<Op, T>, 4 * kLanesFor<T>};
#endif
  } else {
    return {run_predicate<Op, T>, kLanesFor<T>};
  }
}

// The commonest uniform exponents have loops of their own.
template <class Op, class T>
void run_pow(const Operands& operands, size_t count) {
  if (operands.masks[1] == 0) {
    const T exponent = *static_cast<const T*>(operands.inputs[1]);
    if (exponent == 2) return run_vectors<Square, T>(operands, count);
    if (exponent == 3) return run_vectors<Cube, T>(operands, count);
    if (exponent == 0.5F) return run_vectors<PowHalf, T>(operands, count);
    if (exponent == -1) return run_vectors<Reciprocal, T>(operands, count);
  }
  loop<Op, T>().run(operands, count);
}

// These have scalar loops, or those of other ops. Any other row without a functor does not compile.
template <class Op>
constexpr bool kHasNoFunctor =
    std::is_same_v<Op, Cast> || std::is_same_v<Op, Greater> || std::is_same_v<Op, GreaterEqual> ||
    std::is_same_v<Op, ShiftLeft> || std::is_same_v<Op, ShiftRight>;

template <class Op, class T, DTypeSet kDTypes>
HWY_INLINE Loop row_loop() {
  if constexpr (!kHasNoFunctor<Op> && std::is_floating_point_v<T>) {
    if constexpr (kHasF64Formula<Op>) require_part("functions");
  }
  using Unsigned = hwy::MakeUnsigned<T>;
  if constexpr (std::is_same_v<Op, Select>) {
    return {run_select<Unsigned>, kLanesFor<T>};
  } else if constexpr (kHasNoFunctor<Op>) {
    return {};
  } else if constexpr (std::is_integral_v<T>) {
    // Highway has no product of 64-bit lanes.
    if constexpr (Op::kIntegers == Integers::kNone || (std::is_same_v<Op, Mul> && sizeof(T) > 4)) {
      return {};
    } else {
      return loop<Op, std::conditional_t<Op::kIntegers == Integers::kSigned, T, Unsigned>>();
    }
  } else if constexpr (kDTypes == DTypeSet::kBits || kDTypes == DTypeSet::kIntegers) {
    return {};
  } else if constexpr (std::is_base_of_v<Pow, Op>) {
    return {run_pow<Op, T>, kLanesFor<T>, LoopCost::kPolynomial};
  } else {
    return loop<Op, T>();
  }
}

template <class T>
Loop number_loop(ElementOp op) {
  switch (op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  case ElementOp::k##id: return row_loop<functors::id, T, DTypeSet::dtypes>();
#include "src/ir/elementwise_ops.inc"
    default: return {};
  }
}

Loop bool_loop(ElementOp op) {
  switch (op) {
    case ElementOp::kNot: return loop<LogicalNot, uint8_t>();
    case ElementOp::kAnd: return loop<OnBools<And>, uint8_t>();
    case ElementOp::kOr: return loop<OnBools<Or>, uint8_t>();
    case ElementOp::kXor:
    case ElementOp::kNotEqual: return loop<OnBools<Xor>, uint8_t>();
    case ElementOp::kEqual: return loop<OnBools<Equal>, uint8_t>();
    case ElementOp::kLess: return loop<OnBools<Less>, uint8_t>();
    case ElementOp::kLessEqual: return loop<OnBools<LessEqual>, uint8_t>();
    case ElementOp::kSelect: return {run_select<uint8_t, true>, kLanesFor<uint8_t>};
    default: return {};
  }
}

}  // namespace

Loop find_mul_add_loop() { return {run_compound<MulThenAdd, casts::F32>, kLanesFor<float>}; }

Loop find_quantize_loop(DType to) {
  if (to != DType::kU8 && to != DType::kI8) return {};
  return {to == DType::kU8 ? run_compound<ToSteps, casts::Integer<uint8_t>>
                           : run_compound<ToSteps, casts::Integer<int8_t>>,
          kLanesFor<float>, LoopCost::kPolynomial};
}

Loop find_dequantize_loop(DType from) {
  if (from != DType::kU8 && from != DType::kI8) return {};
  return {from == DType::kU8 ? run_compound<FromSteps, casts::F32, casts::Integer<uint8_t>>
                             : run_compound<FromSteps, casts::F32, casts::Integer<int8_t>>,
          kLanesFor<float>};
}

Loop find_loop(ElementOp op, DType dtype) {
  switch (dtype) {
    case DType::kF32: return number_loop<float>(op);
#if HWY_HAVE_FLOAT64
    case DType::kF64: return builds("f64") ? number_loop<double>(op) : Loop();
#endif
    case DType::kF16:
    case DType::kBF16:
      return op == ElementOp::kSelect ? row_loop<Select, uint16_t, DTypeSet::kAny>() : Loop();
    case DType::kI8: return builds("i8") ? number_loop<int8_t>(op) : Loop();
    case DType::kU8: return builds("u8") ? number_loop<uint8_t>(op) : Loop();
    case DType::kI16: return builds("i16") ? number_loop<int16_t>(op) : Loop();
    case DType::kU16: return builds("u16") ? number_loop<uint16_t>(op) : Loop();
    case DType::kI32: return number_loop<int32_t>(op);
    case DType::kU32: return builds("u32") ? number_loop<uint32_t>(op) : Loop();
    case DType::kI64: return number_loop<int64_t>(op);
    case DType::kU64: return builds("u64") ? number_loop<uint64_t>(op) : Loop();
    case DType::kBool: return bool_loop(op);
    default: return {};
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

Loop vector_loop(Simd simd, ElementOp op, DType dtype) {
  return WEFT_FOR_SIMD(simd_for(simd, dtype), find_loop)(op, dtype);
}

Loop vector_cast_loop(Simd simd, DType from, DType to) {
  return WEFT_FOR_SIMD(simd, casts::find)(from, to);
}

Loop dequantize_loop(Simd simd, DType from) {
  return WEFT_FOR_SIMD(simd, find_dequantize_loop)(from);
}

Loop mul_add_loop(Simd simd) { return WEFT_FOR_SIMD(simd, find_mul_add_loop)(); }

Loop quantize_loop(Simd simd, DType to) { return WEFT_FOR_SIMD(simd, find_quantize_loop)(to); }

}  // namespace weft::cpu
#endif
