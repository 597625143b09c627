#include "tests/fuzz/onnx_seeds.h"

#include "tests/onnx/onnx_writer.h"

namespace weft_fuzz {
namespace {

using namespace weft_test;

Data noise(const Shape& shape, weft_dtype dtype = WEFT_F32) {
  return Random(1).values(dtype, shape, dtype == WEFT_U8 ? 0 : -2, 2);
}

Graph with_image() { return Graph().input("x", WEFT_F32, Shape{1, 4, -1, 6}); }
Graph with_rows() { return Graph().input("x", WEFT_F32, Shape{-1, 6, 4}); }

Graph convolutions() {
  return with_image()
      .constant("pads", i64({0, 0, 1, 1, 0, 0, 1, 1}))
      .constant("w", noise({4, 4, 3, 3}))
      .constant("d", noise({4, 1, 3, 3}))
      .constant("v", f32({4}, {1, 2, 3, 4}))
      .node("Pad", {"x", "pads"}, {"p"})
      .node("Conv", {"p", "w", "v"}, {"c"}, {{"strides", Ints{1, 1}}, {"dilations", Ints{1, 1}}})
      .node("BatchNormalization", {"c", "v", "v", "v", "v"}, {"n"})
      .node("Add", {"n", "x"}, {"s"})
      .node("Relu", {"s"}, {"r"})
      .node("Conv", {"r", "d"}, {"e"}, {{"group", 4}, {"pads", Ints{1, 1, 1, 1}}})
      .node("Concat", {"e", "r"}, {"j"}, {{"axis", 1}})
      .node("MaxPool", {"j"}, {"y"}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
}

Graph quantized_convolution() {
  return with_image()
      .constant("s", scalar(WEFT_F32, 0.25))
      .constant("z", scalar(WEFT_U8, 128))
      .constant("w", noise({3, 4, 1, 1}, WEFT_I8))
      .constant("ws", f32({3}, {0.5, 0.25, 1}))
      .node("QuantizeLinear", {"x", "s", "z"}, {"q"})
      .node("DequantizeLinear", {"q", "s", "z"}, {"a"})
      .node("DequantizeLinear", {"w", "ws"}, {"f"}, {{"axis", 0}})
      .node("Conv", {"a", "f"}, {"c"}, {{"pads", Ints{0, 0, 0, 0}}, {"strides", Ints{1, 1}}})
      .node("QuantizeLinear", {"c", "s", "z"}, {"u"})
      .node("com.microsoft.QLinearAdd", {"u", "s", "z", "u", "s", "z", "s", "z"}, {"t"})
      .node("com.microsoft.QLinearGlobalAveragePool", {"t", "s", "z", "s", "z"}, {"y"});
}

Graph transformer() {
  return with_rows()
      .constant("g", noise({4}))
      .constant("w", noise({4, 4}))
      .constant("mask", noise({6, 6}))
      .node("LayerNormalization", {"x", "g", "g"}, {"n"}, {{"axis", -1}})
      .node("MatMul", {"n", "w"}, {"q"})
      .node("Transpose", {"n"}, {"k"}, {{"perm", Ints{0, 2, 1}}})
      .node("MatMul", {"q", "k"}, {"s"})
      .node("Add", {"s", "mask"}, {"m"})
      .node("Softmax", {"m"}, {"p"}, {{"axis", -1}})
      .node("MatMul", {"p", "n"}, {"y"});
}

Graph loop_with_branches() {
  const Graph yes = Graph().node("Concat", {"a", "x"}, {"t"}, {{"axis", 0}}).output("t");
  const Graph no = Graph().node("Neg", {"a"}, {"t"}).output("t");
  Graph body = Graph().input("i", WEFT_I64).input("go", WEFT_BOOL).input("a");
  body.node("Cast", {"i"}, {"c"}, {{"to", 9}});
  body.node("If", {"c"}, {"b"}, {{"then_branch", yes}, {"else_branch", no}});
  body.node("ReduceSum", {"b"}, {"s"}).output("go").output("b").output("s");
  return with_rows()
      .constant("n", scalar(WEFT_I64, 3))
      .node("Loop", {"n", "", "x"}, {"y", "sums"}, {{"body", body}})
      .output("sums");
}

Graph scan_and_sequences() {
  const Graph step = Graph().input("a").node("Tanh", {"a"}, {"b"}).output("b");
  return with_rows()
      .constant("at", scalar(WEFT_I64, 1))
      .node("Scan", {"x"}, {"s"}, {{"body", step}, {"num_scan_inputs", 1}})
      .node("SplitToSequence", {"s", "at"}, {"l"}, {{"axis", 0}})
      .node("SequenceInsert", {"l", "x", "at"}, {"m"})
      .node("SequenceMap", {"m"}, {"n"}, {{"body", step}})
      .node("ConcatFromSequence", {"n"}, {"y"}, {{"axis", 0}});
}

Graph shapes_from_data() {
  return with_rows()
      .constant("times", i64({2, 1, 1}))
      .node("Shape", {"x"}, {"s"})
      .node("Mul", {"s", "times"}, {"t"})
      .node("ConstantOfShape", {"t"}, {"c"}, {{"value", f32({1}, {1})}})
      .node("NonZero", {"x"}, {"i"})
      .node("Transpose", {"i"}, {"j"})
      .node("GatherND", {"c", "j"}, {"y"});
}

// Its operands have no memory behind them, so a changed shape makes them huge or empty at no cost.
std::string on_broadcasts(const char* op, const std::vector<Ints>& shapes,
                          const Attributes& attributes = {}) {
  Graph graph = Graph().input("x", WEFT_F32, Shape{});
  Names operands;
  for (const Ints& shape : shapes) {
    const std::string& name = operands.emplace_back("e" + std::to_string(operands.size()));
    graph.constant(name + "s", i64(shape)).node("Expand", {"x", name + "s"}, {name});
  }
  return graph.node(op, operands, {"y"}, attributes).output("y").model();
}

std::string with_functions() {
  Graph inner = Graph().input("a");
  inner.node("LeakyRelu", {"a"}, {"b"}, {Attribute::reference("alpha", "slope")}).output("b");
  Graph outer = Graph().input("a");
  outer.node("local.F", {"a"}, {"t"}, {Attribute::reference("slope", "s")});
  outer.node("local.F", {"t"}, {"b"}).output("b");
  return with_rows().node("local.G", {"x"}, {"y"}, {{"s", 0.25}}).output("y").model() +
         inner.function("F", {}, {{"slope", 0.5}}) + outer.function("G", {"s"});
}

std::string external_tensor() {
  const auto entry = [](const char* key, const char* value) {
    return field(13, field(1, key) + field(2, value));
  };
  return tensor_header("w", WEFT_F32, {100, 4}) + entry("location", kExternalFile) +
         entry("offset", "16") + entry("length", "1600") + field(14, 1);
}

}  // namespace

Seeds onnx_tensor_seeds() {
  Seeds seeds = {tensor_header("w", WEFT_F32, {2}) + field(4, "12345678"),
                 tensor_header("w", WEFT_F64, {}) + field(10, "12345678"),
                 tensor_header("w", WEFT_I8, {3}) + field(5, "\x01\x02") + field(5, -3),
                 tensor_header("w", WEFT_I64, {1, 2}) + field(7, INT64_MIN) + field(7, 1),
                 tensor_header("w", WEFT_U32, {1}) + field(11, 4'000'000'000),
                 tensor_header("w", WEFT_BOOL, {0, 3})};
  for (const weft_dtype dtype : all_dtypes()) {
    seeds.push_back(tensor_proto("w", Random(1).bits(dtype, {2, 3})));
  }
  return seeds;
}

Seeds onnx_model_seeds() {
  const Attribute window("kernel_shape", Ints{2, 2});
  Seeds seeds = {with_functions(),
                 on_broadcasts("MatMul", {{2, 3, 4}, {4, 5}}),
                 on_broadcasts("Conv", {{1, 2, 4, 4, 4}, {3, 2, 2, 2, 2}}),
                 on_broadcasts("ConvTranspose", {{1, 2, 4, 4}, {2, 3, 2, 2}}),
                 on_broadcasts("AveragePool", {{1, 2, 4, 4}}, {window, {"pads", Ints{1, 1, 1, 1}}}),
                 on_broadcasts("LSTM", {{3, 1, 2}, {1, 8, 2}, {1, 8, 2}}, {{"hidden_size", 2}}),
                 on_broadcasts("ReduceMean", {{2, 3, 4}}),
                 on_broadcasts("Det", {{2, 3, 3}}),
                 on_broadcasts("Einsum", {{2, 3}, {3, 3}}, {{"equation", "ij,jj->i"}})};
  for (Graph graph : {convolutions(), quantized_convolution(), transformer(), loop_with_branches(),
                      scan_and_sequences(), shapes_from_data()}) {
    seeds.push_back(graph.output("y").model());
  }
  Seeds tensors = onnx_tensor_seeds();
  tensors.resize(5);
  tensors.push_back(external_tensor());
  for (const std::string& tensor : tensors) {
    seeds.push_back(Graph().initializer(tensor).node("Abs", {"w"}, {"y"}).output("y").model());
  }
  return seeds;
}

}  // namespace weft_fuzz
