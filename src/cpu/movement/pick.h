// Copies slices chosen by a list of indices, for gathers and nearest-neighbour resizes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::cpu {

// A source of [lines, extent] slices, and `count` indices in [-extent, extent).
struct Picks {
  const std::byte* source = nullptr;
  int64_t extent = 0;
  int64_t slice_bytes = 0;
  const void* indices = nullptr;
  bool indices_are_i64 = false;
  int64_t count = 0;
};

// Writes slices [begin, end) of the target, which has [lines, count] of them.
void pick_slices(const Picks& picks, int64_t begin, int64_t end, std::byte* target);

}  // namespace weft::cpu
