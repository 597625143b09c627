// A session with its cache tied gives the bits of a model that is handed every input at each step.
#include <weft/train.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <set>

#include "tests/api/heap_counter.h"
#include "tests/onnx/decoders.h"
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

using enum DecoderStyle;
constexpr int64_t kEncoderLength = 6;

// Its cache's rows up to `length` on axis 2.
Data first_rows(const Data& cache, int64_t length) {
  Data part(cache.dtype, {cache.shape[0], cache.shape[1], length, cache.shape[3]});
  for (int64_t i = 0; i < part.count(); ++i) {
    part.set_bits(i, cache.bits(position_of(cache.shape, index_at(part.shape, i))));
  }
  return part;
}

bool has_step(const weft::Session& session, std::string_view kernel) {
  for (size_t i = 0; i < session.info().step_count; ++i) {
    if (std::string_view(session.step_info(i).kernel).starts_with(kernel)) return true;
  }
  return false;
}

// A tied session, and the caller's side of an untied model that checks it.
class Generation {
 public:
  Generation(DecoderStyle style, const weft::Context& context, int64_t batch,
             const weft::Model& model = {})
      : file_(decoder_file(style)),
        context_(context),
        model_(model ? model : load(file_.bytes, context)),
        untied_(load(file_.bytes, context)),
        session_(model_),
        batch_(batch) {
    session_.tie_cache();
    reset();
  }

  // The first sequence's prompt has this many tokens that the mask hides, from `first` on.
  void pad(int64_t first, int64_t count) { padding_ = {first, first + count}; }
  void reserve(int64_t count, int64_t length) {
    session_.reserve(given(inputs_for(count)), length);
  }

  // Gives the number of allocations in the tied run.
  int64_t step(int64_t count) {
    INFO("a step of ", count, " after ", length_);
    const std::vector<Data> inputs = inputs_for(count);
    const std::vector<Data> want = run_model(untied_, inputs, context_);
    const std::vector<weft::Tensor> tensors = given(inputs);
    const weft::Tensor logits = upload(context_, Data(WEFT_F32, want[0].shape));
    const std::vector<weft_tensor*> in(tensors.begin(), tensors.end());
    std::vector<weft_tensor*> out(want.size());
    out[0] = logits;
    const int64_t before = heap_allocations();
    session_.run_into(in, out);
    const int64_t allocations = heap_allocations() - before;
    REQUIRE(mismatch(download(logits), want[0], kSameBits) == "");
    advance(want, count);
    return allocations;
  }
  // The same, and it checks the cache too.
  void step_with_cache(int64_t count) {
    const std::vector<Data> inputs = inputs_for(count);
    const std::vector<Data> want = run_model(untied_, inputs, context_);
    const std::vector<weft::Tensor> got = session_.run(given(inputs));
    for (size_t i = 0; i < want.size(); ++i) {
      REQUIRE_MESSAGE(mismatch(download(got[i]), want[i], kSameBits) == "", i, " after ", length_);
    }
    advance(want, count);
  }
  void fail(int64_t count, int pick = 1, const Names& words = {"index"}) {
    std::vector<Data> inputs = inputs_for(count);
    inputs[1].set(0, pick);
    check_throws([&] { session_.run(given(inputs)); }, words);
    CHECK(session_.cache_length() == length_);
  }

  void reset() {
    session_.reset_state();
    length_ = 0;
    cache_.assign(file_.cache_parts, Data(file_.cache_dtype, {batch_, DecoderFile::kHeads, 0,
                                                              DecoderFile::kHeadSize}));
    encoded_ = random_.values(WEFT_F32, {batch_, kEncoderLength, DecoderFile::kWidth});
  }
  void truncate(int64_t length) {
    session_.truncate_cache(length);
    length_ = length;
    const bool has_cross = file_.other_inputs[0] == "encoder_hidden_states";
    for (size_t i = 0; i < cache_.size(); ++i) {
      if (!has_cross || i % 4 < 2) cache_[i] = first_rows(cache_[i], length);
    }
  }
  void copy_from(const Generation& source) {
    session_.copy_state_from(source.session_);
    length_ = source.length_;
    batch_ = source.batch_;
    cache_ = source.cache_;
    encoded_ = source.encoded_;
  }
  void restart_with_batch(int64_t batch) {
    batch_ = batch;
    reset();
  }

  int64_t length() const { return length_; }
  const weft::Model& model() const { return model_; }
  weft::Session& session() { return session_; }

 private:
  Data usual_value(const std::string& name, int64_t count) const {
    if (name == "encoder_hidden_states") return encoded_;
    if (name == "use_cache_branch") {
      return {WEFT_BOOL, {1}, {cache_.back().count() > 0 ? 1.0 : 0.0}};
    }
    const int64_t total = length_ + count;
    Data mask(WEFT_I64, {batch_, total});
    Data positions(WEFT_I64, {batch_, count});
    for (int64_t row = 0; row < batch_; ++row) {
      double seen = 0;
      for (int64_t column = 0; column < total; ++column) {
        if (column >= length_) positions.set(row * count + column - length_, seen);
        if (row == 0 && column >= padding_.first && column < padding_.second) continue;
        mask.set(row * total + column, 1);
        ++seen;
      }
    }
    if (name != "cache_position") return name == "attention_mask" ? mask : positions;
    std::vector<double> first = positions.values();
    first.resize(static_cast<size_t>(count));
    return {WEFT_I64, {count}, first};
  }

  std::vector<Data> inputs_for(int64_t count) {
    std::vector<Data> inputs = {
        random_.values(WEFT_I64, {batch_, count}, 0, DecoderFile::kVocabulary - 1),
        scalar(WEFT_I64, 0)};
    for (const std::string& name : file_.other_inputs) inputs.push_back(usual_value(name, count));
    inputs.insert(inputs.end(), cache_.begin(), cache_.end());
    return inputs;
  }

  // Only those that the session cannot know.
  std::vector<weft::Tensor> given(const std::vector<Data>& inputs) const {
    std::vector<weft::Tensor> tensors(inputs.size());
    for (size_t i = 0; i < inputs.size() - cache_.size(); ++i) {
      const std::string name = i < 2 ? "" : file_.other_inputs[i - 2];
      if (i < 2 || name == "encoder_hidden_states" ||
          (name == "attention_mask" && padding_.second > 0)) {
        tensors[i] = upload(context_, inputs[i]);
      }
    }
    return tensors;
  }

  void advance(const std::vector<Data>& outputs, int64_t count) {
    for (size_t i = 0; i < cache_.size(); ++i) {
      if (outputs[i + 1].count() > 0) cache_[i] = outputs[i + 1];
    }
    length_ += count;
    REQUIRE(session_.cache_length() == length_);
  }

  Random random_{3};
  DecoderFile file_;
  weft::Context context_;
  weft::Model model_;
  weft::Model untied_;
  weft::Session session_;
  int64_t batch_;
  int64_t length_ = 0;
  std::pair<int64_t, int64_t> padding_;
  std::vector<Data> cache_;
  Data encoded_;
};

// First, before an OpenCL driver has threads that could allocate.
TEST_CASE("reserved steps allocate nothing: after a prompt, a truncation, a copy or a reset") {
  if (!counts_heap()) std::puts("SKIPPED: heap counts, because malloc cannot be replaced here");
  weft_context_options options = weft::context_options();
  options.threads = 2;
  const weft::Context context = weft::Context::create(options);
  constexpr int64_t kLength = 70;
  for (const DecoderStyle style : kDecoderStyles) {
    for (const int64_t count : {1, 3}) {
      INFO("style ", static_cast<int>(style), ", steps of ", count);
      Generation generation(style, context, count == 1 ? 1 : 2);
      const auto decode_up_to = [&](int64_t length) {
        while (generation.length() + count <= length) REQUIRE(generation.step(count) == 0);
      };
      generation.reserve(count, kLength);
      CHECK(generation.session().cache_length() == 0);
      generation.step(9);
      decode_up_to(kLength);
      CHECK(generation.session().info().allocates == 0);
      generation.truncate(1);
      decode_up_to(10);
      generation.reset();
      decode_up_to(10);

      Generation other(style, context, count == 1 ? 1 : 2, generation.model());
      other.step(20);
      generation.copy_from(other);
      decode_up_to(kLength);
      generation.step_with_cache(count);
      // It keeps what the cache holds.
      generation.reserve(count, kLength + 20);
      decode_up_to(kLength + 20);
    }
  }
}

TEST_CASE("a tied cache agrees with an untied one through failures, truncations and copies") {
  for (const Backend& device : devices()) {
    for (const DecoderStyle style : kDecoderStyles) {
      INFO(device.name, ", style ", static_cast<int>(style));
      Random random(static_cast<uint64_t>(style));
      Generation first(style, device.context, 1);
      Generation second(style, device.context, 2, first.model());
      for (int round = 0; round < (device.is_cpu ? 250 : 30); ++round) {
        Generation& generation = random.integer(0, 3) == 0 ? second : first;
        const auto count = random.pick<int64_t>({1, 1, 1, 1, 1, 1, 2, 2, 7, 25});
        const int64_t event = random.integer(0, 40);
        if (event == 0) generation.restart_with_batch(random.integer(1, 3));
        if (event == 1) generation.reserve(random.integer(1, 2), random.integer(2, 40));
        if (event == 2) first.copy_from(second);
        if (event == 3) second.copy_from(first);
        if (event == 4 || generation.length() + count > DecoderFile::kMaxPositions) {
          generation.truncate(random.integer(0, generation.length() / 2));
        }
        if (event > 35) generation.fail(count);
        event % 4 == 0 ? generation.step_with_cache(count) : void(generation.step(count));
      }
      first.reset();
      first.step(2);
      first.step(1);
      first.truncate(2);
      first.step(1);
      second.copy_from(first);
      second.step_with_cache(1);
    }
  }
}

TEST_CASE("a decoder's steps are bound for its cache's capacity, and not for each length") {
  for (const DecoderStyle style : {kOptimum, kMerged, kBuilder}) {
    INFO("style ", static_cast<int>(style));
    Generation generation(style, devices()[0].context, 2);
    const auto attention_step = [&] {
      const weft::Session& session = generation.session();
      for (size_t i = 0; i < session.info().step_count; ++i) {
        const weft_step_info step = session.step_info(i);
        if (std::string_view(step.kernel).starts_with("attention"))
          return std::string(step.description);
      }
      return std::string();
    };
    generation.step(4);
    std::set<std::string> forms;
    while (generation.length() < DecoderFile::kMaxPositions) {
      generation.step(1);
      CHECK(has_step(generation.session(), "write_rows/in_place"));
      forms.insert(attention_step());
    }
    CHECK(forms.size() <= 4);
  }
}

TEST_CASE("a position past the model's table fails and leaves the cache") {
  for (const DecoderStyle style : {kOptimum, kMerged, kBuilder}) {
    INFO("style ", static_cast<int>(style));
    Generation generation(style, any_context(), 1);
    generation.step(DecoderFile::kMaxPositions - 3);
    for (int step = 0; step < 3; ++step) generation.step(1);
    generation.fail(1, 0, {});
    generation.truncate(generation.length() - 1);
    generation.step_with_cache(1);
  }
}

TEST_CASE("sequences of unequal lengths share a cache") {
  for (const DecoderStyle style : {kOptimum, kBuilder}) {
    INFO("style ", static_cast<int>(style));
    Generation generation(style, any_context(), 3);
    // The builder's files pad on the right, and write later tokens over the padding.
    generation.pad(style == kBuilder ? 3 : 0, 4);
    generation.step_with_cache(7);
    for (int step = 0; step < 40; ++step) {
      generation.fail(1);
      if (step % 8 == 3) generation.truncate(generation.length() - 1);
      generation.step_with_cache(1);
    }
  }
}

TEST_CASE("ONNX Runtime's names for a cache are tied too") {
  struct Case {
    std::string past;
    std::string present;
    Shape shape;
    int axis;
  };
  const Case cases[] = {{"past_0", "present_0", {2, -1, 3, -1, 4}, 3},
                        {"past_key_self_0", "present_key_self_0", {-1, 3, -1, 4}, 2},
                        {"past.0", "present.0", {-1, -1, 3, 4}, 1}};
  for (const auto& [past, present, shape, axis] : cases) {
    INFO(past);
    const std::string file = Graph()
                                 .input("input_ids", WEFT_I64, Shape{-1, -1})
                                 .input("rows", WEFT_F32, shape)
                                 .input(past, WEFT_F32, shape)
                                 .node("Concat", {past, "rows"}, {present}, {{"axis", axis}})
                                 .output(present)
                                 .model();
    weft::Session session(load(file));
    session.tie_cache();
    Shape extents = shape;
    std::ranges::replace(extents, -1, 5);
    const weft::Tensor ids = upload(any_context(), Data(WEFT_I64, {5, 5}));
    const weft::Tensor rows = upload(any_context(), Data(WEFT_F32, extents));
    session.run({ids, rows, {}});
    extents[axis] = 10;
    CHECK(download(session.run({ids, rows, {}})[0]).shape == extents);
    CHECK(session.cache_length() == 10);
  }
}

TEST_CASE("the functions for a cache refuse what makes no sense") {
  Generation generation(kOptimum, any_context(), 1);
  generation.step(3);
  weft::Session& session = generation.session();
  check_throws([&] { session.tie_cache(); }, {"tie_cache", "already"});
  check_throws([&] { session.truncate_cache(4); }, {"truncate_cache", "4", "3 positions"});
  check_throws([&] { session.truncate_cache(-1); }, {"truncate_cache", "-1"});
  check_throws([&] { generation.reserve(2, 1); }, {"reserve", "length of 1"});
  check_throws([&] { session.run(std::vector<weft::Tensor>(8)); }, {"'input_ids'", "NULL"});

  weft::Session untied(generation.model());
  check_throws([&] { untied.cache_length(); }, {"cache_length", "not tied"});
  check_throws([&] { untied.truncate_cache(0); }, {"truncate_cache", "not tied"});
  check_throws([&] { untied.copy_state_from(session); }, {"copy_state", "not tied alike"});
  Generation stranger(kOptimum, any_context(), 1);
  check_throws([&] { stranger.copy_from(generation); }, {"copy_state", "different models"});
  check_throws([&] { weft::Session(load(one_node(18, "Relu"))).tie_cache(); }, {"present"});
  const std::string fixed = Graph()
                                .input("past_0", WEFT_F32, Shape{-1, 2, 16, 4})
                                .node("Relu", {"past_0"}, {"present_0"})
                                .output("present_0")
                                .model();
  check_throws([&] { weft::Session(load(fixed)).tie_cache(); }, {"'past_0'", "dynamic axis"});
  generation.step_with_cache(1);
}

// ---- Caches of a fixed size, whose rows are replaced ----

TEST_CASE("a buffer that past and present share, as in ONNX Runtime, is written in place") {
  const DecoderFile file = decoder_file(kBuilder);
  const weft::Model untied = load(file.bytes);
  weft::Session session(load(file.bytes));
  Random random(5);
  constexpr size_t kFirstPast = 3;
  std::vector<Data> inputs(kFirstPast);
  for (size_t part = 0; part < file.cache_parts; ++part) {
    inputs.push_back(random.values(WEFT_F32, {2, DecoderFile::kHeads, 30, DecoderFile::kHeadSize}));
    session.tie(part + 1, kFirstPast + part, upload(any_context(), inputs.back()));
  }
  const auto run = [&](int64_t count, int64_t total, int pick) {
    inputs[0] = random.values(WEFT_I64, {2, count}, 0, DecoderFile::kVocabulary - 1);
    inputs[1] = scalar(WEFT_I64, pick);
    inputs[2] = Data(WEFT_I64, {2, total}, std::vector<double>(static_cast<size_t>(2 * total), 1));
    std::vector<weft::Tensor> given(inputs.size());
    for (size_t i = 0; i < kFirstPast; ++i) given[i] = upload(any_context(), inputs[i]);
    return session.run(given);
  };
  for (int64_t total = 4; total <= 30; ++total) {
    check_throws([&] { run(1, total / 2, 1); }, {"index"});
    const std::vector<weft::Tensor> got = run(total == 4 ? 4 : 1, total, 0);
    const std::vector<Data> want = run_model(untied, inputs);
    for (size_t i = 0; i < want.size(); ++i) {
      REQUIRE(mismatch(download(got[i]), want[i], kSameBits) == "");
    }
    std::copy(want.begin() + 1, want.end(), inputs.begin() + kFirstPast);
    CHECK(has_step(session, "write_rows/in_place"));
  }
}

// After the write comes a step large enough for the threads, and then one that may fail.
std::string scatter_model(const char* mode, bool reads_past) {
  Graph graph;
  graph.input("past", WEFT_F32, Shape{2, 8, 3})
      .input("rows", WEFT_F32, Shape{2, 3, 3})
      .input("starts", WEFT_I64, Shape{2})
      .input("index", WEFT_I64, Shape{})
      .constant("many", Data(WEFT_F32, {1 << 18}))
      .node("TensorScatter", {"past", "rows", "starts"}, {"present"}, {{"mode", mode}})
      .node("Sub", {"present", reads_past ? "past" : "present"}, {"change"})
      .node("ReduceMax", {"change"}, {"most"}, {{"keepdims", 0}})
      .node("Add", {"many", "most"}, {"spread"})
      .node("Gather", {"spread", "index"}, {"picked"});
  return graph.output("present").output("picked").model(24);
}

// It calls `midway`, if that is set, before each large step.
weft::Context interrupted_context(std::function<void()>& midway) {
  weft_context_options options = weft::context_options();
  options.threads = 2;
  options.parallel_for_data = &midway;
  options.parallel_for = [](void* hook, size_t count, void (*task)(void*, size_t), void* data) {
    if (const auto& job = *static_cast<std::function<void()>*>(hook)) job();
    for (size_t i = 0; i < count; ++i) task(data, i);
  };
  return weft::Context::create(options);
}

TEST_CASE("rows that TensorScatter has replaced come back after a failure or a cancellation") {
  std::function<void()> midway;
  const weft::Context context = interrupted_context(midway);
  for (const char* mode : {"linear", "circular"}) {
    for (const bool reads_past : {false, true}) {
      INFO(std::string(mode), ", reads_past ", reads_past);
      const weft::Model model = load(scatter_model(mode, reads_past), context);
      Random random(9);
      const Data initial = random.values(WEFT_F32, {2, 8, 3});
      Data cache = initial;
      weft::Session session(model);
      session.tie(0, 0, upload(context, initial));
      std::vector<Data> inputs;
      const auto run = [&](int64_t last_start, int index) {
        inputs = {cache, random.values(WEFT_F32, {2, 3, 3}),
                  i64({random.integer(0, mode[0] == 'l' ? 5 : 20), last_start}),
                  scalar(WEFT_I64, index)};
        return session.run({{},
                            upload(context, inputs[1]),
                            upload(context, inputs[2]),
                            upload(context, inputs[3])});
      };
      for (int round = 0; round < 12; ++round) {
        check_throws([&] { run(4, 1 << 20); }, {"index"});
        check_throws([&] { run(-1, 0); }, {"position", "-1"});
        midway = [&] { session.set_cancelled(true); };
        check_throws([&] { run(1, 0); }, {}, WEFT_ERROR_CANCELLED);
        midway = nullptr;
        session.set_cancelled(false);
        if (round == 8) {
          session.reset_state();
          cache = initial;
        }
        const std::vector<weft::Tensor> got = run(round % 6, 0);
        const std::vector<Data> want = run_model(model, inputs, context);
        for (size_t i = 0; i < 2; ++i) REQUIRE(mismatch(download(got[i]), want[i]) == "");
        cache = want[0];
        CHECK(has_step(session, "write_rows/in_place") == !reads_past);
        // A run that ends before its first step must not undo the one before it.
        session.set_cancelled(true);
        check_throws([&] { run(1, 0); }, {}, WEFT_ERROR_CANCELLED);
        session.set_cancelled(false);
      }
    }
  }
}

TEST_CASE("replaced rows come back before a run starts again, because a variable has changed") {
  std::function<void()> midway;
  const weft::Context context = interrupted_context(midway);
  const auto tensor = [&](const Data& data) { return upload(context, data); };
  weft::Variables variables(context, 0);
  variables.add("starts", tensor(i64({0, 0})), false);
  const weft::Model scatter = load(scatter_model("linear", false), context);
  weft::Scope s(context);
  const weft::Tensor past = s.input("past", WEFT_F32, {2, 8, 3});
  weft_tensor* starts = weft_variable(s, variables, "starts");
  const Data ones = f32({2, 3, 3}, std::vector<double>(18, 1));
  weft_tensor* in[] = {past, constant(s, ones), starts, constant(s, scalar(WEFT_I64, 0))};
  weft_tensor* out[2] = {};
  weft_model_apply(s, scatter, in, 4, out, 2);
  weft_assign(s, variables, "starts", starts);
  weft::Session session(weft::Model::compile(s, {s.keep(out[0]), s.keep(out[1])}));
  const Data zeros(WEFT_F32, {2, 8, 3});
  session.tie(0, 0, tensor(zeros));
  session.prepare(std::vector<weft::Tensor>(1));

  bool has_changed = false;
  midway = [&] {
    if (!std::exchange(has_changed, true)) variables.set("starts", tensor(i64({4, 5})));
  };
  const Data got = download(session.run(std::vector<weft::Tensor>(1))[0]);
  CHECK(has_step(session, "write_rows/in_place"));
  const Data want = run_model(scatter, {zeros, ones, i64({4, 5}), scalar(WEFT_I64, 0)}, context)[0];
  CHECK(mismatch(got, want) == "");
}

}  // namespace
}  // namespace weft_test
