// The ops of ai.onnx.ml other than trees. classical_test.py has the exports of real libraries.
#include <algorithm>
#include <cmath>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

std::string ml_node(const std::string& op, const Attributes& attributes,
                    const Names& outputs = {"y"}) {
  Graph graph;
  graph.input("x", 0).node("ai.onnx.ml." + op, {"x"}, outputs, attributes);
  for (const std::string& name : outputs) graph.output(name);
  return graph.model();
}

void check_ml(const std::string& op, const Attributes& attributes, const Data& x,
              const Data& want) {
  INFO(op);
  check_model(ml_node(op, attributes), {x}, {want});
}

TEST_CASE("ml: scalers, imputers and normalisers") {
  const Data x = f32({2, 2}, {3, -4, 0, 0});
  check_ml("Scaler", {{"offset", Floats{1, 2}}, {"scale", Floats{2}}}, x,
           f32({2, 2}, {4, -12, -2, -4}));
  check_ml("Scaler", {{"scale", Floats{0.5}}}, i64({3}), f32({1}, {1.5}));
  check_ml("Binarizer", {{"threshold", -0.5}}, i64({-1, 0}), i64({0, 1}));
  check_ml("Normalizer", {{"norm", "L2"}}, x, f32({2, 2}, {0.6, -0.8, 0, 0}));
  check_ml("Normalizer", {{"norm", "L1"}}, x, f32({2, 2}, {3. / 7, -4. / 7, 0, 0}));
  check_ml("Normalizer", {}, f32({2}, {2, -4}), f32({2}, {1, -2}));
  check_ml("Imputer", {{"imputed_value_floats", Floats{7, 8}}, {"replaced_value_float", kNan}},
           f32({2, 2}, {kNan, 1, 0, kNan}), f32({2, 2}, {7, 1, 0, 8}));
  check_ml("Imputer", {{"imputed_value_int64s", Ints{7}}}, i64({0, 1}), i64({7, 1}));
  check_ml("FeatureVectorizer", {{"inputdimensions", Ints{3}}}, x,
           f32({2, 3}, {3, -4, 0, 0, 0, 0}));
  check_throws([&] { check_ml("Scaler", {{"scale", Floats{1, 2, 3}}}, x, x); },
               {"scale has 3 entries"});
}

TEST_CASE("ml: what runtimes disagree on is refused") {
  const Data cube(WEFT_F32, {1, 2, 2});
  check_throws([&] { check_ml("Scaler", {{"scale", Floats{1, 2}}}, cube, cube); }, {"f32[1,2,2]"});
  check_refusal(ml_node("OneHotEncoder", {{"cats_int64s", Ints{1, 2, 1}}}), {"category 1 twice"},
                WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("ml: encoders") {
  const Attribute categories("cats_int64s", Ints{4, 0});
  check_ml("OneHotEncoder", {categories}, f32({3}, {0, 5, kNan}), f32({3, 2}, {0, 1, 0, 0, 0, 0}));
  check_ml("OneHotEncoder", {categories, {"zeros", 0}}, i64({4}), f32({1, 2}, {1, 0}));
  check_throws(
      [&] { run_model(load(ml_node("OneHotEncoder", {categories, {"zeros", 0}})), {i64({5})}); },
      {"OneHotEncoder", "categories"});
  check_ml("LabelEncoder", {{"keys_floats", Floats{2, NAN, -1}}, {"values_int64s", Ints{5, 6, 7}}},
           f32({4}, {-1, kNan, 2, 0}), i64({7, 6, 5, -1}));
  check_refusal(ml_node("LabelEncoder", {{"keys_strings", Names{"a"}}, {"values_int64s", Ints{1}}}),
                {"keys_strings"}, WEFT_ERROR_UNSUPPORTED);
  // Keys that no f64 tells apart, in each number up to a few levels of the search.
  constexpr int64_t kLarge = int64_t{1} << 60;
  Ints keys;
  Floats values;
  for (int count = 1; count < 10; ++count) {
    keys.push_back(kLarge + count * 7 % 11);
    values.push_back(static_cast<float>(count));
    Ints asked;
    Data want(WEFT_F32, {12});
    for (int64_t i = 0; i < 12; ++i) {
      const auto found = std::ranges::find(keys, asked.emplace_back(kLarge + i));
      want.set(i, found == keys.end() ? 99 : values[found - keys.begin()]);
    }
    const std::string file =
        ml_node("LabelEncoder",
                {{"keys_int64s", keys}, {"values_floats", values}, {"default_float", 99.0}});
    CHECK(mismatch(run_model(load(file), {i64(asked)})[0], want) == "");
  }
}

TEST_CASE("ml: linear models") {
  const Data x = f32({2, 2}, {1, 2, -3, 0});
  check_ml("LinearRegressor",
           {{"coefficients", Floats{1, 2, 3, 4}}, {"targets", 2}, {"intercepts", Floats{0, 1}}}, x,
           f32({2, 2}, {5, 12, -3, -8}));
  check_ml("LinearRegressor", {{"coefficients", Floats{1}}, {"post_transform", "PROBIT"}},
           f32({2, 1}, {0.5, 0.1}), f32({2, 1}, {0, -1.281713}));
  check_ml("LinearRegressor",
           {{"coefficients", Floats{1, 0, 1}}, {"targets", 3}, {"post_transform", "SOFTMAX_ZERO"}},
           f32({1}, {2}), f32({1, 3}, {0.5, 0, 0.5}));
  const Attributes binary = {
      {"coefficients", Floats{1, 1}}, {"intercepts", Floats{0}}, {"classlabels_ints", Ints{7, 8}}};
  check_model(ml_node("LinearClassifier", binary, {"label", "scores"}), {x},
              {i64({8, 7}), f32({2, 2}, {-3, 3, 3, -3})});
  check_throws([&] { run_model(load(ml_node("LinearClassifier", binary)), {f32({1, 1}, {0})}); },
               {"takes 2 features"});
}

TEST_CASE("ml: a support vector machine keeps its digits far from zero") {
  check_ml("SVMRegressor",
           {{"kernel_type", "RBF"},
            {"kernel_params", Floats{0.5, 0, 0}},
            {"n_supports", 2},
            {"rho", Floats{1}},
            {"support_vectors", Floats{50001, 50003}},
            {"coefficients", Floats{2, 3}}},
           f32({1, 1}, {50002}), f32({1, 1}, {1 + 5 * std::exp(-0.5)}));
}

TEST_CASE("ml: pairs of classes vote, and their probabilities are coupled") {
  // With x = 1 the decisions are 1 + 2 - 4, 10 + 3 - 20 and 20 + 30 - 60: the last class wins
  // twice.
  Attributes attributes = {{"vectors_per_class", Ints{1, 1, 1}},
                           {"support_vectors", Floats{1, 1, 1}},
                           {"coefficients", Floats{1, 2, 3, 10, 20, 30}},
                           {"rho", Floats{-4, -20, -60}},
                           {"classlabels_ints", Ints{4, 5, 6}}};
  const Data x = f32({1, 1}, {1});
  check_model(ml_node("SVMClassifier", attributes, {"label", "scores"}), {x},
              {i64({6}), f32({1, 3}, {-1, -7, -10})});
  // Those of classes with the probabilities 0.2, 0.3 and 0.5.
  attributes.emplace_back("prob_a", Floats{0, 0, 0});
  attributes.emplace_back("prob_b", Floats{std::log(1.5F), std::log(2.5F), std::log(5 / 3.0F)});
  check_model(ml_node("SVMClassifier", attributes, {"label", "scores"}), {x},
              {i64({6}), f32({1, 3}, {0.2, 0.3, 0.5})}, {0.005});
}

}  // namespace
}  // namespace weft_test
