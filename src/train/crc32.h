// The CRC-32 of zlib and PNG, eight bytes a step. Table k advances a byte past k zero bytes.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace weft::train {

class Crc32 {
 public:
  Crc32() {
    for (size_t k = 0; k < tables_.size(); ++k) {
      for (uint32_t byte = 0; byte < 256; ++byte) {
        uint32_t rest = k == 0 ? byte : tables_[k - 1][byte];
        for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ ((rest & 1) != 0 ? 0xedb88320 : 0);
        tables_[k][byte] = rest;
      }
    }
  }

  void add(const void* data, size_t bytes) {
    const auto* next = static_cast<const uint8_t*>(data);
    for (; bytes >= 8; bytes -= 8, next += 8) {
      uint64_t word = 0;
      std::memcpy(&word, next, sizeof word);
      word ^= state_;
      uint32_t sum = 0;
#pragma GCC unroll 8
      for (size_t k = 0; k < 8; ++k) sum ^= tables_[7 - k][(word >> (8 * k)) & 0xff];
      state_ = sum;
    }
    for (; bytes > 0; --bytes) state_ = tables_[0][(state_ ^ *next++) & 0xff] ^ (state_ >> 8);
  }
  uint32_t value() const { return ~state_; }

 private:
  std::array<std::array<uint32_t, 256>, 8> tables_;
  uint32_t state_ = ~uint32_t{0};
};

}  // namespace weft::train
