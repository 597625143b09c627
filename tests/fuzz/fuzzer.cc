// The libFuzzer program of all targets. It passes over arguments that start with two hyphens:
//   --target=NAME   the target; without one, their names are listed
//   --seeds=FOLDER  first writes the target's seeds there
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/target.h"

namespace {

const weft_fuzz::Target* chosen_target = nullptr;

std::string option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return "";
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own.
extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments(*values, static_cast<size_t>(*count));
  const std::string name = option(arguments, "--target=");
  for (const weft_fuzz::Target& target : weft_fuzz::all_targets()) {
    if (name.empty()) std::puts(target.name);
    if (name == target.name) chosen_target = &target;
  }
  if (chosen_target == nullptr) {
    if (!name.empty()) std::fprintf(stderr, "there is no target '%s'\n", name.c_str());
    std::exit(name.empty() ? 0 : 2);
  }
  const std::string folder = option(arguments, "--seeds=");
  if (folder.empty()) return 0;
  int index = 0;
  for (const std::string& seed : chosen_target->seeds()) {
    std::ofstream(folder + "/seed_" + std::to_string(index++), std::ios::binary) << seed;
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    chosen_target->run({data, size});
  } catch (const std::exception& finding) {
    std::fprintf(stderr, "FINDING: %s\n", finding.what());
    std::abort();
  }
  return 0;
}

// libFuzzer's own changes use the values that it saw compared, but seldom keep a structure.
size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  const bool knows_structure = chosen_target->mutate != weft_fuzz::mutate_bytes;
  if (seed % 8 < (knows_structure ? 1U : 6U)) return LLVMFuzzerMutate(data, size, max_size);
  const std::string result = chosen_target->mutate({data, size}, seed / 8);
  return result.size() <= max_size ? result.copy(data, max_size) : size;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
