// The device buffers made from a model's constants, shared by all of its executables.
#pragma once

#include <map>
#include <memory>

#include "src/core/buffer.h"
#include "src/core/function_ref.h"
#include "src/core/hash.h"

namespace weft {

// It keeps nothing alive: a buffer goes with the last executable that uses it. Not thread-safe.
class WeightCache {
 public:
  BufferPtr find_or_make(const Hash& key, FunctionRef<BufferPtr()> make) {
    std::weak_ptr<Buffer>& entry = entries_[key];
    BufferPtr buffer = entry.lock();
    if (!buffer) entry = buffer = make();
    return buffer;
  }

  void forget_unused() {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
  }

 private:
  std::map<Hash, std::weak_ptr<Buffer>> entries_;
};

}  // namespace weft
