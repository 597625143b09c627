// A 128-bit hash, wide enough to stand for its input in a cache. It is not cryptographic.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace weft {

// The SplitMix64 finaliser: a bijection in which each input bit reaches each output bit.
uint64_t scramble(uint64_t word);

struct Hash {
  uint64_t low = 0x243f6a8885a308d3;
  uint64_t high = 0x13198a2e03707344;

  Hash& add(uint64_t word);
  Hash& add(const Hash& other) { return add(other.low).add(other.high); }
  Hash& add(std::string_view text) { return add_bytes(text.data(), text.size()); }
  Hash& add(std::span<const int64_t> words) { return add_bytes(words.data(), words.size_bytes()); }
  Hash& add_bytes(const void* data, size_t bytes);

  friend auto operator<=>(const Hash&, const Hash&) = default;
};

}  // namespace weft
