// Which of a loaded model's constants are trained.
#include <weft/train.h>

#include <cmath>

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

const weft::Context& test_context() { return backends()[0].context; }

weft::Model load(const Graph& graph) {
  const std::string bytes = graph.model();
  return weft::Model::load_memory(test_context(), bytes.data(), bytes.size());
}

// A chain of nodes from the input "x". Constants whose names start with a capital are parameters.
class Chain {
 public:
  explicit Chain(const Shape& shape = {2, 4}) { graph.input("x", WEFT_F32, shape); }

  std::string constant(const std::string& name, const Data& values) {
    graph.constant(name, values);
    return name;
  }
  std::string random(const std::string& name, const Shape& shape) {
    return constant(name, random_.values(WEFT_F32, shape, 0.1, 0.9));
  }
  // A node beside the chain.
  std::string side(const std::string& op, const Names& inputs, const Attributes& attributes = {}) {
    std::string name = "value " + std::to_string(count_++);
    graph.node(op, inputs, {name}, attributes);
    return name;
  }
  Chain& then(const std::string& op, Names others = {}, const Attributes& attributes = {}) {
    others.insert(others.begin(), last);
    last = side(op, others, attributes);
    return *this;
  }
  Chain& with(const std::string& op, const std::string& name, const Shape& shape) {
    return then(op, {random(name, shape)});
  }
  Chain& dense(const std::string& name) {
    return with("MatMul", name, {4, 4}).with("Add", name + " bias", {4});
  }
  Chain& spelled_norm() {
    const std::string axis = constant("axis", i64({-1}));
    then("Sub", {side("ReduceMean", {last, axis})});
    const std::string squares = side("Pow", {last, constant("two", f32({1}, {2}))});
    const std::string sum = side("Add", {side("ReduceMean", {squares, axis}), random("eps", {1})});
    return then("Div", {side("Sqrt", {sum})}).with("Mul", "Scale", {4}).with("Add", "Shift", {4});
  }

  weft::Model model() { return load(graph.output(last)); }
  void check() {
    weft::Variables variables(test_context(), 0);
    variables.add_weights(model());
    variables.set_trainable("*", false);
    variables.set_trainable("*", true);
    for (size_t i = 1; i < variables.size(); ++i) {
      const std::string name = variables.info(i).name;
      CHECK_MESSAGE((variables.info(i).trainable != 0) == (name[0] <= 'Z'), name);
    }
  }

  Graph graph;
  std::string last = "x";

 private:
  Random random_{1};
  int count_ = 0;
};

TEST_CASE("a wildcard trains the parameters of a transformer, and nothing else") {
  Chain c;
  c.graph.input("ids", WEFT_I64).input("positions", WEFT_I64);
  c.last = c.side("Gather", {c.random("Embedding", {9, 4}), "ids"});
  c.with("Mul", "root", {1}).with("Add", "Positions", {1, 2, 4});
  c.then("Add", {c.constant("waves", f32({2, 4}, {0, 1, 0, 1, 0.84, 0.54, 0.01, 0.99}))});
  const std::string batch = c.side("Shape", {"ids"});
  c.then("Concat", {c.side("Expand", {c.random("Token", {1, 1, 4}), batch})}, {{"axis", 1}});
  c.spelled_norm().dense("Query").with("Mul", "cosines", {3, 4});
  c.then("Mul", {c.side("Gather", {c.random("sines", {9, 4}), "positions"})});
  const std::string angles = c.side("MatMul", {c.random("frequencies", {4, 1}), "x"});
  c.then("Mul", {c.side("Cos", {angles})});
  c.then("MatMul", {c.last}).with("Div", "temperature", {1}).with("Add", "slopes", {3, 3});
  c.then("Softmax").dense("Output").with("Mul", "Layer scale", {4});
  c.then("Add", {c.constant("additive mask", f32({4}, {0, 0, -1e9, 0.5}))});
  c.then("Add", {c.constant("window mask", f32({4}, {0, 0, -100, -100}))});
  c.then("Mul", {c.constant("plain mask", f32({4}, {1, 1, 0, 1}))});
  c.last = c.side("Where", {c.side("IsNaN", {c.last}), c.random("fill", {4}), c.last});
  c.then("LayerNormalization", {c.random("Last scale", {4}), c.random("Last shift", {4})});
  c.with("MatMul", "Head", {4, 1}).with("Add", "Head bias", {1}).with("Add", "offset", {1});
  c.check();
}

TEST_CASE("a wildcard trains the parameters of a detector, and nothing else") {
  Chain c({1, 4, 2, 2});
  c.with("Sub", "mean", {4, 1, 1}).with("Div", "deviation", {4, 1, 1});
  c.with("Mul", "gain", {4, 1, 1})
      .with("Add", "level", {4, 1, 1})
      .with("Conv", "Stem", {4, 4, 1, 1});
  c.graph.node("Constant", {}, {"Stem bias"}, {{"value", f32({4}, {0, 0, 0, 0})}});
  c.then("Add", {c.side("Reshape", {"Stem bias", c.constant("shape", i64({4, 1, 1}))})});
  c.then("BatchNormalization", {c.random("Gamma", {4}), c.random("Beta", {4}),
                                c.random("running mean", {4}), c.random("running variance", {4})});
  c.with("PRelu", "Slope", {1});
  const std::string filter = c.side("Mul", {c.random("Filter", {4, 4, 1, 1}), c.random("k", {1})});
  c.then("Conv", {filter, c.random("Filter bias", {4})}).then("Transpose");
  c.with("Mul", "variances", {4}).with("Mul", "sizes", {2, 2, 4}).with("Add", "priors", {2, 2, 4});
  c.with("Mul", "strides", {2, 1}).then("Softmax").with("Conv", "bins", {1, 2, 1, 1});
  c.check();
}

TEST_CASE("a wildcard finds parameters in recurrent layers, branches and TensorFlow's norm") {
  Chain c({3, 1, 4});
  c.with("MatMul", "fourier basis", {4, 8});
  c.then("Slice",
         {c.constant("from", i64({0})), c.constant("to", i64({4})), c.constant("axis", i64({2}))});
  c.with("Pow", "two", {1});
  c.then("GRU",
         {c.random("W", {1, 12, 4}), c.random("R", {1, 12, 4}), c.random("B", {1, 24}), "",
          c.random("first state", {1, 1, 4})},
         {{"hidden_size", 4}});
  const std::string mean = c.side("ReduceMean", {c.last});
  const std::string square = c.side("ReduceMean", {c.side("Mul", {c.last, c.last})});
  const std::string variance =
      c.side("Max", {c.random("floor", {1}), c.side("Sub", {square, c.side("Mul", {mean, mean})})});
  const std::string root = c.side("Sqrt", {c.side("Add", {variance, c.random("eps", {1, 1})})});
  const std::string k = c.side("Mul", {c.side("Reciprocal", {root}), c.random("Scale", {4})});
  c.then("Mul", {k});
  c.then("Add", {c.side("Sub", {c.random("Shift", {4}), c.side("Mul", {mean, k})})});
  Graph yes;
  Graph no;
  yes.node("MatMul", {c.last, c.random("Inner", {4, 4})}, {"a"}).output("a");
  no.node("Div", {c.last, c.random("divisor", {4})}, {"b"}).output("b");
  c.graph.input("flag", WEFT_BOOL);
  c.last = c.side("If", {"flag"}, {{"then_branch", yes}, {"else_branch", no}});
  c.check();
}

TEST_CASE("a constant that is named exactly trains, and a frozen one is still a variable") {
  Chain c;
  c.spelled_norm().then("Mul", {c.constant("gain", scalar(WEFT_F32, 2))});
  c.then("Clip", {"", c.constant("bound", scalar(WEFT_F32, 0.25))});
  const weft::Model model = c.model();
  const weft::Tensor x = upload(test_context(), f32({2, 4}, {1, 2, 3, 5, -1, 0, 4, 2}));
  // The names of the constants that one step moves.
  const auto moved = [&](const std::function<void(weft::Variables&)>& add) {
    weft::Variables variables(test_context(), 0);
    add(variables);
    std::vector<weft::Tensor> before;
    for (size_t i = 0; i < variables.size(); ++i) {
      before.push_back(variables.value(variables.info(i).name));
    }
    weft::Scope s(test_context());
    weft_tensor* y = x;
    weft_model_apply_variables(s, model, variables, &y, 1, &y, 1);
    weft_minimize(s, variables, weft_squared_error(s, y, x), weft_scalar(s, WEFT_F32, 1), nullptr);
    weft::Model::compile(s, {}).run({});
    std::string names;
    for (size_t i = 0; i < before.size(); ++i) {
      const std::string name = variables.info(i).name;
      if (variables.value(name) != before[i]) names += name + " ";
    }
    return names;
  };
  CHECK_EQ(moved([&](weft::Variables& v) { v.add_weights(model); }), "Scale Shift ");
  for (const std::string name : {"eps", "gain", "bound"}) {
    CHECK_EQ(moved([&](weft::Variables& v) { v.add_weights(model, name); }), name + " ");
    const std::string all = moved([&](weft::Variables& v) {
      v.add_weights(model);
      v.add_weights(model, name);
    });
    CHECK_EQ(all, name == "eps" ? "eps Scale Shift " : "Scale Shift " + name + " ");
  }

  // A checkpoint of "*" holds the epsilon, and neither scalar.
  const TemporaryFolder folder;
  weft::Variables saved(test_context(), 0);
  saved.add("eps", upload(test_context(), f32({1}, {1e30})));
  saved.add("Scale", upload(test_context(), f32({4}, {1, 1, 1, 1})));
  saved.add("Shift", upload(test_context(), f32({4}, {0, 0, 0, 0})));
  saved.save(folder.path("checkpoint"));
  weft::Variables variables(test_context(), 0);
  variables.add_weights(model);
  variables.load(folder.path("checkpoint"));
  weft::Scope s(test_context());
  weft_tensor* y = x;
  weft_model_apply_variables(s, model, variables, &y, 1, &y, 1);
  const weft::Tensor result = weft::Model::compile(s, {s.keep(y)}).run({})[0];
  CHECK_LT(std::abs(download(result).at(0)), 1e-12);
  variables.set_trainable("eps", true);
  CHECK_EQ(variables.info(1).trainable, 1);
}

TEST_CASE("of real models, a wildcard leaves out the prior boxes and keeps the layers") {
  const std::string folder = test_model_folder("ultraface_rfb_320");
  if (folder.empty()) return;
  weft::Variables variables(test_context(), 0);
  variables.add_weights(weft::Model::load(test_context(), folder + "/model.onnx"));
  int boxes = 0;
  for (size_t i = 1; i < variables.size(); ++i) {
    const weft_variable_info info = variables.info(i);
    const Shape shape = download(variables.value(info.name).get()).shape;
    boxes += shape.size() == 3 ? 1 : 0;
    if (shape.size() > 1) CHECK_MESSAGE((info.trainable != 0) == (shape.size() == 4), info.name);
  }
  CHECK_GT(boxes, 0);
}

}  // namespace
}  // namespace weft_test
