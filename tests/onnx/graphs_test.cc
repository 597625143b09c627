// What the importer makes of a graph: names, refusals, limits, functions and weights.
#include <map>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

TEST_CASE("a refusal lists every missing op, in subgraphs and functions too") {
  const Graph branch = Graph().node("InBranch", {"b"}, {"c"}).output("c");
  const Graph body = Graph().input("a").node("InFunction", {"a"}, {"b"}).output("b");
  const std::string file =
      Graph()
          .input("x")
          .node("Zeta", {"x"}, {"a"})
          .node("com.example.Relu", {"a"}, {"b"})
          .node("If", {"a"}, {"d"}, {{"then_branch", branch}, {"else_branch", branch}})
          .node("local.F", {"d"}, {"e"})
          .node("Gelu", {"e"}, {"f"})
          .node("Relu", {"f"}, {"g"}, {{"slope", 1}})
          .node("Zeta", {"g"}, {"y"})
          .output("y")
          .model(18);
  check_refusal(file + body.function("F"),
                {"unsupported ops: Gelu (it starts at opset 20, not 18), InBranch, InFunction, "
                 "Zeta, com.example.Relu",
                 "'slope'"},
                WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("an attribute is never ignored") {
  const auto check = [](const std::string& file, const std::string& name) {
    check_refusal(file, {name}, WEFT_ERROR_UNSUPPORTED);
  };
  check(one_node(18, "Relu", {{"alpha", 0.5}}), "'alpha'");
  check(one_node(18, "Elu", {{"alpha", 0.5}, {"alpha", 2.0}}), "repeated");
  check(one_node(7, "Add", {{"broadcast", 1}}, {f32({1}, {1})}), "'broadcast'");
  check(one_node(11, "Clip", {{"min", 0.0}}), "'min'");
  check_refusal(one_node(18, "Elu", {{"alpha", 1}}), {"Elu", "'alpha'", "a float", "an integer"},
                WEFT_ERROR_INVALID_MODEL);
  check_refusal(one_node(18, "Pad", {{"mode", "mirror"}}, {i64({1, 1})}), {"mirror", "reflect"},
                WEFT_ERROR_INVALID_MODEL);
  check_refusal(one_node(18, "Concat"), {"'axis'", "missing"}, WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("a tool's own attributes are passed over") {
  const Graph body = Graph().input("a").node("Neg", {"a"}, {"b"}, {{"__line", 3}}).output("b");
  check_model(one_node(18, "local.F", {{"__source", "f.py"}}) + body.function("F"), {f32({1}, {2})},
              {f32({1}, {-2})});
  check_refusal(one_node(18, "Neg", {{"_line", 3}}), {"'_line'"}, WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("a model need not import the default domain") {
  Graph graph = Graph().input("x", WEFT_I8).constant("scale", scalar(WEFT_F32, 2));
  graph.node("com.microsoft.DequantizeLinear", {"x", "scale"}, {"t"}).node("Neg", {"t"}, {"y"});
  const std::string opset = field(8, field(1, "com.microsoft") + field(2, 1));
  check_model(field(1, 8) + field(7, graph.output("y").bytes()) + opset, {{WEFT_I8, {1}, {3}}},
              {f32({1}, {-6})});
}

TEST_CASE("a Constant takes the place of an input or an initializer of its name") {
  Graph graph = Graph().input("a").constant("b", f32({1}, {100}));
  for (const char* name : {"a", "b"})
    graph.node("Constant", {}, {name}, {{"value", f32({1}, {2})}});
  check_model(graph.node("Add", {"a", "b"}, {"y"}).output("y").model(), {}, {f32({1}, {4})});
}

TEST_CASE("an initializer is an input only if the caller names it") {
  const Graph branch = Graph().node("Mul", {"x", "listed"}, {"t"}).output("t");
  Graph graph = Graph().input("listed", WEFT_F32, Shape{-1}).input("x");
  graph.constant("listed", f32({1}, {2}))
      .constant("plain", f32({1}, {1}))
      .constant("c", scalar(WEFT_BOOL, 1));
  graph.node("If", {"c"}, {"p"}, {{"then_branch", branch}, {"else_branch", branch}});
  const std::string file = graph.node("Add", {"p", "plain"}, {"y"}).output("y").model();
  const auto feeding = [&](std::vector<const char*> names) {
    weft_model_options options = weft::model_options();
    options.fed_initializers = names.data();
    options.fed_initializer_count = names.size();
    return load(file, any_context(), options);
  };
  const Data x = f32({1}, {3});
  CHECK(run_model(feeding({}), {x})[0].at(0) == 7);
  const weft::Model model = feeding({"plain", "listed"});
  CHECK(run_model(model, {x, f32({1}, {100}), f32({2}, {1, 10})})[0].values() ==
        std::vector<double>{103, 130});
  check_throws([&] { run_model(model, {x, f32({2}, {1, 1}), x}); }, {"'plain'", "[1]"});
  check_throws([&] { feeding({"p"}); }, {"'p'", "no initializer"});
  check_throws([&] { feeding({"x"}); }, {"'x'", "an input already"});
  check_throws([&] { feeding({"plain", "plain"}); }, {"'plain'", "an input already"});
  check_throws([&] { feeding({nullptr}); }, {"fed_initializers", "NULL"});
}

TEST_CASE("the metadata names the narrowest type that a model rounds to") {
  const auto narrowest = [](const std::string& file) {
    const weft::Model model = load(file);
    const char* key = nullptr;
    const char* value = nullptr;
    std::string found;
    for (size_t i = 0; weft_model_metadata(model, i, &key, &value) != 0; ++i) {
      if (std::string_view(key) == "weft.narrowest_type") found += value;
    }
    return found;
  };
  const Data scale = scalar(WEFT_F32, 1);
  CHECK(narrowest(one_node(18, "Cast", {{"to", 1}}, {}, WEFT_U8)) == "");
  CHECK(narrowest(one_node(18, "DequantizeLinear", {}, {scale}, WEFT_I8)) == "");
  CHECK(narrowest(one_node(18, "Neg") +
                  field(14, field(1, "weft.narrowest_type") + field(2, "int8"))) == "");
  CHECK(narrowest(one_node(18, "Neg", {}, {}, WEFT_F16)) == "f16");
  CHECK(narrowest(one_node(18, "Cast", {{"to", 16}}, {}, WEFT_F16)) == "bf16");
  CHECK(narrowest(one_node(18, "QuantizeLinear", {}, {scale})) == "int8");
  CHECK(narrowest(one_node(18, "DynamicQuantizeLinear")) == "int8");
  CHECK(narrowest(one_node(21, "QuantizeLinear", {}, {scale, scalar(WEFT_I16, 0)})) == "int16");
}

TEST_CASE("an unknown opset or element type is refused") {
  check_refusal(one_node(200, "Relu"), {"opset 200"}, WEFT_ERROR_UNSUPPORTED);
  check_refusal(one_node(19, "Cast", {{"to", 17}}), {"float8e4m3fn"}, WEFT_ERROR_UNSUPPORTED);
  const Graph listing = Graph().input("x").node("SequenceConstruct", {"x"}, {"y"}).output("y");
  check_throws([&] { run_model(load(listing.model()), {f32({1}, {1})}); }, {"'y'", "sequence"},
               WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("a malformed graph is refused") {
  const auto check = [](Graph graph, const Names& words) {
    check_refusal(graph.input("x").output("y").model(), words, WEFT_ERROR_INVALID_MODEL);
  };
  check(Graph().node("Relu", {"z"}, {"y"}), {"no value named 'z'"});
  check(Graph().node("Relu", {"y"}, {"z"}).node("Relu", {"z"}, {"y"}), {"cycle"});
  check(Graph().node("Relu", {"x"}, {"y"}).node("Neg", {"x"}, {"y"}), {"'y'", "twice"});
  check(Graph().node("Add", {"x"}, {"y"}), {"Add", "input 1 is missing"});
  check(Graph().node("Relu", {"x", "x"}, {"y"}), {"Relu", "2 inputs"});
  check(Graph().node("Relu", {"x"}, {"y", "z"}), {"Relu", "2 outputs"});
  check(Graph().node("Relu", {"\x1b[2J"}, {"y"}), {"\\x1b[2J"});
}

TEST_CASE("nodes may come in any order, and unused ones may be unknown") {
  const Graph graph = Graph()
                          .input("x")
                          .node("Neg", {"a"}, {"y"})
                          .node("Unknown", {"x"}, {"unused"})
                          .node("Relu", {"x"}, {"a"})
                          .output("y")
                          .output("x")
                          .output("y");
  const Data x = f32({2}, {-1, 2});
  check_model(graph.model(), {x}, {f32({2}, {0, -2}), x, f32({2}, {0, -2})});
}

TEST_CASE("a weight that is listed as an input is not asked for") {
  Graph graph = Graph().input("w").input("x", WEFT_F32, Shape{-1, 2});
  graph.constant("w", f32({2}, {1, 2})).node("Mul", {"x", "w"}, {"y"}).output("y");
  const weft::Model model = load(graph.model(7));
  REQUIRE(model.input_count() == 1);
  CHECK(model.input_info(0).shape[0] == -1);
  CHECK(std::string(model.input_info(0).dim_names[0]) == "dynamic");
  CHECK(run_model(model, {f32({1, 2}, {3, 4})})[0].values() == std::vector<double>{3, 8});
  check_throws([&] { run_model(model, {f32({1, 1}, {3})}); }, {"'x'", "[dynamic,2]", "[1,1]"});
}

TEST_CASE("any value can be an output, even where a later op is missing") {
  const std::string file = Graph()
                               .input("x")
                               .node("Neg", {"x"}, {"a"})
                               .node("Unknown", {"a"}, {"y"})
                               .output("y")
                               .model();
  const char* name = "a";
  weft_model_options options = weft::model_options();
  options.output_names = &name;
  options.output_count = 1;
  CHECK(run_model(load(file, any_context(), options), {f32({1}, {3})})[0].at(0) == -3);
  name = "b";
  check_throws([&] { load(file, any_context(), options); }, {"no value named 'b'"});
}

TEST_CASE("an error in a run names the node") {
  const weft::Model model = load(one_node(18, "Add", {}, {f32({2}, {1, 2})}));
  check_throws([&] { run_model(model, {f32({3}, {1, 2, 3})}); }, {"Add 'y'", "[2]", "[3]"});
  CHECK(run_model(model, {f32({1}, {1})})[0].values() == std::vector<double>{2, 3});
}

TEST_CASE("local functions take attributes, defaults and absent inputs, and nest") {
  const Graph leaky = Graph()
                          .input("a")
                          .input("low")
                          .node("LeakyRelu", {"a"}, {"t"}, {Attribute::reference("alpha", "slope")})
                          .node("Clip", {"t", "low"}, {"b"})
                          .output("b");
  const Graph twice =
      Graph()
          .input("a")
          .node("local.Leaky", {"a"}, {"t"}, {Attribute::reference("slope", "first")})
          .node("local.Leaky", {"t"}, {"b"})
          .output("b");
  const std::string functions =
      leaky.function("Leaky", {}, {{"slope", 0.5}}) + twice.function("Twice", {"first"});
  Graph graph = Graph().input("x").constant("low", scalar(WEFT_F32, -1));
  graph.node("local.Twice", {"x"}, {"t"}, {{"first", 0.25}}).output("t");
  graph.node("local.Twice", {"x"}, {"u"}).output("u");
  graph.node("local.Leaky", {"x", "low"}, {"v"}).output("v");
  check_model(graph.model() + functions, {f32({2}, {-16, 3})},
              {f32({2}, {-2, 3}), f32({2}, {-4, 3}), f32({2}, {-1, 3})});
  check_refusal(one_node(18, "local.Leaky", {{"slop", 1.0}}) + functions, {"'slop'"},
                WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("nesting and expansion have limits") {
  const auto nested = [](int depth) {
    const Graph leaf = Graph().node("Neg", {"x"}, {"y"}).output("y");
    Graph graph = leaf;
    for (; depth > 0; --depth) {
      graph = Graph().node("If", {"c"}, {"y"}, {{"then_branch", graph}, {"else_branch", leaf}});
      graph.output("y");
    }
    return graph.input("x").input("c", WEFT_BOOL).model();
  };
  CHECK(run_model(load(nested(32)), {f32({1}, {2}), scalar(WEFT_BOOL, 1)})[0].at(0) == -2);
  check_refusal(nested(33), {"limit of 32"}, WEFT_ERROR_LIMIT);

  const Graph recursive = Graph().input("a").node("local.F", {"a"}, {"b"}).output("b");
  check_refusal(one_node(18, "local.F") + recursive.function("F"), {"limit of 32"},
                WEFT_ERROR_LIMIT);

  // Each function calls the next one twice.
  std::string doubling = Graph().input("a").output("a").function("F30");
  for (int level = 0; level < 30; ++level) {
    const std::string next = "local.F" + std::to_string(level + 1);
    Graph body = Graph().input("a").node(next, {"a"}, {"t"}).node(next, {"t"}, {"b"}).output("b");
    doubling += body.function("F" + std::to_string(level));
  }
  check_refusal(one_node(18, "local.F0") + doubling, {"limit of 1000000"}, WEFT_ERROR_LIMIT);
}

TEST_CASE("weights are told from settings and statistics, and can be replaced") {
  const Data one = f32({1}, {1});
  Graph graph = Graph().input("x").constant("scales", f32({3}, {1, 1, 2}));
  for (const char* name : {"gain", "mean", "variance", "in_branch", "in_function"}) {
    graph.constant(name, one);
  }
  const Graph branch = Graph().node("Mul", {"n", "in_branch"}, {"m"}).output("m");
  Graph shift = Graph().input("a").input("b").node("Identity", {"b"}, {"c"});
  shift.node("Add", {"a", "c"}, {"d"}).output("d");
  graph.constant("yes", scalar(WEFT_BOOL, 1))
      .node("Identity", {"gain"}, {"bias"})
      .node("Abs", {"scales"}, {"factors"})
      .node("Resize", {"x", "", "factors"}, {"r"})
      .node("BatchNormalization", {"r", "gain", "bias", "mean", "variance"}, {"n"},
            {{"epsilon", 0.0}})
      .node("If", {"yes"}, {"i"}, {{"then_branch", branch}, {"else_branch", branch}})
      .node("local.Shift", {"i", "in_function"}, {"y"});
  const weft::Model model = load(graph.output("y").model() + shift.function("Shift"));
  weft::Variables variables(any_context(), 0);
  variables.add_weights(model);
  std::map<std::string, int> trainable;
  for (size_t i = 0; i < variables.size(); ++i) {
    const weft_variable_info info = variables.info(i);
    if (!std::string_view(info.name).starts_with("weft.")) trainable[info.name] = info.trainable;
  }
  const std::map<std::string, int> want = {{"gain", 1},     {"bias", 1},      {"mean", 0},
                                           {"variance", 0}, {"in_branch", 0}, {"in_function", 0}};
  CHECK(trainable == want);

  variables.set("bias", upload(any_context(), f32({1}, {2})));
  variables.set("in_branch", upload(any_context(), f32({1}, {10})));
  variables.set("in_function", upload(any_context(), f32({1}, {100})));
  weft::Scope scope(any_context());
  const weft::Tensor x = scope.input("x", WEFT_F32, {1, 1, 1});
  weft_tensor* const inputs[] = {x};
  weft_tensor* y = nullptr;
  weft_model_apply_variables(scope, model, variables, inputs, 1, &y, 1);
  const weft::Model tuned = weft::Model::compile(scope, {scope.keep(y)});
  CHECK(run_model(tuned, {f32({1, 1, 1}, {5})})[0].values() == std::vector<double>{160, 160});
}

TEST_CASE("a long chain of nodes needs no deep stack") {
  constexpr int kLength = 20'000;
  Graph graph = Graph().input("x").constant("c0", Data(WEFT_F32, {100}));
  graph.constant("one", scalar(WEFT_F32, 1)).node("Identity", {"x"}, {"v0"});
  const auto name = [](const char* prefix, int i) { return prefix + std::to_string(i); };
  for (int i = kLength; i > 0; --i) {
    graph.node("Add", {name("c", i - 1), "one"}, {name("c", i)});
    graph.node(i % 2 == 0 ? "Transpose" : "Neg", {name("v", i - 1)}, {name("v", i)});
  }
  graph.output(name("c", kLength)).output(name("v", kLength));
  const std::vector<Data> outputs = run_model(load(graph.model()), {f32({1, 2}, {1, 2})});
  CHECK(outputs[0].at(99) == kLength);
  CHECK(mismatch(outputs[1], f32({1, 2}, {1, 2})) == "");
}

}  // namespace
}  // namespace weft_test
