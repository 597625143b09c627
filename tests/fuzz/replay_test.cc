// Runs each fuzz target without libFuzzer: on its seeds, on changed ones, and on past findings.
#include <doctest/doctest.h>

#include <filesystem>

#include "tests/fuzz/target.h"

namespace weft_fuzz {
namespace {

TEST_CASE("each target accepts its seeds") {
  for (const Target& target : all_targets()) {
    const Seeds seeds = target.seeds();
    CHECK(!seeds.empty());
    for (size_t i = 0; i < seeds.size(); ++i) {
      CHECK_MESSAGE(target.run(seeds[i]), std::string(target.name), " refuses its seed ", i);
    }
  }
}

TEST_CASE("changed seeds break no promise, and some get past the parser") {
  constexpr unsigned kTrials = 300;
  for (const Target& target : all_targets()) {
    const Seeds seeds = target.seeds();
    unsigned accepted = 0;
    for (unsigned trial = 0; trial < kTrials; ++trial) {
      INFO(std::string(target.name), ", trial ", trial);
      accepted += target.run(target.mutate(seeds[trial % seeds.size()], trial)) ? 1 : 0;
    }
    CHECK_MESSAGE(accepted > kTrials / 50, std::string(target.name));
  }
}

// A finding's file is named TARGET.WHAT.
TEST_CASE("past findings stay fixed") {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(WEFT_FUZZ_FINDINGS)) {
    for (const Target& target : all_targets()) {
      if (file.path().stem() != target.name) continue;
      INFO(file.path().string());
      CHECK_NOTHROW(target.run(read_whole_file(file.path())));
      ++count;
    }
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace weft_fuzz
