// A short transform is one matmul, with real and imaginary parts interleaved. A long one of length
// p * q is q transforms of length p, a twiddle, and p transforms of length q (Cooley and Tukey).
// One whose length has no small factor is a convolution with a chirp, done by transforms whose
// length is a power of two (Bluestein).
#include "src/ops/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Matmuls are so much quicker than passes over memory that short transforms are best left whole.
constexpr int64_t kMaxDirectLength = 256;
constexpr int64_t kMaxRadix = 64;
// Keeps the products of two indices within 64 bits.
constexpr int64_t kMaxLength = int64_t{1} << 30;

// The real (0) or imaginary (1) part of exp(-2 pi i turns / n).
double root_part(int64_t turns, int64_t n, int64_t part) {
  const int64_t phase = turns % n;
  // Exact on the axes, so that the imaginary part of a real sum is zero.
  if (4 * phase % n == 0) {
    constexpr double kOnAxes[4][2] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    return kOnAxes[4 * phase / n][part];
  }
  const double angle = -2 * std::numbers::pi * static_cast<double>(phase) / static_cast<double>(n);
  return part == 0 ? std::cos(angle) : std::sin(angle);
}

Value as_complex(Builder& b, const Value& x) { return pad_axis(b, x, 2, 0, 2 - x.dim(2)); }

Value conjugate(Builder& b, const Value& x) {
  return mul(b, x, tabulate(b, x.dtype(), {2}, [](int64_t part) { return part == 0 ? 1 : -1; }));
}

// Of complex numbers on the last axis.
Value multiply(Builder& b, const Value& x, const Value& y) {
  const auto part = [&](const Value& z, int64_t index) {
    return take(b, z, z.rank() - 1, index, 1);
  };
  const Value real = sub(b, mul(b, part(x, 0), part(y, 0)), mul(b, part(x, 1), part(y, 1)));
  const Value imaginary = add(b, mul(b, part(x, 0), part(y, 1)), mul(b, part(x, 1), part(y, 0)));
  return join(b, {real, imaginary}, -1);
}

Value direct_dft(Builder& b, const Value& signal, int64_t bins) {
  const int64_t n = signal.dim(1);
  const int64_t parts = signal.dim(2);
  const Value roots =
      tabulate(b, DType::kF64, {n, 2}, [&](int64_t i) { return root_part(i / 2, n, i % 2); });
  const Tensor table = b.host(roots);
  const Value matrix = tabulate(b, signal.dtype(), {n * parts, 2 * bins}, [&](int64_t position) {
    const int64_t row = position / (2 * bins);
    const int64_t part = position % 2;
    const double* root = table.data<double>() + row / parts * (position / 2 % bins) % n * 2;
    if (row % parts == 0) return root[part];
    return part == 0 ? -root[1] : root[0];
  });
  return split_axis(b, matmul(b, merge_axes(b, signal, 1, 3), matrix), 1, {bins, 2});
}

Value factored_dft(Builder& b, const Value& signal, int64_t radix) {
  const int64_t rows = signal.dim(0);
  const int64_t n = signal.dim(1);
  const int64_t rest = n / radix;
  // Transforms [rows, m, k, parts] along m, and gives [rows, k, m, 2].
  const auto transform_columns = [&](const Value& x) {
    const Value columns = merge_axes(b, transpose(b, x, {0, 2, 1, 3}), 0, 2);
    return split_axis(b, dft(b, columns, x.dim(1)), 0, {rows, x.dim(2)});
  };
  const Value twiddles = tabulate(b, signal.dtype(), {rest, radix, 2}, [&](int64_t i) {
    return root_part(i / 2 / radix * (i / 2 % radix), n, i % 2);
  });
  const Value first = transform_columns(split_axis(b, signal, 1, {radix, rest}));
  const Value second = transform_columns(multiply(b, first, twiddles));
  return merge_axes(b, transpose(b, second, {0, 2, 1, 3}), 1, 3);
}

Value chirp_dft(Builder& b, const Value& signal) {
  const int64_t n = signal.dim(1);
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n - 1)));
  const Value chirp = tabulate(b, signal.dtype(), {1, n, 2},
                               [&](int64_t i) { return root_part(i / 2 * (i / 2), 2 * n, i % 2); });
  const Value filter = tabulate(b, signal.dtype(), {1, padded, 2}, [&](int64_t i) {
    const int64_t lag = std::min(i / 2, padded - i / 2);
    return lag < n ? root_part(lag * lag, 2 * n, i % 2) * (i % 2 == 0 ? 1 : -1) : 0;
  });
  const Value input = pad_axis(b, multiply(b, as_complex(b, signal), chirp), 1, 0, padded - n);
  const Value product = multiply(b, dft(b, input, padded), dft(b, filter, padded));
  return multiply(b, take(b, inverse_dft(b, product), 1, 0, n), chirp);
}

// The factor of n that is nearest to its square root from below, up to kMaxRadix; else a larger
// one that a direct transform can take; else 1.
int64_t choose_radix(int64_t n) {
  int64_t radix = 1;
  for (int64_t factor = 2; factor <= kMaxDirectLength && factor * factor <= n; ++factor) {
    if (n % factor == 0 && (factor <= kMaxRadix || radix == 1)) radix = factor;
  }
  return radix;
}

}  // namespace

Value dft(Builder& b, const Value& signal, int64_t bins) {
  require_dtype("dft", "the signal", signal, DTypeSet::kFloats);
  const int64_t n = signal.dim(1);
  if (n < 1 || signal.dim(2) < 1 || signal.dim(2) > 2) {
    invalid("dft: ", signal.dims(), " is not rows of at least one real or complex number");
  }
  if (n > kMaxLength) fail(Code::kLimit, "dft: the length ", n, " is above the limit ", kMaxLength);
  if (n <= kMaxDirectLength) return direct_dft(b, signal, bins);
  const int64_t radix = choose_radix(n);
  return take(b, radix > 1 ? factored_dft(b, signal, radix) : chirp_dft(b, signal), 1, 0, bins);
}

Value inverse_dft(Builder& b, const Value& spectrum) {
  const int64_t n = spectrum.dim(1);
  const Value mirrored = spectrum.dim(2) == 2 ? conjugate(b, spectrum) : spectrum;
  return div(b, conjugate(b, dft(b, mirrored, n)), static_cast<double>(n));
}

Value inverse_real_dft(Builder& b, const Value& spectrum, int64_t n) {
  if (spectrum.dim(2) != 2) invalid("dft: the half spectrum ", spectrum.dims(), " is not complex");
  const Value half = pad_axis(b, spectrum, 1, 0, n / 2 + 1 - spectrum.dim(1));
  const Value mirrored = conjugate(b, slice(b, half, SliceRange{1, (n - 1) / 2, 0, -1}));
  return take(b, inverse_dft(b, join(b, {half, mirrored}, 1)), 2, 0, 1);
}

}  // namespace weft::ops
