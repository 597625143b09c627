// The start of each hash that stands for something from a model file. Hash is not cryptographic, so
// from a known start a file could give two constants one key, and a kernel the wrong one's memory.
#pragma once

#include "src/core/hash.h"
#include "src/core/system.h"

namespace weft {

// The same throughout a process, and unknown outside it.
inline Hash secret_hash() {
  static const Hash kStart = Hash().add(now_ns()).add(reinterpret_cast<uintptr_t>(&kStart));
  return kStart;
}

}  // namespace weft
