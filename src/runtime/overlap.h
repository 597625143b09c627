// Finds an output that shares memory with an input or another output, in O(n log n) time.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/core/tensor.h"

namespace weft {

class OverlapFinder {
 public:
  // For up to this many tensors, `find` allocates nothing.
  explicit OverlapFinder(size_t capacity) { ranges_.reserve(capacity); }

  // The index of such an output. Null tensors are passed over.
  std::optional<size_t> find(std::span<const Tensor* const> inputs,
                             std::span<const Tensor* const> outputs);

 private:
  struct Range {
    uintptr_t space = 0;  // 0 for the host; each device buffer has its own
    uint64_t begin = 0;
    uint64_t end = 0;
    std::optional<size_t> output;
  };

  void add(const Tensor* tensor, std::optional<size_t> output);

  std::vector<Range> ranges_;
};

}  // namespace weft
