#include "src/ops/trees.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "src/ops/elementwise.h"

namespace weft::ops {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kMaxForks = 1 << 30;

void require_index(const char* what, int64_t index, int64_t count) {
  if (index < 0 || index >= count) {
    fail(Code::kInvalidModel, "a tree names the ", what, " ", index, ", but there are ", count);
  }
}

// The nearest f32 that lies at the bound or inside it.
float narrow_bound(double bound, float inward) {
  const auto near = static_cast<float>(bound);
  const bool is_outside = inward > 0 ? near < bound : near > bound;
  return is_outside ? std::nextafter(near, inward) : near;
}

template <class Key, class T>
Forest::Fork<Key> fork_between(T low, T high, uint32_t feature, uint32_t next) {
  if (!(low <= high)) return {0, 0, feature, next};
  const Key first = key_of_feature<Key>(low);
  return {first, key_of_feature<Key>(high) - first, feature, next};
}

class Planter {
 public:
  Planter(const TreeList& list, Forest& forest)
      : list_(list), forest_(forest), first_votes_(list.leaf_count, -1) {}

  void plant() {
    feature_of(0);  // a leaf reads one too
    place_votes();
    for (const Link link : list_.roots) require_link(link);
    for (const Branch& branch : list_.branches) add_tests(branch);
    require_no_cycle();
    // Breadth first, so that the top of a tree, which every row visits, lies together.
    std::vector<int32_t> children(tests_.size(), -1);
    std::vector<Link> placed;
    for (const Link root : list_.roots) {
      forest_.roots.push_back(static_cast<uint32_t>(placed.size()));
      placed.push_back(root);
      while (forest_.f64.size() < placed.size()) {
        const Link link = placed[forest_.f64.size()];
        if (link < 0) {
          add_leaf(first_votes_[~link]);
          continue;
        }
        const Test& test = tests_[link];
        if (children[link] < 0) {
          children[link] = static_cast<int32_t>(placed.size());
          placed.push_back(test.inside);
          placed.push_back(test.outside);
        }
        add_fork(test, children[link]);
      }
    }
  }

 private:
  using Link = TreeList::Link;
  using Branch = TreeList::Branch;
  struct Test {
    double low;
    double high;
    int64_t feature;
    Link inside;
    Link outside;  // where a NaN goes
  };

  void require_link(Link link) const {
    link < 0 ? require_index("leaf", ~link, list_.leaf_count)
             : require_index("node", link, std::ssize(list_.branches));
  }

  // The first vote is that of every leaf without one. The others go by their leaves.
  void place_votes() {
    const auto targets = static_cast<int32_t>(list_.targets);
    std::vector<int32_t> ends(list_.leaf_count);
    for (const TreeList::Vote& vote : list_.votes) {
      require_index("leaf", vote.leaf, list_.leaf_count);
      require_index("target", vote.target, targets);
      ++ends[vote.leaf];
    }
    int32_t next = 1;
    for (int64_t leaf = 0; leaf < list_.leaf_count; ++leaf) {
      first_votes_[leaf] = ends[leaf] > 0 ? next : 0;
      next += std::exchange(ends[leaf], next);
    }
    forest_.votes.assign(next, {0, targets, true});
    for (const auto& [leaf, target, weight] : list_.votes) {
      if (ends[leaf] > first_votes_[leaf]) forest_.votes[ends[leaf] - 1].is_last = false;
      forest_.votes[ends[leaf]++] = {weight, static_cast<int32_t>(target), true};
    }
  }

  // A branch's first test has the branch's index. Further ones come after all of those.
  void add_tests(const Branch& branch) {
    using enum Comparison;
    const auto& [comparison, feature, value, members, nan_is_true, yes, no] = branch;
    require_link(yes);
    require_link(no);
    require_index("feature", feature, INT32_MAX);
    forest_.min_columns = std::max(forest_.min_columns, feature + 1);
    tests_.resize(std::max(tests_.size(), list_.branches.size()));
    const auto further = [&](const Test& test) {
      tests_.push_back(test);
      return std::ssize(tests_) - 1;
    };
    Test test{value, value, feature, yes, no};
    if (comparison == kNotEqual) {
      std::swap(test.inside, test.outside);
    } else if (comparison == kEqual || comparison == kMember || std::isnan(value)) {
      if (comparison == kMember) test.low = test.high = kNoNumber;
      for (const double member : members) test = {member, member, feature, yes, further(test)};
      if (nan_is_true) test = {-kEndless, kEndless, feature, further(test), yes};
    } else {
      // The test takes in the numbers that do not go the way of a NaN.
      const bool is_low_side = (comparison == kAtMost || comparison == kBelow) != nan_is_true;
      const bool has_value = (comparison == kAtMost || comparison == kAtLeast) != nan_is_true;
      const double end = is_low_side ? -kEndless : kEndless;
      const double edge = has_value ? value : value == end ? kNoNumber : std::nextafter(value, end);
      test.low = is_low_side ? end : edge;
      test.high = is_low_side ? edge : end;
      if (nan_is_true) std::swap(test.inside, test.outside);
    }
    tests_[&branch - list_.branches.data()] = test;
  }

  // Takes away the tests that nothing leads to, until none is left.
  void require_no_cycle() const {
    if (2 * tests_.size() + list_.roots.size() + list_.votes.size() > kMaxForks) {
      fail(Code::kLimit, "the trees have more nodes than the limit of ", kMaxForks);
    }
    std::vector<int32_t> parents(tests_.size());
    for (const Test& test : tests_) {
      for (const Link link : {test.inside, test.outside}) {
        if (link >= 0) ++parents[link];
      }
    }
    std::vector<Link> taken;
    for (Link link = 0; link < std::ssize(tests_); ++link) {
      if (parents[link] == 0) taken.push_back(link);
    }
    for (size_t next = 0; next < taken.size(); ++next) {
      for (const Link link : {tests_[taken[next]].inside, tests_[taken[next]].outside}) {
        if (link >= 0 && --parents[link] == 0) taken.push_back(link);
      }
    }
    if (taken.size() < tests_.size()) fail(Code::kInvalidModel, "a tree has a cycle");
  }

  uint32_t feature_of(int64_t column) {
    const auto [entry, is_new] = features_.try_emplace(column, std::ssize(forest_.columns));
    if (is_new) forest_.columns.push_back(static_cast<int32_t>(column));
    return static_cast<uint32_t>(entry->second);
  }

  void add_fork(const Test& test, uint32_t next) {
    const uint32_t feature = feature_of(test.feature);
    forest_.f64.push_back(fork_between<uint64_t>(test.low, test.high, feature, next));
    forest_.f32.push_back(fork_between<uint32_t>(
        narrow_bound(test.low, INFINITY), narrow_bound(test.high, -INFINITY), feature, next));
  }

  void add_leaf(uint32_t vote) {
    const auto self = static_cast<uint32_t>(forest_.f64.size());
    forest_.f64.push_back({vote, UINT64_MAX, 0, self});
    forest_.f32.push_back({vote, UINT32_MAX, 0, self});
  }

  const TreeList& list_;
  Forest& forest_;
  std::vector<int32_t> first_votes_;
  std::vector<Test> tests_;
  std::map<int64_t, int64_t> features_;  // by column
};

}  // namespace

std::shared_ptr<const Forest> make_forest(TreeList list) {
  if (list.targets < 1 || list.targets > kMaxForks) {
    fail(Code::kInvalidModel, "it has ", list.targets, " targets, but must have from 1 to ",
         kMaxForks);
  }
  if (!list.bases.empty() && std::ssize(list.bases) != list.targets) {
    fail(Code::kInvalidModel, "it has ", list.bases.size(), " base values for ", list.targets,
         " targets");
  }
  auto forest = std::make_shared<Forest>();
  forest->targets = list.targets;
  Planter(list, *forest).plant();
  forest->bases = std::move(list.bases);
  forest->tally = list.tally;
  return forest;
}

Value run_forest(Builder& b, const std::shared_ptr<const Forest>& forest, const Value& x) {
  require_rank("trees", "X", x.dims(), 2);
  if (x.dim(1) < forest->min_columns) {
    invalid("trees: they read ", forest->min_columns, " features, but X is ", x.type());
  }
  const Value rows = x.dtype() == DType::kF64 ? x : cast(b, x, DType::kF32);
  return b.emit(Trees{forest}, {&rows}, rows.dtype(), {x.dim(0), forest->targets});
}

}  // namespace weft::ops
