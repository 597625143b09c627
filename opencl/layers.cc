// Plans norms and rotary embedding.
#include "opencl/kernels.h"

namespace weft::opencl {

std::string add_jobs(const Norm& op, Plan& plan) {
  const KernelSpec& spec = plan.spec();
  const int64_t extent = spec.inputs[0].dims.back();
  const auto given = [&](size_t i) { return i < spec.inputs.size() ? plan.input(i) : Operand(); };
  Source source = plan.team_source("norm");
  source.use_vectors(DType::kF32, plan.width(DType::kF32)).include({"team", "norm"});
  plan.add({source,
            spec.inputs[0].count() / extent,
            {extent, op.epsilon, op.centers, spec.inputs.size() > 1, spec.inputs.size() > 2},
            {plan.input(0), given(1), given(2), plan.output()}});
  if (spec.inputs[0].count() == extent && !op.centers && spec.inputs.size() == 2) {
    plan.gives_row({extent, true, op.epsilon});
  }
  return {};
}

std::string add_jobs(const Rotary& op, Plan& plan) {
  constexpr int kUsualRank = 4;
  const KernelSpec& spec = plan.spec();
  const TensorDesc& y = spec.outputs[0];
  const int width = plan.width(DType::kF32);
  const int64_t features = y.dims.back();
  const bool has_angle_for_each = spec.inputs[1].dims.back() == features;
  const int64_t pairs = has_angle_for_each ? features / 2 : spec.inputs[1].dims.back();
  const int64_t pieces = ceil_div(pairs, width) + ceil_div(features - 2 * pairs, 2 * width);
  const int rank = y.rank() - 1 <= kUsualRank ? kUsualRank : kMaxRank - 1;
  Job job{plan.source("rotary"),
          y.count() / features * pieces,
          {features, pairs, op.interleaved, has_angle_for_each},
          {plan.input(0), plan.input(1), plan.input(2), plan.output()}};
  job.source.define("RANK", rank).use_vectors(DType::kF32, width).include({"rotary"});
  for (int axis = y.rank() - 2; axis >= y.rank() - 1 - rank; --axis) {
    job.shape.emplace_back(axis >= 0 ? y.dims[axis] : 1);
    for (const TensorDesc& input : spec.inputs) job.shape.emplace_back(stride_along(input, axis));
    job.shape.emplace_back(stride_along(y, axis));
  }
  plan.add(job);
  return {};
}

}  // namespace weft::opencl
