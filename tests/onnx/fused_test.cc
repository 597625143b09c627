// The ops that ONNX Runtime's optimiser fuses, against the standard nodes that they stand for.
#include <weft/cpp/train.hpp>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

// Nodes that make "y" of "x" [2, 4, 6], in two ways.
struct Fusion {
  std::function<void(Graph&)> fused;
  std::function<void(Graph&)> plain;
  Names parameters;  // the weights that fine-tuning changes
};

std::function<void(Graph&)> own_node(const char* op, const Names& inputs,
                                     const Attributes& attributes = {}) {
  return [=](Graph& graph) {
    graph.node(std::string("com.microsoft.") + op, inputs, {"y"}, attributes);
  };
}

std::string with_operands(const std::function<void(Graph&)>& nodes) {
  Random random(1);
  Graph graph;
  graph.input("x", WEFT_F32, Shape{2, 4, 6});
  const auto noise = [&](const char* name, const Shape& shape, weft_dtype dtype = WEFT_F32) {
    const double reach = dtype == WEFT_F32 ? 1 : 60;
    graph.constant(name, random.values(dtype, shape, -reach, reach));
  };
  for (const char* vector : {"gamma", "beta", "bias"}) noise(vector, {6});
  for (const char* table : {"cos", "sin"}) noise(table, {9, 1});
  noise("matrix", {6, 6});
  noise("filter", {4, 4, 1});
  noise("qkv", {6, 18});
  noise("qkv_bias", {18});
  noise("integers", {6, 6}, WEFT_I8);
  noise("lstm_w", {1, 6, 12}, WEFT_I8);
  noise("lstm_r", {1, 3, 12}, WEFT_I8);
  graph.constant("scale", f32({1}, {0.02}))
      .constant("zero_point", Data(WEFT_I8, {1}, {3}))
      .constant("half", scalar(WEFT_F32, 0.5))
      .constant("low", scalar(WEFT_F32, -0.25))
      .constant("places", Data(WEFT_I64, {2, 4}, {5, 6, 7, 8, 5, 6, 7, 8}))
      .constant("first", i64({5}))
      .constant("rows", i64({8, 6}))
      .constant("lengths", Data(WEFT_I32, {2}, {4, 2}))
      .constant("visible", Data(WEFT_BOOL, {2, 1, 1, 4}, {1, 1, 1, 1, 1, 1, 0, 0}));
  nodes(graph);
  return graph.output("y").model(24);
}

std::vector<Fusion> fused_norms() {
  const Attributes epsilon = {{"epsilon", 0.1}};
  const auto summed = [=](const char* op, const Names& inputs) {
    return [=](Graph& graph) {
      graph.node("Sum", {"x", "x", "bias"}, {"sum"}).node(op, inputs, {"y"}, epsilon);
    };
  };
  return {
      {own_node("SkipLayerNormalization", {"x", "x", "gamma", "beta", "bias"}, epsilon),
       summed("LayerNormalization", {"sum", "gamma", "beta"}),
       {"gamma", "beta", "bias"}},
      {own_node("SkipSimplifiedLayerNormalization", {"x", "x", "gamma", "bias"}, epsilon),
       summed("RMSNormalization", {"sum", "gamma"}),
       {"gamma", "bias"}},
      {[](Graph& graph) { graph.node("SimplifiedLayerNormalization", {"x", "gamma"}, {"y"}); },
       [](Graph& graph) { graph.node("RMSNormalization", {"x", "gamma"}, {"y"}); },
       {"gamma"}},
  };
}

std::vector<Fusion> fused_products() {
  const auto gelu = [](const char* form) {
    return [=](Graph& graph) {
      graph.node("Add", {"x", "bias"}, {"sum"})
          .node("Gelu", {"sum"}, {"y"}, {{"approximate", form}});
    };
  };
  return {
      {own_node("BiasGelu", {"x", "bias"}), gelu("none"), {"bias"}},
      {own_node("FastGelu", {"x", "bias"}), gelu("tanh"), {"bias"}},
      {own_node("QuickGelu", {"x"}),
       [](Graph& graph) { graph.node("Swish", {"x"}, {"y"}, {{"alpha", 1.702}}); }},
      {own_node("FusedMatMul", {"x", "matrix"}, {{"alpha", 0.5}, {"transB", 1}}),
       [](Graph& graph) {
         graph.node("Transpose", {"matrix"}, {"turned"})
             .node("MatMul", {"x", "turned"}, {"product"})
             .node("Mul", {"product", "half"}, {"y"});
       },
       {"matrix"}},
      {[](Graph& graph) {
         graph.node("Reshape", {"x", "rows"}, {"flat"});
         own_node("FusedGemm", {"flat", "matrix", "bias"},
                  {{"activation", "LeakyRelu"}, {"activation_alpha", 0.3}})(graph);
       },
       [](Graph& graph) {
         graph.node("Reshape", {"x", "rows"}, {"flat"})
             .node("Gemm", {"flat", "matrix", "bias"}, {"sum"})
             .node("LeakyRelu", {"sum"}, {"y"}, {{"alpha", 0.3}});
       },
       {"matrix", "bias"}},
      {own_node("FusedConv", {"x", "filter", "", "x"},
                {{"activation", "Clip"}, {"activation_params", Floats{-0.25F, 0.5F}}}),
       [](Graph& graph) {
         graph.node("Conv", {"x", "filter"}, {"product"})
             .node("Add", {"product", "x"}, {"sum"})
             .node("Clip", {"sum", "low", "half"}, {"y"});
       },
       {"filter"}},
  };
}

std::vector<Fusion> fused_attention() {
  const auto attends = [](const Names& inputs, int is_causal) {
    return [=](Graph& graph) {
      graph.node("MatMul", {"x", "qkv"}, {"product"})
          .node("Add", {"product", "qkv_bias"}, {"all"})
          .node("Split", {"all"}, {"q", "k", "v"}, {{"axis", 2}, {"num_outputs", 3}})
          .node("Attention", inputs, {"y"},
                {{"q_num_heads", 2}, {"kv_num_heads", 2}, {"is_causal", is_causal}});
    };
  };
  const Attributes partly = {{"num_heads", 2}, {"rotary_embedding_dim", 2}};
  return {
      {own_node("Attention", {"x", "qkv", "qkv_bias", "lengths"}, {{"num_heads", 2}}),
       attends({"q", "k", "v", "visible"}, 0),
       {"qkv", "qkv_bias"}},
      {[](Graph& graph) {
         graph.node("MatMul", {"x", "qkv"}, {"all"})
             .node("Split", {"all"}, {"q", "k", "v"}, {{"axis", 2}, {"num_outputs", 3}});
         own_node("MultiHeadAttention", {"q", "k", "v", "qkv_bias"},
                  {{"num_heads", 2}, {"unidirectional", 1}})(graph);
       },
       attends({"q", "k", "v"}, 1),
       {"qkv", "qkv_bias"}},
      {own_node("RotaryEmbedding", {"x", "first", "cos", "sin"}, partly),
       [=](Graph& graph) {
         graph.node("RotaryEmbedding", {"x", "cos", "sin", "places"}, {"y"}, partly);
       }},
  };
}

std::vector<Fusion> fused_integer_layers() {
  const auto quantize = [](Graph& graph) {
    graph.node("DynamicQuantizeLinear", {"x"}, {"steps", "step", "middle"});
  };
  const auto product = [=](Graph& graph) {
    quantize(graph);
    graph.node("MatMulInteger", {"steps", "integers", "middle", "zero_point"}, {"sums"})
        .node("Cast", {"sums"}, {"floats"}, {{"to", 1}})
        .node("Mul", {"step", "scale"}, {"factor"})
        .node("Mul", {"floats", "factor"}, {"product"})
        .node("Add", {"product", "bias"}, {"y"});
  };
  const Attributes lstm = {{"hidden_size", 3}, {"direction", "reverse"}};
  return {
      {own_node("DynamicQuantizeMatMul", {"x", "integers", "scale", "zero_point", "bias"}),
       product,
       {"bias"}},
      {[=](Graph& graph) {
         quantize(graph);
         own_node("MatMulIntegerToFloat",
                  {"steps", "integers", "step", "scale", "middle", "zero_point", "bias"})(graph);
       },
       product,
       {"bias"}},
      {own_node("DynamicQuantizeLSTM",
                {"x", "lstm_w", "lstm_r", "", "", "", "", "", "scale", "zero_point", "scale",
                 "zero_point"},
                lstm),
       [=](Graph& graph) {
         for (const std::string name : {"lstm_w", "lstm_r"}) {
           graph.node("DequantizeLinear", {name, "scale", "zero_point"}, {name + "_real"})
               .node("Transpose", {name + "_real"}, {name + "_rows"}, {{"perm", Ints{0, 2, 1}}});
         }
         graph.node("LSTM", {"x", "lstm_w_rows", "lstm_r_rows"}, {"y"}, lstm);
       }},
  };
}

void for_each_fusion(const std::function<void(const Fusion&, const Data& x)>& check) {
  int index = 0;
  for (const auto family : {fused_norms, fused_products, fused_attention, fused_integer_layers}) {
    for (const Fusion& fusion : family()) {
      ++index;
      INFO("fusion ", index);
      check(fusion, Random(2).values(WEFT_F32, {2, 4, 6}));
    }
  }
}

TEST_CASE("a fused op gives what its plain nodes give, and does so after saving") {
  const TemporaryFolder folder;
  for_each_fusion([&](const Fusion& fusion, const Data& x) {
    const std::vector<Data> want = run_model(load(with_operands(fusion.plain)), {x});
    const std::string file = with_operands(fusion.fused);
    check_model(file, {x}, want);
    weft::save(load(file), folder.path("saved.onnx"));
    const Data saved = run_model(load(read_file(folder.path("saved.onnx"))), {x})[0];
    CHECK_EQ(mismatch(saved, want[0], kSumTolerance), "");
  });
}

TEST_CASE("a fused op takes the large kernels that its plain nodes take") {
  if (!backends()[0].is_cpu) return;
  for_each_fusion([](const Fusion& fusion, const Data& x) {
    const auto kernels = [&](const std::function<void(Graph&)>& nodes) {
      weft::Session session(load(with_operands(nodes)));
      session.run({upload(any_context(), x)});
      std::string found;
      for (size_t i = 0; i < session.info().step_count; ++i) {
        const std::string kernel = session.step_info(i).kernel;
        for (const char* word : {"quantized", "conv", "matmul", "attention", "_norm", "rotary"}) {
          if (kernel.find(word) != std::string::npos) found += word + std::string(" ");
        }
      }
      return found;
    };
    CHECK_EQ(kernels(fusion.fused), kernels(fusion.plain));
  });
}

TEST_CASE("fine-tuning finds the parameters of a fused op") {
  for_each_fusion([](const Fusion& fusion, const Data& /*x*/) {
    if (fusion.parameters.empty()) return;
    weft::Variables variables(any_context(), 0);
    variables.add_weights(load(with_operands(fusion.fused)));
    Names found;
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables.info(i).trainable != 0) found.emplace_back(variables.info(i).name);
    }
    CHECK(std::ranges::is_permutation(found, fusion.parameters));
  });
}

TEST_CASE("EmbedLayerNormalization sums its lookups, and counts the mask's tokens") {
  const std::string file = Graph()
                               .input("ids", WEFT_I32)
                               .input("mask", WEFT_I32)
                               .constant("words", f32({3, 2}, {0, 0, 4, 0, 0, 8}))
                               .constant("positions", f32({2, 2}, {1, 0, 0, 2}))
                               .constant("gamma", f32({2}, {2, 3}))
                               .constant("beta", f32({2}, {10, 20}))
                               .node("com.microsoft.EmbedLayerNormalization",
                                     {"ids", "", "words", "positions", "", "gamma", "beta", "mask"},
                                     {"y", "count", "sum"})
                               .output("y")
                               .output("count")
                               .output("sum")
                               .model();
  const auto row = [](const std::vector<double>& ids) {
    return Data(WEFT_I32, {1, std::ssize(ids)}, ids);
  };
  check_model(
      file, {row({2, 1}), row({1, 0})},
      {f32({1, 2, 2}, {8, 23, 12, 17}), Data(WEFT_I32, {1}, {1}), f32({1, 2, 2}, {1, 8, 4, 2})});
  if (!backends()[0].is_cpu) return;
  const weft::Model model = load(file);
  check_throws([&] { run_model(model, {row({0, -1}), row({1, 1})}); },
               {"input id", "-1", "[0, 2]"});
  check_throws([&] { run_model(model, {row({0, 0, 0}), row({1, 1, 1})}); }, {"position", "[0, 1]"});
}

TEST_CASE("fused ops refuse what they cannot honour, and operands that do not fit") {
  const auto refused = [](const std::function<void(Graph&)>& nodes, const Names& words,
                          weft_status code) {
    check_throws([&] { run_model(load(with_operands(nodes)), {Data(WEFT_F32, {2, 4, 6})}); }, words,
                 code);
  };
  refused(own_node("Attention", {"x", "qkv"}, {{"num_heads", 2}, {"do_rotary", 1}}), {"do_rotary"},
          WEFT_ERROR_UNSUPPORTED);
  refused(own_node("RotaryEmbedding", {"x", "first", "cos", "sin"}, {{"scale", 2.0}}),
          {"scale", "2"}, WEFT_ERROR_UNSUPPORTED);
  refused(own_node("FusedConv", {"x", "filter"}, {{"activation", "Wobble"}}), {"Wobble"},
          WEFT_ERROR_INVALID_MODEL);
  refused(own_node("MultiHeadAttention", {"x", "x", "x", "", "", "", "x"}, {{"num_heads", 2}}),
          {"past_key and past_value"}, WEFT_ERROR_INVALID_MODEL);
  constexpr weft_status kInvalid = WEFT_ERROR_INVALID_ARGUMENT;
  refused(own_node("MultiHeadAttention", {"x", "x", "x"}, {{"num_heads", 4}}),
          {"query", "[2,4,6]", "4 heads"}, kInvalid);
  refused(own_node("MultiHeadAttention", {"x", "x", "x", "", "first"}, {{"num_heads", 2}}),
          {"mask", "[1]", "batch of 2"}, kInvalid);
  refused(own_node("SkipLayerNormalization", {"x", "x", "qkv_bias"}), {"gamma", "[18]"}, kInvalid);
  refused(own_node("BiasGelu", {"x", "qkv_bias"}), {"bias", "[18]"}, kInvalid);
}

}  // namespace
}  // namespace weft_test
