// Plans the work along an axis: reductions, softmax, running sums and top-k.
#include <algorithm>

#include "opencl/kernels.h"

namespace weft::opencl {
namespace {

// The most values that one lane adds up in a row. Longer sums take several passes, which keeps them
// accurate and gives a single long line to the whole device.
constexpr int64_t kLongestChain = 256;
// A work-group shares a line of ordered work from this many values for each of its items.
constexpr int64_t kLeastStretch = 4;

AxisSplit split_input(const Plan& plan, int axis) {
  return split_at(plan.spec().inputs[0], axis_bit(axis));
}

// A short row is not worth a whole work-group, nor the folding of its lanes.
bool goes_along_rows(const Plan& plan, const AxisSplit& split) {
  return split.inner == 1 && split.extent * 4 >= plan.tuning().group;
}

// A job of kernels/reduce.cl, without its operands and the last two fields of its shape.
Job line_job(const Plan& plan, const char* function, const AxisSplit& split, int64_t part,
             DType x_dtype, DType y_dtype) {
  const DType dtype = computed_as(x_dtype);
  const int width = plan.width(dtype);
  Job job{plan.source(function),
          split.outer * ceil_div(split.extent, part) * ceil_div(split.inner, width),
          {split.extent, split.inner, part}};
  job.source.is_cooperative = goes_along_rows(plan, split);
  job.source.define("ALONG_ROWS", job.source.is_cooperative);
  job.source.store_as("X_TYPE", x_dtype).store_as("Y_TYPE", y_dtype);
  job.source.use_vectors(dtype, width).include({"combine", "reduce"});
  return job;
}

Combine combine_of(ReduceOp op) {
  switch (op) {
    case ReduceOp::kProduct: return Combine::kProduct;
    case ReduceOp::kMax: return Combine::kMax;
    case ReduceOp::kMin: return Combine::kMin;
    default: return Combine::kSum;
  }
}

void add_ordered(Plan& plan, const char* function, int axis, DType dtype, bool first_flag,
                 bool second_flag) {
  const AxisSplit split = split_input(plan, axis);
  const int64_t lines = split.outer * split.inner;
  Source source = plan.source(function);
  source.is_cooperative =
      lines < plan.saturating_items() && split.extent >= kLeastStretch * source.group;
  if (source.group == 1) source.is_cooperative = false;
  source.define("T", type_of(dtype)).define("TEAM", source.is_cooperative ? source.group : 1);
  plan.add({source.include({"ordered"}),
            lines,
            {split.extent, split.inner, first_flag, second_flag},
            {plan.input(0), plan.output()}});
}

}  // namespace

std::string add_jobs(const Reduce& op, Plan& plan) {
  DType dtype = plan.spec().inputs[0].dtype;
  AxisSplit split = split_at(plan.spec().inputs[0], op.axes);
  const int64_t divisor = op.op == ReduceOp::kMean ? split.extent : 1;
  Operand x = plan.input(0);
  for (bool is_last = false; !is_last;) {
    const int64_t lanes = int64_t{plan.tuning().group} * plan.width(dtype);
    const int64_t part = kLongestChain * (goes_along_rows(plan, split) ? lanes : 1);
    const int64_t parts = ceil_div(split.extent, part);
    is_last = parts == 1;
    const DType y_dtype = is_last ? plan.spec().outputs[0].dtype : computed_as(dtype);
    const Operand y =
        is_last ? plan.output() : plan.scratch(split.outer * parts * split.inner, y_dtype);
    Job job = line_job(plan, "reduce", split, part, dtype, y_dtype);
    append(job.shape, {static_cast<int>(combine_of(op.op)), is_last ? divisor : 1});
    job.operands = {x, y};
    plan.add(job);
    x = y;
    dtype = y_dtype;
    split.extent = parts;
  }
  return {};
}

std::string add_jobs(const Softmax& op, Plan& plan) {
  const DType dtype = plan.spec().inputs[0].dtype;
  const AxisSplit split = split_input(plan, op.axis);
  Job job = line_job(plan, "softmax", split, split.extent, dtype, dtype);
  append(job.shape, {op.log, 1});
  job.operands = {plan.input(0), plan.output()};
  plan.add(job);
  return {};
}

std::string add_jobs(const ArgReduce& op, Plan& plan) {
  add_ordered(plan, "arg_reduce", op.axis, plan.spec().inputs[0].dtype, op.largest,
              op.last_of_ties);
  return {};
}

std::string add_jobs(const Scan& op, Plan& plan) {
  const DType dtype = plan.spec().inputs[0].dtype;
  // Unsigned sums wrap.
  add_ordered(plan, "scan", op.axis, is_float(dtype) ? dtype : bits_of(dtype), op.reverse,
              op.exclusive);
  return {};
}

std::string add_jobs(const TopK& op, Plan& plan) {
  const TensorDesc& x = plan.spec().inputs[0];
  const AxisSplit split = split_input(plan, op.axis);
  const int64_t k = plan.spec().outputs[0].dims[op.axis];
  const Source source = plan.source("top_k").define("T", type_of(x.dtype)).include({"top_k"});
  Operand runs = plan.scratch(x.count(), DType::kI64);
  Operand merged = plan.scratch(x.count(), DType::kI64);
  for (int64_t width = 1; width == 1 || width < split.extent; width *= 2) {
    plan.add({source,
              split.outer * split.inner * ceil_div(split.extent, width) * std::min(width, k),
              {split.extent, split.inner, k, width, op.largest},
              {plan.input(0), runs, merged, plan.output(0), plan.output(1)}});
    std::swap(runs, merged);
  }
  return {};
}

}  // namespace weft::opencl
