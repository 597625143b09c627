// Local response normalisation over the last axis, and its gradient.
//
// A few pixels at a time, the squares go into rows of a buffer with zeros between them. A window's
// sum is then a few unaligned loads, with no test for the ends. The gradient does the same a second
// time, for its terms dy * y / norm. f64 has plain loops.
#include <algorithm>
#include <cmath>

#include "src/cpu/kernels.h"

#ifndef WEFT_CPU_MATH_LRN_TYPES
#define WEFT_CPU_MATH_LRN_TYPES
namespace weft::cpu {
namespace {

struct LrnShape : LrnGeometry {
  int64_t channels;
  // A buffer is a gap, then for each pixel of a block a row of `pitch` that ends in a gap.
  int64_t gap;
  int64_t pitch;
  int64_t block_pixels;

  int64_t buffer_elements() const { return gap + block_pixels * pitch; }
};

// Each points to the first pixel of the work. The forward pass has no y and no dy.
struct LrnOperands {
  const void* x;
  const void* y;
  const void* dy;
  void* output;
  void* scratch;
};

using LrnLoop = void (*)(const LrnShape& shape, const LrnOperands& operands, int64_t pixels);

}  // namespace
}  // namespace weft::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/lrn.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/elementwise/wide_functions-inl.h"
#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

HWY_NOINLINE V general_power(V norm, float beta) { return vec::pow(kD, norm, hn::Set(kD, -beta)); }

// norm ^ -beta for the usual betas and a tame norm: a 12-bit estimate, corrected with two terms of
// a binomial series.
constexpr bool kHasEstimates = HWY_ARCH_X86 && !kIsFallbackTarget;
constexpr float kTameLimit = 0x1p100F;

HWY_INLINE V inverse_three_quarters(V norm) {
  const V root = hn::ApproximateReciprocalSqrt(norm);
  const V quarter = hn::Mul(root, hn::ApproximateReciprocalSqrt(root));
  const V estimate = hn::Mul(hn::Mul(quarter, quarter), quarter);
  const V error = hn::NegMulAdd(hn::Mul(norm, quarter), estimate, hn::Set(kD, 1.0F));
  return hn::MulAdd(hn::Mul(estimate, error), vec::polynomial(kD, error, 0.75F, 0.65625F),
                    estimate);
}

HWY_INLINE V inverse_root(V norm) {
  const V root = hn::ApproximateReciprocalSqrt(norm);
  const V error = hn::NegMulAdd(hn::Mul(norm, root), root, hn::Set(kD, 1.0F));
  return hn::MulAdd(hn::Mul(root, error), vec::polynomial(kD, error, 0.5F, 0.375F), root);
}

HWY_INLINE V window_sum(const float* first, int64_t size) {
  const auto at = [&](int64_t k) HWY_ATTR { return hn::LoadU(kD, first + k); };
  V sum = at(0);
  int64_t k = 1;
  if (size >= 5) {
    sum = hn::Add(hn::Add(sum, hn::Add(at(1), at(2))), hn::Add(at(3), at(4)));
    if (size == 5) return sum;
    k = 5;
  }
  for (; k < size; ++k) sum = hn::Add(sum, at(k));
  return sum;
}

// The place need not lie in the buffer.
HWY_INLINE void prefetch(const float* first, int64_t index) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(first) + index * sizeof(float)));
}

// Calls step(place in the operands, place in a buffer, count) for each vector of a block.
template <class Step>
HWY_INLINE void for_block(const LrnShape& shape, int64_t first, int64_t end, const Step& step) {
  for (int64_t pixel = first; pixel < end; ++pixel) {
    const int64_t row = shape.gap + (pixel - first) * shape.pitch;
    for_vectors(shape.channels, [&](int64_t i, int64_t count)
                                    HWY_ATTR { step(pixel * shape.channels + i, row + i, count); });
  }
}

template <bool kIsGradient>
HWY_FLATTEN void lrn_f32(const LrnShape& shared_shape, const LrnOperands& operands,
                         int64_t pixels) {
  const LrnShape shape = shared_shape;  // which stores cannot alias
  const auto* const x = static_cast<const float*>(operands.x);
  const auto* const y = static_cast<const float*>(operands.y);
  const auto* const dy = static_cast<const float*>(operands.dy);
  auto* const output = static_cast<float*>(operands.output);
  auto* const squares = static_cast<float*>(operands.scratch);
  float* const terms = squares + shape.buffer_elements();
  float* const norms = terms + shape.buffer_elements();
  std::fill_n(squares, (kIsGradient ? 2 : 1) * shape.buffer_elements(), 0.0F);
  const int64_t size = shape.below + shape.above + 1;
  const int64_t block_elements = shape.block_pixels * shape.channels;
  const V bias = hn::Set(kD, shape.bias);
  const V scale = hn::Set(kD, shape.scale);
  const V pull = hn::Set(kD, 2 * shape.scale * shape.beta);

  for (int64_t first = 0; first < pixels; first += shape.block_pixels) {
    const int64_t end = std::min(first + shape.block_pixels, pixels);
    for_block(shape, first, end, [&](int64_t i, int64_t place, int64_t count) HWY_ATTR {
      const V v = load(x + i, count);
      hn::Store(hn::Mul(v, v), kD, squares + place);
    });
    V largest = bias;  // NaN is left out: it passes through either power
    for_block(shape, first, end, [&](int64_t /*i*/, int64_t place, int64_t /*count*/) HWY_ATTR {
      const V norm = hn::MulAdd(window_sum(squares + place - shape.below, size), scale, bias);
      largest = at_least(largest, norm);
      hn::Store(norm, kD, norms + place);
    });
    // A loop of its own, short enough for several vectors' long chains to overlap.
    const auto normalize = [&](const auto& inverse_power) HWY_ATTR {
      for_block(shape, first, end, [&](int64_t i, int64_t place, int64_t count) HWY_ATTR {
        // The next block arrives during this arithmetic.
        prefetch(x, i + block_elements);
        prefetch(output, i + block_elements);
        if (kIsGradient) prefetch(y, i + block_elements);
        if (kIsGradient) prefetch(dy, i + block_elements);
        const V norm = hn::Load(kD, norms + place);
        const V v = load((kIsGradient ? dy : x) + i, count);
        store(hn::Mul(v, inverse_power(norm)), output + i, count);
        if (kIsGradient) store(divide(hn::Mul(v, load(y + i, count)), norm), terms + place, count);
      });
    };
    const bool is_tame = kHasEstimates && shape.scale >= 0 && shape.bias > 1 / kTameLimit &&
                         hn::AllTrue(kD, hn::Lt(largest, hn::Set(kD, kTameLimit)));
    if (is_tame && shape.beta == 0.75F) {
      normalize([](V norm) HWY_ATTR { return inverse_three_quarters(norm); });
    } else if (is_tame && shape.beta == 0.5F) {
      normalize([](V norm) HWY_ATTR { return inverse_root(norm); });
    } else {
      normalize([&](V norm) HWY_ATTR { return general_power(norm, shape.beta); });
    }
    if (!kIsGradient) continue;
    for_block(shape, first, end, [&](int64_t i, int64_t place, int64_t count) HWY_ATTR {
      const V sum = window_sum(terms + place - shape.above, size);
      const V weight = hn::Mul(pull, load(x + i, count));
      store(hn::NegMulAdd(weight, sum, load(output + i, count)), output + i, count);
    });
  }
}

LrnLoop f32_loop(bool is_gradient) { return is_gradient ? lrn_f32<true> : lrn_f32<false>; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {
namespace {

constexpr int64_t kWidestVector = 16;
constexpr int64_t kBlockElements = 512;
constexpr int64_t kGrainElements = 16384;

// The sum of term(k) from c - below to c + above, within the channels.
template <class Term>
double clipped_sum(int64_t c, int64_t below, int64_t above, int64_t channels, const Term& term) {
  double sum = 0;
  for (int64_t k = std::max<int64_t>(c - below, 0); k <= std::min(c + above, channels - 1); ++k) {
    sum += term(k);
  }
  return sum;
}

void lrn_f64(const LrnShape& shape, const LrnOperands& operands, int64_t pixels) {
  const int64_t channels = shape.channels;
  const auto* const x = static_cast<const double*>(operands.x);
  const auto* const y = static_cast<const double*>(operands.y);
  const auto* const dy = static_cast<const double*>(operands.dy);
  auto* const output = static_cast<double*>(operands.output);
  auto* const terms = static_cast<double*>(operands.scratch);
  for (int64_t first = 0; first < pixels * channels; first += channels) {
    const auto square = [&](int64_t k) { return x[first + k] * x[first + k]; };
    for (int64_t c = 0, i = first; c < channels; ++c, ++i) {
      const double norm =
          shape.bias + shape.scale * clipped_sum(c, shape.below, shape.above, channels, square);
      output[i] = (dy != nullptr ? dy[i] : x[i]) * std::pow(norm, -static_cast<double>(shape.beta));
      if (dy != nullptr) terms[c] = dy[i] * y[i] / norm;
    }
    const auto term = [&](int64_t k) { return terms[k]; };
    for (int64_t c = 0; dy != nullptr && c < channels; ++c) {
      output[first + c] -= 2.0 * shape.scale * shape.beta * x[first + c] *
                           clipped_sum(c, shape.above, shape.below, channels, term);
    }
  }
}

LrnShape shape_of(const LrnGeometry& op, int64_t channels) {
  const int64_t gap = round_up(std::max(op.below, op.above), kWidestVector);
  const int64_t pitch = round_up(channels, kWidestVector) + gap;
  return {op, channels, gap, pitch, ceil_div(kBlockElements, pitch)};
}

class LrnKernel final : public Kernel {
 public:
  LrnKernel(const LrnGeometry& op, const TensorDesc& x, LrnLoop loop, ThreadPool& pool)
      : shape_(shape_of(op, x.dims.back())),
        pixels_(x.count() / shape_.channels),
        pixel_bytes_(shape_.channels * size_of(x.dtype)),
        loop_(loop),
        pool_(pool) {}

  int64_t scratch_bytes() const override { return pool_.threads() * slot_bytes(); }

  void run(const Launch& launch) const override {
    const auto task = [&](int64_t begin, int64_t end, int slot) {
      const int64_t offset = begin * pixel_bytes_;
      const auto input = [&](size_t i) -> const void* {
        return i < launch.inputs.size() ? launch.inputs[i].as() + offset : nullptr;
      };
      const LrnOperands operands{input(0), input(1), input(2), launch.outputs[0].as() + offset,
                                 launch.scratch.as() + slot * slot_bytes()};
      loop_(shape_, operands, end - begin);
    };
    pool_.for_ranges(pixels_, ceil_div(kGrainElements, shape_.channels), task);
  }

 private:
  // Three buffers of f32, or one of f64.
  int64_t slot_bytes() const { return 3 * shape_.buffer_elements() * size_of(DType::kF32); }

  LrnShape shape_;
  int64_t pixels_;
  int64_t pixel_bytes_;
  LrnLoop loop_;
  ThreadPool& pool_;
};

KernelPtr prepare_lrn(const LrnGeometry& op, const KernelSpec& spec, const Machine& machine) {
  const TensorDesc& x = spec.inputs[0];
  if (x.dtype != DType::kF32 && x.dtype != DType::kF64) return nullptr;
  const bool is_gradient = spec.inputs.size() > 1;
  const LrnLoop loop =
      x.dtype == DType::kF32 ? WEFT_FOR_SIMD(machine.simd, f32_loop)(is_gradient) : lrn_f64;
  return std::make_unique<LrnKernel>(op, x, loop, machine.pool);
}

}  // namespace

KernelPtr prepare(const Lrn& op, const KernelSpec& spec, const Machine& machine) {
  return prepare_lrn(op, spec, machine);
}

KernelPtr prepare(const LrnGrad& op, const KernelSpec& spec, const Machine& machine) {
  return prepare_lrn(op, spec, machine);
}

}  // namespace weft::cpu
#endif
