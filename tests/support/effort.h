// Lets slow builds, such as sanitised and emulated ones, try fewer cases of each property test.
#pragma once

#include <algorithm>
#include <cstdlib>

namespace weft_test {

// WEFT_TEST_PERCENT of `full`, rounded up. Without that variable, all of it.
inline int scaled_rounds(int full) {
  static const char* const text = std::getenv("WEFT_TEST_PERCENT");
  const long percent = text != nullptr ? std::max(std::strtol(text, nullptr, 10), 1L) : 100;
  return static_cast<int>((full * percent + 99) / 100);
}

}  // namespace weft_test
