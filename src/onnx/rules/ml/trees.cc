// Tree ensembles: the lists of a node's attributes, as a TreeList.
#include "src/ops/trees.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/onnx/rules/ml/shared.h"
#include "src/ops/elementwise.h"

namespace weft::onnx {
namespace {

using namespace ops;

template <class List>
List with_length(List list, size_t length, std::string_view name) {
  if (list.size() != length) {
    bad_model("the attribute ", Quoted{name}, " has ", list.size(), " entries, not ", length);
  }
  return list;
}

Ints ints_of(Node& node, const std::string& name, size_t length) {
  return with_length(node.ints(name), length, name);
}

// An optional list of flags.
Ints nan_flags(Node& node, size_t length) {
  const char* name = "nodes_missing_value_tracks_true";
  Ints flags = node.ints(name);
  return flags.empty() ? Ints(length) : with_length(std::move(flags), length, name);
}

// From the list, or from the tensor that may take its place.
Numbers numbers_of(Node& node, const std::string& name) {
  const Numbers listed = node.numbers(name);
  const Numbers exact = node.numbers(name + "_as_tensor");
  return exact.empty() ? listed : exact;
}

// The older ops name each node by its tree and an id, and leaves are nodes too. `votes` starts the
// names of the leaves' attributes.
TreeList read_numbered_trees(Node& node, const char* votes) {
  static constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  node.ignore("nodes_hitrates");
  node.ignore("nodes_hitrates_as_tensor");
  const std::vector<std::string> modes = node.texts("nodes_modes");
  const size_t count = modes.size();
  const Ints trees = ints_of(node, "nodes_treeids", count);
  const Ints ids = ints_of(node, "nodes_nodeids", count);
  const Ints features = ints_of(node, "nodes_featureids", count);
  const Ints true_ids = ints_of(node, "nodes_truenodeids", count);
  const Ints false_ids = ints_of(node, "nodes_falsenodeids", count);
  const Ints nan_is_true = nan_flags(node, count);
  const Numbers values = with_length(numbers_of(node, "nodes_values"), count, "nodes_values");

  TreeList list;
  std::map<int64_t, std::map<int64_t, TreeList::Link>> links;
  int64_t branch_count = 0;
  for (size_t i = 0; i < count; ++i) {
    const TreeList::Link link = modes[i] == "LEAF" ? ~list.leaf_count++ : branch_count++;
    auto& tree = links[trees[i]];
    if (tree.empty()) list.roots.push_back(link);
    if (!tree.emplace(ids[i], link).second) {
      bad_model("tree ", trees[i], " has the node ", ids[i], " twice");
    }
  }
  const auto link_to = [&](int64_t tree, int64_t id) {
    const auto found = links[tree].find(id);
    if (found == links[tree].end()) bad_model("tree ", tree, " has no node ", id);
    return found->second;
  };
  for (size_t i = 0; i < count; ++i) {
    if (modes[i] == "LEAF") continue;
    const auto* mode = std::ranges::find(kModes, modes[i]);
    if (mode == std::end(kModes)) bad_model("a node has the unknown mode ", Quoted{modes[i]});
    list.branches.push_back({static_cast<Comparison>(mode - kModes),
                             features[i],
                             values[i],
                             {},
                             nan_is_true[i] != 0,
                             link_to(trees[i], true_ids[i]),
                             link_to(trees[i], false_ids[i])});
  }
  const Numbers weights = numbers_of(node, cat(votes, "_weights"));
  const Ints vote_trees = ints_of(node, cat(votes, "_treeids"), weights.size());
  const Ints vote_ids = ints_of(node, cat(votes, "_nodeids"), weights.size());
  const Ints targets = ints_of(node, cat(votes, "_ids"), weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    // Old converters list weights for branches too, which no row ends at.
    const TreeList::Link link = link_to(vote_trees[i], vote_ids[i]);
    if (link < 0) list.votes.push_back({~link, targets[i], weights[i]});
  }
  return list;
}

// The sets of all branches follow each other, each ended by a NaN.
Numbers take_members(const Numbers& all, size_t& next) {
  Numbers members;
  while (next < all.size() && !std::isnan(all[next])) members.push_back(all[next++]);
  if (next++ > all.size()) bad_model("membership_values has too few sets");
  return members;
}

template <class Enum>
Enum enum_of(const char* name, double value, Enum last) {
  if (!(value >= 0 && value <= static_cast<int>(last))) {
    bad_model("the attribute ", Quoted{name}, " has the unknown value ", value);
  }
  return static_cast<Enum>(static_cast<int>(value));
}

}  // namespace

ReplayFn tree_regressor_rule(Node& node) {
  using enum Forest::Tally;
  TreeList list = read_numbered_trees(node, "target");
  list.tally = node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"},
                           {kSum, kAverage, kMin, kMax});
  list.targets = node.integer("n_targets");
  if (list.targets == 1) {
    // skl2onnx's decision_leaf repeats a vote for each class, and ONNX Runtime reads the first.
    std::vector<bool> has_voted(list.leaf_count);
    std::erase_if(list.votes, [&](const TreeList::Vote& vote) {
      const bool is_repeat = has_voted[vote.leaf];
      has_voted[vote.leaf] = true;
      return is_repeat;
    });
  }
  list.bases = numbers_of(node, "base_values");
  return [forest = make_forest(std::move(list)), transform = transform_of(node)](
             Builder& b, Inputs in, Outputs out) {
    const Value scores = run_forest(b, forest, as_rows(b, in[0]));
    out[0] = cast(b, transformed(b, transform, scores), DType::kF32);
  };
}

// With two classes, trees that vote for only one give the second's score. That is a probability if
// nothing suggests a margin.
ReplayFn tree_classifier_rule(Node& node) {
  TreeList list = read_numbered_trees(node, "class");
  const ConstantPtr labels = class_labels(node, "classlabels_int64s");
  const Transform transform = transform_of(node);
  Numbers bases = numbers_of(node, "base_values");
  const int64_t first = list.votes.empty() ? 0 : list.votes[0].target;
  const bool is_binary =
      labels->desc.count() == 2 && (first == 0 || first == 1) &&
      std::ranges::all_of(list.votes, [&](const auto& vote) { return vote.target == first; });
  const bool is_probability =
      (transform == Transform::kNone || transform == Transform::kProbit) &&
      std::ranges::all_of(list.votes, [](const auto& vote) { return vote.weight >= 0; });
  if (is_binary) {
    for (TreeList::Vote& vote : list.votes) vote.target = 0;
    if (bases.size() == 2) bases = {bases[first]};
  }
  list.targets = is_binary ? 1 : labels->desc.count();
  list.bases = std::move(bases);
  return [=, forest = make_forest(std::move(list))](Builder& b, Inputs in, Outputs out) {
    Value scores = run_forest(b, forest, as_rows(b, in[0]));
    if (is_binary) scores = both_classes(b, scores, is_probability ? 1 : 0);
    out[0] = best_label(b, labels, scores);
    out[1] = cast(b, transformed(b, transform, scores), DType::kF32);
  };
}

ReplayFn tree_ensemble_rule(Node& node) {
  node.ignore("nodes_hitrates");
  const Numbers modes = node.numbers("nodes_modes");
  const size_t count = modes.size();
  const Numbers splits = with_length(node.numbers("nodes_splits"), count, "nodes_splits");
  const Numbers members = node.numbers("membership_values");
  const Ints features = ints_of(node, "nodes_featureids", count);
  const Ints nan_is_true = nan_flags(node, count);
  const auto links_of = [&](const char* side) {
    Ints links = ints_of(node, cat("nodes_", side, "nodeids"), count);
    const Ints are_leaves = ints_of(node, cat("nodes_", side, "leafs"), count);
    for (size_t i = 0; i < count; ++i) {
      if (links[i] < 0) bad_model("a tree names the node ", links[i]);
      if (are_leaves[i] != 0) links[i] = ~links[i];
    }
    return links;
  };
  const Ints if_true = links_of("true");
  const Ints if_false = links_of("false");

  TreeList list;
  list.roots = node.ints("tree_roots");
  if (std::ranges::any_of(list.roots, [](int64_t root) { return root < 0; })) {
    bad_model("tree_roots has a negative entry");
  }
  size_t next_member = 0;
  for (size_t i = 0; i < count; ++i) {
    const Comparison comparison = enum_of("nodes_modes", modes[i], Comparison::kMember);
    list.branches.push_back(
        {comparison, features[i], splits[i],
         comparison == Comparison::kMember ? take_members(members, next_member) : Numbers(),
         nan_is_true[i] != 0, if_true[i], if_false[i]});
  }
  const Numbers weights = node.numbers("leaf_weights");
  for (const int64_t target : ints_of(node, "leaf_targetids", weights.size())) {
    list.votes.push_back({list.leaf_count, target, weights[list.leaf_count]});
    ++list.leaf_count;
  }
  list.targets = node.integer("n_targets");
  const auto read_enum = [&](const char* name, int64_t fallback, auto last) {
    return enum_of(name, static_cast<double>(node.integer(name, fallback)), last);
  };
  list.tally = read_enum("aggregate_function", 1, Forest::Tally::kMax);
  const Transform transform = read_enum("post_transform", 0, Transform::kProbit);
  return [forest = make_forest(std::move(list)), transform](Builder& b, Inputs in, Outputs out) {
    require_dtype("trees", "X", in[0], DTypeSet::kFloats);
    out[0] = cast(b, transformed(b, transform, run_forest(b, forest, in[0])), in[0].dtype());
  };
}

}  // namespace weft::onnx
