// Copies of a filter's gradient, one for each thread that sums over its own pixels. The first is
// the output itself, and the others lie at the start of the scratch.
#pragma once

#include <algorithm>

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

class PartialSums {
 public:
  // There is only one if `wanted` copies would be large beside the inputs.
  PartialSums(const KernelSpec& spec, int64_t wanted)
      : dtype_(spec.outputs[0].dtype),
        elements_(spec.outputs[0].count()),
        copy_bytes_(round_up(spec.outputs[0].bytes(), Allocator::kAlignment)) {
    const int64_t allowed_bytes =
        std::max(spec.inputs[0].bytes() / 8 + spec.inputs[1].bytes() / 8, cache_block_bytes());
    count_ = wanted - 1 <= allowed_bytes / copy_bytes_ ? wanted : 1;
  }

  int64_t count() const { return count_; }
  int64_t bytes() const { return (count_ - 1) * copy_bytes_; }

  std::byte* at(const Launch& launch, int64_t index) const {
    return index == 0 ? launch.outputs[0].as() : launch.scratch.as() + (index - 1) * copy_bytes_;
  }

  // Adds the others to the first.
  void add_up(const Launch& launch, ThreadPool& pool) const {
    constexpr int64_t kGrain = 8192;
    if (count_ == 1) return;
    pool.for_ranges(elements_, kGrain, [&](int64_t begin, int64_t end, int /*slot*/) {
      dtype_ == DType::kF32 ? add<float>(launch, {begin, end}) : add<double>(launch, {begin, end});
    });
  }

 private:
  template <class T>
  void add(const Launch& launch, Range range) const {
    T* total = launch.outputs[0].as<T>();
    for (int64_t index = 1; index < count_; ++index) {
      const T* part = reinterpret_cast<const T*>(at(launch, index));
      for (int64_t i = range.begin; i < range.end; ++i) total[i] += part[i];
    }
  }

  DType dtype_;
  int64_t elements_;
  int64_t copy_bytes_;
  int64_t count_;
};

}  // namespace weft::cpu::dense
