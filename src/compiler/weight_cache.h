// What is made from a model's constants, shared by all of its executables.
#pragma once

#include <map>
#include <memory>

#include "src/compiler/magnitudes.h"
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

  // Remembered, because finding them reads the whole constant.
  Magnitudes magnitudes(const Engine& engine, const Constant& constant) {
    const auto found = magnitudes_.find(constant.key);
    if (found != magnitudes_.end()) return found->second;
    return magnitudes_.emplace(constant.key, magnitudes_of(engine, constant)).first->second;
  }

  void forget_unused() {
    // A constant that each replay makes anew may have a new key each time.
    constexpr size_t kMaxRemembered = 4096;
    if (magnitudes_.size() > kMaxRemembered) magnitudes_.clear();
    // Only once the table has doubled, since a model may compile very many segments.
    if (entries_.size() <= 2 * last_size_) return;
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    last_size_ = entries_.size();
  }

 private:
  std::map<Hash, std::weak_ptr<Buffer>> entries_;
  std::map<Hash, Magnitudes> magnitudes_;
  size_t last_size_ = 0;
};

}  // namespace weft
