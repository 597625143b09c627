// One plan serves many shapes, and gives at each what a model of that one shape gives.
#include <cmath>

#include "tests/onnx/dynamic_graphs.h"
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

// Nothing if the graph is invalid for that shape.
std::optional<Data> result_of(const weft::Model& model, const Data& x, const weft::Context& home) {
  try {
    return run_model(model, {x}, home)[0];
  } catch (const weft::Error& error) {
    REQUIRE_MESSAGE(error.code() == WEFT_ERROR_INVALID_ARGUMENT, error.what());
    return std::nullopt;
  }
}

std::vector<Data> inputs_of_many_shapes(Random& random) {
  std::vector<Data> inputs;
  for (int64_t extent = 0; extent <= 2 * kLargestBound + 1; ++extent) {
    for (size_t axis = 0; axis < 3; ++axis) {
      Shape shape = random.shape(3, 1, kLargestBound + 2);
      shape[axis] = extent;
      Data& x = inputs.emplace_back(random.values(WEFT_F32, shape, -3, 3));
      for (int64_t i = 0; i < x.count(); ++i) x.set(i, std::round(x.at(i)));
      std::swap(x, inputs[random.next() % inputs.size()]);
    }
  }
  return inputs;
}

struct Tally {
  int results = 0;
  int first_compilations = 0;
};

void check_dynamic_graph(uint64_t seed, const Backend& device, Tally& tally) {
  CAPTURE(seed);
  Random random(seed);
  const std::vector<Data> inputs = inputs_of_many_shapes(random);
  const std::string file = dynamic_graph(seed, {-1, -1, -1}).model();
  CountingContext counting(device);
  const weft::Model model = load(file, counting.context);
  weft_model_options plain = weft::model_options();
  plain.optimize = 0;
  std::vector<std::optional<Data>> results;
  for (const Data& x : inputs) {
    INFO("shape ", text_of(x.shape));
    const weft::Model fixed = load(dynamic_graph(seed, x.shape).model(), any_context(), plain);
    const std::optional<Data> want = result_of(fixed, x, any_context());
    const int compilations = counting.compilations;
    const std::optional<Data>& got = results.emplace_back(result_of(model, x, counting.context));
    REQUIRE(got.has_value() == want.has_value());
    if (!got || !want) continue;
    CHECK(mismatch(*got, *want, {1e-3, 1e-4, false}) == "");
    ++tally.results;
    tally.first_compilations += counting.compilations > compilations ? 1 : 0;
  }
  // The other way round, to the bit.
  const weft::Model second = load(file, counting.context);
  for (size_t i = inputs.size(); i-- > 0;) {
    INFO("shape ", text_of(inputs[i].shape));
    const std::optional<Data> again = result_of(second, inputs[i], counting.context);
    const std::optional<Data>& first = results[i];
    REQUIRE(again.has_value() == first.has_value());
    if (again && first) CHECK(mismatch(*again, *first) == "");
  }
}

void check_dynamic_graphs(uint64_t first_seed, int count, const Backend& device) {
  Tally tally;
  for (int i = 0; i < count; ++i) check_dynamic_graph(first_seed + i, device, tally);
  // Otherwise the graphs would test little but errors, or fresh plans.
  CHECK(tally.results > 20 * count);
  CHECK(tally.first_compilations < tally.results / 2);
}

TEST_CASE("random graphs give the same at every shape as a model of that shape alone") {
  check_dynamic_graphs(0, std::max(scaled_rounds(100), 10), devices()[0]);
}

TEST_CASE("many more random graphs do, on every device" * doctest::test_suite("slow")) {
  for (const Backend& device : devices()) {
    check_dynamic_graphs(1000, device.is_cpu ? std::max(scaled_rounds(2000), 10) : 10, device);
  }
}

TEST_CASE("a condition may come from the shape through a kernel, or through its decomposition") {
  for (const weft_dtype dtype : {WEFT_F32, WEFT_F64}) {
    // Normalised, the first extent is negative if it is the smaller one.
    const std::string file =
        Graph()
            .input("x", WEFT_F32, Shape{-1, 3})
            .constant("ones", Data(dtype, {2}, {1, 1}))
            .constant("first", scalar(WEFT_I64, 0))
            .constant("zero", scalar(dtype, 0))
            .node("Shape", {"x"}, {"shape"})
            .node("Cast", {"shape"}, {"sizes"}, {{"to", element_type_of(dtype)}})
            .node("LayerNormalization", {"sizes", "ones"}, {"normal"})
            .node("Gather", {"normal", "first"}, {"rows"})
            .node("Less", {"rows", "zero"}, {"is_wide"})
            .node("If", {"is_wide"}, {"y"},
                  {{"then_branch", Graph().node("Neg", {"x"}, {"a"}).output("a")},
                   {"else_branch", Graph().node("Abs", {"x"}, {"b"}).output("b")}})
            .output("y")
            .model();
    const weft::Model model = load(file);
    for (const int64_t rows : {2, 5, 1}) {
      Data x(WEFT_F32, {rows, 3});
      x.set(0, 4);
      CHECK(run_model(model, {x})[0].at(0) == (rows < 3 ? -4 : 4));
    }
  }
}

TEST_CASE("a length that no op asks about is compiled for once") {
  const std::string file = Graph()
                               .input("x", WEFT_F32, Shape{-1, 4})
                               .constant("zero", scalar(WEFT_I64, 0))
                               .constant("one", scalar(WEFT_I64, 1))
                               .constant("front", i64({0}))
                               .constant("cut", i64({8}))
                               .node("Shape", {"x"}, {"shape"})
                               .node("Gather", {"shape", "zero"}, {"n"})
                               .node("Range", {"zero", "n", "one"}, {"places"})
                               .node("Slice", {"places", "front", "cut"}, {"y"})
                               .output("y")
                               .model();
  CountingContext counting(devices()[0]);
  const weft::Model model = load(file, counting.context);
  for (int64_t n = 2; n < 40; ++n) {
    const Data y = run_model(model, {Data(WEFT_F32, {n, 4})}, counting.context)[0];
    REQUIRE(y.shape == Shape{std::min<int64_t>(n, 8)});
    CHECK(y.at(y.count() - 1) == static_cast<double>(y.count() - 1));
  }
  CHECK(counting.compilations == 1);
}

}  // namespace
}  // namespace weft_test
