// The kernels that map each line of a tensor to a line of the same length: softmax and running
// sums. Running sums of f32 are kept in f64, so that each is rounded once.
#include <cmath>
#include <type_traits>

#include "src/cpu/kernels.h"
#include "src/cpu/rows/axis_loops.h"

namespace weft::cpu {
namespace {

constexpr int64_t kGrainElements = 8192;

template <bool kLog>
void softmax_f64(const Strip& strip, const void* input, void* output) {
  const int64_t end = strip.extent * strip.inner;
  for (int64_t line = 0; line < strip.count; ++line) {
    const double* const x = static_cast<const double*>(input) + line * strip.line_stride();
    double* const y = static_cast<double*>(output) + line * strip.line_stride();
    double largest = x[0];
    for (int64_t i = 0; i < end; i += strip.inner) largest = std::max(largest, x[i]);
    double sum = 0;
    for (int64_t i = 0; i < end; i += strip.inner) sum += y[i] = std::exp(x[i] - largest);
    const double log_sum = std::log(sum);
    for (int64_t i = 0; i < end; i += strip.inner) {
      y[i] = kLog ? x[i] - largest - log_sum : y[i] / sum;
    }
  }
}

template <class T, class Sum>
void scan(const Scan& op, const Strip& strip, const void* input, void* output) {
  const auto* const x = static_cast<const T*>(input);
  auto* const y = static_cast<T*>(output);
  const auto add = [exclusive = op.exclusive, x, y](Sum& sum, int64_t at) {
    const Sum before = sum;
    sum += x[at];
    y[at] = static_cast<T>(exclusive ? before : sum);
  };
  const int64_t first = op.reverse ? (strip.extent - 1) * strip.inner : 0;
  const int64_t step = op.reverse ? -strip.inner : strip.inner;
  if (strip.inner == 1) {
    for (int64_t row = 0; row < strip.count; ++row) {
      Sum sum = 0;
      for (int64_t i = 0; i < strip.extent; ++i) add(sum, row * strip.extent + first + i * step);
    }
    return;
  }
  Sum sums[kStripColumns];
  std::fill_n(sums, strip.count, 0);
  for (int64_t row = 0; row < strip.extent; ++row) {
    for (int64_t i = 0; i < strip.count; ++i) add(sums[i], first + row * step + i);
  }
}

// Calls loop(strip, x, y).
template <class Loop>
class LineKernel final : public Kernel {
 public:
  LineKernel(const TensorDesc& x, int axis, Loop loop, ThreadPool& pool)
      : split_(split_at(x, axis_bit(axis))),
        element_bytes_(size_of(x.dtype)),
        loop_(loop),
        pool_(pool) {}

  void run(const Launch& launch) const override {
    for_strips(pool_, split_, kGrainElements, [&](const Strip& strip, const StripPlace& place) {
      const int64_t offset = place.offset(strip.extent, strip.inner) * element_bytes_;
      loop_(strip, launch.inputs[0].as() + offset, launch.outputs[0].as() + offset);
    });
  }

 private:
  AxisSplit split_;
  int64_t element_bytes_;
  Loop loop_;
  ThreadPool& pool_;
};

template <class Loop>
KernelPtr line_kernel(const TensorDesc& x, int axis, Loop loop, ThreadPool& pool) {
  return std::make_unique<LineKernel<Loop>>(x, axis, loop, pool);
}

}  // namespace

KernelPtr prepare(const Softmax& op, const KernelSpec& spec, const Machine& machine) {
  const TensorDesc& x = spec.inputs[0];
  SoftmaxLoop loop = op.log ? softmax_f64<true> : softmax_f64<false>;
  if (x.dtype == DType::kF32) {
    loop = op.log ? axis_loops(machine.simd).log_softmax : axis_loops(machine.simd).softmax;
  } else if (x.dtype != DType::kF64) {
    return nullptr;
  }
  return line_kernel(x, op.axis, loop, machine.pool);
}

KernelPtr prepare(const Scan& op, const KernelSpec& spec, const Machine& machine) {
  const auto typed_scan = by_axis_dtype(spec.inputs[0].dtype, []<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      return &scan<T, double>;
    } else {
      return &scan<std::make_unsigned_t<T>, std::make_unsigned_t<T>>;
    }
  });
  if (typed_scan == nullptr) return nullptr;
  const auto loop = [op, typed_scan](const Strip& strip, const void* x, void* y) {
    typed_scan(op, strip, x, y);
  };
  return line_kernel(spec.inputs[0], op.axis, loop, machine.pool);
}

}  // namespace weft::cpu
