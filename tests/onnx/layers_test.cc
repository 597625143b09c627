// Attention, norms and rotary embedding in ONNX files: their steps, memory, gradients and saving.
#include <weft/train.h>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

// softmax(x x^T + bias) x for x [batch, 2, length, 4], with PyTorch's guard against NaN. `masking`
// makes "biased" of "scores"; it may use "length", "keys" [length], "queries" [length, 1] and
// "keep", which is false for padding.
std::string self_attention(const std::function<void(Graph&)>& masking) {
  Graph graph;
  graph.input("x", WEFT_F32, Shape{-1, 2, -1, 4})
      .constant("zero", scalar(WEFT_F32, 0))
      .constant("hidden", scalar(WEFT_F32, -kInf))
      .constant("start", scalar(WEFT_I64, 0))
      .constant("step", scalar(WEFT_I64, 1))
      .constant("axis", scalar(WEFT_I64, 2))
      .constant("second", i64({1}))
      .constant("features", i64({1, 2}))
      .node("Shape", {"x"}, {"shape"})
      .node("Gather", {"shape", "axis"}, {"length"})
      .node("Range", {"start", "length", "step"}, {"keys"})
      .node("Unsqueeze", {"keys", "second"}, {"queries"})
      .node("Transpose", {"x"}, {"k"}, {{"perm", Ints{0, 1, 3, 2}}})
      .node("ReduceMean", {"k", "features"}, {"level"})
      .node("Greater", {"level", "zero"}, {"keep"})
      .node("MatMul", {"x", "k"}, {"scores"});
  masking(graph);
  return graph.node("Softmax", {"biased"}, {"weights"})
      .node("IsNaN", {"weights"}, {"is_nan"})
      .node("Where", {"is_nan", "zero", "weights"}, {"guarded"})
      .node("MatMul", {"guarded", "x"}, {"y"})
      .output("y")
      .model();
}

void mask_as_optimum(Graph& graph) {
  graph.node("LessOrEqual", {"keys", "queries"}, {"past"})
      .node("And", {"past", "keep"}, {"visible"})
      .node("Shape", {"scores"}, {"square"})
      .node("Expand", {"visible", "square"}, {"whole"})
      .node("Where", {"whole", "zero", "hidden"}, {"bias"})
      .node("Add", {"scores", "bias"}, {"biased"});
}

void mask_with_triangle(Graph& graph) {
  graph.constant("one", scalar(WEFT_F32, 1))
      .node("Shape", {"scores"}, {"square"}, {{"start", 2}})
      .node("Expand", {"one", "square"}, {"ones"})
      .node("Trilu", {"ones"}, {"triangle"}, {{"upper", 0}})
      .node("Equal", {"triangle", "zero"}, {"future"})
      .node("Where", {"future", "hidden", "scores"}, {"biased"});
}

// The distance from the query as a penalty, cut out of a larger table and seen in a mirror.
void mask_through_views(Graph& graph) {
  graph.constant("from", i64({1, 0}))
      .constant("to", i64({INT64_MAX, -1}))
      .node("Add", {"length", "step"}, {"longer"})
      .node("Range", {"start", "longer", "step"}, {"across"})
      .node("Unsqueeze", {"across", "second"}, {"down"})
      .node("Sub", {"down", "across"}, {"lag"})
      .node("Slice", {"lag", "from", "to"}, {"part"})
      .node("Transpose", {"part"}, {"mirrored"})
      .node("Abs", {"mirrored"}, {"distance"})
      .node("Cast", {"distance"}, {"penalty"}, {{"to", 1}})
      .node("Sub", {"scores", "penalty"}, {"biased"});
}

std::string causal_op() {
  return Graph()
      .input("x", WEFT_F32, Shape{-1, 2, -1, 4})
      .node("Attention", {"x", "x", "x"}, {"y"}, {{"is_causal", 1}})
      .output("y")
      .model(23);
}

TEST_CASE("masked attention is traced once, and its memory grows with the length alone") {
  weft_model_options as_written = weft::model_options();
  as_written.optimize = 0;
  for (const std::string& file :
       {self_attention(mask_as_optimum), self_attention(mask_with_triangle),
        self_attention(mask_through_views), causal_op()}) {
    for (const Backend& device : devices()) {
      const CountingContext counting(device);
      const weft::Model model = load(file, counting.context);
      for (const int64_t length : {5, 29, 13}) {
        const Data x = Random(length).values(WEFT_F32, {3, 2, length, 4});
        const Data want = run_model(load(file, any_context(), as_written), {x})[0];
        CHECK_EQ(mismatch(run_model(model, {x}, counting.context)[0], want, kSumTolerance), "");
      }
      CHECK_EQ(counting.compilations, 1);
      constexpr int64_t kLength = 1024;
      weft::Session session(model);
      session.run({upload(counting.context, Data(WEFT_F32, {1, 2, kLength, 4}))});
      CHECK_LT(session.info().arena_bytes, kLength * kLength / 2);
    }
  }
}

// A model of "x" [2, 4, 3, 6], with the one step that it takes on the CPU, if there is just one.
struct Layer {
  std::string file;
  const char* step = nullptr;
};

std::vector<Layer> layers(weft_dtype dtype) {
  Random random(1);
  const auto noise = [&](const Shape& shape) {
    return Data(dtype, shape, random.values(WEFT_F32, shape).values());
  };
  const auto of = [&](const char* op, const std::vector<Data>& constants,
                      const Attributes& attributes = {}) {
    return one_node(23, op, attributes, constants, dtype);
  };
  const Data angles = noise({2, 3, 3});
  const Data k = noise({2, 2, 5, 6});
  const std::string attends_to_itself =
      Graph().input("x", dtype).node("Attention", {"x", "x", "x"}, {"y"}).output("y").model(23);
  // The first query of the second sequence sees no key.
  const std::string attends_to_few = Graph()
                                         .input("x", dtype)
                                         .constant("counts", i64({3, 2}))
                                         .node("Attention", {"x", "x", "x", "", "", "", "counts"},
                                               {"y"}, {{"is_causal", 1}, {"left_window_size", 1}})
                                         .output("y")
                                         .model(25);
  return {
      {attends_to_itself, "attention"},
      {attends_to_few},
      {of("Attention", {k, noise(k.shape)}, {{"softcap", 2.0}}), "attention"},
      {of("Attention", {k, noise(k.shape)}, {{"is_causal", 1}, {"softcap", 2.0}})},
      {of("LayerNormalization", {noise({3, 6}), noise({6})}, {{"axis", 2}}), "layer_norm"},
      {of("RMSNormalization", {noise({6})}), "rms_norm"},
      {of("RotaryEmbedding", {angles, noise(angles.shape)}), "rotary"},
      {of("RotaryEmbedding", {angles, noise(angles.shape)}, {{"interleaved", 1}}), "rotary"},
      {of("RotaryEmbedding", {noise({2, 3, 2}), noise({2, 3, 2})}, {{"rotary_embedding_dim", 4}}),
       "rotary"},
      {of("InstanceNormalization", {noise({4}), noise({4})})},
      {of("GroupNormalization", {noise({4}), noise({4})}, {{"num_groups", 2}})}};
}

Data layer_input(weft_dtype dtype, uint64_t seed) {
  const Shape shape = {2, 4, 3, 6};
  return {dtype, shape, Random(seed).values(WEFT_F32, shape).values()};
}

// The model applied to an input of one shape; or else the gradient of sum(that * weights).
weft::Model recorded(const std::string& file, const weft::Context& context, const Data& x,
                     const Data* weights = nullptr) {
  const weft::Model model = load(file, context);
  weft::Scope s(context);
  weft_tensor* input = weft_input(s, "x", x.dtype, x.shape.data(), nullptr, x.shape.size());
  weft_tensor* y = nullptr;
  weft_model_apply(s, model, &input, 1, &y, 1);
  if (weights) weft_gradients(s, weft_binary(s, WEFT_MUL, y, constant(s, *weights)), &input, 1, &y);
  return weft::Model::compile(s, {s.keep(y)});
}

TEST_CASE("an op that names a layer is one step, and agrees with its decomposition in f64") {
  const Data x = layer_input(WEFT_F32, 2);
  const std::vector<Layer> wide = layers(WEFT_F64);
  const std::vector<Layer> narrow = layers(WEFT_F32);
  const TemporaryFolder folder;
  for (size_t i = 0; i < narrow.size(); ++i) {
    INFO("layer ", i);
    const Data exact = run_model(load(wide[i].file), {layer_input(WEFT_F64, 2)})[0];
    const Data want = f32(exact.shape, exact.values());
    check_model(narrow[i].file, {x}, {want});
    const weft::Model model = recorded(narrow[i].file, any_context(), x);
    weft::check(weft_model_save(model, folder.path("saved.onnx").c_str()));
    check_model(read_file(folder.path("saved.onnx")), {x}, {want});
    if (narrow[i].step == nullptr || !backends()[0].is_cpu) continue;
    weft::Session session(load(narrow[i].file));
    session.run({upload(any_context(), x)});
    REQUIRE_EQ(session.info().step_count, 1);
    CHECK_EQ(std::string(session.step_info(0).kernel), narrow[i].step);
  }
}

TEST_CASE("a layer's gradient agrees with central differences") {
  constexpr double kStep = 1e-5;
  const Data x = layer_input(WEFT_F32, 2);
  const Data weights = layer_input(WEFT_F32, 3);
  const std::vector<Layer> wide = layers(WEFT_F64);
  const std::vector<Layer> narrow = layers(WEFT_F32);
  for (size_t i = 0; i < narrow.size(); ++i) {
    const weft::Model model = load(wide[i].file);
    const auto objective = [&](int64_t position, double step) {
      Data moved = layer_input(WEFT_F64, 2);
      moved.set(position, moved.at(position) + step);
      return dot(run_model(model, {moved})[0], weights);
    };
    Data want = x;
    for (int64_t n = 0; n < x.count(); ++n) {
      want.set(n, (objective(n, kStep) - objective(n, -kStep)) / (2 * kStep));
    }
    for (const Backend& device : devices()) {
      INFO("layer ", i, " on ", device.name);
      const weft::Model gradient = recorded(narrow[i].file, device.context, x, &weights);
      CHECK_EQ(mismatch(run_model(gradient, {x}, device.context)[0], want, kSumTolerance), "");
    }
  }
}

}  // namespace
}  // namespace weft_test
