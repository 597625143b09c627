// The discrete Fourier transform, in O(n log n) for any length. For f32 or f64: see `widen`.
//
// A signal is [rows, n, 1] if it is real and [rows, n, 2] if it is complex.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// The first `bins` of the n frequencies: [rows, bins, 2].
Value dft(Builder& b, const Value& signal, int64_t bins);
// [rows, n, 2], scaled by 1 / n.
Value inverse_dft(Builder& b, const Value& spectrum);
// The real signal [rows, n, 1] whose first n / 2 + 1 frequencies are given.
Value inverse_real_dft(Builder& b, const Value& spectrum, int64_t n);

}  // namespace weft::ops
