// Models and sessions: signatures, dynamic shapes, state, cancellation and sharing among threads.
#include <atomic>
#include <cstring>
#include <sstream>
#include <thread>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using weft::Model;
using weft::Session;
using weft::Tensor;
using List = std::vector<int64_t>;

// sum = a + b and total = its column sums, for a and b of shape [n,2].
Model adder(const weft::Context& context,
            const weft_model_options& options = weft::model_options()) {
  weft::Scope scope(context);
  const Tensor a = scope.input("a", WEFT_F32, {3, 2}, {"n", nullptr});
  const Tensor b = scope.input("b", WEFT_F32, {3, 2}, {"n", nullptr});
  const Tensor sum = scope.call(weft_binary, WEFT_ADD, a, b);
  const Tensor total = scope.call(weft_reduce, WEFT_REDUCE_SUM, sum, Layout{0}.data(), 1, 0);
  return Model::compile(scope, {sum, total}, {"sum", "total"}, options);
}

Tensor filled(const weft::Context& context, const Shape& shape, double value) {
  return upload(context, f32(shape, std::vector<double>(count_of(shape), value)));
}

TEST_CASE("a model describes its inputs and outputs") {
  const Model model = adder(backends()[0].context);
  CHECK(model.input_count() == 2);
  CHECK(model.output_count() == 2);
  CHECK(model.find_input("b") == 1);
  CHECK(model.find_output("total") == 1);
  const weft_value_info a = model.input_info(0);
  CHECK(std::string(a.name) == "a");
  CHECK(a.dtype == WEFT_F32);
  CHECK(Shape(a.shape, a.shape + a.rank) == Shape{-1, 2});
  CHECK(std::string(a.dim_names[0]) == "n");
  CHECK(a.dim_names[1] == nullptr);
  const weft_value_info sum = model.output_info(0);
  CHECK(sum.rank == 2);
  CHECK(sum.shape[0] == -1);
  check_throws([&] { model.find_input("c"); }, {"'c'", "'a'", "'b'"});
  check_throws([&] { model.find_output("a"); }, {"sum", "total"});
  check_throws([&] { model.input_info(2); }, {"2"});
  check_throws([&] { model.output_info(SIZE_MAX); }, {"2"});

  weft::Scope scope(backends()[0].context);
  const Model unnamed = Model::compile(scope, {scope.input("x", WEFT_U8, {4})});
  CHECK(std::string(unnamed.output_info(0).name) == "output_0");
  CHECK(unnamed.output_info(0).shape[0] == 4);
}

TEST_CASE("a dynamic axis takes any extent, past the number of cached shapes too") {
  weft_model_options options = weft::model_options();
  options.max_cached_shapes = 2;
  for (const Backend& backend : backends()) {
    const Model model = adder(backend.context, options);
    Session session(model);
    for (const int64_t n : {3, 1, 0, 40, 1, 3}) {
      INFO(backend.name, ", n = ", n);
      const Tensor x = filled(backend.context, {n, 2}, 1.5);
      for (const std::vector<Tensor>& outputs : {model.run({x, x}), session.run({x, x})}) {
        CHECK(outputs[0] == filled(backend.context, {n, 2}, 3));
        CHECK(outputs[1] == filled(backend.context, {2}, 3.0 * static_cast<double>(n)));
      }
      CHECK(session.output_info(0).shape[0] == n);
    }
  }
}

TEST_CASE("recorded calls work out their shapes afresh at each extent") {
  Random random(81);
  const Data w = random.values(WEFT_F32, {3, 3, 2, 4});
  const Op op = [&](Scope s, In in) {
    weft_conv_options conv = weft::conv_options();
    conv.padding = WEFT_PADDING_SAME;
    conv.strides[0] = 2;
    const weft_tensor* y = weft_conv2d(s, in[0], constant(s, w), nullptr, &conv);
    y = weft_pad(s, y, List{0, 0, 1, 1, 0, 0, 0, 0}.data(), 4, WEFT_PAD_WRAP, nullptr);
    y = weft_slice(s, y, Layout{1}.data(), List{-2}.data(), List{INT64_MAX}.data(), nullptr, 1);
    y = weft_reshape(s, y, List{WEFT_DIM_KEEP, WEFT_DIM_INFER}.data(), 2);
    return weft_binary(s, WEFT_SUB, y, weft_reduce(s, WEFT_REDUCE_MEAN, y, nullptr, 0, 0));
  };
  for (const Backend& backend : backends()) {
    weft::Scope scope(backend.context);
    const Tensor x =
        scope.input("x", WEFT_F32, {1, 1, 1, 2}, {"batch", "height", "width", nullptr});
    weft_tensor* operand = x;
    const Model model = Model::compile(scope, {scope.keep(op(scope, &operand))});
    for (const Shape& shape : std::vector<Shape>{{1, 1, 1, 2}, {3, 6, 5, 2}, {2, 7, 4, 2}}) {
      const Data input = random.values(WEFT_F32, shape);
      const Data got = download(model.run({upload(backend.context, input)})[0]);
      CHECK(mismatch(got, run(backend.context, Mode::kEager, {input}, op), kConvTolerance) == "");
    }
  }
}

TEST_CASE("wrong inputs are refused, and the next run works") {
  for (const Backend& backend : backends()) {
    const weft::Context& context = backend.context;
    const Model model = adder(context);
    Session session(model);
    const Tensor x = filled(context, {3, 2}, 1);
    const auto refused = [&](const std::vector<Tensor>& inputs,
                             const std::vector<std::string>& words) {
      check_throws([&] { model.run(inputs); }, words);
      check_throws([&] { session.prepare(inputs); }, words);
      check_throws([&] { session.run(inputs); }, words);
      CHECK(session.run({x, x})[1].to_string() == "f32[2] {6, 6}");
    };
    refused({x}, {"2", "1"});
    refused({x, x, x}, {"2", "3"});
    refused({x, {}}, {"'b'"});
    refused({x, Tensor::create(context, WEFT_I32, {3, 2})}, {"'b'", "i32", "f32"});
    refused({filled(context, {3, 5}, 1), x}, {"'a'", "[3,5]"});
    refused({filled(context, {6}, 1), x}, {"'a'", "[6]"});
    refused({x, filled(context, {1, 2}, 1)}, {"'n'", "3", "1"});
    refused({x, weft::Scope(context).input("s", WEFT_F32, {3, 2})}, {"symbolic"});

    weft_tensor* const inputs[] = {x, x};
    weft_tensor* outputs[] = {x, x, x};
    check_error(weft_model_run(model, inputs, 2, outputs, 3), {"2", "3"});
    CHECK(std::vector<weft_tensor*>(outputs, outputs + 3) == std::vector<weft_tensor*>(3));
  }
}

TEST_CASE("run_into refuses outputs that it cannot write") {
  for (const Backend& backend : backends()) {
    const weft::Context& context = backend.context;
    Session session(adder(context));
    const Tensor x = filled(context, {2, 2}, 1);
    const Tensor total = filled(context, {2}, 0);
    const auto refused = [&](const Tensor& sum, const std::vector<std::string>& words) {
      check_throws([&] { session.run_into({x, x}, {sum, total}); }, words);
    };
    refused({}, {"sum"});
    refused(filled(context, {3, 2}, 0), {"sum", "[3,2]", "[2,2]"});
    refused(Tensor::create(context, WEFT_I32, {2, 2}), {"sum", "i32", "f32"});
    refused(Tensor::create(context, WEFT_F32, {2, 2}, nullptr, 0, {0, 1}), {"sum", "row-major"});
    refused(session.run({x, x})[0], {"writ"});
    refused(x, {"overlap"});
    check_throws([&] { session.run_into({x, x}, {total}); }, {"2", "1"});

    float memory[6] = {};
    const Tensor sum = Tensor::wrap(context, WEFT_F32, {2, 2}, memory, 16);
    const Tensor inside = Tensor::wrap(context, WEFT_F32, {2}, memory + 3, 8);
    const Tensor beside = Tensor::wrap(context, WEFT_F32, {2}, memory + 4, 8);
    check_throws([&] { session.run_into({x, x}, {sum, inside}); }, {"overlap"});
    session.run_into({x, x}, {sum, beside});
    CHECK(std::vector<float>(memory, memory + 6) == std::vector<float>{2, 2, 2, 2, 4, 4});
  }
}

TEST_CASE("run_into finds an overlap wherever it lies, and lets inputs share memory") {
  const weft::Context& context = backends()[0].context;
  weft::Scope scope(context);
  const Tensor a = scope.input("a", WEFT_F32, {4});
  const Tensor b = scope.input("b", WEFT_F32, {1});
  const Tensor sum = scope.call(weft_reduce, WEFT_REDUCE_SUM, a, nullptr, 0, 1);
  Session session(Model::compile(scope, {sum, b}));
  float memory[8] = {};
  const auto at = [&](int first, int count) {
    return Tensor::wrap(context, WEFT_F32, {count}, memory + first, count * sizeof(float));
  };
  for (int places = 0; places < 5 * 8 * 8 * 8; ++places) {
    const int wide = places / 512;
    const int narrow = places / 64 % 8;
    const int first = places / 8 % 8;
    const int second = places % 8;
    const auto is_input = [&](int i) { return i == narrow || (i >= wide && i < wide + 4); };
    const Tensor tensors[] = {at(wide, 4), at(narrow, 1), at(first, 1), at(second, 1)};
    const auto run = [&] { session.run_into({tensors[0], tensors[1]}, {tensors[2], tensors[3]}); };
    first == second || is_input(first) || is_input(second) ? check_throws(run, {"overlap"}) : run();
  }
}

// Each stage that took quadratic time would take minutes here.
TEST_CASE("a model may have very many inputs, outputs and ties") {
  constexpr size_t kCount = 100'000;
  const weft::Context& context = backends()[0].context;
  if (!backends()[0].is_cpu) return;
  const auto record = [&](const std::function<std::vector<Tensor>(
                              weft::Scope&, const std::vector<Tensor>&)>& body) {
    weft::Scope scope(context);
    std::vector<Tensor> xs;
    for (size_t i = 0; i < kCount; ++i) xs.push_back(scope.input(std::to_string(i), WEFT_F32, {}));
    return Model::compile(scope, body(scope, xs));
  };
  const Model inner = record([](weft::Scope& scope, std::vector<Tensor> xs) {
    for (Tensor& x : xs) x = scope.call(weft_unary, WEFT_NEG, x);
    return xs;
  });
  const Model model = record(
      [&](weft::Scope& scope, const std::vector<Tensor>& xs) { return inner.apply(scope, xs); });
  Session session(model);
  const Tensor two = filled(context, {}, 2);
  std::vector<Tensor> results(kCount);
  std::vector<weft_tensor*> inputs(kCount);
  std::vector<weft_tensor*> outputs(kCount);
  for (size_t i = 0; i < kCount; ++i) {
    const std::string name = std::to_string(i);
    if (i % 2 == 0) {
      session.tie(model.find_output("output_" + name), model.find_input(name), two);
    } else {
      inputs[i] = two;
      outputs[i] = results[i] = Tensor::create(context, WEFT_F32, {});
    }
  }
  weft::check(weft_session_run_into(session, inputs.data(), kCount, outputs.data(), kCount));
  CHECK(download(results.back()).at(0) == -2);
  check_throws([&] { model.find_input("x"); }, {"'0', '1'", "..."});
}

TEST_CASE("a scalar input may be given with shape [1], and stays a scalar") {
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const weft::Context& context = backend.context;
    weft::Scope scope(context);
    const Tensor negated = scope.call(weft_unary, WEFT_NEG, scope.input("x", WEFT_F32, {}));
    const Model model = Model::compile(scope, {negated});
    const Tensor one = filled(context, {1}, 3);
    const auto is = [](const Tensor& got, double want) {
      return mismatch(download(got), f32({}, {want})).empty();
    };
    CHECK(is(model.run({one})[0], -3));
    CHECK(is(model.apply(scope, {one})[0], -3));
    check_throws([&] { model.run({filled(context, {2}, 3)}); }, {"[]", "[2]"});
    check_throws([&] { model.run({filled(context, {1, 1}, 3)}); }, {"[]", "[1,1]"});

    weft::Scope outer(context);
    const Tensor vector = outer.input("x", WEFT_F32, {1});
    CHECK(is(Model::compile(outer, model.apply(outer, {vector})).run({one})[0], -3));

    Session session(
        Model::compile(scope, {negated, scope.call(weft_reshape, negated, List{1}.data(), 1)}));
    session.tie(1, 0, one);
    const Tensor y = filled(context, {}, 0);
    for (const double want : {-3, 3, -3}) {
      session.run_into({nullptr}, {y, nullptr});
      CHECK(is(y, want));
    }
  }
}

TEST_CASE("recording refuses what cannot be a model") {
  const weft::Context& context = backends()[0].context;
  const auto refused = [&](const std::vector<std::string>& words,
                           const std::function<void(weft::Scope&, const Tensor&)>& call) {
    weft::Scope scope(context);
    const Tensor x = scope.input("x", WEFT_F32, {2}, {"n"});
    check_throws([&] { call(scope, x); }, words);
  };
  refused({"'x'"}, [](auto& s, auto&) { s.input("x", WEFT_F32, {2}); });
  refused({"'n'", "2", "3"}, [](auto& s, auto&) { s.input("y", WEFT_F32, {3}, {"n"}); });
  refused({"-1"}, [](auto& s, auto&) { s.input("y", WEFT_F32, {-1}); });
  refused({"'y'"}, [](auto& s, auto& x) { Model::compile(s, {x, x}, {"y", "y"}); });
  refused({"output"}, [](auto& s, auto&) { Model::compile(s, {}); });
  refused({"scope"}, [&](auto&, auto& x) { weft::Scope(context).call(weft_unary, WEFT_NEG, x); });
  refused({"scope"}, [&](auto&, auto& x) { Model::compile(weft::Scope(context), {x}); });
  refused({"scope"}, [](auto& s, auto& x) {
    s.reset();
    s.input("x", WEFT_F32, {2});
    s.call(weft_unary, WEFT_NEG, x);
  });
  refused({"softmax"}, [](auto& s, auto& x) {
    weft_softmax(s, x, 5);
    Model::compile(s, {x});
  });
}

TEST_CASE("a model is an op: applied at once, or recorded into another") {
  for (const Backend& backend : backends()) {
    const Model inner = adder(backend.context);
    const Tensor ones = filled(backend.context, {4, 2}, 1);
    weft::Scope scope(backend.context);
    CHECK(inner.apply(scope, {ones, ones})[1].to_string() == "f32[2] {8, 8}");

    const Tensor bytes = scope.input("bytes", WEFT_U8, {1, 2}, {"rows", nullptr});
    const Tensor x = scope.call(weft_cast, bytes, WEFT_F32);
    const std::vector<Tensor> twice = inner.apply(scope, {x, x});
    CHECK(twice[1].is_symbolic());
    const Model outer = Model::compile(scope, {inner.apply(scope, {twice[0], x})[1]});
    const weft::Array<uint8_t> frame(backend.context, {{1, 2}, {3, 4}});
    CHECK(outer.run({frame})[0].to_string() == "f32[2] {12, 18}");
    check_throws([&] { inner.apply(scope, {bytes, x}); }, {"'a'", "u8", "f32"});
  }
}

TEST_CASE("tied state advances with each successful run, and resets") {
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const Model model = adder(backend.context);
    Session session(model);
    Session other(model);
    Tensor initial = filled(backend.context, {1, 2}, 10);
    session.tie(0, 1, initial);
    other.tie(0, 1, initial);
    initial.write(std::vector<float>{0, 0}.data(), 8);
    const Tensor one = filled(backend.context, {1, 2}, 1);
    const Tensor total = filled(backend.context, {2}, 0);

    session.prepare({one, {}});
    const Tensor first = session.run({one, {}})[0];
    session.run_into({one, nullptr}, {nullptr, total});
    CHECK(total.to_string() == "f32[2] {12, 12}");
    check_throws([&] { session.run({one, one}); }, {"tied"});
    check_throws([&] { session.run({total, {}}); }, {"'a'"});
    session.set_cancelled(true);
    check_throws([&] { session.run({one, {}}); }, {}, WEFT_ERROR_CANCELLED);
    session.set_cancelled(false);
    session.run_into({one, nullptr}, {initial, total});
    CHECK(initial.to_string() == "f32[1,2] {{13, 13}}");
    initial.write(std::vector<float>{0, 0}.data(), 8);
    CHECK(session.run({one, {}})[1].to_string() == "f32[2] {14, 14}");
    CHECK(first.to_string() == "f32[1,2] {{11, 11}}");
    CHECK(other.run({one, {}})[0] == first);

    session.reset_state();
    CHECK(session.run({one, {}})[0] == first);
    check_throws([&] { session.tie(2, 0, one); }, {"2"});
    check_throws([&] { session.tie(0, 2, one); }, {"2"});
  }
}

TEST_CASE("two states may swap, and a state must keep its type") {
  for (const Backend& backend : backends()) {
    weft::Scope scope(backend.context);
    const Tensor a = scope.input("a", WEFT_F32, {1});
    const Tensor b = scope.input("b", WEFT_F32, {1});
    const Model fibonacci = Model::compile(scope, {b, scope.call(weft_binary, WEFT_ADD, a, b)});
    Session session(fibonacci);
    session.tie(0, 0, filled(backend.context, {1}, 0));
    session.tie(1, 1, filled(backend.context, {1}, 1));
    for (int i = 0; i < 9; ++i) session.run_into({nullptr, nullptr}, {nullptr, nullptr});
    CHECK(session.run({{}, {}})[0].to_string() == "f32[1] {55}");

    const Tensor x = filled(backend.context, {1, 2}, 1);
    const auto feed_total_back = [&] {
      Session mismatched(adder(backend.context));
      mismatched.tie(1, 0, x);
      mismatched.run({{}, x});
      mismatched.run({{}, x});
    };
    check_throws(feed_total_back, {"'total'", "'a'", "[1,2]"});
  }
}

TEST_CASE("another thread cancels a session") {
  for (const Backend& backend : backends()) {
    Session session(adder(backend.context));
    const Tensor x = filled(backend.context, {500, 2}, 1);
    std::atomic<int> runs = 0;
    weft_status code = WEFT_OK;
    std::thread runner([&] {
      try {
        for (;; ++runs) session.run({x, x});
      } catch (const weft::Error& error) {
        code = error.code();
        runs = 3;
      }
    });
    while (runs < 3) std::this_thread::yield();
    session.set_cancelled(true);
    runner.join();
    CHECK(code == WEFT_ERROR_CANCELLED);
    check_throws([&] { session.run({x, x}); }, {"cancel"}, WEFT_ERROR_CANCELLED);
    session.set_cancelled(false);
    CHECK(session.run({x, x})[1].to_string() == "f32[2] {1000, 1000}");
  }
}

TEST_CASE("one model on many threads gives the same bits as on one") {
  Random random(82);
  const Data w = random.values(WEFT_F32, {3, 3, 8, 16});
  weft_model_options options = weft::model_options();
  options.max_cached_shapes = 2;
  for (const Backend& backend : backends()) {
    weft::Scope scope(backend.context);
    const Tensor x = scope.input("x", WEFT_F32, {1, 20, 20, 8}, {"n", nullptr, nullptr, nullptr});
    const Tensor y = scope.call(weft_conv2d, x, constant(scope, w), nullptr, nullptr);
    const Model alone = Model::compile(scope, {y});
    const Model shared = Model::compile(scope, {y}, {}, options);
    std::vector<Tensor> inputs;
    std::vector<Tensor> want;
    for (int64_t n = 1; n <= 3; ++n) {
      inputs.push_back(upload(backend.context, random.values(WEFT_F32, {n, 20, 20, 8})));
      want.push_back(alone.run({inputs.back()})[0]);
    }
    std::atomic<int> right = 0;
    const auto serve = [&](int first) {
      Session session(shared);
      for (int i = first; i < first + 12; ++i) {
        const std::vector<Tensor> input = {inputs[i % 3]};
        if ((i % 2 == 0 ? shared.run(input) : session.run(input))[0] == want[i % 3]) ++right;
      }
    };
    std::vector<std::thread> threads;
    for (int i = 0; i < 6; ++i) threads.emplace_back(serve, i);
    for (std::thread& thread : threads) thread.join();
    CHECK_MESSAGE(right == 6 * 12, backend.name);
  }
}

TEST_CASE("a session describes and times its steps") {
  for (const Backend& backend : backends()) {
    Session session(adder(backend.context));
    check_throws([&] { session.step_info(0); }, {"prepare"});
    const Tensor x = filled(backend.context, {5000, 2}, 1);
    session.set_profiling(true);
    session.run({x, x});
    const weft_session_info info = session.info();
    CHECK(info.allocates == 0);
    REQUIRE(info.step_count >= 2);
    const weft_step_info first = session.step_info(0);
    CHECK(first.bytes >= 3 * x.byte_size());
    CHECK(first.duration_ns > 0);
    CHECK(session.step_info(1).start_ns >= first.start_ns + first.duration_ns);
    CHECK(std::string(first.description).find("f32[5000,2]") != std::string::npos);
    CHECK(session.describe().find(first.kernel) != std::string::npos);
    CHECK(session.describe(WEFT_DESCRIBE_DOT).starts_with("digraph"));
    check_throws([&] { session.step_info(info.step_count); }, {std::to_string(info.step_count)});
    check_throws([&] { session.describe(2); }, {"2"});
  }
}

TEST_CASE("memory stays flat over many eager calls") {
  for (const Backend& backend : backends()) {
    const weft::Context context = weft::Context::create(backend.options);
    const Tensor step = filled(context, {64}, 1);
    Tensor sum = filled(context, {64}, 0);
    weft::Scope scope(context);
    const auto add = [&](int times) {
      for (int i = 0; i < times; ++i) {
        sum = scope.keep(weft_binary(scope, WEFT_ADD, sum, weft_unary(scope, WEFT_ABS, step)));
        scope.reset();
      }
      context.sync();
      return context.info();
    };
    const weft_context_info warm = add(10);
    const weft_context_info later = add(2000);
    CHECK(sum == filled(context, {64}, 2010));
    CHECK(later.bytes_in_use == warm.bytes_in_use);
    CHECK(later.peak_bytes == warm.peak_bytes);
  }
}

TEST_CASE("Silero VAD, streamed with tied state, gives the stored probabilities") {
  const std::string folder = test_model_folder("silero_vad_16k_op15");
  if (folder.empty()) return;
  // The model takes 64 earlier samples and 512 new ones. The file is plain 16-bit PCM.
  const std::string pcm = read_file(folder + "/../data/speech_16k.wav").substr(44);
  std::vector<float> samples(64);
  for (size_t i = 0; i < pcm.size(); i += 2) {
    int16_t sample = 0;
    std::memcpy(&sample, &pcm[i], 2);
    samples.push_back(static_cast<float>(sample) / 32768);
  }
  std::istringstream lines(read_file(folder + "/stream_probabilities.txt"));
  std::vector<double> want;
  for (double probability = 0; lines >> probability;) want.push_back(probability);
  REQUIRE(want.size() == 156);

  for (const Backend& backend : backends()) {
    Session session(Model::load(backend.context, folder + "/model.onnx"));
    session.tie(1, 1, Tensor::create(backend.context, WEFT_F32, {2, 1, 128}));
    const weft::Array<int64_t> rate(backend.context, 16000);
    Tensor frame = Tensor::create(backend.context, WEFT_F32, {1, 576});
    const auto speech = weft::Array<float>::zeros(backend.context, {1, 1});
    for (const int64_t frames : {156, 10}) {
      Data got(WEFT_F32, {frames});
      for (int64_t i = 0; i < frames; ++i) {
        frame.write(&samples[i * 512], frame.byte_size());
        session.run_into({frame, nullptr, rate}, {speech, nullptr});
        got.set(i, speech(0, 0));
      }
      const Data stored = f32({frames}, {want.begin(), want.begin() + frames});
      CHECK_MESSAGE(mismatch(got, stored, {1e-4, 1e-3}) == "", backend.name);
      session.reset_state();
    }
  }
}

}  // namespace
}  // namespace weft_test
