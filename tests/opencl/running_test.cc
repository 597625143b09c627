// Where the work of a model or a batch runs, and in what form its data is kept.
#include <weft/opencl.h>

#include "tests/opencl/contexts.h"
#include "tests/opencl/spy.h"

namespace weft_test {
namespace {

bool contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("a ragged batch is flipped in one launch, where its samples lie") {
  Spy spy;
  const weft::Context context = opencl_context();
  Random random(1);
  for (const int count : {3, 31, 100}) {
    std::vector<Data> images;
    std::vector<weft::Tensor> samples;
    for (int i = 0; i < count; ++i) {
      images.push_back(random.bits(WEFT_U8, {random.integer(1, 9), random.integer(2, 30), 3}));
      samples.push_back(upload(context, images.back()));
    }
    spy.launches = spy.transfers = 0;
    const weft::Batch flipped = weft::Batch(context, samples, "HWC")
                                    .call(weft_batch_flip, nullptr, 0, nullptr, 0, nullptr, 0);
    // A launch has room for the inputs and outputs of 31 samples.
    CHECK_EQ(spy.launches, (count + 30) / 31);
    CHECK_EQ(spy.transfers, 0);
    for (int i = 0; i < count; ++i) {
      const Data& image = images[i];
      Data want = image;
      for (int64_t position = 0; position < image.count(); ++position) {
        Index index = index_at(image.shape, position);
        index[1] = image.shape[1] - 1 - index[1];
        want.set(position, image.at(position_of(image.shape, index)));
      }
      CHECK_EQ(mismatch(download(flipped.sample(i).get()), want), "");
    }
  }
}

TEST_CASE("tensors stay on the device between eager ops") {
  Spy spy;
  const weft::Context context = opencl_context();
  weft::Scope scope(context);
  weft::Tensor x = upload(context, f32({2, 2}, {1, 1, 1, 0}));
  spy.transfers = 0;
  for (int i = 0; i < 3; ++i) x = scope.call(weft_matmul, x, x);
  CHECK_EQ(spy.transfers, 0);
  CHECK_EQ(x.to_string(), "f32[2,2] {{34, 21}, {21, 13}}");
}

TEST_CASE("eager results reuse released buffers, but none that the host has been given") {
  Spy spy;
  const weft::Context context = opencl_context();
  weft::Scope scope(context);
  const weft::Tensor x = upload(context, f32({2, 2}, {1, 1, 1, 0}));
  const auto buffers_of_a_product = [&](bool exposes) {
    spy.buffers = 0;
    const weft::Tensor y = scope.call(weft_matmul, x, x);
    scope.reset();
    const int made = spy.buffers;
    cl_mem memory = nullptr;
    size_t offset = 0;
    if (exposes) weft::check(weft_opencl_tensor_memory(y, &memory, &offset, nullptr));
    CHECK_EQ(y.to_string(), "f32[2,2] {{2, 1}, {1, 1}}");
    return made;
  };
  CHECK_GT(buffers_of_a_product(false), 0);
  CHECK_EQ(buffers_of_a_product(false), 0);
  CHECK_EQ(buffers_of_a_product(true), 0);
  CHECK_EQ(buffers_of_a_product(false), 1);
}

TEST_CASE("a warm run sets only the arguments that have changed") {
  Spy spy;
  const weft::Context context = opencl_context();
  const Data ones = f32({2, 2}, {1, 1, 1, 0});
  const auto eighth_power = [](Scope s, In in) {
    weft_tensor* x = in[0];
    for (int i = 0; i < 3; ++i) x = weft_matmul(s, x, x);
    return x;
  };
  weft::Session session(compile(context, Mode::kOptimized, {ones}, eighth_power));
  const weft::Tensor y = upload(context, ones);
  weft::Tensor x = upload(context, ones);
  session.run_into({x}, {y});
  spy.arguments = spy.launches = 0;
  session.run_into({x}, {y});
  CHECK_EQ(spy.arguments, 0);
  CHECK_EQ(spy.launches, session.info().launch_count);
  CHECK_EQ(y.to_string(), "f32[2,2] {{34, 21}, {21, 13}}");
  // A new buffer may well get the handle of the one that it replaces.
  x = {};
  x = upload(context, f32({2, 2}, {2, 0, 0, 1}));
  session.run_into({x}, {y});
  CHECK_EQ(spy.arguments, 2);
  CHECK_EQ(y.to_string(), "f32[2,2] {{256, 0}, {0, 1}}");
}

TEST_CASE("a device that shares the host's memory works on large tensors where they lie") {
  constexpr int64_t kCount = 1 << 15;
  Spy spy;
  const weft::Context context = opencl_context();
  const auto sum = [](Scope s, In in) { return weft_binary(s, WEFT_ADD, in[0], in[1]); };
  const Data shape(WEFT_F32, {kCount});
  weft::Session session(compile(context, Mode::kOptimized, {shape, shape}, sum));
  alignas(64) static float memory[3][kCount];
  weft::Tensor tensors[3];
  for (int i = 0; i < 3; ++i) {
    weft::check(weft_tensor_wrap(context, WEFT_F32, &kCount, 1, memory[i], sizeof memory[i],
                                 nullptr, tensors[i].put()));
  }
  for (const int second : {1, 0, 1}) {
    memory[0][kCount - 1] += 1;
    memory[1][kCount - 1] += 10;
    spy.transfers = 0;
    session.run_into({tensors[0], tensors[second]}, {tensors[2]});
    CHECK_EQ(memory[2][kCount - 1], memory[0][kCount - 1] + memory[second][kCount - 1]);
    // No two buffers may lie over the same bytes.
    CHECK_EQ(spy.transfers, second == 0 ? 1 : 0);
  }
}

TEST_CASE("without f64 on the device, those steps alone fall back, and say so") {
  Spy spy;
  spy.hides_f64 = true;
  const weft::Context context = opencl_context();
  const Data x = f32({2, 2}, {4097, 0, 0, 1});
  const auto fourth_power = [](Scope s, In in) {
    weft_tensor* wide = weft_cast(s, weft_matmul(s, in[0], in[0]), WEFT_F64);
    return weft_matmul(s, wide, wide);
  };
  const Data want(WEFT_F64, {2, 2}, {16785408.0 * 16785408.0, 0, 0, 1});
  for (const Mode mode : kModes)
    CHECK_EQ(mismatch(run(context, mode, {x}, fourth_power), want), "");

  weft::Session session(compile(context, Mode::kOptimized, {x}, fourth_power));
  session.set_profiling(true);
  session.run({upload(context, x)});
  REQUIRE_EQ(session.info().step_count, 3);
  for (size_t i = 0; i < 3; ++i) {
    CHECK_EQ(std::string(session.step_info(i).device), i == 0 ? "opencl:0" : "cpu");
    CHECK_GT(session.step_info(i).duration_ns, 0);
  }
  CHECK(contains(session.describe(), "(falls back to the CPU)"));
  CHECK(contains(session.describe(), "fallbacks to the CPU: 2"));
  CHECK(contains(session.describe(WEFT_DESCRIBE_DOT), "(on the CPU)"));
}

TEST_CASE("a batch of a dtype that the device lacks falls back") {
  Spy spy;
  spy.hides_f64 = true;
  const weft::Context context = opencl_context();
  const weft::Batch batch(context, {upload(context, Data(WEFT_F64, {1, 2, 1}, {3, 5})),
                                    upload(context, Data(WEFT_F64, {1, 1, 1}, {7}))});
  const float mean = 1;
  const float deviation = 2;
  const weft::Batch result = batch.call(weft_batch_normalize, &mean, &deviation, 1, 1);
  CHECK_EQ(result.sample(0).to_string(), "f32[1,2,1] {{{1}, {2}}}");
  CHECK_EQ(result.sample(1).to_string(), "f32[1,1,1] {{{3}}}");
}

// Convolution, a residual, a pool, a concatenation and a product.
weft::Session small_network(const weft::Context& context, bool half_storage) {
  Random random(2);
  weft::Scope scope(context);
  weft_conv_options same = weft::conv_options();
  same.padding = WEFT_PADDING_SAME;
  weft_pool_options pool = weft::pool_options();
  pool.window[0] = pool.window[1] = pool.strides[0] = pool.strides[1] = 2;
  const auto weights = [&](const Shape& shape) {
    return constant(scope, random.values(WEFT_F32, shape, -0.2, 0.2));
  };
  const auto conv = [&](weft_tensor* x, int64_t channels) {
    weft_tensor* filter = weights({3, 3, channels, 24});
    return weft_conv2d(scope, x, filter, weights({24}), &same);
  };
  const weft::Tensor x = scope.input("x", WEFT_F32, {1, 12, 12, 3});
  weft_tensor* first = weft_unary(scope, WEFT_RELU, conv(x, 3));
  weft_tensor* second = weft_binary(scope, WEFT_ADD, conv(first, 24), first);
  weft_tensor* const both[] = {first, second};
  weft_tensor* pooled = weft_max_pool(scope, weft_concat(scope, both, 2, 3), &pool);
  weft_tensor* gated = weft_unary(scope, WEFT_TANH, pooled);
  const weft::Tensor y = scope.keep(weft_matmul(scope, gated, weights({48, 32})));
  weft_model_options options = weft::model_options();
  options.half_storage = half_storage;
  return weft::Session(weft::Model::compile(scope, {y}, {}, options));
}

TEST_CASE("f16 storage halves weights and activations, and keeps inputs and outputs f32") {
  const Data x = Random(3).values(WEFT_F32, {1, 12, 12, 3});
  const weft::Context cpu = weft::Context::create();
  const Data want = download(small_network(cpu, true).run({upload(cpu, x)})[0]);

  const weft::Context context = opencl_context();
  weft::Session half = small_network(context, true);
  const Data got = download(half.run({upload(context, x)})[0]);
  CHECK_EQ(mismatch(got, want, {3e-3, 0, false}), "");
  CHECK_NE(mismatch(got, want, kSumTolerance), "");
  CHECK(contains(half.describe(), "f16[1,12,12,24]"));
  CHECK(contains(half.describe(), "fallbacks to the CPU: 0"));

  weft::Session full = small_network(context, false);
  CHECK_EQ(mismatch(download(full.run({upload(context, x)})[0]), want, kSumTolerance), "");
  CHECK_LT(half.info().weight_bytes, full.info().weight_bytes * 0.55);
  CHECK_LT(half.info().arena_bytes, full.info().arena_bytes * 0.55);
}

}  // namespace
}  // namespace weft_test
