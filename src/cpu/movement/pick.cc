// A short slice is one or two moves of a fixed size, with no call and no branch. That is as quick
// as a vector gather, which would also load its lanes one by one.
#include "src/cpu/movement/pick.h"

#include <algorithm>
#include <cstring>

namespace weft::cpu {
namespace {

// Slices of kBytes exactly, or with kTwice of up to twice as many. 0 stands for any size.
template <class Index, int64_t kBytes, bool kTwice>
void pick_sized(const Picks& picks, int64_t begin, int64_t end, std::byte* target) {
  const int64_t bytes = kBytes == 0 || kTwice ? picks.slice_bytes : kBytes;
  const auto* indices = static_cast<const Index*>(picks.indices);
  const int64_t extent = picks.extent;
  const int64_t count = picks.count;
  const std::byte* line = picks.source + begin / count * extent * bytes;
  std::byte* to = target + begin * bytes;
  int64_t first = begin % count;
  for (int64_t left = end - begin; left > 0; line += extent * bytes, first = 0) {
    const int64_t last = std::min(count, first + left);
    for (int64_t i = first; i < last; ++i, to += bytes) {
      const int64_t index = indices[i];
      const std::byte* from = line + (index + (index < 0 ? extent : 0)) * bytes;
      std::memcpy(to, from, kBytes == 0 ? bytes : kBytes);
      if constexpr (kTwice) std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
    }
    left -= last - first;
  }
}

template <class Index>
auto pick_loop(int64_t bytes) {
  if (bytes > 32) return pick_sized<Index, 0, false>;
  if (bytes > 16) return pick_sized<Index, 16, true>;
  if (bytes > 8) return pick_sized<Index, 8, true>;
  if (bytes == 8) return pick_sized<Index, 8, false>;
  if (bytes > 4) return pick_sized<Index, 4, true>;
  if (bytes == 4) return pick_sized<Index, 4, false>;
  return bytes > 1 ? pick_sized<Index, 2, true> : pick_sized<Index, 1, false>;
}

}  // namespace

void pick_slices(const Picks& picks, int64_t begin, int64_t end, std::byte* target) {
  const auto loop = picks.indices_are_i64 ? pick_loop<int64_t>(picks.slice_bytes)
                                          : pick_loop<int32_t>(picks.slice_bytes);
  loop(picks, begin, end, target);
}

}  // namespace weft::cpu
