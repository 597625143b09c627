// Places a run's temporary buffers in as little memory as their lifetimes allow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace weft {

struct Temporary {
  int64_t bytes = 0;
  int first_step = 0;  // both ends included
  int last_step = 0;
  // Set by plan_memory.
  int arena = 0;
  int64_t offset_bytes = 0;
};

// Offsets are multiples of 64. Returns the size of each arena: there is one, unless that would be
// larger than `max_arena_bytes`. Past a few thousand temporaries it takes O(n log n) time.
std::vector<int64_t> plan_memory(std::span<Temporary> temporaries, int64_t max_arena_bytes);

}  // namespace weft
