// GroupQueryAttention as ONNX Runtime's model builder writes it, and TensorScatter.
#include <algorithm>
#include <cmath>
#include <weft/cpp/train.hpp>

#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

constexpr int kQueryHeads = 4;
constexpr int kKeyHeads = 2;
constexpr int kHeadSize = 8;
constexpr int kPackedWidth = (kQueryHeads + 2 * kKeyHeads) * kHeadSize;
constexpr int kTableRows = 24;

struct GroupedForm {
  int pairs = kHeadSize / 2;
  bool interleaved = false;
  int window = -1;
  double softcap = 0;
  bool has_sink = false;
  bool has_window_cache = false;
};

double rotary_angle(int64_t position, int pair) {
  return static_cast<double>(position) / (1 + pair * pair);
}

// Its inputs are packed q, k and v, a mask with a 1 for each token so far, and each layer's past.
// The layers all read the same tokens.
std::string builder_style(const GroupedForm& form, int layers = 1, const Attributes& more = {}) {
  Data cosines(WEFT_F32, {kTableRows, form.pairs});
  Data sines = cosines;
  for (int i = 0; i < cosines.count(); ++i) {
    cosines.set(i, std::cos(rotary_angle(i / form.pairs, i % form.pairs)));
    sines.set(i, std::sin(rotary_angle(i / form.pairs, i % form.pairs)));
  }
  Graph graph;
  graph.input("tokens")
      .input("mask", WEFT_I64)
      .constant("cos", cosines)
      .constant("sin", sines)
      .constant("one", i64({1}))
      .node("ReduceSum", {"mask", "one"}, {"lengths"})
      .node("Sub", {"lengths", "one"}, {"wide_last"})
      .node("Cast", {"wide_last"}, {"last"}, {{"to", 6}})
      .node("Shape", {"mask"}, {"wide_total"}, {{"start", 1}})
      .node("Cast", {"wide_total"}, {"total"}, {{"to", 6}});
  Attributes attributes = {{"num_heads", kQueryHeads},
                           {"kv_num_heads", kKeyHeads},
                           {"do_rotary", 1},
                           {"rotary_interleaved", form.interleaved ? 1 : 0},
                           {"local_window_size", form.window},
                           {"softcap", form.softcap},
                           {"sliding_window_cache", form.has_window_cache ? 1 : 0},
                           {"smooth_softmax", form.has_sink ? 1 : 0}};
  attributes.insert(attributes.end(), more.begin(), more.end());
  for (int layer = 0; layer < layers; ++layer) {
    const auto own = [&](const char* name) { return name + std::to_string(layer); };
    graph.input(own("past_key"))
        .input(own("past_value"))
        .node("com.microsoft.GroupQueryAttention",
              {"tokens", "", "", own("past_key"), own("past_value"), "last", "total", "cos", "sin"},
              {own("y"), own("present_key"), own("present_value")}, attributes)
        .output(own("y"))
        .output(own("present_key"))
        .output(own("present_value"));
  }
  return graph.model();
}

using Token = std::vector<double>;

// What the last of `tokens` gives, worked out without a cache.
Token attend_plainly(const GroupedForm& form, const std::vector<Token>& tokens) {
  const auto turned = [&](int position, int head) {
    const auto first = tokens[position].begin() + int64_t{head} * kHeadSize;
    Token x(first, first + kHeadSize);
    for (int pair = 0; pair < form.pairs; ++pair) {
      const int i = form.interleaved ? 2 * pair : pair;
      const int j = form.interleaved ? i + 1 : i + form.pairs;
      const double angle = rotary_angle(position, pair);
      x[i] = first[i] * std::cos(angle) - first[j] * std::sin(angle);
      x[j] = first[i] * std::sin(angle) + first[j] * std::cos(angle);
    }
    return x;
  };
  const auto length = static_cast<int>(tokens.size());
  Token result;
  for (int head = 0; head < kQueryHeads; ++head) {
    const int group = head / (kQueryHeads / kKeyHeads);
    const Token q = turned(length - 1, head);
    Token sum(kHeadSize);
    double total = form.has_sink ? 1 : 0;
    for (int key = form.window > 0 ? std::max(length - form.window, 0) : 0; key < length; ++key) {
      const Token k = turned(key, kQueryHeads + group);
      double score = 0;
      for (int i = 0; i < kHeadSize; ++i) score += q[i] * k[i] / std::sqrt(kHeadSize);
      if (form.softcap > 0) score = form.softcap * std::tanh(score / form.softcap);
      total += std::exp(score);
      const int values = (kQueryHeads + kKeyHeads + group) * kHeadSize;
      for (int i = 0; i < kHeadSize; ++i) sum[i] += std::exp(score) * tokens[key][values + i];
    }
    for (const double each : sum) result.push_back(each / total);
  }
  return result;
}

Data length_mask(const Ints& lengths, int64_t total) {
  Data mask(WEFT_I64, {std::ssize(lengths), total});
  for (int64_t i = 0; i < mask.count(); ++i) mask.set(i, i % total < lengths[i / total] ? 1 : 0);
  return mask;
}

// Feeds a batch its tokens step by step, and checks what each gives.
class Generation {
 public:
  Generation(const GroupedForm& form, const weft::Context& context, const Data& past,
             const weft_model_options& options = weft::model_options())
      : form_(form),
        context_(context),
        model_(load(builder_style(form), context, options)),
        cache_{past, past},
        sequences_(static_cast<size_t>(past.shape[0])) {}

  // A sequence that gains fewer tokens than the others is padded on the right.
  void step(const Ints& counts) {
    const int64_t count = std::ranges::max(counts);
    const Data tokens = random_.values(WEFT_F32, {std::ssize(counts), count, kPackedWidth});
    Ints lengths;
    for (size_t i = 0; i < counts.size(); ++i) {
      lengths.push_back(std::ssize(sequences_[i]) + counts[i]);
    }
    const Data mask = length_mask(lengths, std::ranges::max(lengths));
    const std::vector<Data> out = run_model(model_, {tokens, mask, cache_[0], cache_[1]}, context_);
    CHECK_EQ(out[1].shape[2], std::max(mask.shape[1], cache_[0].shape[2]));
    cache_ = {out[1], out[2]};
    for (int64_t row = 0; row < std::ssize(counts) * count; ++row) {
      if (row % count >= counts[row / count]) continue;
      std::vector<Token>& sequence = sequences_[row / count];
      sequence.push_back(row_of(tokens, row));
      const Shape width = {out[0].shape[2]};
      CHECK_EQ(mismatch(f32(width, row_of(out[0], row)),
                        f32(width, attend_plainly(form_, sequence)), kSumTolerance),
               "");
    }
  }

 private:
  static Token row_of(const Data& x, int64_t row) {
    Token values;
    for (int64_t i = 0; i < x.shape[2]; ++i) values.push_back(x.at(row * x.shape[2] + i));
    return values;
  }

  GroupedForm form_;
  const weft::Context& context_;
  weft::Model model_;
  std::vector<Data> cache_;
  std::vector<std::vector<Token>> sequences_;
  Random random_{1};
};

Data zero_past(int64_t batch, int64_t length, int64_t size = kHeadSize) {
  return {WEFT_F32, {batch, kKeyHeads, length, size}};
}

TEST_CASE("grouped-query attention agrees with attention over each whole sequence") {
  const GroupedForm forms[] = {{},
                               {.pairs = 2, .interleaved = true, .window = 3},
                               {.pairs = 3, .softcap = 0.5},
                               {.window = 4, .has_sink = true}};
  for (const Backend& device : devices()) {
    for (size_t i = 0; i < std::size(forms); ++i) {
      INFO("form ", i, " on ", device.name);
      weft_model_options options = weft::model_options();
      options.optimize = i == 2 ? 0 : 1;
      // An empty past need not know the head size, and a long one is a buffer with room.
      const Data past = i % 2 == 0 ? zero_past(3, 0, 0) : zero_past(3, 10);
      Generation generation(forms[i], device.context, past, options);
      for (const Ints& counts : {Ints{5, 2, 1}, {1, 1, 1}, {3, 3, 3}, {1, 1, 1}}) {
        generation.step(counts);
      }
    }
  }
}

TEST_CASE("a cache of the window's size grows once it is full") {
  const GroupedForm form{.window = 3, .has_window_cache = true};
  for (const int64_t capacity : {0, 4}) {
    Generation generation(form, any_context(), zero_past(2, capacity));
    for (const Ints& counts : {Ints{3, 1}, {3, 3}, {1, 1}, {1, 1}}) generation.step(counts);
  }
  const Data evicted = zero_past(1, 4);
  const std::vector inputs = {Data(WEFT_F32, {1, 1, kPackedWidth}), length_mask({6}, 6), evicted,
                              evicted};
  check_throws([&] { run_model(load(builder_style(form)), inputs); }, {"is 6", "holds 4"});
}

TEST_CASE("one plan serves a prompt and every later token") {
  const CountingContext counting(devices()[0]);
  Generation generation({}, counting.context, zero_past(1, 0));
  for (const int64_t count : {6, 1, 1, 1, 4, 1}) generation.step({count});
  CHECK_EQ(counting.compilations, 1);
}

TEST_CASE("a second layer adds no steps for lengths, positions or angles") {
  const auto steps = [](int layers) {
    std::vector inputs = {upload(any_context(), Data(WEFT_F32, {2, 1, kPackedWidth})),
                          upload(any_context(), length_mask({6, 3}, 6))};
    for (int i = 0; i < 2 * layers; ++i) inputs.push_back(upload(any_context(), zero_past(2, 5)));
    weft::Session session(load(builder_style({}, layers)));
    session.run(inputs);
    return session.info().step_count;
  };
  // Two writes and the attention, since both layers turn the same q and k.
  CHECK_EQ(steps(2) - steps(1), 3);
}

TEST_CASE("grouped-query attention fails on a length that the cache or the table cannot serve") {
  for (const Backend& device : devices()) {
    const weft::Model model = load(builder_style({}), device.context);
    const auto fails = [&](int64_t count, const Data& mask, const Data& past, const Names& words) {
      const Data tokens(WEFT_F32, {1, count, kPackedWidth});
      check_throws([&] { run_model(model, {tokens, mask, past, past}, device.context); }, words);
    };
    fails(1, length_mask({9}, 9), zero_past(1, 5), {"total_sequence_length is 9", "holds 5"});
    fails(4, length_mask({7}, 7), zero_past(1, 5), {"total_sequence_length is 7", "4 are"});
    fails(4, length_mask({2}, 2), zero_past(1, 5), {"total_sequence_length is 2", "4 are"});
    fails(1, length_mask({6}, 6), zero_past(1, 5, 4), {"[1,2,1,8]", "[1,2,1,4]"});
    fails(1, length_mask({0}, 6), zero_past(1, 5), {"seqlens_k", "-1", "[0, 5]"});
    fails(1, Data(WEFT_I64, {1, 2}, {1, 7}), zero_past(1, 1), {"seqlens_k", "7", "[0, 1]"});
    fails(2, length_mask({25}, 25), zero_past(1, 23), {"rotary table", "24", "[0, 23]"});
  }
}

TEST_CASE("grouped-query attention refuses the forms that it cannot honour") {
  const auto refused = [](const Attribute& attribute, const Names& words, weft_status code) {
    check_refusal(builder_style({.window = 4}, 1, {attribute}), words, code);
  };
  refused({"k_quant_type", "PER_TENSOR"}, {"k_quant_type", "PER_TENSOR"}, WEFT_ERROR_UNSUPPORTED);
  refused({"kv_cache_bit_width", 4}, {"kv_cache_bit_width"}, WEFT_ERROR_UNSUPPORTED);
  refused({"causal", 0}, {"local_window_size", "4"}, WEFT_ERROR_INVALID_MODEL);
  refused({"qk_output", 3}, {"qk_output", "3"}, WEFT_ERROR_INVALID_MODEL);
}

TEST_CASE("grouped-query attention can be saved, as a node or as plain ops, and differentiated") {
  const std::string file = builder_style({.window = 3});
  Random random(2);
  const std::vector inputs = {random.values(WEFT_F32, {2, 2, kPackedWidth}), length_mask({6, 4}, 6),
                              random.values(WEFT_F32, {2, kKeyHeads, 4, kHeadSize}),
                              random.values(WEFT_F32, {2, kKeyHeads, 4, kHeadSize})};
  const weft::Model model = load(file);
  const std::vector<Data> want = run_model(model, inputs);
  const TemporaryFolder folder;
  weft::save(model, folder.path("node.onnx"));
  check_model(read_file(folder.path("node.onnx")), inputs, want);

  const auto first_output = [&](Scope s, In in) {
    weft_tensor* outputs[3] = {};
    weft_model_apply(s, model, in, 4, outputs, 3);
    return outputs[0];
  };
  weft::save(compile(any_context(), Mode::kOptimized, inputs, first_output),
             folder.path("plain.onnx"));
  check_model(read_file(folder.path("plain.onnx")), inputs, {want[0]});

  const Data gradient = run(any_context(), Mode::kOptimized, inputs, [&](Scope s, In in) {
    weft_tensor* result = nullptr;
    weft_gradients(s, first_output(s, in), in, 1, &result);
    return result;
  });
  constexpr double kStep = 1e-2;
  const Data direction = random.values(WEFT_F32, gradient.shape);
  const auto total_at = [&](double step) {
    std::vector<Data> moved = inputs;
    for (int64_t i = 0; i < direction.count(); ++i) {
      moved[0].set(i, inputs[0].at(i) + step * direction.at(i));
    }
    double total = 0;
    for (const double each : run_model(model, moved)[0].values()) total += each;
    return total;
  };
  CHECK_EQ(dot(gradient, direction),
           doctest::Approx((total_at(kStep) - total_at(-kStep)) / (2 * kStep)).epsilon(1e-3));
}

TEST_CASE("TensorScatter writes each sequence's rows at its own position") {
  const auto scatter = [](const char* mode) {
    return Graph()
        .input("cache")
        .input("rows")
        .input("starts", WEFT_I64)
        .node("TensorScatter", {"cache", "rows", "starts"}, {"y"}, {{"mode", mode}})
        .output("y")
        .model(24);
  };
  const Data cache = f32({2, 3, 1}, {1, 2, 3, 4, 5, 6});
  const Data rows = f32({2, 2, 1}, {10, 20, 30, 40});
  check_model(scatter("linear"), {cache, rows, i64({1, 0})},
              {f32(cache.shape, {1, 10, 20, 30, 40, 6})});
  check_model(scatter("circular"), {cache, rows, i64({2, 7})},
              {f32(cache.shape, {20, 2, 10, 4, 30, 40})});
  for (const Backend& device : devices()) {
    const weft::Model model = load(scatter("linear"), device.context);
    for (const int64_t start : {-1, 2}) {
      check_throws([&] { run_model(model, {cache, rows, i64({0, start})}, device.context); }, {});
    }
  }
}

}  // namespace
}  // namespace weft_test
