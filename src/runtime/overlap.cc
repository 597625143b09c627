#include "src/runtime/overlap.h"

#include <algorithm>
#include <utility>

#include "src/exec/engine.h"

namespace weft {

void OverlapFinder::add(const Tensor* tensor, std::optional<size_t> output) {
  if (tensor == nullptr || tensor->count() == 0) return;
  const Buffer* buffer = tensor->buffer.get();
  const ByteRange range = byte_range(tensor->desc);
  const uint64_t begin = reinterpret_cast<uintptr_t>(buffer->host()) +
                         static_cast<uint64_t>(tensor->offset_bytes + range.first);
  ranges_.push_back({buffer->on_host() ? 0 : reinterpret_cast<uintptr_t>(buffer), begin,
                     begin + static_cast<uint64_t>(range.count), output});
}

std::optional<size_t> OverlapFinder::find(std::span<const Tensor* const> inputs,
                                          std::span<const Tensor* const> outputs) {
  ranges_.clear();
  for (const Tensor* input : inputs) add(input, std::nullopt);
  for (size_t i = 0; i < outputs.size(); ++i) add(outputs[i], i);
  std::ranges::sort(ranges_, {},
                    [](const Range& range) { return std::pair(range.space, range.begin); });
  // So far only inputs overlap, so an output that reaches this far is the furthest range.
  const Range* furthest = nullptr;
  for (const Range& range : ranges_) {
    const bool overlaps =
        furthest != nullptr && furthest->space == range.space && range.begin < furthest->end;
    if (overlaps && (range.output || furthest->output)) {
      return std::max(range.output, furthest->output);
    }
    if (!overlaps || range.end > furthest->end) furthest = &range;
  }
  return std::nullopt;
}

}  // namespace weft
