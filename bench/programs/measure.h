// What every benchmark measures with.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "../../tools/cli/median.h"

namespace weft_bench {

template <class Work>
double time_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  return time.count();
}

using weft::cli::median;

// Does a row's name hold one of the texts, or are there none?
inline bool is_selected(const std::string& name, const std::vector<std::string>& texts) {
  const auto is_in_name = [&](const std::string& text) { return name.find(text) != name.npos; };
  return texts.empty() || std::ranges::any_of(texts, is_in_name);
}

// Gives main()'s result, and prints the exception if there is one.
template <class Body>
int exit_status(const char* program, const Body& body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program, error.what());
    return 1;
  }
}

}  // namespace weft_bench
