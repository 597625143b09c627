// The activations that an Epilogue may name. The elementwise kernel runs these same functors, so
// fusing one into a convolution or a matmul changes no bit.
//
// There are three ways to apply one to f32 values: clamp_of, for the common kind that is cheap
// enough to keep in a micro-kernel's registers; activate_rows; and with_activation, for any loop.
#if defined(WEFT_CPU_MATH_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_ACTIVATION_INL_H
#undef WEFT_CPU_MATH_ACTIVATION_INL_H
#else
#define WEFT_CPU_MATH_ACTIVATION_INL_H
#endif

#include <cmath>
#include <optional>

#include "src/cpu/elementwise/functions-inl.h"
#include "src/cpu/elementwise/functor-inl.h"
#include "src/ir/primitives/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace functors {

struct Relu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return at_least(x, hn::Zero(d));
  }
};

struct Clamp : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return at_most(at_least(x, hn::Set(d, alpha)), hn::Set(d, beta));
  }
};

struct LeakyRelu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Mul(x, hn::Set(d, alpha)), x);
  }
};

template <class D, class V>
HWY_INLINE V ramp(D d, V x, hn::TFromD<D> slope, hn::TFromD<D> offset) {
  const V line = hn::Add(hn::Mul(x, hn::Set(d, slope)), hn::Set(d, offset));
  return at_most(at_least(line, hn::Zero(d)), hn::Set(d, 1));
}

struct HardSigmoid : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return ramp(d, x, alpha, beta);
  }
};

struct HardSwish : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return hn::Mul(x, ramp(d, x, hn::TFromD<D>{1} / 6, 0.5F));
  }
};

struct Sigmoid : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::times_sigmoid(d, hn::Set(d, 1.0F), x);
  }
  static double f64(double x) { return (x > 0 ? 1 : std::exp(x)) / (1 + std::exp(-std::abs(x))); }
};

// Within 4 ULP.
struct Silu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::times_sigmoid(d, x, x);
  }
  static double f64(double x) { return x * Sigmoid::f64(x); }
};

struct Tanh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::tanh(d, x);
  }
  static double f64(double x) { return std::tanh(x); }
};

// Within 7 ULP.
struct Gelu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::gelu(d, x);
  }
  static double f64(double x) { return x * (std::erfc(-x * std::sqrt(0.5)) / 2); }
};

}  // namespace functors

// The clamp with the same bits as the epilogue's activation, if that is none, relu or clamp.
// Apply it with functors::evaluate(clamp, d, v).
inline std::optional<functors::Clamp> clamp_of(const Epilogue& epilogue) {
  switch (epilogue.activation) {
    case ElementOp::kNone: return functors::Clamp{{{-vec::kInfinity, vec::kInfinity}}};
    case ElementOp::kRelu: return functors::Clamp{{{0, vec::kInfinity}}};
    case ElementOp::kClamp: return functors::Clamp{{{epilogue.alpha, epilogue.beta}}};
    default: return std::nullopt;
  }
}

// Calls body(op) with the epilogue's functor, for use in functors::evaluate(op, d, v). Does nothing
// if there is no activation. The body is compiled nine times.
template <class Body>
HWY_INLINE void with_activation(const Epilogue& epilogue, const Body& body) {
  const functors::NanAware base{{epilogue.alpha, epilogue.beta}};
  switch (epilogue.activation) {
    case ElementOp::kRelu: return body(functors::Relu{base});
    case ElementOp::kClamp: return body(functors::Clamp{base});
    case ElementOp::kLeakyRelu: return body(functors::LeakyRelu{base});
    case ElementOp::kHardSigmoid: return body(functors::HardSigmoid{base});
    case ElementOp::kHardSwish: return body(functors::HardSwish{base});
    case ElementOp::kSigmoid: return body(functors::Sigmoid{base});
    case ElementOp::kSilu: return body(functors::Silu{base});
    case ElementOp::kTanh: return body(functors::Tanh{base});
    case ElementOp::kGelu: return body(functors::Gelu{base});
    default: return;
  }
}

// Applies the epilogue's activation in place to `rows` rows of `count` values.
HWY_NOINLINE inline void activate_rows(const Epilogue& epilogue, float* values, size_t count,
                                       size_t rows = 1, size_t row_stride = 0) {
  with_activation(epilogue, [=](const auto op) HWY_ATTR {
    const hn::ScalableTag<float> d;
    for (size_t row = 0; row < rows; ++row) {
      float* const first = values + row * row_stride;
      for (size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto x = load_partial(d, first + i, count - i);
        store_partial(functors::evaluate(op, d, x), d, first + i, count - i);
      }
    }
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
