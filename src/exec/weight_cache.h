// What is made from a model's constants, shared by all of its executables.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "src/core/buffer.h"
#include "src/core/function_ref.h"
#include "src/core/hash.h"
#include "src/exec/magnitudes.h"
#include "src/os/fork_safe.h"

namespace weft {

// It keeps nothing alive: a buffer or a kernel goes with the last executable that uses it.
// Thread-safe. The work is done outside the lock, so racing callers may each do it.
class WeightCache {
 public:
  ~WeightCache() {
    mutex_.forget_if_abandoned(entries_);
    mutex_.forget_if_abandoned(magnitudes_);
  }

  // Things of different types must have different keys.
  template <class T>
  std::shared_ptr<T> find_or_make(const Hash& key, FunctionRef<std::shared_ptr<T>()> make) {
    std::unique_lock lock(mutex_);
    if (const auto found = entries_[key].lock()) return std::static_pointer_cast<T>(found);
    lock.unlock();
    std::shared_ptr<T> made = make();
    const std::lock_guard relock(mutex_);
    std::weak_ptr<void>& entry = entries_[key];
    if (const auto winner = entry.lock()) return std::static_pointer_cast<T>(winner);
    entry = made;
    if constexpr (std::is_same_v<T, Buffer>) ++buffers_made_;
    return made;
  }

  int64_t buffers_made() {
    const std::lock_guard lock(mutex_);
    return buffers_made_;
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
  struct LowWord {
    size_t operator()(const Hash& key) const noexcept { return static_cast<size_t>(key.low); }
  };

  Mutex mutex_;
  std::unordered_map<Hash, std::weak_ptr<void>, LowWord> entries_;
  std::map<Hash, Magnitudes> magnitudes_;
  size_t last_size_ = 0;
  int64_t buffers_made_ = 0;
};

}  // namespace weft
