// Maximum and average pooling of channels-last images, and their gradients. Threads share out a
// pool's output pixels, and a gradient's input rows; pool_loops.cc does the arithmetic.
#include <algorithm>

#include "src/core/parts.h"
#include "src/cpu/kernels.h"
#include "src/cpu/movement/pool_loops.h"

namespace weft::cpu {
namespace {

constexpr double kGrainTaps = 50'000;

class PoolKernel final : public Kernel {
 public:
  PoolKernel(const PoolGeometry& op, const Dims& x, const Dims& y, bool is_gradient, PoolLoop loop,
             ThreadPool& pool)
      : shape_{{op.window.height, x[1], y[1], op.count_include_pad},
               {op.window.width, x[2], y[2], op.count_include_pad},
               x[3]},
        is_gradient_(is_gradient),
        loop_(loop),
        pool_(pool),
        items_(is_gradient ? x.product(0, 2) : y.product(0, 3)) {
    const int64_t window =
        std::min(op.window.height.size, x[1]) * std::min(op.window.width.size, x[2]);
    const double taps = static_cast<double>(y.product()) * static_cast<double>(window);
    grain_ = static_cast<int64_t>(static_cast<double>(items_) * std::min(kGrainTaps / taps, 1.0));
    // Windows that straddle two bands are searched twice.
    if (is_gradient) grain_ = std::max(grain_, 2 * std::min(shape_.height.span(), x[1] / 2));
  }

  void run(const Launch& launch) const override {
    PoolOperands operands{.target = launch.outputs[0].as()};
    operands.x = launch.inputs.back().as();
    if (is_gradient_) operands.dy = launch.inputs[0].as();
    pool_.for_ranges(items_, grain_, [&](int64_t begin, int64_t end, int /*slot*/) {
      loop_(shape_, operands, begin, end);
    });
  }

 private:
  PoolShape shape_;
  bool is_gradient_;
  PoolLoop loop_;
  ThreadPool& pool_;
  int64_t items_;
  int64_t grain_;
};

KernelPtr prepare_pool(const PoolGeometry& op, const TensorDesc& x, const TensorDesc& y,
                       bool is_gradient, const Machine& machine) {
  const PoolLoop loop = pool_loop(machine.simd, x.dtype, op.kind, is_gradient);
  if (loop == nullptr) return nullptr;
  return std::make_unique<PoolKernel>(op, x.dims, y.dims, is_gradient, loop, machine.pool);
}

}  // namespace

KernelPtr prepare(const Pool& op, const KernelSpec& spec, const Machine& machine) {
  require_part("pool");  // a chain of convolutions asks too
  return prepare_pool(op, spec.inputs[0], spec.outputs[0], false, machine);
}

KernelPtr prepare(const PoolGrad& op, const KernelSpec& spec, const Machine& machine) {
  return prepare_pool(op, spec.outputs[0], spec.inputs[0], true, machine);
}

}  // namespace weft::cpu
