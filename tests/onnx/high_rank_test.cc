// Values of more than 8 axes inside a graph.
#include <numeric>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

// "high" is the input "x" with these extents.
Graph with_high_rank(const Ints& extents) {
  Graph graph = Graph().input("x").constant("extents", i64(extents)).constant("flat", i64({-1}));
  return graph.node("Reshape", {"x", "extents"}, {"high"});
}

std::string flattened(Graph graph, const std::string& name) {
  return graph.node("Reshape", {name, "flat"}, {"y"}).output("y").model();
}

// The vector whose element at each index of `extents` is the index's product with `strides`.
Data offsets(const Ints& extents, const Ints& strides) {
  Data data(WEFT_F32,
            {std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies<>())});
  for (int64_t i = 0; i < data.count(); ++i) {
    int64_t offset = 0;
    int64_t rest = i;
    for (size_t axis = extents.size(); axis-- > 0; rest /= extents[axis]) {
      offset += rest % extents[axis] * strides[axis];
    }
    data.set(i, static_cast<double>(offset));
  }
  return data;
}

Data ramp_of(int64_t count) { return offsets({count}, {1}); }

TEST_CASE("a high rank takes any transpose") {
  Random random(7);
  for (int trial = 0; trial < 12; ++trial) {
    const int rank = 9 + trial % 6;
    Ints extents(rank);
    Ints strides(rank);
    Ints permutation(rank);
    int64_t count = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      extents[axis] = trial < 6 ? 2 : random.integer(1, 3);
      strides[axis] = count;
      count *= extents[axis];
      permutation[axis] = rank - 1 - axis;
    }
    for (int axis = 1; trial % 2 == 0 && axis < rank; ++axis) {
      std::swap(permutation[axis], permutation[random.integer(0, axis)]);
    }
    Ints new_extents;
    Ints new_strides;
    for (const int64_t axis : permutation) {
      new_extents.push_back(extents[axis]);
      new_strides.push_back(strides[axis]);
    }
    Graph graph =
        with_high_rank(extents).node("Transpose", {"high"}, {"t"}, {{"perm", permutation}});
    graph.node("Shape", {"t"}, {"shape"}).output("shape");
    check_model(flattened(graph, "t"), {ramp_of(count)},
                {i64(new_extents), offsets(new_extents, new_strides)}, kExact);
  }
}

TEST_CASE("a high rank takes the other ops on shapes, also when it is empty") {
  Graph graph = with_high_rank({-1, 1, 2, 1, 1, 1, 1, 3}).constant("axes", i64({0, -2}));
  graph.constant("copying", i64({0, -1, 1, 1, 1, 1, 1, 1, 6}));
  graph.node("Unsqueeze", {"high", "axes"}, {"u"}).node("Identity", {"u"}, {"same"});
  graph.node("Reshape", {"same", "copying"}, {"r"}).node("Transpose", {"r"}, {"t"});
  graph.node("Shape", {"t"}, {"shape"}, {{"start", -2}}).node("Size", {"u"}, {"size"});
  graph.node("Squeeze", {"u"}, {"s"}).node("Flatten", {"u"}, {"f"}, {{"axis", 4}});
  graph.output("shape").output("size").output("s").output("f");
  for (const int64_t rows : {0, 5}) {
    const Data x = ramp_of(6 * rows);
    check_model(graph.model(), {x},
                {i64({rows, 1}), scalar(WEFT_I64, static_cast<double>(6 * rows)),
                 f32({rows, 2, 3}, x.values()), f32({2 * rows, 3}, x.values())});
  }
}

TEST_CASE("a high rank broadcasts in elementwise ops") {
  Graph graph = with_high_rank({2, 1, 1, 1, 1, 1, 2, 1, 1}).constant("row", f32({2}, {10, 20}));
  graph.constant("top", scalar(WEFT_F32, 22)).node("Add", {"high", "row"}, {"sum"});
  graph.node("Clip", {"sum", "", "top"}, {"c"}).node("Neg", {"c"}, {"n"});
  check_model(flattened(graph, "n"), {ramp_of(4)},
              {f32({8}, {-10, -20, -11, -21, -12, -22, -13, -22})});
}

TEST_CASE("a high rank passes a split, a branch and a loop") {
  const Ints extents = {2, 1, 1, 1, 1, 1, 1, 1, 3};
  const Graph branch = Graph().node("Neg", {"high"}, {"b"}).output("b", WEFT_F32, extents);
  Graph body = Graph().input("i").input("go").input("s", WEFT_F32, Shape(9, -1));
  body.node("Transpose", {"s"}, {"t"}).output("go").output("t");
  Graph graph = with_high_rank(extents).constant("n", scalar(WEFT_I64, 3));
  graph.node("ReduceMax", {"x"}, {"m"}).node("Cast", {"m"}, {"c"}, {{"to", 9}});
  graph.node("If", {"c"}, {"chosen"}, {{"then_branch", branch}, {"else_branch", branch}});
  graph.node("Loop", {"n", "", "chosen"}, {"last"}, {{"body", body}});
  check_model(flattened(graph, "last"), {f32({6}, {1, 2, 3, 4, 5, 6})},
              {f32({6}, {-1, -4, -2, -5, -3, -6})});
}

TEST_CASE("elsewhere a high rank is above a limit") {
  const auto check = [](const std::string& file, const Names& words, weft_status code) {
    check_throws([&] { run_model(load(file), {ramp_of(1)}); }, words, code);
  };
  const Graph graph = with_high_rank(Ints(9, 1));
  check(Graph(graph).output("high").model(), {"'high'", "rank 9"}, WEFT_ERROR_LIMIT);
  for (const char* op : {"Softmax", "SequenceConstruct"}) {
    check(flattened(Graph(graph).node(op, {"high"}, {"t"}), "t"), {op, "rank 9"}, WEFT_ERROR_LIMIT);
  }
  check(flattened(with_high_rank(Ints(33, 1)), "high"), {"rank 33", "32"}, WEFT_ERROR_LIMIT);
  check(flattened(with_high_rank(Ints(9, 1 << 20)), "high"), {"overflows"}, WEFT_ERROR_LIMIT);
  for (const int64_t extent : {-1, 2}) {
    check(flattened(with_high_rank(Ints(9, extent)), "high"), {"do not fit"},
          WEFT_ERROR_INVALID_ARGUMENT);
  }
}

}  // namespace
}  // namespace weft_test
