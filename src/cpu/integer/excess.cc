#include "src/cpu/integer/excess.h"

#include <algorithm>
#include <cstring>

namespace weft::cpu::integer {
namespace {

// An entry costs a little more than a word does, and bounded quads save a quarter.
constexpr int64_t kWordsForEachEntry = 5;

bool saturates(const int8_t* pair) { return std::abs(pair[0] + pair[1]) > 128; }

bool has_excess(const int8_t* vector, int64_t lanes) {
  int found = 0;
  for (int64_t i = 0; i < 4 * lanes; i += 2) found |= saturates(vector + i) ? 1 : 0;
  return found != 0;
}

// Behind the plain form come kMaxPanelVectors starts for each panel, an end, and the entries.
int64_t entries_offset(const PackedWeights& layout) {
  const int64_t starts = std::ssize(layout.panels) * kMaxPanelVectors + 1;
  return layout.bytes() + starts * int64_t{sizeof(int32_t)};
}

}  // namespace

BufferPtr move_excess(const PackedWeights& layout, const Buffer& packed, Allocator& allocator) {
  const int64_t vector_bytes = 4 * layout.lanes;
  int64_t count = 0;
  for (int64_t at = 0; at < layout.panel_bytes; at += vector_bytes) {
    count += has_excess(reinterpret_cast<const int8_t*>(packed.host() + at), layout.lanes) ? 1 : 0;
  }
  const int64_t entry_words = Excess::kHeaderWords + layout.lanes;
  if (count * kWordsForEachEntry > layout.panel_bytes / vector_bytes || count > INT32_MAX) {
    return allocator.allocate(1);
  }

  BufferPtr result = allocator.allocate(entries_offset(layout) + 4 * count * entry_words);
  std::memcpy(result->host(), packed.host(), static_cast<size_t>(layout.bytes()));
  auto* starts = reinterpret_cast<int32_t*>(result->host() + layout.bytes());
  auto* entry = reinterpret_cast<int32_t*>(result->host() + entries_offset(layout));
  int32_t entries = 0;
  for (const Panel& panel : layout.panels) {
    auto* const words = reinterpret_cast<int8_t*>(result->host() + panel.offset_bytes);
    for (int64_t v = 0; v < kMaxPanelVectors; ++v) {
      *starts++ = entries;
      for (int64_t word = 0; v < panel.vectors && word < layout.runs * layout.words; ++word) {
        int8_t* const vector = words + (word * panel.vectors + v) * vector_bytes;
        if (!has_excess(vector, layout.lanes)) continue;
        std::fill_n(entry, entry_words, 0);
        entry[0] = static_cast<int32_t>(word / layout.words);
        entry[1] = static_cast<int32_t>(word % layout.words);
        auto* const moved = reinterpret_cast<int8_t*>(entry + Excess::kHeaderWords);
        for (int64_t i = 0; i < vector_bytes; i += 2) {
          if (saturates(vector + i)) std::swap(vector[i + 1], moved[i + 1]);
        }
        entry += entry_words;
        ++entries;
      }
    }
  }
  *starts = entries;
  return result;
}

bool has_too_much_excess(const Buffer& packed) { return packed.bytes() == 1; }

Excess excess_of(const PackedWeights& layout, const Buffer& packed, int64_t panel) {
  const auto* starts = reinterpret_cast<const int32_t*>(packed.host() + layout.bytes());
  return {.starts = starts + panel * kMaxPanelVectors,
          .entries = reinterpret_cast<const int32_t*>(packed.host() + entries_offset(layout))};
}

}  // namespace weft::cpu::integer
