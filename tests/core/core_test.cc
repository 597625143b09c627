// Dtypes, shapes, messages and the allocator.
#include <doctest/doctest.h>

#include <cmath>

#include "src/core/error.h"
#include "src/core/sanitizer.h"
#include "src/core/shape.h"
#include "src/os/allocator.h"

namespace weft {

TEST_CASE("16-bit floats survive a round trip, and halfway values round to even") {
  const auto first_wrong = [](float (*widen)(uint16_t), uint16_t (*round)(double)) {
    for (uint32_t bits = 0; bits < 0x10000; ++bits) {
      const auto narrow = static_cast<uint16_t>(bits);
      const double value = widen(narrow);
      const double next = widen(static_cast<uint16_t>(bits + 1));
      bool right = std::isnan(value) ? std::isnan(widen(round(value))) : round(value) == narrow;
      if (std::isfinite(value) && std::isfinite(next)) {
        const double middle = (value + next) / 2;
        right = right && round(middle) == bits + bits % 2 &&
                round(std::nextafter(middle, value)) == bits &&
                round(std::nextafter(middle, next)) == bits + 1;
      }
      if (!right) return static_cast<int>(bits);
    }
    return -1;
  };
  CHECK_EQ(first_wrong(f16_to_float, to_f16), -1);
  CHECK_EQ(first_wrong(bf16_to_float, to_bf16), -1);
  CHECK_EQ(f16_to_float(0x3c00), 1);
  CHECK_EQ(to_f16(65519.9), 0x7bff);
  CHECK_EQ(to_f16(65520), 0x7c00);
  CHECK_EQ(to_f16(-1e300), 0xfc00);
  CHECK_EQ(to_bf16(1e-300), 0);
}

TEST_CASE("shapes count past 32 bits and refuse to overflow") {
  CHECK_EQ(TensorDesc::row_major(DType::kU8, {65536, 65536}).count(), int64_t{1} << 32);
  CHECK_THROWS_AS(TensorDesc::row_major(DType::kU8, {INT64_MAX, 0, 2}), Error);
  CHECK_THROWS_AS(TensorDesc::row_major(DType::kU8, {3, -1}), Error);
  CHECK_THROWS_AS(Dims::filled(kMaxRank, 1).push_back(1), Error);
}

TEST_CASE("a layout is found again from its strides") {
  const TensorDesc planar = TensorDesc::row_major(DType::kF32, {2, 3, 4, 5});
  const TensorDesc interleaved = planar.dense({0, 2, 3, 1});
  CHECK_EQ(cat(interleaved.strides), "[60,1,15,3]");
  CHECK_EQ(cat(interleaved.order()), "[0,2,3,1]");
  CHECK(interleaved.is_dense());
  CHECK_FALSE(interleaved.is_row_major());
  const AxisSplit pixels = split_at(interleaved, axis_bit(2) | axis_bit(3));
  CHECK_EQ(cat(Dims{pixels.outer, pixels.extent, pixels.inner}), "[2,20,3]");
}

TEST_CASE("text from a model cannot control a terminal") {
  CHECK_EQ(printable("caf\xc3\xa9 \xe2\x82\xac"), "caf\xc3\xa9 \xe2\x82\xac");
  CHECK_EQ(printable("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
  CHECK_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  CHECK_EQ(printable("\xc0\xaf\xe2\x82"), "\\xc0\\xaf\\xe2\\x82");
  CHECK_EQ(cat(Quoted{std::string_view("a\0b", 3)}, 1.5, -2), "'a\\x00b'1.5-2");
}

TEST_CASE("the allocator aligns, counts, reuses and keeps its limit") {
  constexpr int64_t kBlock = 1 << 16;
  const auto allocator = std::make_shared<Allocator>(20 * kBlock);
  BufferPtr first = allocator->allocate(kBlock);
  const std::byte* address = first->host();
  CHECK_EQ(reinterpret_cast<uintptr_t>(address) % Allocator::kAlignment, 0);
  CHECK_THROWS_AS(allocator->allocate(19 * kBlock + 1), Error);
  CHECK_EQ(allocator->bytes_in_use(), kBlock);
  first = nullptr;
  CHECK_EQ(allocator->bytes_in_use(), 0);
  // AddressSanitizer is given each block back, so that it sees a late use.
  CHECK_EQ(allocator->allocate(kBlock)->host() == address, !kAddressSanitizer);
  CHECK_EQ(allocator->allocate(20 * kBlock)->bytes(), 20 * kBlock);
  CHECK_EQ(allocator->peak_bytes(), 20 * kBlock);
}

#ifdef WEFT_ADDRESS_SANITIZER
TEST_CASE("AddressSanitizer sees the end of a block of any size, and its release") {
  const auto allocator = std::make_shared<Allocator>(INT64_MAX);
  for (const int64_t bytes : {1, 20, 57, 1000, 1 << 16, (2 << 20) + 4}) {
    INFO(bytes);
    BufferPtr block = allocator->allocate(bytes);
    std::byte* start = block->host();
    CHECK(__asan_region_is_poisoned(start, bytes + 1) == start + bytes);
    block = nullptr;
    CHECK(__asan_address_is_poisoned(start));
  }
}
#endif

}  // namespace weft
