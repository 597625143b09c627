// Decision trees, in a form that is walked without branches.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace weft {

// An integer in the order of the numbers. Both zeros have one key, each NaN lies outside the
// infinities, and no value has the key 0.
template <class Key, class T>
Key key_of_feature(T value) {
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  const auto bits = std::bit_cast<Key>(value);
  return bits < kSign ? kSign + bits : kSign - (bits - kSign);
}

struct Forest {
  // From a fork, a row goes on to `next` if its feature's key lies from `low` to `low + width`, and
  // otherwise to the fork after that. So a leaf is a fork of the greatest width that leads to
  // itself. Its `low` is the index of its first vote.
  template <class Key>
  struct Fork {
    Key low;
    Key width;
    uint32_t feature;
    uint32_t next;
  };
  struct Vote {
    double weight;
    int32_t target;  // or the number of targets, for none
    bool is_last;    // of its leaf
  };
  enum class Tally : uint8_t { kAverage, kSum, kMin, kMax };

  // The same forks, for rows of each dtype.
  std::vector<Fork<uint32_t>> f32;
  std::vector<Fork<uint64_t>> f64;
  std::vector<uint32_t> roots;
  std::vector<Vote> votes;
  int64_t targets = 0;
  std::vector<double> bases;  // if any: added to each target's tally, which is 0 without a vote
  Tally tally = Tally::kSum;
  std::vector<int32_t> columns;  // of the rows, for each feature that a fork may name
  int64_t min_columns = 1;
};

}  // namespace weft
