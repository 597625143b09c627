// The start of each hash that stands for something from a model file. Hash is not cryptographic, so
// from a known start a file could give two constants one key, and a kernel the wrong one's memory.
#pragma once

#include <atomic>

#include "src/core/hash.h"
#include "src/os/system.h"

namespace weft {

// The same throughout a process, and unknown outside it.
inline Hash secret_hash() {
  // Set without the lock of a static's initialiser, on which the child of a fork could hang.
  static std::atomic<int64_t> first_ns = 0;
  if (int64_t unset = 0; first_ns == unset) first_ns.compare_exchange_strong(unset, now_ns());
  return Hash().add(first_ns.load()).add(reinterpret_cast<uintptr_t>(&first_ns));
}

}  // namespace weft
