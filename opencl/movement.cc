// Plans copies, gathers, scatters and resizes.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/nest.h"

namespace weft::opencl {
namespace {

// What a kernel moves bits as. Words of 32 bits at most work on any device, and need fewer
// programs.
DType word_of(DType dtype) { return size_of(dtype) == 8 ? DType::kU32 : bits_of(dtype); }

int64_t words_in(DType dtype, DType word) { return size_of(dtype) / size_of(word); }

// Gather's and Scatter's data as [outer, extent, inner], with `inner` in words.
AxisSplit split_words(const TensorDesc& data, int axis, DType word) {
  return {data.dims.product(0, axis), data.dims[axis],
          data.dims.product(axis + 1, data.rank()) * words_in(data.dtype, word)};
}

Source indexing_source(const Plan& plan, const char* function, DType word) {
  return plan.source(function).use_vectors(word, plan.width(word)).include({"combine", "indexing"});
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

template <class Stored, class Given>
void append_as(std::string& bytes, const std::vector<Given>& values) {
  for (const Given value : values) {
    const auto stored = static_cast<Stored>(value);
    bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
  }
}

// As kernels/resize.cl expects it.
std::string resize_table(const Resize& op, DType word) {
  std::string table;
  for (const ResizeTaps* taps : {op.rows.get(), op.columns.get()}) {
    if (word == DType::kF32) append_as<float>(table, taps->weights);
    if (word == DType::kF64) append_as<double>(table, taps->weights);
  }
  for (const ResizeTaps* taps : {op.rows.get(), op.columns.get()}) {
    append_as<int32_t>(table, taps->first);
    append_as<int32_t>(table, taps->indices);
  }
  return table;
}

}  // namespace

std::vector<Job> jobs_for(const Copy& op, Plan& plan) {
  const DType dtype = plan.spec().outputs[0].dtype;
  std::vector<Job> jobs;
  for (const CopyRegion& region : op.regions) {
    std::vector<Loop> loops;
    for (size_t i = region.loops.size(); i-- > 0;) {
      const CopyLoop& loop = region.loops[i];
      loops.push_back({loop.count, {loop.target_stride, loop.source_stride}});
    }
    Job& job = jobs.emplace_back(Job{plan.source("copy_region")});
    const int width = size_of(dtype) < 4 ? 4 : 1;
    start_nest(job, plan, std::move(loops), 2, CopyRegion::kMaxLoops, width);
    job.source.include({"copy"});
    job.shape.emplace_back(size_of(dtype));
    job.operands = {plan.output().plus(region.target_offset, dtype),
                    plan.input(region.input).plus(region.source_offset, dtype)};
  }
  return jobs;
}

std::vector<Job> jobs_for(const Resize& op, Plan& plan) {
  const TensorDesc& x = plan.spec().inputs[0];
  const TensorDesc& y = plan.spec().outputs[0];
  const bool copies_bits = op.picks_only && x.dtype == y.dtype;
  const DType word = copies_bits ? word_of(x.dtype) : computed_as(x.dtype);
  const AxisSplit split = op.split(x, y);
  const int64_t inner = split.inner * (copies_bits ? words_in(x.dtype, word) : 1);
  const int64_t block = plan.block(inner, plan.width(word));
  const int64_t rows = y.dims[op.axis];
  const int64_t columns = y.dims[op.axis + 1];
  const size_t row_taps = op.rows->indices.size();
  const size_t column_taps = op.columns->indices.size();
  const std::string table = resize_table(op, word);

  Source source = plan.source("resize");
  if (!copies_bits) source.store_as("X_TYPE", x.dtype).store_as("Y_TYPE", y.dtype);
  source.use_vectors(word, plan.width(word)).include({"resize"});
  return {{source,
           split.outer * rows * columns * ceil_div(inner, block),
           {x.dims[op.axis], rows, row_taps, x.dims[op.axis + 1], columns, column_taps, inner,
            block, copies_bits ? 0 : row_taps + column_taps},
           {plan.input(0), plan.output(), plan.table(table.data(), table.size())}}};
}

std::string add_jobs(const Gather& op, Plan& plan) {
  const TensorDesc& data = plan.spec().inputs[0];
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
  // Every part reads all the indices, so a CPU takes no more parts than it has cores.
  const int64_t wanted =
      plan.tuning().is_contiguous() ? plan.device().compute_units : plan.saturating_items();
  const int64_t part = ceil_div(split.extent, ceil_div(wanted, lines));
  plan.add({indexing_source(plan, "scatter_rows", word),
            lines * ceil_div(split.extent, part),
            {split.extent, split.inner, indices.count(), size_of(indices.dtype) / 4, block, part,
             combine_code(op.op)},
            {plan.input(0), plan.input(1), plan.input(2), plan.output(), plan.status()}});
  return {};
}

}  // namespace weft::opencl
