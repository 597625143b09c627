// Models that split at run time, and the cache of what they compile.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

Graph loop_body() {
  return Graph().input("i", WEFT_I64, Shape{}).input("going", WEFT_BOOL, Shape{});
}

// y = x * 2 if x sums to more than 0, and otherwise x's first element negated.
std::string branching_model() {
  const Graph doubled = Graph().node("Add", {"x", "x"}, {"a"}).output("a");
  const Graph first = Graph()
                          .constant("i", i64({0}))
                          .node("Gather", {"x", "i"}, {"g"})
                          .node("Neg", {"g"}, {"b"})
                          .output("b");
  Graph graph = Graph().input("x").constant("zero", scalar(WEFT_F32, 0));
  graph.node("ReduceSum", {"x"}, {"sum"}).node("Greater", {"sum", "zero"}, {"c"});
  graph.node("If", {"c"}, {"y"}, {{"then_branch", doubled}, {"else_branch", first}});
  return graph.output("y").model();
}

TEST_CASE("If follows the data in each run, and compiles each branch once") {
  for (const Backend& device : devices()) {
    CountingContext counting(device);
    const weft::Model model = load(branching_model(), counting.context);
    for (int i = 1; i < 30; ++i) {
      const double v = i;
      const auto run = [&](double a) {
        return run_model(model, {f32({2}, {a, 0})}, counting.context)[0];
      };
      CHECK(mismatch(run(v), f32({2}, {2 * v, 0})) == "");
      CHECK(mismatch(run(-v), f32({1}, {v})) == "");
    }
    CHECK(counting.compilations == 3);
  }
}

TEST_CASE("an If on a shape leaves a model that does not allocate") {
  const Graph same = Graph().node("Identity", {"x"}, {"a"}).output("a");
  const Graph negated = Graph().node("Neg", {"x"}, {"b"}).output("b");
  Graph graph = Graph().input("x").constant("two", scalar(WEFT_I64, 2));
  graph.node("Size", {"x"}, {"n"}).node("Equal", {"n", "two"}, {"c"});
  graph.node("If", {"c"}, {"y"}, {{"then_branch", same}, {"else_branch", negated}}).output("y");
  weft::Session session(load(graph.model()));
  CHECK(download(session.run({upload(any_context(), f32({1}, {5}))})[0]).at(0) == -5);
  CHECK(session.info().allocates == 0);

  weft::Session split(load(branching_model()));
  split.prepare({upload(any_context(), f32({1}, {5}))});
  CHECK(split.info().allocates == 1);
}

// Adds i to x at step i while the sum is below `limit`, and gives every sum too.
std::string summing_model(const Names& bounds) {
  Graph body = loop_body().input("s");
  body.node("Cast", {"i"}, {"f"}, {{"to", 1}}).node("Add", {"s", "f"}, {"next"});
  body.node("Less", {"next", "limit"}, {"on"}).output("on").output("next");
  body.output("next", WEFT_F32, Shape{1});
  Graph graph = Graph().input("x").input("limit").input("n", WEFT_I64).input("go", WEFT_BOOL);
  graph.node("Loop", {bounds[0], bounds[1], "x"}, {"y", "all"}, {{"body", body}});
  return graph.output("y").output("all").model();
}

TEST_CASE("Loop ends at its trip count or its condition") {
  const auto check = [](const Names& bounds, double limit, int trips, bool starts,
                        const std::vector<double>& sums) {
    CAPTURE(trips);
    check_model(summing_model(bounds),
                {f32({1}, {10}), scalar(WEFT_F32, limit), scalar(WEFT_I64, trips),
                 scalar(WEFT_BOOL, starts ? 1 : 0)},
                {f32({1}, {sums.empty() ? 10 : sums.back()}), f32({std::ssize(sums), 1}, sums)});
  };
  check({"n", "go"}, 100, 3, true, {10, 11, 13});
  check({"n", "go"}, 11, 4, true, {10, 11});
  check({"", "go"}, 15, 1, true, {10, 11, 13, 16});
  check({"n", ""}, 100, 2, false, {10, 11});
  check({"n", "go"}, 100, 0, true, {});
  check({"n", "go"}, 100, -1, true, {});
  check({"n", "go"}, 100, 5, false, {});
}

TEST_CASE("a loop of no steps gives scan outputs of the types that a step would") {
  const auto check = [](Graph body, weft_dtype dtype, const std::optional<Shape>& shape,
                        const Data& want) {
    body.output("going").output("row", dtype, shape);
    Graph graph = Graph().input("n", WEFT_I64).input("x").constant("pair", i64({1, 2}));
    graph.node("Loop", {"n", ""}, {"y"}, {{"body", body}}).output("y");
    check_model(graph.model(), {scalar(WEFT_I64, 0), Data(WEFT_F32, {0, 3})}, {want});
  };
  const Graph sum = loop_body().node("Add", {"i", "pair"}, {"row"});
  check(sum, 0, {}, Data(WEFT_I64, {0, 2}));
  check(sum, WEFT_I64, {}, Data(WEFT_I64, {0, 2}));
  check(sum, WEFT_I64, Shape{-1}, Data(WEFT_I64, {0, 2}));
  check(loop_body().node("Gather", {"x", "i"}, {"row"}), 0, {}, Data(WEFT_F32, {0, 3}));
  check(loop_body().node("Gather", {"pair", "pair"}, {"row"}), 0, {}, Data(WEFT_I64, {0, 2}));
  Graph shaped = loop_body().node("Mul", {"pair", "pair"}, {"s"});
  check(shaped.node("Expand", {"going", "s"}, {"row"}), 0, {}, Data(WEFT_BOOL, {0, 1, 4}));

  const Graph failing = loop_body().node("Add", {"x", "pair"}, {"row"});
  check(failing, WEFT_U8, Shape{-1, 5}, Data(WEFT_U8, {0, 0, 5}));
  check_throws([&] { check(failing, 0, {}, {}); }, {"no step", "dtype of 'row'"});
}

TEST_CASE("a Scan of no steps gives outputs of the types that a step would") {
  Graph body = Graph().input("s").input("a").node("Greater", {"s", "a"}, {"t"});
  Graph graph = Graph().input("x").constant("start", Data(WEFT_F32, {4, 1}));
  graph.node("Scan", {"start", "x"}, {"last", "y"},
             {{"body", body.output("s").output("t")},
              {"num_scan_inputs", 1},
              {"scan_output_axes", Ints{2}}});
  check_model(graph.output("y").model(), {Data(WEFT_F32, {0, 3})}, {Data(WEFT_BOOL, {4, 3, 0})});
}

TEST_CASE("insertions and removals anywhere agree with a plain list, and leave their source") {
  Random random(4);
  Graph graph = Graph().input("x", WEFT_I64).node("SequenceEmpty", {}, {"s0"});
  Ints items;
  std::vector<Data> want;
  for (int step = 0; step < 600; ++step) {
    const std::string n = std::to_string(step);
    const std::string next = "s" + std::to_string(step + 1);
    const bool erases = items.size() > 1 && random.integer(0, 9) < (step < 400 ? 2 : 9);
    const int64_t last = std::ssize(items) - (erases ? 1 : 0);
    const int64_t position = std::clamp(random.integer(-last, 2 * last), int64_t{0}, last);
    graph.constant("p" + n, scalar(WEFT_I64, static_cast<double>(position)))
        .constant("v" + n, i64({step}));
    if (erases) {
      graph.node("SequenceErase", {"s" + n, "p" + n}, {next});
      items.erase(items.begin() + position);
    } else {
      graph.node("SequenceInsert", {"s" + n, "v" + n, "p" + n}, {next});
      items.insert(items.begin() + position, step);
    }
    if (step % 100 == 99) want.push_back(i64(items));
  }
  for (const std::string list : {"s100", "s200", "s300", "s400", "s500", "s600"}) {
    graph.node("ConcatFromSequence", {list}, {"all_" + list}, {{"axis", 0}}).output("all_" + list);
  }
  check_model(graph.model(), {i64({0})}, want);
}

TEST_CASE("a loop's body is compiled once") {
  for (const Backend& device : devices()) {
    CountingContext counting(device);
    const std::vector<Data> outputs = run_model(
        load(summing_model({"n", ""}), counting.context),
        {f32({1}, {0}), scalar(WEFT_F32, 1e9), scalar(WEFT_I64, 300), scalar(WEFT_BOOL, 1)},
        counting.context);
    CHECK(outputs[0].at(0) == 44850);
    CHECK(outputs[1].at(100) == 5050);
    CHECK(counting.compilations == 1);
  }
}

TEST_CASE("a loop's states may swap, repeat, become constants and pass through") {
  Graph body = loop_body().input("a").input("b").input("c").input("d").input("e");
  body.constant("seven", f32({1}, {7})).node("Add", {"a", "b"}, {"sum"});
  body.output("going").output("b").output("sum").output("sum").output("seven").output("e");
  body.output("a").output("d").output("i");
  Graph graph = Graph().input("x").input("n", WEFT_I64);
  const Names outputs = {"a", "b", "c", "d", "e", "as", "ds", "is"};
  graph.node("Loop", {"n", "", "x", "x", "x", "x", "x"}, outputs, {{"body", body}});
  for (const std::string& name : outputs) graph.output(name);
  check_model(
      graph.model(), {f32({1}, {1}), scalar(WEFT_I64, 6)},
      {f32({1}, {13}), f32({1}, {21}), f32({1}, {21}), f32({1}, {7}), f32({1}, {1}),
       f32({6, 1}, {1, 1, 2, 3, 5, 8}), f32({6, 1}, {1, 7, 7, 7, 7, 7}), i64({0, 1, 2, 3, 4, 5})});
}

TEST_CASE("a loop's state may grow, as a tensor or as a sequence") {
  constexpr int kSteps = 40;
  Graph body = loop_body().input("row", WEFT_I64).input("list", 0).constant("axes", i64({0}));
  body.node("Unsqueeze", {"i", "axes"}, {"item"});
  body.node("Concat", {"row", "item"}, {"longer"}, {{"axis", 0}});
  body.node("SequenceInsert", {"list", "item"}, {"more"});
  body.output("going").output("longer").output("more");
  Graph graph = Graph().input("n", WEFT_I64).constant("none", i64({}));
  graph.node("SequenceEmpty", {}, {"empty"}, {{"dtype", 7}});
  graph.node("Loop", {"n", "", "none", "empty"}, {"y", "items"}, {{"body", body}});
  graph.node("ConcatFromSequence", {"items"}, {"z"}, {{"axis", 0}}).output("y").output("z");
  Ints steps(kSteps);
  for (int i = 0; i < kSteps; ++i) steps[i] = i;
  check_model(graph.model(), {scalar(WEFT_I64, kSteps)}, {i64(steps), i64(steps)});
}

TEST_CASE("loops nest, and read values from every graph around them") {
  Graph inner = loop_body().input("t");
  inner.node("Add", {"t", "w"}, {"u"}).node("Add", {"u", "x"}, {"v"}).output("going").output("v");
  Graph outer = Graph().input("j", WEFT_I64).input("on", WEFT_BOOL).input("s");
  outer.node("Loop", {"j", "", "s"}, {"next"}, {{"body", inner}}).output("on").output("next");
  Graph graph = Graph().input("x").constant("n", scalar(WEFT_I64, 5)).constant("w", f32({1}, {10}));
  graph.node("Loop", {"n", "", "x"}, {"y"}, {{"body", outer}}).output("y");
  check_model(graph.model(), {f32({2}, {1, 2})}, {f32({2}, {111, 122})});
}

TEST_CASE("Scan takes and gives any axis, in either direction") {
  const Graph body =
      Graph().input("s").input("a").node("Add", {"s", "a"}, {"t"}).output("t").output("t");
  Graph graph = Graph().input("x").constant("start", Data(WEFT_F32, {2}));
  graph.node("Scan", {"start", "x"}, {"last", "sums"},
             {{"body", body},
              {"num_scan_inputs", 1},
              {"scan_input_axes", Ints{-1}},
              {"scan_input_directions", Ints{1}},
              {"scan_output_axes", Ints{1}},
              {"scan_output_directions", Ints{1}}});
  check_model(graph.output("last").output("sums").model(), {f32({2, 3}, {1, 2, 3, 4, 5, 6})},
              {f32({2}, {6, 15}), f32({2, 3}, {6, 5, 3, 15, 11, 6})});
}

TEST_CASE("a loop that slices a weight does not read it again at every step") {
  const Data table = Random(5).values(WEFT_F32, {500, 8});
  Graph body = loop_body().constant("one", i64({1})).constant("zero", i64({0}));
  body.node("Add", {"i", "zero"}, {"start"}).node("Add", {"i", "one"}, {"end"});
  body.node("Slice", {"table", "start", "end"}, {"row"}).output("going").output("row");
  Graph graph = Graph().input("n", WEFT_I64).constant("table", table);
  graph.node("Loop", {"n", ""}, {"rows"}, {{"body", body}}).output("rows");

  static int large_allocations;
  large_allocations = 0;
  weft_context_options options = weft::context_options();
  options.threads = 1;
  options.allocate = [](void*, size_t bytes, size_t alignment) {
    large_allocations += bytes >= sizeof(float[500][8]) ? 1 : 0;
    return operator new(bytes, std::align_val_t{alignment});
  };
  options.free = [](void*, void* memory, size_t, size_t alignment) {
    operator delete(memory, std::align_val_t{alignment});
  };
  const weft::Context context = weft::Context::create(options);
  const TemporaryFolder folder;
  const weft::Model model = weft::Model::load(context, folder.write("m.onnx", graph.model()));
  CHECK(run_model(model, {scalar(WEFT_I64, 500)}, context)[0].bytes == table.bytes);
  CHECK(large_allocations < 30);
}

TEST_CASE("scan outputs may be large, empty or of any layout, but may not change shape") {
  const auto scanning = [](const std::string& op) {
    Graph body = loop_body().input("s").node(op, {"s"}, {"t"});
    body.output("going").output("t").output("t");
    Graph graph = Graph().input("x").constant("n", scalar(WEFT_I64, 6));
    return graph.node("Loop", {"n", "", "x"}, {"y", "all"}, {{"body", body}}).output("all").model();
  };
  for (const int64_t side : {0, 3, 70}) {
    const Data x = Random(6).values(WEFT_F32, {side, side});
    Data want(WEFT_F32, {6, side, side});
    want.bytes.clear();
    for (int step = 0; step < 6; ++step) {
      const Data next = step % 2 == 0 ? transposed(x, {1, 0}) : x;
      want.bytes.insert(want.bytes.end(), next.bytes.begin(), next.bytes.end());
    }
    check_model(scanning("Transpose"), {x}, {want}, kExact);
  }
  check_throws([&] { run_model(load(scanning("Transpose")), {Data(WEFT_F32, {2, 3})}); },
               {"f32[2,3] at step 1", "f32[3,2]"});
}

TEST_CASE("a long recurrent layer gives what its halves give") {
  for (const auto& [op, gates] : {std::pair("LSTM", 4), std::pair("GRU", 3), std::pair("RNN", 1)}) {
    for (const bool reverse : {false, true}) {
      Random random(3);
      Graph graph = Graph().input("x").constant("w", random.values(WEFT_F32, {1, 3 * gates, 2}));
      graph.constant("r", random.values(WEFT_F32, {1, 3 * gates, 3}, -0.5, 0.5));
      graph.constant("bias", random.values(WEFT_F32, {1, 6 * gates}));
      const Attributes way = {{"direction", reverse ? "reverse" : "forward"}};
      const std::string first = reverse ? "b" : "a";
      const std::string second = reverse ? "a" : "b";
      const std::string cell = gates == 4 ? "c" : "";
      graph.node(op, {"x", "w", "r", "bias"}, {"whole"}, way).node("Split", {"x"}, {"a", "b"});
      graph.node(op, {first, "w", "r", "bias"}, {"y" + first, "h", cell}, way);
      graph.node(op, {second, "w", "r", "bias", "", "h", cell}, {"y" + second}, way);
      graph.node("Concat", {"ya", "yb"}, {"halves"}, {{"axis", 0}})
          .output("whole")
          .output("halves");
      const auto outputs = run_model(load(graph.model(14)), {random.values(WEFT_F32, {300, 2, 2})});
      CHECK(outputs[0].shape == Shape{300, 1, 2, 3});
      CHECK(mismatch(outputs[0], outputs[1], kSumTolerance) == "");
    }
  }
}

TEST_CASE("another thread cancels an endless loop, and the session goes on") {
  const Graph idle = loop_body().input("s").output("going").output("s");
  const Graph busy = loop_body().input("s").node("Neg", {"s"}, {"t"}).output("going").output("t");
  for (const Backend& device : devices()) {
    for (const Graph& body : {idle, busy}) {
      Graph graph = Graph().input("x").input("go", WEFT_BOOL);
      graph.node("Loop", {"", "go", "x"}, {"y"}, {{"body", body}}).output("y");
      weft::Session session(load(graph.model(), device.context));
      const auto run = [&](double go) {
        return session.run(
            {upload(device.context, f32({1}, {4})), upload(device.context, scalar(WEFT_BOOL, go))});
      };
      std::thread canceller([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        session.set_cancelled(true);
      });
      check_throws([&] { run(1); }, {"cancelled"}, WEFT_ERROR_CANCELLED);
      canceller.join();
      session.set_cancelled(false);
      CHECK(download(run(0)[0]).at(0) == 4);
    }
  }
}

TEST_CASE("a tail whose shapes follow the data stops compiling") {
  Graph graph = Graph().input("x").node("Relu", {"x"}, {"kept"});
  graph.node("NonZero", {"kept"}, {"places"}).node("Gather", {"x", "places"}, {"picked"});
  graph.node("Neg", {"picked"}, {"y"}).output("y");
  for (const Backend& device : devices()) {
    CountingContext counting(device);
    const weft::Model model = load(graph.model(), counting.context);
    Data x(WEFT_F32, {100});
    std::vector<double> want;
    for (int64_t count = 0; count < 100; ++count) {
      CHECK(mismatch(run_model(model, {x}, counting.context)[0], f32({1, count}, want)) == "");
      x.set(count, static_cast<double>(count + 1));
      want.push_back(-x.at(count));
    }
    CHECK(counting.compilations < 20);
  }
}

TEST_CASE("an input that decides a shape is read afresh in every run") {
  const Graph graph = Graph()
                          .input("x")
                          .input("shape", WEFT_I64)
                          .node("Reshape", {"x", "shape"}, {"y"})
                          .output("y");
  for (const Backend& device : devices()) {
    weft::Session session(load(graph.model(), device.context));
    weft::Tensor shape = upload(device.context, i64({1, 6}));
    for (const Shape& wanted : {Shape{2, 3}, Shape{3, 2}, Shape{2, 3}}) {
      shape.write(wanted.data(), shape.byte_size());
      CHECK(session.run({upload(device.context, Data(WEFT_F32, {6})), shape})[0].shape() == wanted);
    }
  }
}

TEST_CASE("new shapes compile nothing, and share the packed weights") {
  const Data w = Random(4).values(WEFT_F32, {256, 512});
  const TemporaryFolder folder;
  const std::string path = folder.write("m.onnx", one_node(18, "MatMul", {}, {w}));
  CountingContext counting(devices()[0]);
  weft_model_options options = weft::model_options();
  options.max_cached_shapes = 3;
  const weft::Model model = weft::Model::load(counting.context, path, options);
  const auto compilations_of = [&](const Ints& lengths) {
    counting.compilations = 0;
    for (const int64_t rows : lengths) {
      Data x(WEFT_F32, {rows, 256});
      x.set((rows - 1) * 256, 1);
      CHECK(run_model(model, {x}, counting.context)[0].at(rows * 512 - 1) == w.at(511));
    }
    return counting.compilations.load();
  };
  CHECK(compilations_of({10, 11, 12, 10, 11, 12}) == 1);

  // Packing again would need the file.
  folder.write("m.onnx", "");
  for (int64_t rows = 14; rows < 60; ++rows) CHECK(compilations_of({rows}) == 0);
  CHECK(counting.context.info().bytes_in_use < w.bytes.size() * 3 / 2);
}

TEST_CASE("threads share a model that splits") {
  for (const Backend& device : devices()) {
    const weft::Model model = load(summing_model({"n", ""}), device.context);
    std::atomic<int> wrong = 0;
    const auto work = [&](int trips) {
      for (int run = 0; run < 20; ++run, ++trips) {
        const std::vector<Data> inputs = {f32({1}, {0}), scalar(WEFT_F32, 1e9),
                                          scalar(WEFT_I64, trips), scalar(WEFT_BOOL, 1)};
        wrong += run_model(model, inputs, device.context)[0].at(0) * 2 != trips * (trips - 1);
      }
    };
    std::thread other(work, 7);
    work(0);
    other.join();
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace weft_test
