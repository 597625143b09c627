// Vector loops for the casts between f32 or i32 and the dtypes that are no wider.
//
// A cast widens its operand to f32 or i32 lanes, converts between those two if it must, and narrows
// the result. The 16-bit floats are done in integer arithmetic, because Highway's emulation of them
// truncates; f16 uses the instructions where there are some.
#if defined(WEFT_CPU_MATH_CAST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_CAST_INL_H
#undef WEFT_CPU_MATH_CAST_INL_H
#else
#define WEFT_CPU_MATH_CAST_INL_H
#endif

#include <limits>

#include "src/cpu/elementwise/loop-inl.h"
#include "src/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::casts {

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Bits = hn::RebindToUnsigned<Floats>;
using FloatVec = hn::Vec<Floats>;
using IntVec = hn::Vec<Ints>;

inline constexpr bool kHasF16Instructions =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && !kIsFallbackTarget);

// Each format has its Stored type, and a load and a store in the lanes that it widens to.

template <class T>
struct Integer {
  using Stored = T;
  static HWY_INLINE IntVec load(const T* from) {
    const auto v = hn::LoadU(hn::Rebind<T, Ints>(), from);
    if constexpr (sizeof(T) == 4) {
      return v;
    } else {
      return hn::PromoteTo(Ints(), v);
    }
  }
  static HWY_INLINE void store(IntVec v, T* to) {
    const hn::Rebind<T, Ints> d;
    if constexpr (sizeof(T) == 4) {
      hn::StoreU(v, d, to);
    } else {
      const hn::RebindToUnsigned<decltype(d)> du;
      hn::StoreU(hn::BitCast(d, hn::TruncateTo(du, hn::BitCast(Bits(), v))), d, to);
    }
  }
  static HWY_INLINE void store(FloatVec v, T* to) {
    v = hn::IfThenZeroElse(hn::IsNaN(v), v);
    if constexpr (sizeof(T) < 4) {
      v = at_least(v, hn::Set(Floats(), std::numeric_limits<T>::min()));
      v = at_most(v, hn::Set(Floats(), std::numeric_limits<T>::max()));
    }
    store(hn::ConvertTo(Ints(), v), to);
  }
};

struct Bool {
  using Stored = uint8_t;
  static HWY_INLINE IntVec load(const uint8_t* from) {
    return hn::Min(Integer<uint8_t>::load(from), hn::Set(Ints(), 1));
  }
  template <class V>
  static HWY_INLINE void store(V v, uint8_t* to) {
    const auto is_zero = hn::RebindMask(Ints(), hn::Eq(v, hn::Zero(hn::DFromV<V>())));
    Integer<uint8_t>::store(hn::IfThenZeroElse(is_zero, hn::Set(Ints(), 1)), to);
  }
};

struct F32 {
  using Stored = float;
  static HWY_INLINE FloatVec load(const float* from) { return hn::LoadU(Floats(), from); }
  static HWY_INLINE void store(FloatVec v, float* to) { hn::StoreU(v, Floats(), to); }
  static HWY_INLINE void store(IntVec v, float* to) { store(hn::ConvertTo(Floats(), v), to); }
};

// bits >> kShift, rounded to nearest even.
template <int kShift>
HWY_INLINE hn::Vec<Bits> shift_rounding(hn::Vec<Bits> bits) {
  const auto odd = hn::And(hn::ShiftRight<kShift>(bits), hn::Set(Bits(), 1));
  const auto almost_half = hn::Set(Bits(), (1U << (kShift - 1)) - 1);
  return hn::ShiftRight<kShift>(hn::Add(hn::Add(bits, odd), almost_half));
}

struct BF16 {
  using Stored = uint16_t;
  static HWY_INLINE FloatVec load(const uint16_t* from) {
#if WEFT_TARGET_IS_NEON
    return FloatVec(vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(from), 16)));
#else
    return hn::BitCast(Floats(), hn::ShiftLeft<16>(Integer<uint16_t>::load(from)));
#endif
  }
  static HWY_INLINE void store(FloatVec v, uint16_t* to) {
    const IntVec rounded = hn::BitCast(Ints(), shift_rounding<16>(hn::BitCast(Bits(), v)));
    const auto is_nan = hn::RebindMask(Ints(), hn::IsNaN(v));
    Integer<uint16_t>::store(hn::IfThenElse(is_nan, hn::Set(Ints(), 0x7fc0), rounded), to);
  }
};

struct F16ByArithmetic {
  using Stored = uint16_t;
  static constexpr int32_t kBiasGap = (127 - 15) << 23;

  static HWY_INLINE FloatVec load(const uint16_t* from) {
    const Ints di;
    const IntVec bits = Integer<uint16_t>::load(from);
    const IntVec magnitude = hn::And(bits, hn::Set(di, 0x7fff));
    const IntVec gap = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x7c00)), hn::Set(di, kBiasGap),
                                      hn::Set(di, 2 * kBiasGap));
    const IntVec normal = hn::Add(hn::ShiftLeft<13>(magnitude), gap);
    const FloatVec tiny = hn::Mul(hn::ConvertTo(Floats(), magnitude), hn::Set(Floats(), 0x1p-24F));
    const IntVec wide =
        hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 0x400)), hn::BitCast(di, tiny), normal);
    return hn::CopySignToAbs(hn::BitCast(Floats(), wide),
                             hn::BitCast(Floats(), hn::ShiftLeft<16>(bits)));
  }

  static HWY_INLINE void store(FloatVec v, uint16_t* to) {
    const Floats df;
    const Ints di;
    const FloatVec magnitude = at_most(hn::Abs(v), hn::Set(df, 65536.0F));
    const auto rebiased = hn::Sub(hn::BitCast(Bits(), magnitude), hn::Set(Bits(), kBiasGap));
    const IntVec normal = hn::BitCast(di, shift_rounding<13>(rebiased));
    // The last place of 0.5 in f32 is that of a subnormal in f16, so the addition does the
    // rounding.
    const FloatVec half = hn::Set(df, 0.5F);
    const IntVec tiny = hn::Sub(hn::BitCast(di, hn::Add(magnitude, half)), hn::BitCast(di, half));
    const auto is_tiny = hn::RebindMask(di, hn::Lt(magnitude, hn::Set(df, 0x1p-14F)));
    IntVec bits = hn::IfThenElse(is_tiny, tiny, normal);
    bits = hn::IfThenElse(hn::RebindMask(di, hn::IsNaN(v)), hn::Set(di, 0x7e00), bits);
    const IntVec sign = hn::And(hn::ShiftRight<16>(hn::BitCast(di, v)), hn::Set(di, 0x8000));
    Integer<uint16_t>::store(hn::Or(bits, sign), to);
  }
};

struct F16ByInstruction {
  using Stored = hwy::float16_t;
  using Halves = hn::Rebind<Stored, Floats>;
  static HWY_INLINE FloatVec load(const Stored* from) {
    return hn::PromoteTo(Floats(), hn::LoadU(Halves(), from));
  }
  static HWY_INLINE void store(FloatVec v, Stored* to) {
    hn::StoreU(hn::DemoteTo(Halves(), v), Halves(), to);
  }
};

using F16 = std::conditional_t<kHasF16Instructions, F16ByInstruction, F16ByArithmetic>;

template <class From, class To>
void run(const Operands& operands, size_t count) {
  const LoopInput<typename From::Stored> input(operands, 0);
  auto* const output = static_cast<typename To::Stored*>(operands.output);
  for_each_step<kLanesOf<Floats>>(
      count, [&](size_t i) HWY_ATTR { To::store(From::load(input.at(i)), output + i); });
}

template <class Wide, class Other>
Loop loop(bool to_wide) {
  return {to_wide ? run<Other, Wide> : run<Wide, Other>, kLanesOf<Floats>};
}

template <class Wide>
Loop loop_with_integer(DType other, bool to_wide) {
  switch (other) {
    case DType::kI8: return loop<Wide, Integer<int8_t>>(to_wide);
    case DType::kU8: return loop<Wide, Integer<uint8_t>>(to_wide);
    case DType::kI16: return loop<Wide, Integer<int16_t>>(to_wide);
    case DType::kU16: return loop<Wide, Integer<uint16_t>>(to_wide);
    case DType::kI32: return loop<Wide, Integer<int32_t>>(to_wide);
    case DType::kBool: return loop<Wide, Bool>(to_wide);
    default: return {};
  }
}

inline Loop find(DType from, DType to) {
  if (from == DType::kF32 || to == DType::kF32) {
    const bool to_wide = to == DType::kF32;
    const DType other = to_wide ? from : to;
    if (other == DType::kF32) return loop<F32, F32>(to_wide);
    if (other == DType::kF16) return loop<F32, F16>(to_wide);
    if (other == DType::kBF16) return loop<F32, BF16>(to_wide);
    return loop_with_integer<F32>(other, to_wide);
  }
  if (to == DType::kI32) return loop_with_integer<Integer<int32_t>>(from, true);
  if (from == DType::kI32) return loop_with_integer<Integer<int32_t>>(to, false);
  return {};
}

}  // namespace weft::cpu::HWY_NAMESPACE::casts
HWY_AFTER_NAMESPACE();

#endif
