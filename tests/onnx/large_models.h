// Graphs of any size, in the forms that tend to take quadratic time or deep recursion. Given ones,
// each gives 1 as the first value of its first output.
#pragma once

#include <string>
#include <vector>

namespace weft_test {

struct LargeModel {
  const char* name;
  std::string (*make)(int nodes);
};

const std::vector<LargeModel>& large_models();

}  // namespace weft_test
