#include "tests/onnx/large_models.h"

#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

std::string nth(const char* prefix, int index) { return prefix + std::to_string(index); }

std::string chain(int nodes) {
  const std::pair<const char*, const char*> steps[] = {
      {"MatMul", "eye"}, {"Add", "c"}, {"Relu", ""}, {"Transpose", ""}, {"Sub", "c"}};
  Graph graph = Graph().input("v0").constant("eye", f32({2, 2}, {1, 0, 0, 1}));
  for (int i = 0; i < nodes; ++i) {
    graph.node(steps[i % 5].first, {nth("v", i), steps[i % 5].second}, {nth("v", i + 1)});
  }
  return graph.constant("c", scalar(WEFT_F32, 3)).output(nth("v", nodes)).model();
}

// One value feeds every node, each with a weight of its own, and one node reads them all.
std::string wide(int nodes) {
  Graph graph = Graph().input("x");
  Names branches;
  for (int i = 0; i < nodes; ++i) {
    graph.constant(nth("w", i), f32({2, 2}, {1, 0, 0, 1.0 + i}));
    graph.node("MatMul", {"x", nth("w", i)}, {branches.emplace_back(nth("v", i))});
  }
  return graph.node("Concat", branches, {"y"}, {{"axis", 0}}).output("y").model();
}

std::string many_ports(int nodes) {
  Graph graph = Graph().constant("shape", i64({4}));
  for (int i = 0; i < nodes / 2; ++i) {
    graph.input(nth("x", i)).node("Reshape", {nth("x", i), "shape"}, {nth("r", i)});
    graph.node("Abs", {nth("r", i)}, {nth("y", i)}).output(nth("y", i));
  }
  return graph.model();
}

// Each If ends a segment.
std::string many_splits(int nodes) {
  Graph graph = Graph().input("v0");
  for (int i = 0; i < nodes / 5; ++i) {
    const Graph branch = Graph().node("Pow", {nth("v", i), nth("w", i)}, {"t"}).output("t");
    graph.constant(nth("w", i), scalar(WEFT_F32, i));
    graph.node("ReduceMax", {nth("v", i)}, {nth("m", i)});
    graph.node("Cast", {nth("m", i)}, {nth("c", i)}, {{"to", 9}});
    graph.node("If", {nth("c", i)}, {nth("v", i + 1)},
               {{"then_branch", branch}, {"else_branch", branch}});
  }
  return graph.output(nth("v", nodes / 5)).model();
}

std::string folded_chain(int nodes) {
  Graph graph = Graph().constant("v0", Data(WEFT_F32, {100}, std::vector<double>(100, 1)));
  for (int i = 0; i < nodes; ++i) graph.node("Mul", {nth("v", i), "v0"}, {nth("v", i + 1)});
  return graph.output(nth("v", nodes)).model();
}

// Each node takes a small part of one large weight.
std::string sliced_weight(int nodes) {
  const Data halves(WEFT_F32, {nodes / 2, 2, 2}, std::vector<double>(nodes / 2 * size_t{4}, 0.5));
  Graph graph = Graph().input("v0").constant("all", halves);
  for (int i = 0; i < nodes / 2; ++i) {
    graph.constant(nth("i", i), scalar(WEFT_I64, i))
        .node("Gather", {"all", nth("i", i)}, {nth("w", i)});
    graph.node("MatMul", {nth("v", i), nth("w", i)}, {nth("v", i + 1)});
  }
  return graph.output(nth("v", nodes / 2)).model();
}

std::string function_calls(int nodes) {
  Graph graph = Graph().input("v0");
  for (int i = 0; i < nodes / 2; ++i) graph.node("local.F", {nth("v", i)}, {nth("v", i + 1)});
  return graph.output(nth("v", nodes / 2)).model() +
         Graph().input("a").node("Sqrt", {"a"}, {"b"}).output("b").function("F");
}

}  // namespace

const std::vector<LargeModel>& large_models() {
  static const std::vector<LargeModel> kModels = {{"chain", chain},
                                                  {"wide", wide},
                                                  {"ports", many_ports},
                                                  {"splits", many_splits},
                                                  {"folded", folded_chain},
                                                  {"sliced", sliced_weight},
                                                  {"functions", function_calls}};
  return kModels;
}

}  // namespace weft_test
