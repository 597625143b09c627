// The steps are walked in order with a best-fit free list. Within a step the largest goes first.
// Where that leaves wide gaps, as a backward pass does, all are placed again from the largest down.
#include "src/plan/memory_plan.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "src/core/error.h"
#include "src/core/shape.h"

namespace weft {
namespace {

int64_t padded_bytes(const Temporary& temporary) { return round_up(temporary.bytes, 64); }

class Arena {
 public:
  int64_t bytes() const { return bytes_; }

  std::optional<int64_t> take(int64_t bytes, int64_t max_bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove_gap(offset);
      if (size > bytes) add_gap(offset + bytes, size - bytes);
      return offset;
    }
    // Grow, starting inside the last gap if that reaches the end.
    const bool ends_free =
        !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == bytes_;
    const int64_t offset = ends_free ? gaps_.rbegin()->first : bytes_;
    if (bytes > max_bytes - offset) return std::nullopt;
    if (ends_free) remove_gap(offset);
    bytes_ = offset + bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
      --before;
      if (before->first + before->second == offset) {
        offset = before->first;
        bytes += remove_gap(offset);
      }
    }
    add_gap(offset, bytes);
  }

 private:
  void add_gap(int64_t offset, int64_t bytes) {
    gaps_[offset] = bytes;
    by_size_.emplace(bytes, offset);
  }
  int64_t remove_gap(int64_t offset) {
    const int64_t bytes = gaps_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  int64_t bytes_ = 0;
  std::map<int64_t, int64_t> gaps_;  // offset to size
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

void place(Temporary& temporary, std::vector<Arena>& arenas, int64_t max_arena_bytes) {
  const int64_t bytes = padded_bytes(temporary);
  if (bytes > max_arena_bytes) {
    fail(Code::kOutOfMemory, "a tensor of ", bytes, " bytes is above the device's limit of ",
         max_arena_bytes, " for one buffer");
  }
  for (size_t index = 0;; ++index) {
    if (index == arenas.size()) arenas.emplace_back();
    if (const std::optional<int64_t> offset = arenas[index].take(bytes, max_arena_bytes)) {
      temporary.arena = static_cast<int>(index);
      temporary.offset_bytes = *offset;
      return;
    }
  }
}

// Puts each at the lowest offset that is free for its whole life, if all then fit in `max_bytes`.
// Gives the arena's size in that case.
std::optional<int64_t> place_by_size(std::vector<Temporary*> temporaries, int64_t max_bytes) {
  std::ranges::stable_sort(temporaries, std::greater(), &Temporary::bytes);
  std::vector<std::pair<int64_t, Temporary*>> placed;  // by offset
  int64_t arena_bytes = 0;
  for (Temporary* temporary : temporaries) {
    const int64_t bytes = padded_bytes(*temporary);
    int64_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start - offset >= bytes) break;
      if (other->last_step < temporary->first_step || other->first_step > temporary->last_step) {
        continue;
      }
      offset = std::max(offset, start + padded_bytes(*other));
    }
    if (bytes > max_bytes - offset) return std::nullopt;
    arena_bytes = std::max(arena_bytes, offset + bytes);
    const std::pair entry(offset, temporary);
    placed.insert(std::ranges::upper_bound(placed, entry), entry);
  }
  for (const auto& [offset, temporary] : placed) temporary->offset_bytes = offset;
  return arena_bytes;
}

}  // namespace

std::vector<int64_t> plan_memory(std::span<Temporary> temporaries, int64_t max_arena_bytes) {
  std::vector<Temporary*> births;
  for (Temporary& temporary : temporaries) {
    if (temporary.bytes > 0) births.push_back(&temporary);
  }
  std::ranges::sort(births, {}, [](const Temporary* temporary) {
    return std::tuple(temporary->first_step, -temporary->bytes, temporary);
  });

  std::vector<Arena> arenas;
  std::multimap<int, const Temporary*> live;  // by last step
  int64_t live_bytes = 0;
  int64_t peak_bytes = 0;
  for (Temporary* temporary : births) {
    while (!live.empty() && live.begin()->first < temporary->first_step) {
      const Temporary& dead = *live.extract(live.begin()).mapped();
      arenas[dead.arena].give_back(dead.offset_bytes, padded_bytes(dead));
      live_bytes -= padded_bytes(dead);
    }
    place(*temporary, arenas, max_arena_bytes);
    live.emplace(temporary->last_step, temporary);
    // Saturates, since many arenas together may pass any size.
    live_bytes += std::min(padded_bytes(*temporary), INT64_MAX - live_bytes);
    peak_bytes = std::max(peak_bytes, live_bytes);
  }
  std::vector<int64_t> sizes;
  for (const Arena& arena : arenas) sizes.push_back(arena.bytes());

  constexpr size_t kMaxPlacedBySize = 4096;  // its time grows with the square
  if (sizes.size() != 1 || births.size() > kMaxPlacedBySize) return sizes;
  const int64_t worthwhile_bytes = sizes[0] - sizes[0] / 16;
  if (peak_bytes > worthwhile_bytes) return sizes;
  return {place_by_size(std::move(births), worthwhile_bytes).value_or(sizes[0])};
}

}  // namespace weft
