// Attention over a cache: which keys it sees, and keys and values in f16.
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

struct KeyWindow {
  int before;
  int after;
};

// [batch, 1, queries, keys], for sequences whose last query lies at their last key.
Data window_mask(KeyWindow window, const Ints& lengths, int64_t queries, int64_t keys) {
  Data mask(WEFT_BOOL, {std::ssize(lengths), 1, queries, keys});
  for (int64_t i = 0; i < mask.count(); ++i) {
    const Index at = index_at(mask.shape, i);
    const int64_t ahead = at[3] - (at[2] + lengths[at[0]] - queries);
    const bool is_seen = at[3] < lengths[at[0]] && (window.before < 0 || -ahead <= window.before) &&
                         (window.after < 0 || ahead <= window.after);
    mask.set(i, is_seen ? 1 : 0);
  }
  return mask;
}

TEST_CASE("Attention's windows and lengths hide the keys that the same mask would") {
  constexpr int64_t kKeys = 40;
  Random random(1);
  const Data k = random.values(WEFT_F32, {2, 2, kKeys, 4});
  const Data v = random.values(WEFT_F32, k.shape);
  const Ints lengths = {kKeys, 9};
  for (const int64_t queries : {1, 20}) {
    const Data q = random.values(WEFT_F32, {2, 4, queries, 4});
    for (const KeyWindow window : {KeyWindow{-1, -1}, {-1, 0}, {3, 0}, {0, 2}, {5, -1}}) {
      INFO(queries, " queries, window ", window.before, " to ", window.after);
      const std::string masked =
          one_node(25, "Attention", {}, {k, v, window_mask(window, lengths, queries, kKeys)});
      const std::string bounded =
          Graph()
              .input("x")
              .constant("k", k)
              .constant("v", v)
              .input("lengths", WEFT_I64)
              .node("Attention", {"x", "k", "v", "", "", "", "lengths"}, {"y"},
                    {{"left_window_size", window.before}, {"right_window_size", window.after}})
              .output("y")
              .model(25);
      check_model(bounded, {q, i64(lengths)}, run_model(load(masked), {q}));
    }
  }
}

TEST_CASE("layers share their ranges and angles") {
  const auto count_steps = [](int layers) {
    Graph graph;
    graph.input("x0", WEFT_F32, Shape{1, 2, -1, 4})
        .input("positions", WEFT_I64, Shape{1, -1})
        .constant("cos", Random(1).values(WEFT_F32, {9, 2}))
        .constant("sin", Random(2).values(WEFT_F32, {9, 2}));
    for (int i = 0; i < layers; ++i) {
      const std::string x = "x" + std::to_string(i);
      graph.node("RotaryEmbedding", {x, "cos", "sin", "positions"}, {x + "r"})
          .node("Attention", {x + "r", x + "r", x}, {"x" + std::to_string(i + 1)},
                {{"is_causal", 1}});
    }
    weft::Session session(load(graph.output("x" + std::to_string(layers)).model(23)));
    session.run({upload(any_context(), Data(WEFT_F32, {1, 2, 3, 4})),
                 upload(any_context(), Data(WEFT_I64, {1, 3}))});
    return session.info().step_count;
  };
  CHECK_EQ(count_steps(4), count_steps(1) + size_t{3} * 2);
}

enum class CacheStyle : uint8_t { kStandard, kGrouped, kSpelledOut };
constexpr CacheStyle kCacheStyles[] = {CacheStyle::kStandard, CacheStyle::kGrouped,
                                       CacheStyle::kSpelledOut};
constexpr int64_t kHeadSize = 16;

// (q, -k, -v, past.key, past.value) -> (y, present.key, present.value), for one new token and two
// query heads on one key head.
std::string cached_attention(CacheStyle style, weft_dtype dtype) {
  const Shape cache = {1, 1, -1, kHeadSize};
  Graph graph;
  graph.input("q", dtype, Shape{1, 2, 1, kHeadSize});
  for (const std::string name : {"k", "v"}) {
    graph.input("minus_" + name, dtype, Shape{1, 1, 1, kHeadSize})
        .node("Neg", {"minus_" + name}, {name});
  }
  for (const char* name : {"past.key", "past.value"}) graph.input(name, dtype, cache);
  graph.constant("one", i64({1}))
      .constant("flat", i64({1, 1, -1}))
      .constant("heads", i64({1, 2, -1, kHeadSize}));
  if (style == CacheStyle::kStandard) {
    graph.node("Attention", {"q", "k", "v", "", "past.key", "past.value"},
               {"y", "present.key", "present.value"}, {{"is_causal", 1}});
  } else if (style == CacheStyle::kGrouped) {
    for (const std::string name : {"q", "k", "v"})
      graph.node("Reshape", {name, "flat"}, {name + "3"});
    graph.node("Shape", {"past.key"}, {"held"}, {{"start", 2}, {"end", 3}})
        .node("Add", {"held", "one"}, {"total"})
        .node("Cast", {"held"}, {"last"}, {{"to", element_type_of(WEFT_I32)}})
        .node("Cast", {"total"}, {"length"}, {{"to", element_type_of(WEFT_I32)}})
        .node("com.microsoft.GroupQueryAttention",
              {"q3", "k3", "v3", "past.key", "past.value", "last", "length"},
              {"y3", "present.key", "present.value"}, {{"num_heads", 2}, {"kv_num_heads", 1}})
        .node("Reshape", {"y3", "heads"}, {"y"});
  } else {
    graph.constant("twice", i64({1, 1, 2, 1, 1})).constant("scale", scalar(dtype, 0.25));
    for (const std::string name : {"key", "value"}) {
      graph.node("Concat", {"past." + name, name.substr(0, 1)}, {"present." + name}, {{"axis", 2}})
          .node("Unsqueeze", {"present." + name, "one"}, {name + "5"})
          .node("Expand", {name + "5", "twice"}, {name + "2"})
          .node("Reshape", {name + "2", "heads"}, {name});
    }
    graph.node("Transpose", {"key"}, {"columns"}, {{"perm", Ints{0, 1, 3, 2}}})
        .node("Mul", {"columns", "scale"}, {"scaled"})
        .node("MatMul", {"q", "scaled"}, {"scores"})
        .node("Softmax", {"scores"}, {"weights"})
        .node("MatMul", {"weights", "value"}, {"y"});
  }
  return graph.output("y")
      .output("present.key", dtype, cache)
      .output("present.value", dtype, cache)
      .model(23);
}

Data as_dtype(const Data& x, weft_dtype dtype) { return {dtype, x.shape, x.values()}; }

// The inputs of that model. Their values are exact in f16.
std::vector<Data> cache_inputs(int64_t held, weft_dtype dtype, weft_dtype cache_dtype) {
  Random random(3);
  const auto rows = [&](int64_t heads, int64_t count, weft_dtype wanted) {
    return as_dtype(random.values(WEFT_F16, {1, heads, count, kHeadSize}), wanted);
  };
  return {rows(2, 1, dtype), rows(1, 1, dtype), rows(1, 1, dtype), rows(1, held, cache_dtype),
          rows(1, held, cache_dtype)};
}

constexpr int64_t kLongCache = 4096;

// Nothing of the cache's size is converted, so no temporary is that large.
void check_cache_is_read_in_place(const weft::Model& model, weft_dtype dtype) {
  std::vector<weft::Tensor> inputs;
  for (const Data& x : cache_inputs(kLongCache, dtype, WEFT_F16))
    inputs.push_back(upload(any_context(), x));
  weft::Session session(model);
  session.run(inputs);
  CHECK_LT(session.info().arena_bytes, kLongCache * kHeadSize);
}

TEST_CASE("attention reads an f16 model's cache where it lies") {
  for (const CacheStyle style : kCacheStyles) {
    INFO("style ", static_cast<int>(style));
    std::vector<Data> want =
        run_model(load(cached_attention(style, WEFT_F32)), cache_inputs(70, WEFT_F32, WEFT_F32));
    for (Data& output : want) output = as_dtype(output, WEFT_F16);
    const std::string file = cached_attention(style, WEFT_F16);
    check_model(file, cache_inputs(70, WEFT_F16, WEFT_F16), want, {1e-3, 1e-3, false});
    check_cache_is_read_in_place(load(file), WEFT_F16);
  }
}

weft_model_options with_half_cache() {
  weft_model_options options = weft::model_options();
  options.half_cache = 1;
  return options;
}

TEST_CASE("half_cache keeps the cache in f16, and attention sees new rows as they are kept") {
  for (const CacheStyle style : kCacheStyles) {
    const std::string file = cached_attention(style, WEFT_F32);
    for (const int64_t held : {0, 1, 70}) {
      std::vector<Data> want = run_model(load(file), cache_inputs(held, WEFT_F32, WEFT_F32));
      for (const size_t present : {1, 2}) want[present] = as_dtype(want[present], WEFT_F16);
      std::vector<Data> inputs = cache_inputs(held, WEFT_F32, WEFT_F16);
      for (Data* rows : {&inputs[1], &inputs[2]}) {
        for (int64_t i = 0; i < kHeadSize; ++i) rows->set(i, rows->at(i) * (1 + 0x1p-13));
      }
      for (const Backend& device : devices()) {
        INFO("style ", static_cast<int>(style), ", ", held, " held, on ", device.name);
        const weft::Model model = load(file, device.context, with_half_cache());
        const std::vector<Data> got = run_model(model, inputs, device.context);
        CHECK_EQ(mismatch(got[0], want[0], kSumTolerance), "");
        CHECK_EQ(mismatch(got[1], want[1]), "");
        CHECK_EQ(mismatch(got[2], want[2]), "");
      }
    }
    check_cache_is_read_in_place(load(file, any_context(), with_half_cache()), WEFT_F32);
  }
}

TEST_CASE("half_cache refuses what f16 cannot hold, and a model without a cache") {
  for (const CacheStyle style : kCacheStyles) {
    const weft::Model model =
        load(cached_attention(style, WEFT_F32), any_context(), with_half_cache());
    for (const size_t input : {1, 2}) {
      std::vector<Data> inputs = cache_inputs(3, WEFT_F32, WEFT_F16);
      inputs[input].set(0, kNan);
      inputs[input].set(5, -65504);
      CHECK_EQ(run_model(model, inputs)[input].at(3 * kHeadSize + 5), 65504);
      inputs[input].set(5, -70000);
      CHECK_THROWS_WITH(run_model(model, inputs), doctest::Contains("a key or a value is 70000"));
    }
  }
  CHECK_THROWS_WITH(load(one_node(18, "Relu"), any_context(), with_half_cache()),
                    doctest::Contains("half_cache"));
}

}  // namespace
}  // namespace weft_test
