// Plans copies and resizes.
#include <algorithm>

#include "opencl/kernels.h"
#include "opencl/nest.h"

namespace weft::opencl {
namespace {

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

}  // namespace weft::opencl
