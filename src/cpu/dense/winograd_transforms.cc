// Each 2-D transform is a 1-D one down the columns and then along the rows.
#include "src/cpu/dense/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/dense/winograd_transforms.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = cpu::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr int64_t kLanes = simd::kLanesOf<Tag>;

HWY_INLINE Vector times(float factor, Vector x) { return hn::Mul(hn::Set(Tag(), factor), x); }
// x + factor * y, and x - factor * y
HWY_INLINE Vector plus(Vector x, float factor, Vector y) {
  return hn::MulAdd(hn::Set(Tag(), factor), y, x);
}
HWY_INLINE Vector minus(Vector x, float factor, Vector y) {
  return hn::NegMulAdd(hn::Set(Tag(), factor), y, x);
}

// Interpolates at 0, 1, -1 and infinity.
struct Side2 {
  static constexpr int kSide = 2;

  static HWY_INLINE void from_input(const Vector* x, Vector* to) {
    to[0] = hn::Sub(x[0], x[2]);
    to[1] = hn::Add(x[1], x[2]);
    to[2] = hn::Sub(x[2], x[1]);
    to[3] = hn::Sub(x[3], x[1]);
  }
  static HWY_INLINE void from_filter(const Vector* w, Vector* to) {
    const Vector even = times(0.5F, hn::Add(w[0], w[2]));
    to[0] = w[0];
    to[1] = plus(even, 0.5F, w[1]);
    to[2] = minus(even, 0.5F, w[1]);
    to[3] = w[2];
  }
  static HWY_INLINE void from_output_gradient(const Vector* dy, Vector* to) {
    to[0] = dy[0];
    to[1] = hn::Add(dy[0], dy[1]);
    to[2] = hn::Sub(dy[0], dy[1]);
    to[3] = dy[1];
  }
  static HWY_INLINE void to_output(const Vector* m, Vector* y) {
    y[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
    y[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
  }
  static HWY_INLINE void to_filter_gradient(const Vector* m, Vector* dw) {
    const Vector sum = hn::Add(m[1], m[2]);
    dw[0] = plus(m[0], 0.5F, sum);
    dw[1] = times(0.5F, hn::Sub(m[1], m[2]));
    dw[2] = plus(m[3], 0.5F, sum);
  }
};

// Interpolates at 0, a, -a, b, -b and infinity. With a * b near 1 the terms stay of like size,
// which gives far less error than the textbook's 1 and 2; and these two have exact powers.
struct Side4 {
  static constexpr int kSide = 4;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;
  // Lagrange's denominators, inverted.
  static constexpr float kScale0 = 1 / (kA2 * kB2);
  static constexpr float kScaleA = 1 / (2 * kA2 * (kA2 - kB2));
  static constexpr float kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

  // The values at `point` and at its negative of a polynomial with these even and odd parts.
  static HWY_INLINE void at_both(Vector even, float point, Vector odd, Vector* to) {
    to[0] = plus(even, point, odd);
    to[1] = minus(even, point, odd);
  }
  static HWY_INLINE void from_input(const Vector* x, Vector* to) {
    to[0] = plus(minus(x[4], kA2 + kB2, x[2]), kA2 * kB2, x[0]);
    at_both(minus(x[4], kB2, x[2]), kA, minus(x[3], kB2, x[1]), to + 1);
    at_both(minus(x[4], kA2, x[2]), kB, minus(x[3], kA2, x[1]), to + 3);
    to[5] = plus(minus(x[5], kA2 + kB2, x[3]), kA2 * kB2, x[1]);
  }
  static HWY_INLINE void from_filter(const Vector* w, Vector* to) {
    to[0] = times(kScale0, w[0]);
    at_both(times(kScaleA, plus(w[0], kA2, w[2])), kScaleA * kA, w[1], to + 1);
    at_both(times(kScaleB, plus(w[0], kB2, w[2])), kScaleB * kB, w[1], to + 3);
    to[5] = w[2];
  }
  static HWY_INLINE void from_output_gradient(const Vector* dy, Vector* to) {
    to[0] = dy[0];
    at_both(plus(dy[0], kA2, dy[2]), kA, plus(dy[1], kA2, dy[3]), to + 1);
    at_both(plus(dy[0], kB2, dy[2]), kB, plus(dy[1], kB2, dy[3]), to + 3);
    to[5] = dy[3];
  }
  static HWY_INLINE void to_output(const Vector* m, Vector* y) {
    const Vector sum_a = hn::Add(m[1], m[2]);
    const Vector sum_b = hn::Add(m[3], m[4]);
    const Vector odd_a = times(kA, hn::Sub(m[1], m[2]));
    const Vector odd_b = times(kB, hn::Sub(m[3], m[4]));
    y[0] = hn::Add(m[0], hn::Add(sum_a, sum_b));
    y[1] = hn::Add(odd_a, odd_b);
    y[2] = plus(times(kA2, sum_a), kB2, sum_b);
    y[3] = plus(plus(m[5], kA2, odd_a), kB2, odd_b);
  }
  static HWY_INLINE void to_filter_gradient(const Vector* m, Vector* dw) {
    const Vector sum_a = times(kScaleA, hn::Add(m[1], m[2]));
    const Vector sum_b = times(kScaleB, hn::Add(m[3], m[4]));
    dw[0] = plus(hn::Add(sum_a, sum_b), kScale0, m[0]);
    dw[1] = plus(times(kScaleA * kA, hn::Sub(m[1], m[2])), kScaleB * kB, hn::Sub(m[3], m[4]));
    dw[2] = plus(plus(m[5], kA2, sum_a), kB2, sum_b);
  }
};

using Line = void (*)(const Vector*, Vector*);

template <Line kLine, int kFrom, int kTo>
void forward(const float* const* points, int64_t channels, float* positions, int64_t stride) {
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = HWY_MIN(next, channels - kLanes);
    Vector half[kTo][kFrom];
    Vector from[kFrom];
    Vector to[kTo];
    for (int j = 0; j < kFrom; ++j) {
      WEFT_UNROLLED
      for (int i = 0; i < kFrom; ++i) from[i] = hn::LoadU(Tag(), points[i * kFrom + j] + channel);
      kLine(from, to);
      WEFT_UNROLLED
      for (int i = 0; i < kTo; ++i) half[i][j] = to[i];
    }
    float* target = positions + channel;
    for (int i = 0; i < kTo; ++i) {
      kLine(half[i], to);
      WEFT_UNROLLED
      for (int j = 0; j < kTo; ++j, target += stride) hn::StoreU(to[j], Tag(), target);
    }
  }
}

template <Line kLine, int kFrom, int kTo>
void backward(const float* positions, int64_t stride, int64_t channels,
              const WinogradOutput& output) {
  const Tag d;
  const WinogradOutput out = output;
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = HWY_MIN(next, channels - kLanes);
    Vector half[kTo][kFrom];
    Vector from[kFrom];
    Vector to[kTo];
    for (int j = 0; j < kFrom; ++j) {
      WEFT_UNROLLED
      for (int i = 0; i < kFrom; ++i) {
        from[i] = hn::LoadU(d, positions + (i * kFrom + j) * stride + channel);
      }
      kLine(from, to);
      WEFT_UNROLLED
      for (int i = 0; i < kTo; ++i) half[i][j] = to[i];
    }
    const Vector bias = out.bias != nullptr ? hn::LoadU(d, out.bias + channel) : hn::Zero(d);
    for (int64_t i = 0; i < out.rows; ++i) {
      kLine(half[i], to);
      WEFT_UNROLLED
      for (int j = 0; j < kTo; ++j) {
        if (j >= out.columns) break;
        const int64_t at = i * out.row_stride + j * out.column_stride + channel;
        // An infinity here may have the wrong sign, or belong to a neighbour. Times 0 it is NaN.
        Vector y = hn::Add(plus(bias, 0, to[j]), to[j]);
        if (out.residual != nullptr) y = hn::Add(y, hn::LoadU(d, out.residual + at));
        y = simd::at_most(simd::at_least(y, hn::Set(d, out.clamp.low)), hn::Set(d, out.clamp.high));
        hn::StoreU(y, d, out.first + at);
      }
    }
  }
}

template <class F>
constexpr WinogradTransforms kTransforms = {
    F::kSide,
    kLanes,
    forward<F::from_input, F::kSide + 2, F::kSide + 2>,
    forward<F::from_filter, 3, F::kSide + 2>,
    forward<F::from_output_gradient, F::kSide, F::kSide + 2>,
    backward<F::to_output, F::kSide + 2, F::kSide>,
    backward<F::to_filter_gradient, F::kSide + 2, 3>};

const WinogradTransforms& transforms(int64_t side) {
  return side == 2 ? kTransforms<Side2> : kTransforms<Side4>;
}

}  // namespace
}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

const WinogradTransforms& winograd_transforms(Simd simd, int64_t side) {
  return WEFT_FOR_SIMD(simd, transforms)(side);
}

}  // namespace weft::cpu::dense
#endif
