#include "src/core/hash.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace weft {

uint64_t scramble(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

Hash& Hash::add(uint64_t word) {
  low = scramble(low ^ word) + high;
  high = scramble(std::rotl(high, 23) + word) ^ low;
  return *this;
}

Hash& Hash::add_bytes(const void* data, size_t bytes) {
  add(bytes);
  for (size_t done = 0; done < bytes; done += 8) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + done, std::min<size_t>(8, bytes - done));
    add(word);
  }
  return *this;
}

}  // namespace weft
