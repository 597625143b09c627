// Goes before each source of the build `parts`. The library is whole, but uses only the parts that
// the environment lists, as if it had been built with those.
#pragma once

#include <cstdlib>
#include <string>

inline bool weft_test_allows(const char* part) {
  const char* listed = std::getenv("WEFT_TEST_PARTS");
  const auto between_commas = [](const char* text) {
    return std::string(",").append(text).append(",");
  };
  return listed == nullptr ||
         between_commas(listed).find(between_commas(part)) != std::string::npos;
}

#define WEFT_ALLOWS_PART(name) weft_test_allows(name)
