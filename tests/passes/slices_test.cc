// A slice of a product's rows moves up the graph, so that the other rows are never computed.
#include <algorithm>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

constexpr int64_t kWidth = 8;
constexpr int64_t kVocabulary = 11;

// Adds layers on [batch, positions, kWidth] to a graph whose input is "x".
class Layers {
 public:
  explicit Layers(bool declares_input = true, uint64_t seed = 1) : random_(seed) {
    if (declares_input) graph.input("x", WEFT_F32, Shape{-1, -1, kWidth});
  }

  std::string op(const std::string& type, const Names& inputs, const Attributes& attributes = {}) {
    std::string name = fresh_name();
    graph.node(type, inputs, {name}, attributes);
    return name;
  }
  std::string known(const Data& data) {
    std::string name = fresh_name();
    graph.constant(name, data);
    return name;
  }
  std::string weights(const Shape& shape) { return known(random_.values(WEFT_F32, shape, -1, 1)); }
  std::string dense(const std::string& x, int64_t columns = kWidth) {
    return op("MatMul", {x, weights({kWidth, columns})});
  }
  // As GPT-2 spells it, with the batch and the positions in one axis.
  std::string flat_dense(const std::string& x) {
    const std::string rows = op("Reshape", {x, known(i64({-1, kWidth}))});
    const std::string y = op("Gemm", {rows, weights({kWidth, kWidth}), weights({kWidth})});
    return op("Reshape", {y, op("Shape", {x})});
  }
  std::string norm(const std::string& x) {
    return op("LayerNormalization", {x, weights({kWidth}), weights({kWidth})});
  }
  std::string part(const std::string& x, int64_t axis, int64_t start, int64_t stop,
                   int64_t step = 1) {
    return op("Slice",
              {x, known(i64({start})), known(i64({stop})), known(i64({axis})), known(i64({step}))});
  }
  // Each position depends on those before it.
  std::string mix(const std::string& x) { return op("CumSum", {x, known(scalar(WEFT_I64, 1))}); }

  // The end of a decoder: an attention's projection, a gated MLP, a norm and the vocabulary.
  void last_layer(const std::string& logits) {
    const std::string sum = op("Add", {"x", flat_dense(mix("x"))});
    const std::string both = dense(norm(sum), 2 * kWidth);
    const std::string gate = op("Sigmoid", {part(both, 2, 0, kWidth)});
    const std::string gated = op("Mul", {gate, part(both, 2, kWidth, 2 * kWidth)});
    const std::string hidden = norm(op("Add", {sum, dense(gated)}));
    graph.node("Identity", {dense(hidden, kVocabulary)}, {logits}).output(logits);
  }

  Graph graph;

 private:
  std::string fresh_name() { return "v" + std::to_string(count_++); }

  Random random_;
  int count_ = 0;
};
// The operations of last_layer's products for one position.
constexpr double kFlopsPerRow = 2.0 * kWidth * (4 * kWidth + kVocabulary);

weft::Model load_last_logits(const std::string& file,
                             const weft::Context& context = any_context()) {
  weft_model_options options = weft::model_options();
  options.last_logits_only = 1;
  return load(file, context, options);
}

weft::Model load_plain(const std::string& file) {
  weft_model_options options = weft::model_options();
  options.optimize = 0;
  return load(file, any_context(), options);
}

Data last_position(const Data& logits) {
  const std::vector<double> all = logits.values();
  const int64_t columns = logits.shape[2];
  std::vector<double> last;
  for (int64_t batch = 1; batch <= logits.shape[0]; ++batch) {
    const auto end = all.begin() + batch * logits.shape[1] * columns;
    last.insert(last.end(), end - columns, end);
  }
  return f32({logits.shape[0], 1, columns}, last);
}

std::vector<weft_step_info> products_of(const weft::Session& session) {
  std::vector<weft_step_info> products;
  for (size_t i = 0; i < session.info().step_count; ++i) {
    const weft_step_info step = session.step_info(i);
    const std::string_view kernel = step.kernel;
    if (kernel.starts_with("matmul") || kernel.starts_with("quantized")) products.push_back(step);
  }
  return products;
}

double product_flops(const weft::Session& session) {
  double flops = 0;
  for (const weft_step_info& step : products_of(session)) flops += step.flops;
  return flops;
}

TEST_CASE("the last logits take one row of the last layer, in one plan for all lengths") {
  Layers layers;
  layers.last_layer("logits");
  const std::string file = layers.graph.model();
  const weft::Model whole = load_plain(file);
  for (const Backend& device : devices()) {
    CountingContext counting(device);
    weft::Session session(load_last_logits(file, counting.context));
    for (const Shape& shape : {Shape{3, 7, kWidth}, {2, 5, kWidth}, {4, 33, kWidth}}) {
      INFO(device.name, ", ", shape[0], " by ", shape[1]);
      const Data x = Random(2).values(WEFT_F32, shape, -1, 1);
      const Data got = download(session.run({upload(counting.context, x)})[0]);
      CHECK_EQ(mismatch(got, last_position(run_model(whole, {x})[0]), kSumTolerance), "");
      CHECK(product_flops(session) == static_cast<double>(shape[0]) * kFlopsPerRow);
    }
    CHECK(counting.compilations == 1);
    const Data token = Random(3).values(WEFT_F32, {1, 1, kWidth}, -1, 1);
    const Data got = download(session.run({upload(counting.context, token)})[0]);
    CHECK_EQ(mismatch(got, run_model(whole, {token})[0], kSumTolerance), "");
  }
}

TEST_CASE("the last logits are cut inside the branches of a merged decoder") {
  Layers first(false, 1);
  Layers later(false, 2);
  first.last_layer("y");
  later.last_layer("y");
  const std::string file = Graph()
                               .input("x", WEFT_F32, Shape{-1, -1, kWidth})
                               .input("use_cache_branch", WEFT_BOOL, Shape{1})
                               .node("If", {"use_cache_branch"}, {"logits"},
                                     {{"then_branch", later.graph}, {"else_branch", first.graph}})
                               .output("logits", WEFT_F32, Shape{-1, -1, kVocabulary})
                               .model();
  const weft::Model model = load_last_logits(file);
  CHECK(model.output_info(0).shape[1] == 1);
  weft::Session session(model);
  const Data x = Random(2).values(WEFT_F32, {1, 9, kWidth}, -1, 1);
  for (const double branch : {0, 1}) {
    Data flag = scalar(WEFT_BOOL, branch);
    flag.shape = {1};
    const Data got =
        download(session.run({upload(any_context(), x), upload(any_context(), flag)})[0]);
    const Data want = last_position(run_model(load_plain(file), {x, flag})[0]);
    CHECK_EQ(mismatch(got, want, kSumTolerance), "");
    CHECK(product_flops(session) == kFlopsPerRow);
  }
}

TEST_CASE("a quantised vocabulary product keeps its integer kernel on the last row") {
  Layers layers;
  layers.graph.node("DynamicQuantizeLinear", {"x"}, {"steps", "scale", "zero"});
  const std::string table = layers.known(Random(1).values(WEFT_I8, {kWidth, kVocabulary}, -9, 9));
  const std::string sums = layers.op("MatMulInteger", {"steps", table, "zero"});
  layers.graph.node("Mul", {layers.op("Cast", {sums}, {{"to", 1}}), "scale"}, {"logits"});
  const std::string file = layers.graph.output("logits").model();
  const Data x = Random(2).values(WEFT_F32, {2, 9, kWidth}, -1, 1);
  weft::Session whole(load(file));
  weft::Session last(load_last_logits(file));
  const Data want = last_position(download(whole.run({upload(any_context(), x)})[0]));
  CHECK_EQ(mismatch(download(last.run({upload(any_context(), x)})[0]), want, kSumTolerance), "");
  REQUIRE(products_of(last).size() == 1);
  CHECK(std::string_view(products_of(last)[0].kernel).starts_with("quantized"));
  CHECK(9 * product_flops(last) == product_flops(whole));
}

TEST_CASE("the last logits need an output of that name, with positions") {
  const auto model = [](const std::string& output, const std::optional<Shape>& declared) {
    return Graph()
        .input("x")
        .node("Relu", {"x"}, {output})
        .output(output, WEFT_F32, declared)
        .model();
  };
  check_throws([&] { load_last_logits(model("scores", {})); }, {"last_logits_only", "'logits'"});
  check_throws([&] { load_last_logits(model("logits", Shape{-1, 5})); }, {"'logits'", "rank 2"});
  const weft::Model undeclared = load_last_logits(model("logits", {}));
  check_throws([&] { run_model(undeclared, {f32({1, 1}, {1})}); }, {"'logits'", "[1,1]"});
  check_throws([&] { run_model(undeclared, {f32({1, 0, 4}, {})}); }, {"position", "[1,0,4]"});
}

// Any value may have several readers, which want the same rows, other rows or all of them.
std::string random_layers(uint64_t seed) {
  Layers layers(true, seed);
  Random random(seed);
  Names values = {"x"};
  const auto any = [&] { return random.integer(0, 2) > 0 ? values.back() : random.pick(values); };
  const auto turned = [&](const std::string& x, const Ints& order) {
    return layers.op("Transpose", {x}, {{"perm", order}});
  };
  for (int64_t count = random.integer(2, 7); count > 0; --count) {
    const std::string x = any();
    const Attributes on_axis = {{"axis", static_cast<int>(random.integer(0, 2))}};
    const std::function<std::string()> choices[] = {
        [&] { return layers.dense(x); },
        [&] { return layers.flat_dense(x); },
        [&] { return layers.norm(x); },
        [&] { return layers.op("Add", {x, random.pick(values)}); },
        [&] { return layers.op("Tanh", {x}); },
        [&] { return layers.op("Softmax", {x}, on_axis); },
        [&] { return layers.part(x, random.integer(0, 2), -1, INT64_MIN, -1); },
        [&] { return turned(layers.dense(turned(x, {1, 0, 2})), {1, 0, 2}); },
        [&] {
          const std::string axes = layers.known(i64({random.integer(0, 2)}));
          return layers.op("Sub", {x, layers.op("ReduceMean", {any(), axes})});
        },
        [&] {
          const std::string scores = layers.op("MatMul", {x, turned(any(), {0, 2, 1})});
          return layers.op("MatMul", {layers.op("Tanh", {scores}), any()});
        },
    };
    values.push_back(choices[random.integer(0, std::ssize(choices) - 1)]());
  }
  const std::vector<Ints> cuts = {{1, -1, INT64_MAX, 1}, {1, -1, INT64_MAX, 1}, {1, 0, 1, 1},
                                  {1, 1, 3, 1},          {1, 0, 4, 2},          {0, 1, 2, 1},
                                  {2, 2, 5, 1}};
  Ints cut = random.pick(cuts);
  for (int64_t output = random.integer(1, 3); output > 0; --output) {
    layers.graph.output(layers.part(any(), cut[0], cut[1], cut[2], cut[3]));
    if (random.integer(0, 2) == 0) cut = random.pick(cuts);
  }
  if (random.integer(0, 4) == 0) layers.graph.output(layers.op("Neg", {random.pick(values)}));
  return layers.graph.model();
}

TEST_CASE("moving slices changes no result") {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const std::string file = random_layers(seed);
    const weft::Model model = load(file);
    const weft::Model plain = load_plain(file);
    for (const Shape& shape : {Shape{3, 5, kWidth}, {2, kWidth, kWidth}, {1, 1, kWidth}}) {
      INFO("seed ", seed, ", ", shape[0], " by ", shape[1]);
      const Data x = Random(seed).values(WEFT_F32, shape, -1, 1);
      const std::vector<Data> got = run_model(model, {x});
      const std::vector<Data> want = run_model(plain, {x});
      for (size_t i = 0; i < want.size(); ++i) {
        CHECK_EQ(mismatch(got[i], want[i], {1e-3, 1e-3, false}), "");
      }
    }
  }
}

}  // namespace
}  // namespace weft_test
