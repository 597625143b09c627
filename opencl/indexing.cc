// Plans gathers, scatters, the writing of rows, and checks of a range.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/stored_matrix.h"

namespace weft::opencl {
namespace {

// Gather's and Scatter's data as [outer, extent, inner], with `inner` in words.
AxisSplit split_words(const TensorDesc& data, int axis, DType word) {
  return {data.dims.product(0, axis), data.dims[axis],
          data.dims.product(axis + 1, data.rank()) * words_in(data.dtype, word)};
}

Source indexing_source(const Plan& plan, const char* function, DType word) {
  return plan.source(function)
      .use_vectors(word, plan.width(word))
      .include({"combine", "status", "indexing"});
}

int64_t combine_code(ScatterOp op) {
  switch (op) {
    case ScatterOp::kAdd: return static_cast<int64_t>(Combine::kSum);
    case ScatterOp::kMul: return static_cast<int64_t>(Combine::kProduct);
    case ScatterOp::kMax: return static_cast<int64_t>(Combine::kMax);
    case ScatterOp::kMin: return static_cast<int64_t>(Combine::kMin);
    case ScatterOp::kReplace: break;
  }
  return -1;
}

// Gives the pairs of a position and an update's number, in that order.
Operand add_sorting(Plan& plan, const AxisSplit& split) {
  const TensorDesc& indices = plan.spec().inputs[1];
  const int64_t count = indices.count();
  Operand runs = plan.scratch(2 * count, DType::kI64);
  Operand merged = plan.scratch(2 * count, DType::kI64);
  const Source source =
      indexing_source(plan, "sort_updates", DType::kU32).include({"sort_updates"});
  for (int64_t width = 1; width < count; width *= 2) {
    plan.add({source,
              count,
              {split.extent, 0, count, size_of(indices.dtype) / 4, width, 0, 0},
              {plan.input(1), runs, merged, plan.status()}});
    std::swap(runs, merged);
  }
  return runs;
}

std::string add_lookup(Plan& plan, const StoredWeights& table) {
  constexpr int kWidth = 4;
  const Dims& dims = plan.spec().inputs[0].dims;
  const TensorDesc& indices = plan.spec().inputs[1];
  const int64_t block = plan.block(dims[1], 1);
  Source source = plan.source("stored_lookup");
  source.use_vectors(DType::kF32, kWidth).include({"combine", "status", "indexing"});
  table.form.describe(source);
  plan.add({source.include({"stored_lookup"}),
            indices.count() * ceil_div(dims[1], block),
            {dims[0], dims[1], indices.count(), size_of(indices.dtype) / 4, block, 0, 0},
            {table.operand, plan.input(1), plan.output(), plan.status()}});
  return table.form.name();
}

}  // namespace

std::string add_jobs(const Gather& op, Plan& plan) {
  const TensorDesc& data = plan.spec().inputs[0];
  if (op.axis == 0 && data.rank() == 2) {
    if (const auto table = store_matrix(plan, 0, true, op.shares_table))
      return add_lookup(plan, *table);
  }
  const TensorDesc& indices = plan.spec().inputs[1];
  const DType word = word_of(data.dtype);
  const AxisSplit split = split_words(data, op.axis, word);
  const int64_t block = plan.block(split.inner, 1);
  plan.add({indexing_source(plan, "gather_rows", word),
            split.outer * indices.count() * ceil_div(split.inner, block),
            {split.extent, split.inner, indices.count(), size_of(indices.dtype) / 4, block, 0, 0},
            {plan.input(0), plan.input(1), plan.output(), plan.status()}});
  return {};
}

std::string add_jobs(const Scatter& op, Plan& plan) {
  const TensorDesc& data = plan.spec().inputs[0];
  const TensorDesc& indices = plan.spec().inputs[1];
  const DType word = op.op == ScatterOp::kReplace ? word_of(data.dtype) : data.dtype;
  const AxisSplit split = split_words(data, op.axis, word);
  const int64_t block = plan.block(split.inner, plan.width(word));
  const int64_t lines = split.outer * ceil_div(split.inner, block);
  // Every part reads all the indices, so a CPU takes no more parts than it has cores. A GPU needs
  // many, and so sorts any but a few indices first.
  constexpr int64_t kMaxUnsorted = 256;
  const bool sorts = !plan.tuning().is_contiguous() && indices.count() > kMaxUnsorted;
  const int64_t wanted =
      plan.tuning().is_contiguous() ? plan.device().compute_units : plan.saturating_items();
  const int64_t part = sorts ? 1 : ceil_div(split.extent, ceil_div(wanted, lines));
  const Operand targets = sorts ? add_sorting(plan, split) : plan.input(1);
  plan.add({indexing_source(plan, "scatter_rows", word).define("SORTED", sorts),
            lines * ceil_div(split.extent, part),
            {split.extent, split.inner, indices.count(), size_of(indices.dtype) / 4, block, part,
             combine_code(op.op)},
            {plan.input(0), targets, plan.input(2), plan.output(), plan.status()}});
  return sorts ? "sorted" : "";
}

std::string add_jobs(const WriteRows& op, Plan& plan) {
  constexpr const char* kSubject = "write_rows: a position";
  constexpr int kUsualRank = 4;
  const KernelSpec& spec = plan.spec();
  const TensorDesc& y = spec.outputs[0];
  const bool is_in_place = spec.inputs.size() > 3;
  const int64_t count = spec.inputs[1].dims[op.axis];
  // In place, the tasks go through the new rows, and otherwise through all.
  Dims dims = y.dims;
  if (is_in_place) dims[op.axis] = std::max<int64_t>(count, 1);
  const int64_t block = op.axis == y.rank() - 1 ? 1 : plan.block(dims.back(), 1);
  const int rank = y.rank() <= kUsualRank ? kUsualRank : kMaxRank;

  Job job{plan.source(is_in_place ? "write_in_place" : "write_rows"),
          dims.product(0, y.rank() - 1) * ceil_div(dims.back(), block),
          {spec.inputs[0].dims[op.axis], count, y.dims[op.axis], y.rank() - 1 - op.axis,
           y.rank() - 1, block, op.wraps, subject_code(kSubject)}};
  job.source.define("T", size_of(y.dtype) == 8 ? "uint2" : type_of(bits_of(y.dtype)));
  job.source.define("RANK", rank).include({"status", "write_rows"});
  const Dims saved = TensorDesc::row_major(y.dtype, dims).strides;
  for (int axis = y.rank() - 1; axis >= y.rank() - rank; --axis) {
    const auto at = [&](const Dims& values, int64_t absent) {
      return axis >= 0 ? values[axis] : absent;
    };
    append(job.shape, {at(dims, 1), at(is_in_place ? saved : spec.inputs[0].strides, 0),
                       at(spec.inputs[1].strides, 0), at(y.strides, 0)});
  }
  if (!is_in_place) {
    job.operands = {plan.input(0), plan.input(1), plan.input(2), plan.output(),
                    plan.status(kSubject)};
    plan.add(job);
    return {};
  }
  const Operand record = plan.scratch(2 * dims[0], DType::kI64);
  const Operand old_rows = plan.scratch(dims.product(), y.dtype);
  job.operands = {plan.input(1), plan.input(2), plan.input(3),        plan.output(),
                  record,        old_rows,      plan.status(kSubject)};
  plan.add(job);
  job.source.function = "restore_rows";
  job.operands = {plan.output(), record, old_rows};
  plan.set_undoing(job);
  return "in_place";
}

std::string add_jobs(const CheckRange& op, Plan& plan) {
  plan.add({plan.source("check_range").include({"status", "check_range"}),
            plan.spec().outputs[0].count(),
            {subject_code(op.what)},
            {plan.input(0), plan.input(1), plan.input(2), plan.output(), plan.status(op.what)}});
  return {};
}

}  // namespace weft::opencl
