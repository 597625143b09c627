// Plans pools and local response normalisation, and their gradients.
#include "opencl/kernels.h"

namespace weft::opencl {
namespace {

// `x` and `y` are the pool's input and output; the job has tasks for each pixel of `covered`.
Job pool_job(const Plan& plan, const char* function, const PoolGeometry& op, const TensorDesc& x,
             const TensorDesc& y, const TensorDesc& covered, std::vector<Operand> operands) {
  const DType dtype = computed_as(x.dtype);
  const int64_t channels = x.dims[3];
  const int64_t block = plan.block(channels, plan.width(dtype));
  Job job{plan.source(function), covered.dims.product(0, 3) * ceil_div(channels, block)};
  job.source.store_as("X_TYPE", x.dtype).store_as("Y_TYPE", y.dtype);
  job.source.use_vectors(dtype, plan.width(dtype)).include({"combine", "pool"});
  append(job.shape, op.window, x.dims, y.dims);
  append(job.shape, {op.window.height.pad_after, op.window.width.pad_after, channels, block,
                     op.kind == PoolKind::kMax, op.count_include_pad});
  job.operands = std::move(operands);
  return job;
}

Job lrn_job(const Plan& plan, const char* function, const LrnGeometry& op,
            std::vector<Operand> operands) {
  const TensorDesc& x = plan.spec().inputs[0];
  const int64_t channels = x.dims.back();
  const int width = plan.width(x.dtype);
  return {plan.source(function).use_vectors(x.dtype, width).include({"lrn"}),
          x.count() / channels * ceil_div(channels, width),
          {channels, op.below, op.above, op.bias, op.scale, op.beta},
          std::move(operands)};
}

}  // namespace

std::string add_jobs(const Pool& op, Plan& plan) {
  const TensorDesc& y = plan.spec().outputs[0];
  plan.add(pool_job(plan, "pool", op, plan.spec().inputs[0], y, y, {plan.input(0), plan.output()}));
  return {};
}

std::string add_jobs(const PoolGrad& op, Plan& plan) {
  const TensorDesc& dy = plan.spec().inputs[0];
  const TensorDesc& dx = plan.spec().outputs[0];
  Operand winners;
  if (op.kind == PoolKind::kMax) {
    winners = plan.scratch(dy.count(), dy.dtype);
    plan.add(pool_job(plan, "pool_winners", op, dx, dy, dy, {plan.input(1), winners}));
  }
  plan.add(
      pool_job(plan, "pool_gradient", op, dx, dy, dx, {plan.input(0), winners, plan.output()}));
  return {};
}

std::string add_jobs(const Lrn& op, Plan& plan) {
  plan.add(lrn_job(plan, "lrn", op, {plan.input(0), plan.output()}));
  return {};
}

std::string add_jobs(const LrnGrad& op, Plan& plan) {
  const TensorDesc& dx = plan.spec().outputs[0];
  const Operand x = plan.input(0);
  const Operand dy = plan.input(2);
  const Operand ratios = plan.scratch(dx.count(), dx.dtype);
  plan.add(lrn_job(plan, "lrn_ratios", op, {x, plan.input(1), dy, ratios}));
  plan.add(lrn_job(plan, "lrn_gradient", op, {x, dy, ratios, plan.output()}));
  return {};
}

}  // namespace weft::opencl
