#include "opencl/nest.h"

#include <algorithm>

namespace weft::opencl {
namespace {

constexpr size_t kUsualRank = 4;
constexpr int64_t kBlockElements = 4096;
// Few enough cache lines to stay while a transposing block walks across them.
constexpr int64_t kTransposingColumns = 64;

bool transposes(const std::vector<Loop>& loops, size_t operands) {
  for (size_t i = 0; i < operands; ++i) {
    const int64_t outer = std::abs(loops[1].strides[i]);
    if (outer > 0 && outer < std::abs(loops[0].strides[i])) return true;
  }
  return false;
}

}  // namespace

void start_nest(Job& job, const Plan& plan, std::vector<Loop> loops, size_t operands,
                size_t max_rank, int width) {
  loops.resize(loops.size() <= kUsualRank ? kUsualRank : max_rank);
  job.source.define("RANK", loops.size()).define("OPERANDS", operands).include({"nest"});

  int64_t columns = plan.block(loops[0].count, width);
  int64_t rows = 1;
  if (plan.tuning().is_contiguous()) {
    if (transposes(loops, operands) && loops[1].count >= 16) {
      columns = std::min(columns, kTransposingColumns);
    }
    rows = std::max<int64_t>(1, kBlockElements / columns);
  }
  const int64_t column_blocks = ceil_div(loops[0].count, columns);
  const int64_t row_blocks = ceil_div(loops[1].count, rows);
  job.tasks = column_blocks * row_blocks;
  for (size_t axis = 2; axis < loops.size(); ++axis) job.tasks *= loops[axis].count;

  append(job.shape, {columns, rows, column_blocks, row_blocks});
  for (const Loop& loop : loops) job.shape.emplace_back(loop.count);
  for (size_t i = 0; i < operands; ++i) {
    for (const Loop& loop : loops) job.shape.emplace_back(loop.strides[i]);
  }
}

}  // namespace weft::opencl
