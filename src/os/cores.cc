#include "src/os/cores.h"

#include <algorithm>
#include <utility>

namespace weft {

Cores::Cores(std::vector<int> speeds, int64_t quota) : speeds_(std::move(speeds)), quota_(quota) {
  for (const int speed : speeds_) fastest_ = std::max(fastest_, speed);
}

int Cores::default_threads() const {
  const int64_t count =
      std::ranges::count_if(speeds_, [&](int64_t speed) { return 2 * speed > fastest_; });
  return static_cast<int>(std::clamp<int64_t>(count, 1, quota_));
}

bool Cores::are_uneven(int threads) const {
  // Within a tenth, as the favoured cores of a desktop are.
  const int64_t fast = std::ranges::count_if(
      speeds_, [&](int64_t speed) { return 10 * speed >= 9 * int64_t{fastest_}; });
  return threads > fast && fast < std::ssize(speeds_);
}

}  // namespace weft
