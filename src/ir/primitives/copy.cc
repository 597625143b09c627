#include "src/ir/primitives/copy.h"

#include <algorithm>

namespace weft {

void add_region(Copy& copy, CopyRegion region) {
  std::vector<CopyLoop>& loops = region.loops;
  if (std::ranges::any_of(loops, [](const CopyLoop& loop) { return loop.count <= 0; })) return;
  std::erase_if(loops, [](const CopyLoop& loop) { return loop.count == 1; });
  std::ranges::sort(loops, std::greater(), &CopyLoop::target_stride);
  size_t kept = 0;
  for (const CopyLoop loop : loops) {
    const bool merges = kept > 0 &&
                        loops[kept - 1].source_stride == loop.source_stride * loop.count &&
                        loops[kept - 1].target_stride == loop.target_stride * loop.count;
    const int64_t outer_count = merges ? loops[--kept].count : 1;
    loops[kept++] = {outer_count * loop.count, loop.source_stride, loop.target_stride};
  }
  loops.resize(kept);
  copy.regions.push_back(std::move(region));
}

Copy relayout_copy(const TensorDesc& source, const TensorDesc& target) {
  CopyRegion region;
  for (int axis = 0; axis < source.rank(); ++axis) {
    region.loops.push_back({source.dims[axis], source.strides[axis], target.strides[axis]});
  }
  Copy copy;
  add_region(copy, std::move(region));
  return copy;
}

}  // namespace weft
