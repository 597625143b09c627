// The hot loops of depthwise3x3.h. Every loop over a tile is unrolled, and its tests fold away.
#include "src/core/parts.h"
#include "src/cpu/conv/depthwise3x3.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/conv/depthwise3x3_tiles.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/product/pinned-inl.h"
#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = cpu::HWY_NAMESPACE;

template <class V>
HWY_INLINE bool is_tiny(V magnitudes) {
  const hn::DFromV<V> d;
  return !hn::AllFalse(d, hn::Lt(magnitudes, hn::Set(d, kSafeFromFlushing)));
}

HWY_INLINE void prefetch_pixels(const float* first, int64_t offset, int pixels) {
  constexpr int64_t kLanes = simd::kLanesOf<hn::ScalableTag<float>>;
  constexpr int64_t kAheadFloats = 1024;
  const uintptr_t address = reinterpret_cast<uintptr_t>(first) +
                            static_cast<uintptr_t>((offset + kAheadFloats) * kFloatBytes);
  WEFT_UNROLLED
  for (int64_t at = 0; at < pixels * kLanes; at += kLineFloats) {
    __builtin_prefetch(reinterpret_cast<const void*>(address + at * kFloatBytes));
  }
}

// Bit i of kOutputs stands for the tile's output i.
template <PatchKind kKind, bool kForFilter, int kOutputs>
class Patch {
 public:
  static void run(const PatchRun& run) {
    const int64_t channels = run.channels;
    for (int64_t tile = 0; tile < run.tiles; ++tile) {
      const int64_t input = tile * kStep * run.input_stride;
      const int64_t output = tile * 2 * run.output_stride;
      float* weights = run.weights;
      for (int64_t next = 0; next < channels; next += kLanes, weights += kTaps * kLanes) {
        const int64_t channel = HWY_MIN(next, channels - kLanes);
        if (kOutputs == 15 && run.prefetches) prefetch(run, input, output, next);
        run_vector(run, weights, input + channel, output + channel, channel);
      }
    }
  }

 private:
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;
  static constexpr int64_t kLanes = simd::kLanesOf<Tag>;
  static constexpr int kSide = patch_side(kKind);
  static constexpr int kStep = patch_step(kKind);
  static constexpr int kTaps = 9;

  static constexpr bool has_output(int output) { return (kOutputs >> output & 1) != 0; }

  // The tap that links an output to an input of the patch, or -1.
  static constexpr int tap_between(int output, int row, int column) {
    const auto along = [](int i, int j) {
      return kKind == PatchKind::kTransposed ? i + 2 - 2 * j : j - i * kStep / 2;
    };
    const int u = along(output / 2, row);
    const int v = along(output % 2, column);
    return has_output(output) && u >= 0 && u < 3 && v >= 0 && v < 3 ? u * 3 + v : -1;
  }

  // Walks along the rows that no earlier tile has touched, in the order of their addresses.
  static HWY_INLINE void prefetch(const PatchRun& run, int64_t input, int64_t output,
                                  int64_t channel) {
    WEFT_UNROLLED
    for (int row = kSide - kStep; row < kSide; ++row) {
      prefetch_pixels(run.inputs[(row + 1) * kSide - 1], input + channel * kStep, kStep);
    }
    prefetch_pixels(run.output + run.outputs[1], output + channel * 2, 2);
    prefetch_pixels(run.output + run.outputs[3], output + channel * 2, 2);
  }

  // Adds to the outputs, or for the filter's gradient to the taps.
  static HWY_INLINE void multiply(const PatchRun& run, int64_t input, Vector* taps,
                                  Vector* outputs) {
    WEFT_UNROLLED
    for (int row = 0; row < kSide; ++row) {
      WEFT_UNROLLED
      for (int column = 0; column < kSide; ++column) {
        const Vector x = hn::LoadU(Tag(), run.inputs[row * kSide + column] + input);
        WEFT_UNROLLED
        for (int i = 0; i < 4; ++i) {
          const int tap = tap_between(i, row, column);
          if (tap >= 0 && kForFilter) taps[tap] = hn::MulAdd(x, outputs[i], taps[tap]);
          if (tap >= 0 && !kForFilter) outputs[i] = hn::MulAdd(x, taps[tap], outputs[i]);
        }
      }
    }
  }

  static HWY_INLINE void run_vector(const PatchRun& run, float* weights, int64_t input,
                                    int64_t output, int64_t channel) {
    const Tag d;
    Vector taps[kTaps];
    WEFT_UNROLLED
    for (int tap = 0; tap < kTaps; ++tap) taps[tap] = hn::LoadU(d, weights + tap * kLanes);
    const Vector bias = !kForFilter && run.bias ? hn::LoadU(d, run.bias + channel) : hn::Zero(d);
    Vector outputs[4];
    WEFT_UNROLLED
    for (int i = 0; i < 4; ++i) {
      outputs[i] =
          kForFilter && has_output(i) ? hn::LoadU(d, run.output + (run.outputs[i] + output)) : bias;
    }
    multiply(run, input, taps, outputs);
    if constexpr (kForFilter) {
      WEFT_UNROLLED
      for (int tap = 0; tap < kTaps; ++tap) hn::StoreU(taps[tap], d, weights + tap * kLanes);
    } else {
      finish(run, output, outputs);
    }
  }

  static HWY_INLINE void finish(const PatchRun& run, int64_t output, Vector* sums) {
    const Tag d;
    const auto has_tiny_sum = [&]() HWY_ATTR {
      Vector smallest = hn::Set(d, 1.0F);
      WEFT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        if (has_output(i)) smallest = simd::at_most(smallest, hn::Abs(sums[i]));
      }
      return is_tiny(smallest);
    };
    const FlushingPause pause(HWY_UNLIKELY(run.residual != nullptr) && has_tiny_sum());
    if (HWY_UNLIKELY(run.residual != nullptr)) {
      WEFT_UNROLLED
      for (int i = 0; i < 4; ++i) {
        if (!has_output(i)) continue;
        sums[i] = hn::Add(sums[i], hn::LoadU(d, run.residual + (run.outputs[i] + output)));
      }
    }
    const Vector low = hn::Set(d, run.clamp.low);
    const Vector high = hn::Set(d, run.clamp.high);
    float* const first = run.output;
    WEFT_UNROLLED
    for (int i = 0; i < 4; ++i) {
      if (!has_output(i)) continue;
      const Vector y = simd::at_most(simd::at_least(sums[i], low), high);
      hn::StoreU(y, d, first + (run.outputs[i] + output));
    }
  }
};

template <int kStride, int kRows>
class WidePatch {
 public:
  static void run(const PatchRun& run) {
    const int64_t channels = run.channels;
    for (int64_t tile = 0; tile < run.tiles; ++tile) {
      const int64_t input = tile * kWideColumns * kStride * run.input_stride;
      const int64_t output = run.outputs[0] + tile * kWideColumns * run.output_stride;
      const float* weights = run.weights;
      for (int64_t next = 0; next < channels; next += kLanes, weights += 9 * kLanes) {
        const int64_t channel = HWY_MIN(next, channels - kLanes);
        if (run.prefetches) prefetch(run, input, output, next);
        Vector sums[kRows][kWideColumns];
        const Vector bias = run.bias ? hn::LoadU(Tag(), run.bias + channel) : hn::Zero(Tag());
        for_each_sum(sums, [&](Vector& sum) HWY_ATTR { sum = bias; });
        multiply(run, pinned(weights), input + channel, sums);
        finish(run, output + channel, sums);
      }
    }
  }

 private:
  using Tag = hn::ScalableTag<float>;
  using Vector = hn::Vec<Tag>;
  using Sums = Vector[kRows][kWideColumns];
  static constexpr int64_t kLanes = simd::kLanesOf<Tag>;
  static constexpr int kHeight = (kRows - 1) * kStride + 3;
  static constexpr int kWidth = (kWideColumns - 1) * kStride + 3;

  template <class Visit>
  static HWY_INLINE void for_each_sum(Sums& sums, const Visit& visit) {
    WEFT_UNROLLED
    for (int i = 0; i < kRows * kWideColumns; ++i) visit(sums[i / kWideColumns][i % kWideColumns]);
  }

  static HWY_INLINE void prefetch(const PatchRun& run, int64_t input, int64_t output,
                                  int64_t channel) {
    constexpr int kStep = kWideColumns * kStride;
    WEFT_UNROLLED
    for (int row = 3 - kStride; row < kHeight; ++row) {
      prefetch_pixels(run.wide_rows[row].last, input + channel * kStep, kStep);
    }
    WEFT_UNROLLED
    for (int row = 0; row < kRows; ++row) {
      const int64_t below = row * (run.outputs[2] - run.outputs[0]);
      prefetch_pixels(run.output, output + below + channel * kWideColumns, kWideColumns);
    }
  }

  static HWY_INLINE void multiply(const PatchRun& run, const float* weights, int64_t input,
                                  Sums& sums) {
    const int64_t stride = pinned(run.input_stride);
    Vector taps[3][3];
    WEFT_UNROLLED
    for (int row = 0; row < kHeight; ++row) {
      const WideRow& pixels = run.wide_rows[row];
      WEFT_UNROLLED
      for (int v = 0; v < 3; ++v) {
        if (row < 3) taps[row][v] = in_order(hn::LoadU(Tag(), weights + (row * 3 + v) * kLanes));
      }
      const float* middle = pixels.second + input;
      WEFT_UNROLLED
      for (int column = 0; column < kWidth; ++column) {
        if (column > 2 && column % 2 == 1 && column < kWidth - 1)
          middle = pinned(middle + 2 * stride);
        const float* from = column % 2 == 1 ? middle : middle + stride;
        if (column == 0) from = pixels.first + input;
        if (column == kWidth - 1) from = pixels.last + input;
        add_pixel(in_order(hn::LoadU(Tag(), from)), row, column, taps, sums);
      }
    }
  }

  static HWY_INLINE void add_pixel(Vector x, int row, int column, const Vector (&taps)[3][3],
                                   Sums& sums) {
    WEFT_UNROLLED
    for (int i = 0; i < kRows * kWideColumns; ++i) {
      const int u = row - i / kWideColumns * kStride;
      const int v = column - i % kWideColumns * kStride;
      Vector& sum = sums[i / kWideColumns][i % kWideColumns];
      if (u >= 0 && u < 3 && v >= 0 && v < 3) sum = add_product_in_place(x, taps[u][v], sum);
    }
  }

  static HWY_INLINE void finish(const PatchRun& run, int64_t output, Sums& sums) {
    const Tag d;
    const int64_t stride = pinned(run.output_stride);
    const int64_t row_stride = run.outputs[2] - run.outputs[0];
    const auto has_tiny_sum = [&]() HWY_ATTR {
      Vector smallest = hn::Set(d, 1.0F);
      for_each_sum(sums,
                   [&](Vector& sum) HWY_ATTR { smallest = simd::at_most(smallest, hn::Abs(sum)); });
      return is_tiny(smallest);
    };
    const FlushingPause pause(HWY_UNLIKELY(run.residual != nullptr) && has_tiny_sum());
    if (HWY_UNLIKELY(run.residual != nullptr)) {
      WEFT_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        const float* from = run.residual + output + row * row_stride;
        WEFT_UNROLLED
        for (Vector& sum : sums[row]) {
          sum = hn::Add(sum, hn::LoadU(d, from));
          from = pinned(from + stride);
        }
      }
    }
    if (run.clamp.has_low) {
      const Vector low = hn::Set(d, run.clamp.low);
      for_each_sum(sums, [&](Vector& sum) HWY_ATTR { sum = simd::at_least(sum, low); });
    }
    if (run.clamp.has_high) {
      const Vector high = hn::Set(d, run.clamp.high);
      for_each_sum(sums, [&](Vector& sum) HWY_ATTR { sum = simd::at_most(sum, high); });
    }
    float* first = run.output + output;
    WEFT_UNROLLED
    for (int row = 0; row < kRows; ++row, first += row_stride) {
      float* to = first;
      WEFT_UNROLLED
      for (int column = 0; column < kWideColumns; column += 2, to += 2 * stride) {
        to = pinned(to);
        hn::StoreU(sums[row][column], d, to);
        hn::StoreU(sums[row][column + 1], d, to + stride);
      }
    }
  }
};

template <PatchKind kKind, bool kForFilter, int kRows>
constexpr PatchFunctions::Function wide_function() {
  if constexpr (!kForFilter && kKind != PatchKind::kTransposed) {
    return WidePatch<patch_step(kKind) / 2, kRows>::run;
  }
  return nullptr;
}

template <PatchKind kKind, bool kForFilter>
constexpr PatchFunctions kFunctions = {
    simd::kLanesOf<hn::ScalableTag<float>>,
    Patch<kKind, kForFilter, 15>::run,
    {Patch<kKind, kForFilter, 1>::run, Patch<kKind, kForFilter, 2>::run,
     Patch<kKind, kForFilter, 4>::run, Patch<kKind, kForFilter, 8>::run},
    {wide_function<kKind, kForFilter, 1>(), wide_function<kKind, kForFilter, 2>()}};

const PatchFunctions& functions(PatchKind kind, bool for_filter) {
  using enum PatchKind;
  if (for_filter || kind == kTransposed) require_part("gradients");
  if (for_filter) return kind == kStride1 ? kFunctions<kStride1, true> : kFunctions<kStride2, true>;
  if (kind == kTransposed) return kFunctions<kTransposed, false>;
  return kind == kStride1 ? kFunctions<kStride1, false> : kFunctions<kStride2, false>;
}

}  // namespace
}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

const PatchFunctions& patch_functions(Simd simd, PatchKind kind, bool for_filter) {
  return WEFT_FOR_SIMD(simd, functions)(kind, for_filter);
}

}  // namespace weft::cpu::dense
#endif
