// Tree ensembles: random ones against a plain walk, and the conventions of classifiers.
#include <algorithm>
#include <cmath>
#include <map>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

// Few, so that features often equal thresholds. Only f64 has the last.
const std::vector<double>& edge_values() {
  static const std::vector<double> values = {-kInf, -1, -0.0, 0, 0.1F, 1, 2, kInf, kNan, 0.1};
  return values;
}

// As the attributes of TreeEnsemble.
struct RandomTrees {
  static constexpr int64_t kFeatures = 3;
  static constexpr int64_t kTargets = 3;

  explicit RandomTrees(Random& random) {
    for (int64_t count = random.integer(1, random.coin() ? 20 : 300); count > 0; --count) {
      roots.push_back(grow(random, random.integer(0, 5)));
    }
  }

  int64_t grow(Random& random, int64_t depth) {
    const auto node = std::ssize(modes);
    modes.push_back(static_cast<double>(random.integer(0, 6)));
    features.push_back(random.integer(0, kFeatures - 1));
    splits.push_back(random.pick(edge_values()));
    nan_is_true.push_back(random.coin());
    sets.emplace_back();
    for (int64_t i = modes[node] == 6 ? random.integer(0, 3) : 0; i > 0; --i) {
      sets[node].push_back(static_cast<double>(random.integer(-1, 2)));
    }
    for (const int side : {0, 1}) {
      next[side].emplace_back();
      is_leaf[side].push_back(depth == 0 || random.coin());
    }
    for (const int side : {0, 1}) {
      const int64_t child = is_leaf[side][node] != 0 ? add_leaf(random) : grow(random, depth - 1);
      next[side][node] = child;
    }
    return node;
  }

  int64_t add_leaf(Random& random) {
    if (!weights.empty() && random.integer(0, 9) == 0) return 0;  // a shared one
    targets.push_back(random.integer(0, kTargets - 1));
    weights.push_back(static_cast<double>(random.integer(-9, 9)));
    return std::ssize(weights) - 1;
  }

  std::string model(int aggregate) const {
    std::vector<double> members;
    for (size_t node = 0; node < modes.size(); ++node) {
      members.insert(members.end(), sets[node].begin(), sets[node].end());
      if (modes[node] == 6) members.push_back(kNan);
    }
    const auto tensor = [](weft_dtype dtype, const std::vector<double>& values) {
      return Data(dtype, {std::ssize(values)}, values);
    };
    Graph graph;
    graph.input("x", 0).node("ai.onnx.ml.TreeEnsemble", {"x"}, {"y"},
                             {{"aggregate_function", aggregate},
                              {"n_targets", int{kTargets}},
                              {"tree_roots", roots},
                              {"nodes_modes", tensor(WEFT_U8, modes)},
                              {"nodes_featureids", features},
                              {"nodes_splits", tensor(WEFT_F64, splits)},
                              {"membership_values", tensor(WEFT_F64, members)},
                              {"nodes_missing_value_tracks_true", nan_is_true},
                              {"nodes_falsenodeids", next[0]},
                              {"nodes_falseleafs", is_leaf[0]},
                              {"nodes_truenodeids", next[1]},
                              {"nodes_trueleafs", is_leaf[1]},
                              {"leaf_targetids", targets},
                              {"leaf_weights", tensor(WEFT_F64, weights)}});
    return graph.output("y").model();
  }

  int64_t leaf_of(int64_t node, const Data& x, int64_t row) const {
    const double v = x.at(row * kFeatures + features[node]);
    const double t = splits[node];
    const bool results[] = {v <= t, v<t, v >= t, v> t, v == t, v != t,
                            std::ranges::count(sets[node], v) > 0};
    const bool side =
        results[static_cast<int>(modes[node])] || (nan_is_true[node] != 0 && std::isnan(v));
    return is_leaf[side][node] != 0 ? next[side][node] : leaf_of(next[side][node], x, row);
  }

  Data reference(const Data& x, int aggregate) const {
    Data y(x.dtype, {x.shape[0], kTargets});
    for (int64_t row = 0; row < x.shape[0]; ++row) {
      std::map<int64_t, double> totals;
      for (const int64_t root : roots) {
        const int64_t leaf = leaf_of(root, x, row);
        const double weight = weights[leaf];
        const auto [entry, is_first] = totals.emplace(targets[leaf], weight);
        double& total = entry->second;
        if (is_first) continue;
        total = aggregate < 2    ? total + weight
                : aggregate == 2 ? std::min(total, weight)
                                 : std::max(total, weight);
      }
      for (const auto& [target, total] : totals) {
        y.set(row * kTargets + target,
              total / static_cast<double>(aggregate == 0 ? roots.size() : 1));
      }
    }
    return y;
  }

  Ints roots, features, nan_is_true, next[2], is_leaf[2], targets;
  std::vector<double> modes, splits, weights;
  std::vector<std::vector<double>> sets;
};

TEST_CASE("trees: random ones agree with a plain walk, at every edge of their comparisons") {
  Random random(19);
  for (int round = 0; round < scaled_rounds(60); ++round) {
    const RandomTrees trees(random);
    const int aggregate = round % 4;
    Data x(random.coin() ? WEFT_F32 : WEFT_F64, {random.pick<int64_t>({0, 1, 7, 8, 29, 700}), 3});
    for (int64_t i = 0; i < x.count(); ++i) x.set(i, random.pick(edge_values()));
    const std::string file = trees.model(aggregate);
    for (const Backend& backend : backends()) {
      const Data got = run_model(load(file, backend.context), {x}, backend.context)[0];
      REQUIRE_MESSAGE(mismatch(got, trees.reference(x, aggregate), {0, 0, false}) == "",
                      backend.name, ", round ", round);
    }
  }
}

// One test of feature 0 against 0.5, whose sides vote for a class with these weights.
Attributes stump(const std::string& votes, const Floats& weights,
                 const Ints& false_ids = {2, 0, 0}) {
  return {{"nodes_treeids", Ints{7, 7, 7}},    {"nodes_nodeids", Ints{0, 1, 2}},
          {"nodes_featureids", Ints{0, 0, 0}}, {"nodes_modes", Names{"BRANCH_LEQ", "LEAF", "LEAF"}},
          {"nodes_values", Floats{0.5, 0, 0}}, {"nodes_truenodeids", Ints{1, 0, 0}},
          {"nodes_falsenodeids", false_ids},   {votes + "_treeids", Ints{7, 7}},
          {votes + "_nodeids", Ints{1, 2}},    {votes + "_ids", Ints{0, 0}},
          {votes + "_weights", weights}};
}

Attributes operator+(Attributes some, const Attributes& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

Graph tree_classifier(const Attributes& attributes) {
  Graph graph;
  return graph.input("x").node("ai.onnx.ml.TreeEnsembleClassifier", {"x"}, {"label", "p"},
                               attributes);
}

TEST_CASE("trees: one score stands for the second of two classes") {
  const auto check_scores = [](const Floats& weights, const char* transform, const Data& scores) {
    const Attributes more = {{"classlabels_int64s", Ints{5, 9}}, {"post_transform", transform}};
    check_model(tree_classifier(stump("class", weights) + more).output("label").output("p").model(),
                {f32({2, 1}, {0, 1})}, {i64({5, 9}), scores});
  };
  check_scores({0.25, 0.75}, "NONE", f32({2, 2}, {0.75, 0.25, 0.25, 0.75}));
  check_scores({-1, 0.25}, "NONE", f32({2, 2}, {1, -1, -0.25, 0.25}));
  check_scores({0, std::log(3.0F)}, "LOGISTIC", f32({2, 2}, {0.5, 0.5, 0.25, 0.75}));
}

std::map<std::string, std::string> metadata_of(const weft::Model& model) {
  std::map<std::string, std::string> metadata;
  const char* key = nullptr;
  const char* value = nullptr;
  while (weft_model_metadata(model, metadata.size(), &key, &value) != 0) metadata[key] = value;
  return metadata;
}

TEST_CASE("trees: text labels and a ZipMap go into the metadata, and are saved there") {
  const Attribute labels("classlabels_strings", Names{"cat", "d\"og"});
  Graph graph = tree_classifier(stump("class", {0.25, 0.75}) + Attributes{labels});
  graph.node("Identity", {"label"}, {"name"}).node("ai.onnx.ml.ZipMap", {"p"}, {"map"}, {labels});
  const std::string file = graph.output("name").output("map").model();
  const TemporaryFolder folder;
  weft::save(load(file), folder.path("m.onnx"));
  for (const std::string& each : {file, read_file(folder.path("m.onnx"))}) {
    check_model(each, {f32({1, 1}, {1})}, {i64({1}), f32({1, 2}, {0.25, 0.75})});
    auto metadata = metadata_of(load(each));
    CHECK_EQ(metadata["labels.name"], "string");
    CHECK_EQ(metadata["labels.map"], "map of string");
    CHECK_EQ(metadata["label.0.name"], "cat");
    CHECK_EQ(metadata["label.1.map"], "d\"og");
  }
  CHECK(std::string(weft_model_needs(load(file).get())).find("ZipMap") != std::string::npos);
  const char* const inner = "label";
  weft_model_options options = weft::model_options();
  options.output_names = &inner;
  options.output_count = 1;
  CHECK_EQ(metadata_of(load(file, any_context(), options))["label.0.label"], "cat");
  // An index must not pass for the text.
  check_refusal(graph.node("Cast", {"label"}, {"n"}, {{"to", 7}}).output("n").model(), {"strings"},
                WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("trees: text labels that are looked up in a tensor give their indices") {
  const std::string classes = field(1, 2) + field(2, 8) + field(6, "cat") + field(6, "dog");
  Graph graph = tree_classifier(stump("class", {0.25, 0.75}) +
                                Attributes{{"classlabels_strings", Names{"no", "yes"}}});
  graph.initializer(classes + field(8, "classes"))
      .constant("flat", i64({-1}))
      .node("ArgMax", {"p"}, {"best"}, {{"axis", 1}})
      .node("ai.onnx.ml.ArrayFeatureExtractor", {"classes", "best"}, {"row"})
      .node("Reshape", {"row", "flat"}, {"name"})
      .output("name");
  check_model(graph.model(), {f32({2, 1}, {1, -1})}, {i64({1, 0})});
  CHECK_EQ(metadata_of(load(graph.model()))["labels.name"], "string");
  CHECK_EQ(metadata_of(load(graph.model()))["label.1.name"], "dog");
  // An index must not pass for the text.
  check_refusal(graph.node("Cast", {"row"}, {"n"}, {{"to", 7}}).output("n").model(), {"string"},
                WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("trees: a ZipMap needs a column for each label") {
  Graph graph;
  graph.input("x").node("ai.onnx.ml.ZipMap", {"x"}, {"map"}, {{"classlabels_int64s", Ints{4, 5}}});
  const std::string file = graph.output("map").model();
  check_model(file, {f32({2}, {1, 2})}, {f32({1, 2}, {1, 2})});
  CHECK_THROWS_WITH(check_model(file, {f32({1, 3}, {1, 2, 3})}, {}),
                    doctest::Contains("it has 2 labels, but its input is f32[1,3]"));
}

TEST_CASE("trees: a small file can make the load neither hang nor fill the memory") {
  Graph circle = tree_classifier({});
  CHECK_THROWS_AS(load(circle.node("Identity", {""}, {""}).output("").model()), weft::Error);

  const std::string name(20'000, 'n');
  Graph labelled;
  labelled.input("x").node("ai.onnx.ml.ZipMap", {"x"}, {name},
                           {{"classlabels_int64s", Ints(20'000)}});
  check_refusal(labelled.output(name).model(), {"class labels"}, WEFT_ERROR_LIMIT);

  Graph wide;
  wide.input("x");
  for (int i = 0; i < 1000; ++i) {
    const std::string output = std::to_string(i);
    wide.node("ai.onnx.ml.TreeEnsembleRegressor", {"x"}, {output}, {{"n_targets", 1 << 30}})
        .output(output);
  }
  CHECK_EQ(load(wide.model()).output_count(), 1000);

  Graph body;
  body.input("x").node("ai.onnx.ml.TreeEnsemble", {"x"}, {"y"},
                       {{"leaf_weights", Data(WEFT_U8, {1 << 17})}});
  Graph calls;
  calls.input("0");
  for (int i = 0; i < 300; ++i) calls.node("local.F", {std::to_string(i)}, {std::to_string(i + 1)});
  check_refusal(calls.output("300").model() + body.output("y").function("F"), {"functions expand"},
                WEFT_ERROR_LIMIT);
}

TEST_CASE("trees: a damaged one is refused, and so are too few features") {
  const auto regressor = [](const Ints& false_ids, int targets = 1) {
    return one_node(18, "ai.onnx.ml.TreeEnsembleRegressor",
                    stump("target", {1, 2}, false_ids) + Attributes{{"n_targets", targets}});
  };
  check_refusal(regressor({0, 0, 0}), {"cycle"}, WEFT_ERROR_INVALID_MODEL);
  check_refusal(regressor({3, 0, 0}), {"tree 7 has no node 3"}, WEFT_ERROR_INVALID_MODEL);
  check_refusal(regressor({2}), {"nodes_falsenodeids", "1 entries"}, WEFT_ERROR_INVALID_MODEL);
  check_refusal(regressor({2, 0, 0}, 0), {"0 targets"}, WEFT_ERROR_INVALID_MODEL);
  check_model(regressor({2, 0, 0}), {f32({2}, {1, 0})}, {f32({1, 1}, {2})});
  check_throws([&] { run_model(load(regressor({2, 0, 0})), {f32({4, 0}, {})}); },
               {"1 features", "[4,0]"});
}

}  // namespace
}  // namespace weft_test
