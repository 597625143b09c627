// A saved model is right at every extent of its dynamic dimensions, and keeps its control flow.
#include <algorithm>

#include "tests/onnx/onnx_writer.h"
#include "tests/train/saved.h"

namespace weft_test {
namespace {

const weft::Context& saving_context() { return backends()[0].context; }

std::string scratch_stem() {
  static const TemporaryFolder folder;
  return folder.path("model");
}

weft::Model load_plain(const Graph& graph, int opset = 18) {
  const std::string bytes = graph.model(opset);
  weft_model_options options = weft::model_options();
  options.optimize = 0;
  return weft::Model::load_memory(saving_context(), bytes.data(), bytes.size(), options);
}

Shape with_extent(Shape shape, int64_t extent) {
  std::ranges::replace(shape, -1, extent);
  return shape;
}

// Each -1 in the shape of the one input takes each of the extents.
void check_at(const std::string& name, const weft::Model& model, const Shape& shape,
              const Ints& extents) {
  std::vector<Run> runs;
  for (const int64_t extent : extents) {
    runs.push_back(run_of(model, {Random(extent).values(WEFT_F32, with_extent(shape, extent))}));
  }
  CHECK_NOTHROW_MESSAGE(check_saved_runs(name, scratch_stem(), model, runs), name);
}

// With a dynamic axis wherever `names` has one.
weft::Model record(const Shape& example, std::vector<const char*> names, const Op& op) {
  weft::Scope s(saving_context());
  names.resize(example.size());
  weft_tensor* x = weft_input(s, "x", WEFT_F32, example.data(), names.data(), example.size());
  return weft::Model::compile(s, {s.keep(op(s, &x))});
}

weft_tensor* slice_of(Scope s, weft_tensor* x, int32_t axis, int64_t start, int64_t stop,
                      int64_t step = 1) {
  return weft_slice(s, x, &axis, &start, &stop, &step, 1);
}

// From "x" [n] to "y", with the scalar "n" and the vector "length" at hand.
Graph on_vector() {
  Graph graph;
  graph.input("x", WEFT_F32, Shape{-1}).output("y", WEFT_F32, Shape{-1});
  graph.constant("zero", i64({0})).constant("one", i64({1}));
  return graph.node("Shape", {"x"}, {"length"}).node("Squeeze", {"length", "zero"}, {"n"});
}

// One of the ops that make extents into formulas, or take shortcuts. It keeps the rank at 2.
weft_tensor* random_op(Scope s, weft_tensor* x, Random& random) {
  const auto axis = static_cast<int32_t>(random.integer(0, 1));
  const int32_t swapped[] = {1, 0};
  switch (random.integer(0, 9)) {
    case 0: return slice_of(s, x, axis, random.integer(0, 5), INT64_MAX, random.integer(1, 3));
    case 1:
      return slice_of(s, x, axis, 0, random.pick<int64_t>({-3, -1, 2, 6}), random.integer(1, 2));
    case 2: return slice_of(s, x, axis, random.integer(-4, -1), INT64_MIN, -random.integer(1, 2));
    case 3: {
      const int64_t pads[] = {random.integer(0, 2), random.integer(-1, 2), 0, random.integer(0, 3)};
      return weft_pad(s, x, pads, 2, WEFT_PAD_CONSTANT, weft_scalar(s, WEFT_F32, 0.5));
    }
    case 4: {
      weft_tensor* parts[] = {weft_unary(s, WEFT_TANH, x), slice_of(s, x, axis, 2, INT64_MAX)};
      return weft_concat(s, parts, 2, axis);
    }
    case 5: return weft_transpose(s, x, swapped, 2);
    case 6: {
      const auto op =
          random.pick<weft_reduce_op>({WEFT_REDUCE_SUM, WEFT_REDUCE_MEAN, WEFT_REDUCE_MAX});
      return weft_binary(s, WEFT_SUB, x, weft_reduce(s, op, x, &axis, 1, 1));
    }
    case 7: return weft_softmax(s, x, axis);
    case 8: return weft_matmul(s, weft_transpose(s, x, swapped, 2), weft_unary(s, WEFT_TANH, x));
    default: {
      const int64_t column[] = {WEFT_DIM_INFER, 1};
      const int64_t wider[] = {WEFT_DIM_KEEP, 2};
      return weft_broadcast(s, weft_reshape(s, slice_of(s, x, 1, 0, 3), column, 2), wider, 2);
    }
  }
}

}  // namespace

TEST_CASE("random graphs are saved right for every extent") {
  constexpr int kGraphs = 200;
  for (int seed = 0; seed < kGraphs; ++seed) {
    const Op op = [seed](Scope s, In in) {
      Random random(seed);
      weft_tensor* y = in[0];
      for (int64_t left = random.integer(1, 5); left > 0; --left) y = random_op(s, y, random);
      return y;
    };
    std::vector<Run> runs;
    for (const int64_t rows : {0, 1, 2, 3, 4, 5, 6, 7, 8, 13}) {
      for (const int64_t columns : {int64_t{0}, int64_t{1}, rows, 2 + (rows * 3 + seed) % 7}) {
        const Data x = Random(seed).values(WEFT_F32, {rows, columns});
        try {
          runs.push_back(run_of(compile(saving_context(), Mode::kUnoptimized, {x}, op), {x}));
        } catch (const weft::Error& error) {
          CHECK_EQ(error.code(), WEFT_ERROR_INVALID_ARGUMENT);  // a pad removes too much
        }
      }
    }
    // The example may be any special case.
    const Shape example = Random(seed).pick(runs).inputs[0].shape;
    const std::string name = "random_" + std::to_string(seed);
    try {
      check_saved_runs(name, scratch_stem(), record(example, {"rows", "columns"}, op), runs);
    } catch (const weft::Error& error) {
      FAIL_CHECK(name, ": ", std::string(error.what()));
    }
  }
}

TEST_CASE("a recorded slice is saved right on both sides of its bound") {
  for (const int64_t bound : {64, 16000}) {
    const Ints extents = {0,         1,         2,         bound - 1,    bound,
                          bound + 1, bound + 2, bound + 3, 2 * bound + 1};
    const auto check = [&](const std::string& name, int64_t start, int64_t stop, int64_t step) {
      const Op op = [&](Scope s, In in) { return slice_of(s, in[0], 0, start, stop, step); };
      check_at(name + std::to_string(bound), record({8}, {"n"}, op), {-1}, extents);
    };
    check("head_", 0, bound, 1);
    check("rest_", bound, INT64_MAX, 1);
    check("sparse_rest_", bound, INT64_MAX, 2);
    check("tail_", -bound, INT64_MAX, 1);
    check("backwards_", bound, INT64_MIN, -3);
  }
}

TEST_CASE("a model that no one graph describes is refused") {
  // The gradient's pads change with the height, and ConvTranspose has them as attributes.
  weft_conv_options same = weft::conv_options();
  same.padding = WEFT_PADDING_SAME;
  same.strides[0] = 2;
  const weft::Model model = record({1, 8, 8, 1}, {nullptr, "height"}, [&](Scope s, In in) {
    weft_tensor* filter = constant(s, Random(1).values(WEFT_F32, {3, 3, 1, 1}));
    weft_tensor* dx = nullptr;
    weft_gradients(s, weft_conv2d(s, in[0], filter, nullptr, &same), in, 1, &dx);
    return dx;
  });
  check_throws([&] { weft::save(model, scratch_stem()); }, {"'height'"}, WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("the extent to which two dimensions broadcast is not taken for one of them") {
  const auto of_sum = [](const char* second, const Op& op) {
    weft::Scope s(saving_context());
    const int64_t example = 4;
    const char* first = "n";
    weft_tensor* a = weft_input(s, "a", WEFT_F32, &example, &first, 1);
    weft_tensor* sum =
        weft_binary(s, WEFT_ADD, a, weft_input(s, "b", WEFT_F32, &example, &second, 1));
    return weft::Model::compile(s, {s.keep(op(s, &sum))});
  };
  const Op part = [](Scope s, In in) { return slice_of(s, in[0], 0, 1, 3); };
  const Op reversed = [](Scope s, In in) { return slice_of(s, in[0], 0, -1, INT64_MIN, -1); };
  for (const Op& op : {part, reversed}) {
    check_throws([&] { weft::save(of_sum("m", op), scratch_stem()); }, {"no one graph"},
                 WEFT_ERROR_UNSUPPORTED);
  }
  const weft::Model plain = of_sum("m", [](Scope, In in) { return in[0]; });
  const Data one = f32({1}, {10});
  const Data three = f32({3}, {1, 2, 3});
  check_saved_runs("broadcast", scratch_stem(), plain,
                   {run_of(plain, {one, three}), run_of(plain, {three, one})});
}

TEST_CASE("old forms of Resize are saved with a dynamic height") {
  const Shape shape = {1, 2, -1, 4};
  Graph base;
  base.input("x", WEFT_F32, shape).output("y", WEFT_F32, Shape{-1, -1, -1, -1});
  Graph oldest = base;
  oldest.node("Relu", {"x"}, {"a"})
      .node("Upsample", {"a"}, {"y"}, {{"height_scale", 2.0}, {"width_scale", 3.0}});
  check_at("upsample_6", load_plain(oldest, 6), shape, {1, 2, 5});
  base.constant("none", f32({0}, {}));
  const auto shifted = [&](const char* rounding) {
    Graph graph = base;
    graph.constant("scales", f32({4}, {1, 1, 2, 2}));
    graph.node(
        "Resize", {"x", "none", "scales"}, {"y"},
        {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"}, {"nearest_mode", rounding}});
    return load_plain(graph, 11);
  };
  check_at("shifted_floor", shifted("floor"), shape, {1, 2, 5});
  check_at("shifted_round", shifted("round_prefer_floor"), shape, {1, 2, 5});
  // It has to be traced, and each height has a graph of its own.
  check_throws([&] { weft::save(shifted("ceil"), scratch_stem()); }, {"no one graph"},
               WEFT_ERROR_UNSUPPORTED);
  base.constant("sizes", i64({1, 2, 5, 5})).node("Identity", {"none"}, {"empty"});
  base.node("Resize", {"x", "empty", "empty", "sizes"}, {"y"}, {{"mode", "linear"}});
  check_at("empty_scales", load_plain(base, 11), shape, {1, 2, 5});
}

TEST_CASE("an old Split and GroupNormalization are saved in forms that other runtimes load") {
  Graph split;
  split.input("x", WEFT_F32, Shape{-1, 4, 3}).output("y", WEFT_F32, Shape{-1, -1, 3});
  Graph norm = split;
  split.node("Split", {"x", ""}, {"y", "rest"}, {{"axis", 1}});
  check_at("split_gap", load_plain(split, 13), {-1, 4, 3}, {1, 2, 5});
  norm.constant("gain", f32({2}, {2, 3}))
      .node("GroupNormalization", {"x", "gain", "gain"}, {"y"}, {{"num_groups", 2}});
  check_at("group_norm_18", load_plain(norm), {-1, 4, 3}, {1, 2, 5});
}

TEST_CASE("the shape that a loaded model declares for an output may be stale") {
  const auto after = [](const char* op_type, const Op& op) {
    Graph graph;
    graph.input("x", WEFT_F32, Shape{-1, 2}).output("y", WEFT_F32, Shape{4, 2});
    const weft::Model loaded = load_plain(graph.node(op_type, {"x"}, {"y"}));
    return record({4, 2}, {"n"}, [&](Scope s, In in) {
      weft_tensor* both[] = {nullptr, in[0]};
      weft_model_apply(s, loaded, in, 1, both, 1);
      return op(s, both);
    });
  };
  const Op last = [](Scope s, In in) { return slice_of(s, in[0], 0, -1, INT64_MAX); };
  check_at("stale", after("Relu", last), {-1, 2}, {0, 1, 2, 4, 7});
  const Op residual = [](Scope s, In in) {
    return slice_of(s, weft_binary(s, WEFT_ADD, in[0], in[1]), 0, 1, 3);
  };
  check_at("residual", after("Relu", residual), {-1, 2}, {0, 1, 2, 4, 7});
  const Op softmax = [](Scope s, In in) { return weft_softmax(s, in[0], -1); };
  check_throws([&] { weft::save(after("Squeeze", softmax), scratch_stem()); }, {"rank may change"},
               WEFT_ERROR_UNSUPPORTED);
}

TEST_CASE("a loaded model's arithmetic on extents is saved right past its bounds") {
  const Ints around_16000 = {0, 1, 15999, 16000, 16001, 20000};
  Graph base = on_vector();
  base.constant("bound", i64({16000})).constant("end", i64({INT64_MAX}));
  check_at("loaded_head", load_plain(Graph(base).node("Slice", {"x", "zero", "bound"}, {"y"})),
           {-1}, around_16000);
  check_at("loaded_rest", load_plain(Graph(base).node("Slice", {"x", "bound", "end"}, {"y"})), {-1},
           around_16000);
  Graph padded = base;
  padded.node("Sub", {"bound", "length"}, {"lack"}).node("Max", {"lack", "zero"}, {"after"});
  padded.node("Concat", {"zero", "after"}, {"pads"}, {{"axis", 0}})
      .node("Pad", {"x", "pads"}, {"y"});
  check_at("at_least", load_plain(padded), {-1}, around_16000);
  Graph best = on_vector();
  best.constant("most", i64({10000})).node("Min", {"length", "most"}, {"k"});
  check_at("top_k", load_plain(best.node("TopK", {"x", "k"}, {"y", "places"})), {-1},
           {1, 9999, 10000, 10001});
}

TEST_CASE("a loaded model is saved right at the single extents that it treats specially") {
  const Ints small = {0, 1, 2, 3, 6, 7, 8};
  Graph unbiased = on_vector();
  unbiased.node("Sub", {"length", "one"}, {"less"}).node("Max", {"less", "one"}, {"count"});
  unbiased.node("CastLike", {"count", "x"}, {"divisor"}).node("Div", {"x", "divisor"}, {"y"});
  check_at("unbiased", load_plain(unbiased), {-1}, small);
  Graph seventh = on_vector();
  seventh.constant("seven", i64({7})).node("Equal", {"length", "seven"}, {"is_seven"});
  seventh.node("Neg", {"x"}, {"negated"}).node("Where", {"is_seven", "negated", "x"}, {"y"});
  check_at("seventh", load_plain(seventh), {-1}, small);
  Graph squeezed;
  squeezed.input("x", WEFT_F32, Shape{-1, 1, 3}).output("y", WEFT_I64, Shape{-1});
  squeezed.node("Squeeze", {"x"}, {"fewer"}).node("Shape", {"fewer"}, {"y"});
  check_at("squeezed", load_plain(squeezed), {-1, 1, 3}, small);
  Graph halved;
  halved.input("x", WEFT_F32, Shape{1, 1, -1, -1}).output("y", WEFT_F32, Shape{1, 1, -1, -1});
  halved.constant("scales", f32({4}, {1, 1, 0.5, 0.5}));
  halved.node("Resize", {"x", "", "scales"}, {"y"},
              {{"mode", "linear"}, {"coordinate_transformation_mode", "pytorch_half_pixel"}});
  check_at("halved", load_plain(halved), {1, 1, -1, -1}, {2, 3, 4, 9});
  Graph triangle;
  triangle.input("x", WEFT_F32, Shape{-1, -1}).output("y", WEFT_F32, Shape{-1, -1});
  check_at("triangle", load_plain(triangle.node("Trilu", {"x"}, {"y"})), {-1, -1}, small);
}

TEST_CASE("an LSTM is saved with a dynamic length and batch") {
  Random random(1);
  Graph graph;
  graph.input("x", WEFT_F32, Shape{-1, -1, 3}).output("y", WEFT_F32, Shape{1, -1, 2});
  graph.constant("w", random.values(WEFT_F32, {1, 8, 3}))
      .constant("r", random.values(WEFT_F32, {1, 8, 2}));
  graph.node("LSTM", {"x", "w", "r"}, {"", "y"}, {{"hidden_size", 2}});
  check_at("lstm", load_plain(graph, 14), {-1, -1, 3}, {1, 2, 9, 70});
}

TEST_CASE("nodes of old opsets are brought up to date") {
  Graph graph;
  graph.input("x", WEFT_F32, Shape{-1, 4, 6}).output("y", WEFT_F32, Shape{-1, -1, -1});
  graph.constant("scales", f32({4}, {1, 1, 2, 2}));
  graph.node("Softmax", {"x"}, {"a"}).node("Clip", {"a"}, {"b"}, {{"max", 0.05}});
  graph.node("Pad", {"b"}, {"c"}, {{"pads", Ints{0, 1, 0, 0, 1, 0}}, {"value", 0.5}});
  graph.node("Slice", {"c"}, {"d"}, {{"starts", Ints{1}}, {"ends", Ints{5}}, {"axes", Ints{2}}});
  graph.node("Split", {"d"}, {"e", "f"}, {{"axis", 1}}).node("Add", {"e", "f"}, {"g"});
  graph.node("Unsqueeze", {"g"}, {"h"}, {{"axes", Ints{1}}})
      .node("Upsample", {"h", "scales"}, {"i"});
  graph.node("TopK", {"i"}, {"j", "places"}, {{"k", 3}})
      .node("Dropout", {"j"}, {"k"}, {{"ratio", 0.5}});
  graph.node("ReduceMean", {"k"}, {"y"}, {{"axes", Ints{1}}, {"keepdims", 0}});
  check_at("opset_9", load_plain(graph, 9), {-1, 4, 6}, {1, 2, 5});
  // One that is too old for that is traced.
  Graph oldest;
  oldest.input("x", WEFT_F32, Shape{-1, 3}).output("y", WEFT_F32, Shape{-1, 3});
  oldest.constant("bias", f32({3}, {1, 2, 3}))
      .node("Add", {"x", "bias"}, {"y"}, {{"broadcast", 1}});
  check_at("opset_6", load_plain(oldest, 6), {-1, 3}, {0, 1, 2, 5});
}

TEST_CASE("If and Loop are saved, with the trained weights that they read") {
  Graph negated;
  negated.node("Neg", {"state"}, {"minus"}).output("minus", WEFT_F32);
  Graph scaled;
  scaled.node("Mul", {"state", "gain"}, {"product"}).output("product", WEFT_F32);
  Graph body;
  body.input("trip", WEFT_I64, Shape{}).input("goes_on", WEFT_BOOL, Shape{}).input("state");
  body.constant("limit", scalar(WEFT_F32, 0))
      .node("ReduceSum", {"state"}, {"sum"}, {{"keepdims", 0}});
  body.node("Less", {"sum", "limit"}, {"is_low"});
  body.node("If", {"is_low"}, {"next"}, {{"then_branch", negated}, {"else_branch", scaled}});
  body.output("goes_on", WEFT_BOOL, Shape{}).output("next", WEFT_F32);
  Graph graph = on_vector();
  graph.constant("gain", f32({1}, {0.5})).node("Loop", {"n", "", "x"}, {"y"}, {{"body", body}});
  const weft::Model loaded = load_plain(graph);
  check_at("loop", loaded, {-1}, {0, 1, 2, 3, 8});

  weft::Variables variables(saving_context(), 0);
  variables.add("gain", upload(saving_context(), f32({1}, {-1.25})), true);
  const weft::Model tuned = record({3}, {"n"}, [&](Scope s, In in) {
    weft_tensor* y = nullptr;
    weft_model_apply_variables(s, loaded, variables, in, 1, &y, 1);
    return weft_unary(s, WEFT_EXP, y);
  });
  check_at("tuned_loop", tuned, {-1}, {0, 1, 2, 3, 8});
}

TEST_CASE("a detector is saved with its preprocessing") {
  Graph graph;
  graph.input("image", WEFT_F32, Shape{1, 3, -1, -1}).output("y", WEFT_F32, Shape{-1, 4});
  graph.constant("filter", Random(1).values(WEFT_F32, {5, 3, 2, 2}));
  graph.constant("flat", i64({1, 5, -1}))
      .constant("parts", i64({4, 1}))
      .constant("most", i64({20}));
  graph.constant("overlap", f32({1}, {0.3})).constant("least", f32({1}, {0.1}));
  graph.constant("column", scalar(WEFT_I64, 2)).constant("first", scalar(WEFT_I64, 0));
  graph.node("Conv", {"image", "filter"}, {"map"}, {{"strides", Ints{2, 2}}});
  graph.node("Reshape", {"map", "flat"}, {"rows"});
  graph.node("Split", {"rows", "parts"}, {"corners", "scores"}, {{"axis", 1}});
  graph.node("Transpose", {"corners"}, {"boxes"}, {{"perm", Ints{0, 2, 1}}});
  graph.node("NonMaxSuppression", {"boxes", "scores", "most", "overlap", "least"}, {"chosen"});
  graph.node("Gather", {"chosen", "column"}, {"places"}, {{"axis", 1}});
  graph.node("Gather", {"boxes", "first"}, {"all"}).node("Gather", {"all", "places"}, {"y"});
  const weft::Model detector = load_plain(graph, 13);
  check_at("detector", detector, {1, 3, -1, -1}, {2, 3, 8, 21});

  const Op whole = [&](Scope s, In in) {
    const int64_t size[] = {WEFT_DIM_KEEP, 12, 12, WEFT_DIM_KEEP};
    const int32_t planar[] = {0, 3, 1, 2};
    weft_tensor* y = weft_resize(s, in[0], size, 4, nullptr);
    y = weft_transpose(s, weft_binary(s, WEFT_SUB, y, constant(s, f32({3}, {0.1, 0.2, 0.3}))),
                       planar, 4);
    weft_model_apply(s, detector, &y, 1, &y, 1);
    return weft_binary(s, WEFT_MUL, slice_of(s, y, 0, 0, 5), constant(s, f32({4}, {1, 2, 3, 4})));
  };
  check_at("any_image", record({1, 12, 12, 3}, {nullptr, "height", "width"}, whole), {1, -1, -1, 3},
           {1, 5, 12, 31});
  check_at("one_image", record({1, 9, 9, 3}, {}, whole), {1, -1, -1, 3}, {9});
}

}  // namespace weft_test
