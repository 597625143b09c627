// A tied output that extends its input grows in place, and behaves like any other tied output.
#include "tests/onnx/onnx_file.h"

namespace weft_test {
namespace {

enum CachePort : uint8_t { kPresent, kPicked };
constexpr int64_t kWidth = 3;

// present = past ++ 2 * rows on `axis`; picked = the part of present at `index` on it.
std::string cache_model(int axis) {
  Shape shape(3, kWidth);
  shape[axis] = -1;
  return Graph()
      .input("past", WEFT_F32, shape)
      .input("rows", WEFT_F32, shape)
      .input("index", WEFT_I64, Shape{1})
      .node("Add", {"rows", "rows"}, {"doubled"})
      .node("Concat", {"past", "doubled"}, {"present"}, {{"axis", axis}})
      .node("Gather", {"present", "index"}, {"picked"}, {{"axis", axis}})
      .output("present")
      .output("picked")
      .model();
}

// A session with the cache tied, beside a model that is handed it at every step.
class Decoder {
 public:
  Decoder(const weft::Context& context, int axis, int64_t length)
      : context_(context),
        axis_(axis),
        session_(load(cache_model(axis), context)),
        untied_(load(cache_model(axis))),
        initial_(rows(length)),
        cache_(initial_) {
    session_.tie(kPresent, 0, upload(context, initial_));
  }

  // Gives the wanted outputs, once they have been checked.
  std::vector<weft::Tensor> step(int64_t count, const std::vector<size_t>& wanted) {
    const Data added = rows(count);
    const Data index = i64({random_.integer(0, cache_.shape[axis_] + count - 1)});
    const std::vector<Data> want = run_model(untied_, {cache_, added, index});
    std::vector<weft::Tensor> got = run(added, index, wanted);
    REQUIRE(got.size() == wanted.size());
    for (size_t i = 0; i < got.size(); ++i) {
      CHECK(mismatch(download(got[i]), want[wanted[i]]) == "");
    }
    cache_ = want[kPresent];
    return got;
  }
  // The step fails after it has written its rows.
  void fail(int64_t count) {
    check_throws([&] { run(rows(count), i64({100000}), {}); }, {"index"});
  }
  void reset() {
    session_.reset_state();
    cache_ = initial_;
  }

  weft::Session& session() { return session_; }
  const Data& cache() const { return cache_; }

 private:
  Data rows(int64_t count) {
    Shape shape(3, kWidth);
    shape[axis_] = count;
    return random_.values(WEFT_F32, shape);
  }
  std::vector<weft::Tensor> run(const Data& added, const Data& index,
                                const std::vector<size_t>& wanted) {
    return session_.run_selected({{}, upload(context_, added), upload(context_, index)}, wanted);
  }

  Random random_{1};
  weft::Context context_;
  int axis_;
  weft::Session session_;
  weft::Model untied_;
  Data initial_;
  Data cache_;
};

TEST_CASE("a cache grows along any axis, by any number of rows, through failures and resets") {
  for (const Backend& device : devices()) {
    for (int axis = 0; axis < 3; ++axis) {
      INFO(device.name, ", axis ", axis);
      Random random(static_cast<uint64_t>(axis));
      Decoder decoder(device.context, axis, axis);
      for (int round = 0; round < (device.is_cpu ? 200 : 6); ++round) {
        const int64_t count = random.pick<int64_t>({0, 1, 1, 1, 1, 1, 2, 5, 40});
        if (random.integer(0, 5) == 0) decoder.fail(count + 1);
        if (random.integer(0, 40) == 0) decoder.reset();
        const std::vector<std::vector<size_t>> choices = {{}, {kPicked}, {kPicked, kPresent}};
        decoder.step(decoder.cache().count() == 0 ? count + 1 : count, random.pick(choices));
      }
      decoder.step(1, {kPresent});
    }
  }
}

TEST_CASE("a growing cache is compiled for a few times, and a step moves only its new rows") {
  CountingContext counting(devices()[0]);
  Decoder decoder(counting.context, 1, 0);
  decoder.step(7, {});
  decoder.step(1, {});
  for (int token = 0; token < 300; ++token) {
    decoder.step(1, {kPicked});
    for (size_t i = 0; i < decoder.session().info().step_count; ++i) {
      const weft_step_info step = decoder.session().step_info(i);
      // A copy's target is described as the whole cache.
      if (std::string_view(step.kernel).starts_with("concat")) {
        CHECK(std::string_view(step.description).starts_with("f32[3,1,3] ->"));
      }
    }
  }
  CHECK(counting.compilations <= 3);
}

TEST_CASE("a tied output that the caller gets is the caller's own") {
  Decoder decoder(any_context(), 1, 0);
  for (int round = 0; round < 4; ++round) {
    const weft::Tensor given = decoder.step(2, {kPresent})[0];
    const Data before = decoder.cache();
    decoder.step(1, {});
    decoder.reset();
    for (int step = 0; step < 5; ++step) decoder.step(1, {});
    CHECK(mismatch(download(given), before) == "");
  }
}

TEST_CASE("sessions of one model keep their caches apart") {
  const weft::Model model = load(cache_model(0));
  const auto filled = [](int64_t count, double value) {
    const std::vector<double> values(static_cast<size_t>(count * kWidth * kWidth), value);
    return upload(any_context(), f32({count, kWidth, kWidth}, values));
  };
  const weft::Tensor index = upload(any_context(), i64({0}));
  // At each length one has room behind its cache, and the other was given a cache with none.
  weft::Session grown(model);
  grown.tie(kPresent, 0, filled(1, 2));
  for (int64_t length = 1; length < 30; ++length) {
    weft::Session given(model);
    given.tie(kPresent, 0, filled(length, 6));
    CHECK(grown.run({{}, filled(1, 1), index})[kPresent] == filled(length + 1, 2));
    CHECK(given.run({{}, filled(1, 3), index})[kPresent] == filled(length + 1, 6));
  }
}

TEST_CASE("a selection of outputs names each at most once, and a bad one changes nothing") {
  Decoder decoder(any_context(), 1, 2);
  check_throws([&] { decoder.step(1, {2}); }, {"session_run_selected", "index 2"});
  check_throws([&] { decoder.step(1, {1, 0, 1}); }, {"output_indices", "1 twice"});
  decoder.step(1, {kPresent});
}

}  // namespace
}  // namespace weft_test
