// How many threads suit the cores that a process has.
#pragma once

#include <cstdint>
#include <vector>

#include "src/os/system.h"

namespace weft {

class Cores {
 public:
  explicit Cores(std::vector<int> speeds = core_speeds(), int64_t quota = core_quota());

  // One for each core, within the quota. A core of at most half the speed of the fastest is passed
  // over: the others would wait for its last piece of each kernel longer than they gain from it.
  int default_threads() const;
  // Would that many threads run at different speeds?
  bool are_uneven(int threads) const;

 private:
  std::vector<int> speeds_;
  int64_t quota_;
  int fastest_ = 0;
};

}  // namespace weft
