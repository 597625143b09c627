// Each 2-D transform is a 1-D one down the columns and then along the rows.
#include "src/cpu/conv/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/conv/winograd_transforms.cc"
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

// The values at `point` and at its negative of a polynomial with these even and odd parts.
HWY_INLINE void at_both(Vector even, float point, Vector odd, Vector* to) {
  to[0] = plus(even, point, odd);
  to[1] = minus(even, point, odd);
}

// Undoes at_both, and a factor.
HWY_INLINE Vector even_part(const Vector* both, float factor) {
  return times(0.5F / factor, hn::Add(both[0], both[1]));
}
HWY_INLINE Vector odd_part(const Vector* both, float point, float factor) {
  return times(0.5F / (factor * point), hn::Sub(both[0], both[1]));
}

// The polynomial in `square` whose coefficients are every other one of `count` vectors.
HWY_INLINE Vector every_other(const Vector* v, int count, float square) {
  const int i = (count - 1) / 2 * 2;
  Vector sum = v[i];
  if (i >= 6) sum = plus(v[4], square, sum);
  if (i >= 4) sum = plus(v[2], square, sum);
  return i >= 2 ? plus(v[0], square, sum) : sum;
}

// Interpolates at 0, 1, -1 and infinity.
struct Side2 {
  static constexpr int kTaps = 3;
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
  static HWY_INLINE void to_filter(const Vector* u, Vector* w) {
    w[0] = u[0];
    w[1] = hn::Sub(u[1], u[2]);
    w[2] = u[3];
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
  static constexpr int kTaps = 3;
  static constexpr int kSide = 4;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;
  // Lagrange's denominators, inverted.
  static constexpr float kScale0 = 1 / (kA2 * kB2);
  static constexpr float kScaleA = 1 / (2 * kA2 * (kA2 - kB2));
  static constexpr float kScaleB = 1 / (2 * kB2 * (kB2 - kA2));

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
  static HWY_INLINE void to_filter(const Vector* u, Vector* w) {
    w[0] = times(1 / kScale0, u[0]);
    w[1] = odd_part(u + 3, kB, kScaleB);
    w[2] = u[5];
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

// The same points for five taps.
struct FiveTaps : Side4 {
  static constexpr int kTaps = 5;
  static constexpr int kSide = 2;

  static HWY_INLINE void from_filter(const Vector* w, Vector* to) {
    to[0] = times(kScale0, w[0]);
    at_both(times(kScaleA, every_other(w, 5, kA2)), kScaleA * kA, every_other(w + 1, 4, kA2),
            to + 1);
    at_both(times(kScaleB, every_other(w, 5, kB2)), kScaleB * kB, every_other(w + 1, 4, kB2),
            to + 3);
    to[5] = w[4];
  }
  static HWY_INLINE void to_filter(const Vector* u, Vector* w) {
    const Vector odd_a = odd_part(u + 1, kA, kScaleA);
    w[0] = times(1 / kScale0, u[0]);
    w[4] = u[5];
    w[2] = minus(times(1 / kA2, hn::Sub(even_part(u + 1, kScaleA), w[0])), kA2, w[4]);
    w[3] = times(1 / (kB2 - kA2), hn::Sub(odd_part(u + 3, kB, kScaleB), odd_a));
    w[1] = minus(odd_a, kA2, w[3]);
  }
  static HWY_INLINE void to_output(const Vector* m, Vector* y) {
    y[0] = hn::Add(hn::Add(m[0], hn::Add(m[1], m[2])), hn::Add(m[3], m[4]));
    y[1] = plus(plus(m[5], kA, hn::Sub(m[1], m[2])), kB, hn::Sub(m[3], m[4]));
  }
};

// Interpolates at 0, +-1/2, +-1, +-2 and infinity. Along both axes its error would be too large.
template <int kFilterTaps>
struct EightPoints {
  static constexpr int kTaps = kFilterTaps;
  static constexpr int kSide = 9 - kTaps;
  // Lagrange's denominators, inverted.
  static constexpr float kScaleHalf = 32.0F / 45;
  static constexpr float kScale1 = -2.0F / 9;
  static constexpr float kScale2 = 1.0F / 90;

  // `square` and `other` are the squares of the two other pairs of points.
  static HWY_INLINE void input_pair(const Vector* x, float point, float square, float other,
                                    Vector* to) {
    const auto part = [&](const Vector* v) HWY_ATTR {
      return plus(minus(v[4], square + other, v[2]), square * other, v[0]);
    };
    at_both(part(x + 2), point, part(x + 1), to);
  }
  static HWY_INLINE void from_input(const Vector* x, Vector* to) {
    to[0] = plus(hn::Sub(x[6], x[0]), 5.25F, hn::Sub(x[2], x[4]));
    input_pair(x, 0.5F, 1, 4, to + 1);
    input_pair(x, 1, 0.25F, 4, to + 3);
    input_pair(x, 2, 0.25F, 1, to + 5);
    to[7] = plus(hn::Sub(x[7], x[1]), 5.25F, hn::Sub(x[3], x[5]));
  }

  static HWY_INLINE void filter_pair(const Vector* w, float point, float scale, Vector* to) {
    at_both(times(scale, every_other(w, kTaps, point * point)), scale * point,
            every_other(w + 1, kTaps - 1, point * point), to);
  }
  static HWY_INLINE void from_filter(const Vector* w, Vector* to) {
    to[0] = hn::Neg(w[0]);
    filter_pair(w, 0.5F, kScaleHalf, to + 1);
    filter_pair(w, 1, kScale1, to + 3);
    filter_pair(w, 2, kScale2, to + 5);
    to[7] = w[kTaps - 1];
  }
  // Solves for the taps between the first and the last, by divided differences.
  static HWY_INLINE void to_filter(const Vector* u, Vector* w) {
    const Vector odd = odd_part(u + 3, 1, kScale1);
    w[0] = hn::Neg(u[0]);
    w[1] = odd;
    w[kTaps - 1] = u[7];
    if constexpr (kTaps >= 5) {
      w[2] = hn::Sub(even_part(u + 3, kScale1), hn::Add(w[0], u[7]));
      w[3] = times(4.0F / 3, hn::Sub(odd, odd_part(u + 1, 0.5F, kScaleHalf)));
      if constexpr (kTaps == 7) {
        const Vector near = minus(hn::Sub(even_part(u + 1, kScaleHalf), w[0]), 1.0F / 64, u[7]);
        w[4] = times(4.0F / 3, minus(w[2], 4, near));
        w[2] = hn::Sub(w[2], w[4]);
        const Vector far = times(1.0F / 3, hn::Sub(odd_part(u + 5, 2, kScale2), odd));
        w[5] = times(4.0F / 15, hn::Sub(far, w[3]));
        w[3] = minus(w[3], 1.25F, w[5]);
        w[1] = hn::Sub(w[1], w[5]);
      }
      w[1] = hn::Sub(w[1], w[3]);
    }
  }

  static HWY_INLINE void to_output(const Vector* m, Vector* y) {
    WEFT_UNROLLED
    for (int i = 0; i < kSide; ++i) {
      const auto pair = [&](const Vector* v) HWY_ATTR {
        return i % 2 == 0 ? hn::Add(v[0], v[1]) : hn::Sub(v[0], v[1]);
      };
      const auto power = static_cast<float>(1 << i);
      y[i] = plus(plus(pair(m + 3), 1 / power, pair(m + 1)), power, pair(m + 5));
    }
    y[0] = hn::Add(y[0], m[0]);
    y[kSide - 1] = hn::Add(y[kSide - 1], m[7]);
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
void forward_line(const float* const* points, int64_t channels, float* positions, int64_t stride) {
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = HWY_MIN(next, channels - kLanes);
    Vector from[kFrom];
    Vector to[kTo];
    WEFT_UNROLLED
    for (int i = 0; i < kFrom; ++i) from[i] = hn::LoadU(Tag(), points[i] + channel);
    kLine(from, to);
    WEFT_UNROLLED
    for (int i = 0; i < kTo; ++i) hn::StoreU(to[i], Tag(), positions + channel + i * stride);
  }
}

// So that an infinite input still meets a weight of 0 as such. `channels` are whole vectors.
HWY_NOINLINE void drop_rounding_errors(float* taps, int64_t count, int64_t stride,
                                       int64_t channels) {
  constexpr float kErrorShare = 0x1p-18F;
  const Tag d;
  for (float* first = taps; first < taps + channels; first += kLanes) {
    Vector largest = hn::Zero(d);
    for (int64_t tap = 0; tap < count; ++tap) {
      largest = hn::Max(largest, hn::Abs(hn::LoadU(d, first + tap * stride)));
    }
    for (int64_t tap = 0; tap < count; ++tap) {
      const Vector w = hn::LoadU(d, first + tap * stride);
      const auto is_error = hn::Lt(hn::Abs(w), times(kErrorShare, largest));
      hn::StoreU(hn::IfThenZeroElse(is_error, w), d, first + tap * stride);
    }
  }
}

template <WinogradTransforms::Forward kSolve, int kTaps>
void recover_filter(const float* const* points, int64_t channels, float* taps, int64_t stride) {
  kSolve(points, channels, taps, stride);
  drop_rounding_errors(taps, kTaps, stride, channels);
}

int32_t largest_bits(const float* const* points, int64_t count, int64_t channels) {
  const hn::RebindToSigned<Tag> di;
  const auto bits_at = [&](const float* at)
                           HWY_ATTR { return hn::BitCast(di, hn::Abs(hn::LoadU(Tag(), at))); };
  auto largest = hn::Zero(di);
  auto other = largest;
  for (int64_t point = 0; point < count; ++point) {
    const float* at = points[point];
    const float* const last = at + channels - kLanes;
    for (; at + kLanes < last; at += 2 * kLanes) {
      largest = hn::Max(largest, bits_at(at));
      other = hn::Max(other, bits_at(at + kLanes));
    }
    largest = hn::Max(largest, bits_at(HWY_MIN(at, last)));
    other = hn::Max(other, bits_at(last));
  }
  return hn::GetLane(hn::MaxOfLanes(di, hn::Max(largest, other)));
}

// `total` collects the sums, and so is finite only if they all are.
HWY_INLINE void store_output(Vector sum, Vector bias, const WinogradOutput& out, int64_t at,
                             Vector& total) {
  const Tag d;
  total = hn::Add(total, sum);
  Vector y = hn::Add(sum, bias);
  if (out.residual != nullptr) y = hn::Add(y, hn::LoadU(d, out.residual + at));
  y = simd::at_most(simd::at_least(y, hn::Set(d, out.clamp.low)), hn::Set(d, out.clamp.high));
  hn::StoreU(y, d, out.first + at);
}

template <Line kLine, int kFrom, int kTo>
bool backward_line(const float* positions, int64_t stride, int64_t channels,
                   const WinogradOutput& output) {
  const Tag d;
  const WinogradOutput out = output;
  Vector total = hn::Zero(d);
  const int64_t step = out.rows > 1 ? out.row_stride : out.column_stride;
  for (int64_t next = 0; next < channels; next += kLanes) {
    const int64_t channel = HWY_MIN(next, channels - kLanes);
    Vector from[kFrom];
    Vector to[kTo];
    WEFT_UNROLLED
    for (int i = 0; i < kFrom; ++i) from[i] = hn::LoadU(d, positions + i * stride + channel);
    kLine(from, to);
    const Vector bias = out.bias != nullptr ? hn::LoadU(d, out.bias + channel) : hn::Zero(d);
    WEFT_UNROLLED
    for (int i = 0; i < kTo; ++i) {
      if (i < out.rows * out.columns) store_output(to[i], bias, out, i * step + channel, total);
    }
  }
  return hn::AllTrue(d, hn::IsFinite(total));
}

template <Line kLine, int kFrom, int kTo>
bool backward(const float* positions, int64_t stride, int64_t channels,
              const WinogradOutput& output) {
  const Tag d;
  const WinogradOutput out = output;
  Vector total = hn::Zero(d);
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
        store_output(to[j], bias, out, i * out.row_stride + j * out.column_stride + channel, total);
      }
    }
  }
  return hn::AllTrue(d, hn::IsFinite(total));
}

template <class F>
constexpr WinogradTransforms square_transforms() {
  constexpr int kPoints = F::kSide + F::kTaps - 1;
  WinogradTransforms set = {
      2,
      F::kTaps,
      F::kSide,
      forward<F::from_input, kPoints, kPoints>,
      forward<F::from_filter, F::kTaps, kPoints>,
      recover_filter<forward<F::to_filter, kPoints, F::kTaps>, F::kTaps * F::kTaps>,
      backward<F::to_output, kPoints, F::kSide>,
      largest_bits};
  if constexpr (F::kTaps == 3) {
    set.from_output_gradient = forward<F::from_output_gradient, F::kSide, kPoints>;
    set.to_filter_gradient = backward<F::to_filter_gradient, kPoints, 3>;
  }
  return set;
}

template <class F>
constexpr WinogradTransforms line_transforms() {
  return {1,
          F::kTaps,
          F::kSide,
          forward_line<EightPoints<3>::from_input, 8, 8>,
          forward_line<F::from_filter, F::kTaps, 8>,
          recover_filter<forward_line<F::to_filter, 8, F::kTaps>, F::kTaps>,
          backward_line<F::to_output, 8, F::kSide>,
          largest_bits};
}

std::span<const WinogradTransforms> transforms() {
  static constexpr WinogradTransforms kAll[] = {
      square_transforms<Side2>(),        square_transforms<Side4>(),
      square_transforms<FiveTaps>(),     line_transforms<EightPoints<3>>(),
      line_transforms<EightPoints<5>>(), line_transforms<EightPoints<7>>()};
  return kAll;
}

}  // namespace
}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

std::span<const WinogradTransforms> winograd_transforms(Simd simd) {
  return WEFT_FOR_SIMD(simd, transforms)();
}

}  // namespace weft::cpu::dense
#endif
