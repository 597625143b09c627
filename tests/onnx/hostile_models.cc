#include "tests/onnx/hostile_models.h"

#include <sys/stat.h>

namespace weft_test {
namespace {

using Folder = const TemporaryFolder&;

constexpr int64_t kMillion = 1 << 20;

std::string numbered(const char* prefix, int number) { return prefix + std::to_string(number); }

std::string copies(const std::string& bytes, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += bytes;
  return all;
}

std::string model_of(const std::string& graph) {
  return field(1, 8) + field(7, graph) + field(8, field(2, 18));
}

// "e" has the given shape, and no memory behind it.
Graph with_broadcast(const Ints& shape) {
  return Graph()
      .input("x")
      .constant("one", scalar(WEFT_F32, 1))
      .constant("shape", i64(shape))
      .node("Expand", {"one", "shape"}, {"e"});
}

std::string too_many_nodes(Folder /*folder*/) {
  return model_of(copies(Graph().node("Relu", {"x"}, {"y"}).bytes(), 1'000'001));
}

// No stack would hold a reader that followed them all.
std::string deep_subgraphs(Folder /*folder*/) {
  std::string graph;
  for (int depth = 0; depth < 5000; ++depth) {
    graph = field(1, field(5, field(1, "body") + field(6, graph)));
  }
  return model_of(graph);
}

std::string long_cycle(Folder /*folder*/) {
  constexpr int kLength = 100'000;
  Graph graph = Graph().output("v0");
  for (int i = 0; i < kLength; ++i) {
    graph.node("Neg", {numbered("v", i)}, {numbered("v", (i + 1) % kLength)});
  }
  return graph.model();
}

std::string cycle_through_branch(Folder /*folder*/) {
  const Graph branch = Graph().output("y");
  const Attributes branches = {{"then_branch", branch}, {"else_branch", branch}};
  return Graph().input("x").node("If", {"x"}, {"y"}, branches).output("y").model();
}

// Each function calls the next one twice, and the last is `leaf`. All pass on the attribute "a".
std::string doubling_functions(int levels, const Graph& leaf, const Attributes& given = {}) {
  const Attributes passed = {Attribute::reference("a", "a")};
  std::string file = one_node(18, "local.F0", given);
  for (int level = 0; level < levels; ++level) {
    const std::string next = numbered("local.F", level + 1);
    Graph body = Graph().input("x").node(next, {"x"}, {"t"}, passed);
    file += body.node(next, {"t"}, {"y"}, passed).output("y").function(numbered("F", level), {"a"});
  }
  return file + Graph(leaf).input("x").output("y").function(numbered("F", levels), {"a"});
}

std::string doubling_attribute(Folder /*folder*/) {
  const Graph leaf = Graph().node("Constant", {}, {"y"}, {Attribute::reference("value_ints", "a")});
  return doubling_functions(17, leaf, {{"a", Ints(50'000)}});
}

// The functions are few and small, but the graph that they pass along is not.
std::string doubling_graph_attribute(Folder /*folder*/) {
  Graph wide = Graph().constant("v0", scalar(WEFT_F32, 1)).output("v2000");
  for (int i = 0; i < 2000; ++i) wide.node("Neg", {numbered("v", i)}, {numbered("v", i + 1)});
  const Attributes branches = {Attribute::reference("then_branch", "a"),
                               Attribute::reference("else_branch", "a")};
  return doubling_functions(10, Graph().node("If", {"x"}, {"y"}, branches), {{"a", wide}});
}

std::string doubling_constant(Folder /*folder*/) {
  Graph graph = Graph().constant("v0", f32({1}, {1})).output("v45");
  for (int i = 0; i < 45; ++i) {
    graph.node("Concat", Names(2, numbered("v", i)), {numbered("v", i + 1)}, {{"axis", 0}});
  }
  return graph.model();
}

std::string unrolled_layers(Folder /*folder*/) {
  Graph graph = with_broadcast({256, 1, 1}).constant("w", Data(WEFT_F32, {1, 4, 1}));
  graph.node("ReduceSum", {"x"}, {"sum"}, {{"keepdims", 0}}).node("Mul", {"e", "sum"}, {"v0"});
  for (int i = 0; i < 2000; ++i) {
    graph.node("LSTM", {numbered("v", i), "w", "w"}, {numbered("h", i)}, {{"hidden_size", 1}});
    graph.node("Reshape", {numbered("h", i), "shape"}, {numbered("v", i + 1)});
  }
  return graph.output("v2000").model();
}

std::string unrolled_taps(Folder /*folder*/) {
  Graph graph = with_broadcast({1, 1, 4 * kMillion, 1, 1});
  return graph.node("Conv", {"e", "e"}, {"y"}).output("y").model();
}

std::string empty_steps(Folder /*folder*/) {
  return with_broadcast({kMillion * kMillion, 1, 0})
      .constant("w", Data(WEFT_F32, {1, 1, 0}))
      .constant("r", Data(WEFT_F32, {1, 1, 1}))
      .node("RNN", {"e", "w", "r"}, {"", "y"}, {{"hidden_size", 1}})
      .output("y")
      .model();
}

std::string resize_tables(Folder /*folder*/) {
  Graph graph = Graph().input("v0").constant("sizes", i64({1, kMillion / 4}));
  for (int i = 0; i < 400; ++i) {
    graph.node("Resize", {numbered("v", i), "", "", "sizes"}, {numbered("r", i)});
    graph.node("ReduceMax", {numbered("r", i)}, {numbered("v", i + 1)});
  }
  return graph.output("v400").model();
}

std::string empty_parts(Folder /*folder*/) {
  return Graph()
      .constant("nothing", Data(WEFT_F32, {0}))
      .constant("count", i64({6 * kMillion}))
      .node("ConstantOfShape", {"count"}, {"sizes"}, {{"value", Data(WEFT_I8, {1})}})
      .node("SplitToSequence", {"nothing", "sizes"}, {"parts"})
      .node("SequenceLength", {"parts"}, {"y"})
      .output("y")
      .model();
}

std::string endless_scan_output(Folder /*folder*/) {
  const Graph body = Graph().input("i").input("go").output("go").output("e");
  return with_broadcast({100'000})
      .node("Loop", {"", ""}, {"y"}, {{"body", body}})
      .output("y")
      .model();
}

std::string with_external_data(const std::string& location, const Shape& shape = {1}) {
  const std::string entry = field(13, field(1, "location") + field(2, location));
  const std::string tensor = tensor_header("y", WEFT_F32, shape) + entry + field(14, 1);
  return Graph().initializer(tensor).output("y").model();
}

std::string external_pipe(Folder folder) {
  folder.write("model/other", "");
  mkfifo(folder.path("model/pipe").c_str(), 0600);
  return with_external_data("pipe");
}

}  // namespace

const std::vector<HostileModel>& hostile_models() {
  constexpr weft_status kLimit = WEFT_ERROR_LIMIT;
  constexpr weft_status kInvalid = WEFT_ERROR_INVALID_MODEL;
  constexpr weft_status kMemory = WEFT_ERROR_OUT_OF_MEMORY;
  constexpr const char* kOutside = "outside the model's folder";
  static const std::vector<HostileModel> kModels = {
      {"an input of rank 9", kLimit, "rank 9",
       [](Folder) { return Graph().input("x", WEFT_F32, Shape(9, 1)).output("x").model(); }},
      {"a result of rank 9", kLimit, "rank 9",
       [](Folder) { return with_broadcast(Ints(9, 1)).output("e").model(); }},
      {"a size that overflows", kLimit, "2^56",
       [](Folder) { return with_broadcast(Ints(4, kMillion)).output("e").model(); }},
      {"1,000,001 nodes", kLimit, "limit of 1000000", too_many_nodes},
      {"subgraphs 5,000 deep", kLimit, "limit of 32", deep_subgraphs},
      {"a function that calls itself", kLimit, "limit of 32",
       [](Folder) { return doubling_functions(0, Graph().node("local.F0", {"x"}, {"y"})); }},
      {"a cycle of 100,000 nodes", kInvalid, "cycle", long_cycle},
      {"a cycle through a branch", kInvalid, "cycle", cycle_through_branch},

      {"a weight that claims 4 TiB", kInvalid, "stored bytes",
       [](Folder) {
         const std::string weight = tensor_header("y", WEFT_F32, {kMillion, kMillion});
         return Graph().initializer(weight + field(9, "1234")).output("y").model();
       }},
      {"a sum of 4 TiB", kMemory, "f32[1048576,1048576] is too large",
       [](Folder) {
         Graph graph = with_broadcast({kMillion, kMillion});
         return graph.node("ReduceSum", {"e"}, {"y"}).output("y").model();
       }},
      {"a pad to 4 TiB", kMemory, "memory",
       [](Folder) { return one_node(18, "Pad", {}, {i64({0, 0, kMillion, kMillion})}); }},
      {"a range of 8 TiB", kMemory, "memory",
       [](Folder) {
         Graph graph = Graph().constant("a", scalar(WEFT_I64, 1));
         graph.constant("b", scalar(WEFT_I64, 0x1p40)).node("Range", {"a", "b", "a"}, {"y"});
         return graph.output("y").model();
       }},

      {"functions that double 30 times", kLimit, "limit of 1000000",
       [](Folder) { return doubling_functions(30, Graph().node("Neg", {"x"}, {"y"})); }},
      {"functions that copy a wide node", kLimit, "more bytes",
       [](Folder) { return doubling_functions(17, Graph().node("Sum", Names(9999, "x"), {"y"})); }},
      {"functions that copy an attribute", kLimit, "more bytes", doubling_attribute},
      {"functions that copy a graph", kLimit, "limit of 1000000", doubling_graph_attribute},
      {"a constant that doubles 45 times", kMemory, "a constant is too large", doubling_constant},
      {"2,000 LSTMs of 256 steps", kMemory, "the compiled graph is too large", unrolled_layers},
      {"a filter 4 million planes deep", kMemory, "the compiled graph is too large", unrolled_taps},
      {"an RNN of 2^40 empty steps", kMemory, "the sequence is too large", empty_steps},
      {"400 large resize tables", kMemory, "memory", resize_tables},
      {"a split into 6 million parts", kMemory, "too large", empty_parts},
      {"an endless scan output", kMemory, "a scan output is too large", endless_scan_output},

      {"external data through ..", kInvalid, kOutside,
       [](Folder folder) {
         folder.write("secret", "1234");
         return with_external_data("../secret");
       }},
      {"external data at an absolute path", kInvalid, kOutside,
       [](Folder folder) { return with_external_data(folder.write("secret", "1234")); }},
      {"external data through a link", kInvalid, kOutside,
       [](Folder folder) {
         folder.link("model/link", folder.write("secret", "1234"));
         return with_external_data("link");
       }},
      {"external data in a hidden file", kInvalid, "hidden",
       [](Folder folder) {
         folder.write("model/.env", "1234");
         return with_external_data(".env");
       }},
      {"external data in a named pipe", WEFT_ERROR_IO, "not a regular file", external_pipe},
      {"external data that claims 4 TiB", kInvalid, "truncated",
       [](Folder) { return with_external_data("model.onnx", {kMillion, kMillion}); }},
  };
  return kModels;
}

std::vector<weft::Tensor> inputs_of_ones(const weft::Context& context, const weft::Model& model) {
  constexpr float kOnes[] = {1, 1, 1, 1};
  return {model.input_count(),
          weft::Tensor::create(context, WEFT_F32, {2, 2}, kOnes, sizeof kOnes)};
}

}  // namespace weft_test
