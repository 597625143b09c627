// An immutable list of values. It is a weight-balanced tree, so a list with one item more or less
// takes O(log n) time and memory, and shares the rest with its source.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "src/ir/builder.h"

namespace weft {

class Sequence {
 public:
  // What a list and all that were made from it hold together. They belong to one thread at a time.
  struct Account {
    int64_t bytes = 0;
    BufferPtr charge;  // counts them against the memory limit
  };
  static constexpr int64_t kBytesPerItem = sizeof(Value) + 96;

  explicit Sequence(std::span<const Value> values = {});

  int64_t size() const;
  const Value& operator[](int64_t position) const;
  std::vector<Value> values() const;
  Sequence inserted(int64_t position, const Value& value) const;
  Sequence erased(int64_t position) const;

  Account& account() const { return *account_; }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static int64_t size_of(const Tree& tree);
  static const Value& at(const Tree& tree, int64_t position);
  Tree join(Tree left, const Value& value, Tree right) const;
  Tree balance(Tree left, const Value& value, Tree right) const;
  Tree build(std::span<const Value> values) const;
  Tree insert(const Tree& tree, int64_t position, const Value& value) const;
  Tree erase(const Tree& tree, int64_t position) const;

  std::shared_ptr<Account> account_;
  Tree root_;
};

// What a value holds in place of a tensor: a sequence, or a tensor of more than kMaxRank axes.
struct Items {
  Sequence list;                 // of the latter: one vector, with the elements in row-major order
  std::vector<int64_t> extents;  // empty for a sequence
};

inline bool has_high_rank(const Value& value) {
  return value.items && !value.items->extents.empty();
}
// For a place that takes only ordinary tensors.
void refuse_high_rank(const Value& value, std::string_view what);

}  // namespace weft
