// What is made from a model's constants, shared by all of its executables.
#pragma once

#include <map>
#include <memory>

#include "src/compiler/magnitudes.h"
#include "src/core/buffer.h"
#include "src/core/fork_safe.h"
#include "src/core/function_ref.h"
#include "src/core/hash.h"

namespace weft {

// It keeps nothing alive: a buffer goes with the last executable that uses it.
// Thread-safe. The work is done outside the lock, so racing callers may each do it.
class WeightCache {
 public:
  ~WeightCache() {
    mutex_.forget_if_abandoned(entries_);
    mutex_.forget_if_abandoned(magnitudes_);
  }

  BufferPtr find_or_make(const Hash& key, FunctionRef<BufferPtr()> make) {
    std::unique_lock lock(mutex_);
    if (BufferPtr buffer = entries_[key].lock()) return buffer;
    lock.unlock();
    BufferPtr made = make();
    const std::lock_guard relock(mutex_);
    std::weak_ptr<Buffer>& entry = entries_[key];
    if (BufferPtr winner = entry.lock()) return winner;
    entry = made;
    return made;
  }

  // Remembered, because finding them reads the whole constant.
  Magnitudes magnitudes(const Engine& engine, const Constant& constant) {
    std::unique_lock lock(mutex_);
    const auto found = magnitudes_.find(constant.key);
    if (found != magnitudes_.end()) return found->second;
    lock.unlock();
    const Magnitudes result = magnitudes_of(engine, constant);
    lock.lock();
    return magnitudes_[constant.key] = result;
  }

  void forget_unused() {
    const std::lock_guard lock(mutex_);
    // A constant that each replay makes anew may have a new key each time.
    constexpr size_t kMaxRemembered = 4096;
    if (magnitudes_.size() > kMaxRemembered) magnitudes_.clear();
    // Only once the table has doubled, since a model may compile very many segments.
    if (entries_.size() <= 2 * last_size_) return;
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    last_size_ = entries_.size();
  }

 private:
  Mutex mutex_;
  std::map<Hash, std::weak_ptr<Buffer>> entries_;
  std::map<Hash, Magnitudes> magnitudes_;
  size_t last_size_ = 0;
};

}  // namespace weft
