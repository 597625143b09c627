#include "src/ir/sequence.h"

#include "src/core/error.h"

namespace weft {

struct Sequence::Node {
  Node(Tree before, Value item, Tree after, std::shared_ptr<Account> payer)
      : left(std::move(before)),
        value(std::move(item)),
        right(std::move(after)),
        size(size_of(left) + 1 + size_of(right)),
        account(std::move(payer)) {
    account->bytes += kBytesPerItem;
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { account->bytes -= kBytesPerItem; }

  Tree left;
  Value value;
  Tree right;
  int64_t size;
  std::shared_ptr<Account> account;
};

Sequence::Sequence(std::span<const Value> values)
    : account_(std::make_shared<Account>()), root_(build(values)) {}

int64_t Sequence::size() const { return size_of(root_); }

const Value& Sequence::operator[](int64_t position) const { return at(root_, position); }

std::vector<Value> Sequence::values() const {
  std::vector<Value> all;
  all.reserve(static_cast<size_t>(size()));
  for (int64_t position = 0; position < size(); ++position) all.push_back(at(root_, position));
  return all;
}

Sequence Sequence::inserted(int64_t position, const Value& value) const {
  Sequence result = *this;
  result.root_ = insert(root_, position, value);
  return result;
}

Sequence Sequence::erased(int64_t position) const {
  Sequence result = *this;
  result.root_ = erase(root_, position);
  return result;
}

int64_t Sequence::size_of(const Tree& tree) { return tree ? tree->size : 0; }

const Value& Sequence::at(const Tree& tree, int64_t position) {
  const int64_t middle = size_of(tree->left);
  if (position == middle) return tree->value;
  return position < middle ? at(tree->left, position) : at(tree->right, position - middle - 1);
}

Sequence::Tree Sequence::join(Tree left, const Value& value, Tree right) const {
  return std::make_shared<const Node>(std::move(left), value, std::move(right), account_);
}

// Joins two trees that were in balance before one gained or lost an item. Neither side may weigh
// more than three times the other, and a heavy inner grandchild needs a double rotation.
Sequence::Tree Sequence::balance(Tree left, const Value& value, Tree right) const {
  const auto weight = [](const Tree& tree) { return size_of(tree) + 1; };
  if (right && weight(right) > 3 * weight(left)) {
    const Tree& inner = right->left;
    if (weight(inner) < 2 * weight(right->right)) {
      return join(join(left, value, inner), right->value, right->right);
    }
    return join(join(left, value, inner->left), inner->value,
                join(inner->right, right->value, right->right));
  }
  if (left && weight(left) > 3 * weight(right)) {
    const Tree& inner = left->right;
    if (weight(inner) < 2 * weight(left->left)) {
      return join(left->left, left->value, join(inner, value, right));
    }
    return join(join(left->left, left->value, inner->left), inner->value,
                join(inner->right, value, right));
  }
  return join(std::move(left), value, std::move(right));
}

Sequence::Tree Sequence::build(std::span<const Value> values) const {
  if (values.empty()) return nullptr;
  const size_t middle = values.size() / 2;
  return join(build(values.first(middle)), values[middle], build(values.subspan(middle + 1)));
}

Sequence::Tree Sequence::insert(const Tree& tree, int64_t position, const Value& value) const {
  if (!tree) return join(nullptr, value, nullptr);
  const int64_t middle = size_of(tree->left);
  if (position <= middle)
    return balance(insert(tree->left, position, value), tree->value, tree->right);
  return balance(tree->left, tree->value, insert(tree->right, position - middle - 1, value));
}

Sequence::Tree Sequence::erase(const Tree& tree, int64_t position) const {
  const int64_t middle = size_of(tree->left);
  if (position < middle) return balance(erase(tree->left, position), tree->value, tree->right);
  if (position > middle) {
    return balance(tree->left, tree->value, erase(tree->right, position - middle - 1));
  }
  return tree->right ? balance(tree->left, at(tree->right, 0), erase(tree->right, 0)) : tree->left;
}

void refuse_high_rank(const Value& value, std::string_view what) {
  if (!has_high_rank(value)) return;
  fail(Code::kLimit, what, ": rank ", value.items->extents.size(), " is above the limit of ",
       kMaxRank);
}

}  // namespace weft
