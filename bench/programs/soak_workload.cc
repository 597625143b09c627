#include "soak_workload.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft_bench {
namespace {

constexpr size_t kThreads = 8;
constexpr int64_t kChannels = 16;
// Threads at one shape must often have different data, or shared memory would go unnoticed.
constexpr size_t kExamplesPerShape = 3;
// Most runs go to this many shapes, which stay bound while the others come and go.
constexpr size_t kCommonShapes = 6;

weft::Tensor random_values(const weft::Context& context, const weft::Shape& shape, float bound,
                           std::mt19937& random) {
  size_t count = 1;
  for (const int64_t extent : shape) count *= static_cast<size_t>(extent);
  std::vector<float> values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-bound, bound)(random);
  return weft::Tensor::create(context, WEFT_F32, shape, values.data(), count * sizeof(float));
}

std::vector<float> values_of(const weft::Tensor& tensor) {
  std::vector<float> values(tensor.byte_size() / sizeof(float));
  weft::check(weft_tensor_read(tensor, values.data(), tensor.byte_size()));
  return values;
}

// A residual block, a pool and a classifier for each pixel. Every call gives the same weights.
weft::Model soak_model(const weft::Context& context) {
  std::mt19937 random(1);
  const auto weights = [&](const weft::Shape& shape) {
    return random_values(context, shape, 0.2F, random);
  };
  weft_conv_options conv = weft::conv_options();
  conv.padding = WEFT_PADDING_SAME;
  weft_pool_options pool = weft::pool_options();
  std::fill_n(pool.window, 2, 2);

  weft::Scope scope(context);
  const weft::Tensor x =
      scope.input("x", WEFT_F32, {1, 4, 4, kChannels}, {"batch", "height", "width", nullptr});
  weft::Tensor y = x;
  for (int layer = 0; layer < 2; ++layer) {
    y = scope.call(weft_conv2d, y, weights({3, 3, kChannels, kChannels}), weights({kChannels}),
                   &conv);
    y = scope.call(weft_unary, WEFT_RELU, y);
  }
  y = scope.call(weft_max_pool, scope.call(weft_binary, WEFT_ADD, x, y), &pool);
  y = scope.call(weft_matmul, y, weights({kChannels, 10}));
  return weft::Model::compile(scope, {scope.call(weft_softmax, y, -1)});
}

// All differ, up to index 1,850.
weft::Shape soak_shape(int64_t index) {
  return {1 + index % 2, 4 + index * 7 % 25, 4 + index * 11 % 37, kChannels};
}

}  // namespace

Soak::Soak(weft_context_options options, int shapes) {
  options.log = nullptr;
  const weft::Context unshared_context = weft::Context::create(options);
  const weft::Model unshared = soak_model(unshared_context);

  options.log_data = &compilations_;
  options.log = [](void* count, const char* message) {
    if (std::string_view(message).starts_with("compiled")) {
      static_cast<std::atomic<int64_t>*>(count)->fetch_add(1, std::memory_order_relaxed);
    }
  };
  context_ = weft::Context::create(options);
  model_ = soak_model(context_);

  std::mt19937 random(2);
  for (size_t index = 0; index < static_cast<size_t>(shapes) * kExamplesPerShape; ++index) {
    const weft::Shape shape = soak_shape(static_cast<int64_t>(index / kExamplesPerShape));
    std::mt19937 same = random;
    const weft::Tensor output = unshared.run({random_values(unshared_context, shape, 1, same)})[0];
    examples_.push_back(
        {random_values(context_, shape, 1, random), output.shape(), values_of(output)});
  }
  for (size_t thread = 0; thread < kThreads; ++thread) {
    sessions_.emplace_back(model_);
    randoms_.emplace_back(random());
  }
}

void Soak::run(int64_t attempts) {
  attempts_left_ = attempts;
  std::vector<std::future<void>> threads;
  for (size_t thread = 0; thread < kThreads; ++thread) {
    threads.push_back(std::async(std::launch::async, &Soak::serve, this, thread));
  }
  for (std::future<void>& thread : threads) thread.get();
}

void Soak::serve(size_t thread) {
  std::mt19937& random = randoms_[thread];
  while (attempts_left_.fetch_sub(1, std::memory_order_relaxed) > 0) {
    if (random() % 16 == 0) sessions_[random() % kThreads].set_cancelled(true);
    attempt(thread);
  }
}

// The counters are relaxed, so that they order nothing and hide no race from ThreadSanitizer.
void Soak::attempt(size_t thread) {
  std::mt19937& random = randoms_[thread];
  const size_t choices = random() % 4 == 0 ? examples_.size() : kCommonShapes * kExamplesPerShape;
  const size_t index = random() % choices;
  const Example& example = examples_[index];
  weft::Tensor output;
  try {
    output = run_example(thread, example);
  } catch (const weft::Error& error) {
    if (error.code() != WEFT_ERROR_CANCELLED) throw;
    cancellations_.fetch_add(1, std::memory_order_relaxed);
    sessions_[thread].set_cancelled(false);
    return;
  }
  if (output.shape() != example.output_shape ||
      std::memcmp(values_of(output).data(), example.output.data(), output.byte_size()) != 0) {
    throw std::runtime_error("a wrong result for example " + std::to_string(index));
  }
  runs_.fetch_add(1, std::memory_order_relaxed);
}

// In any of the ways in which a model can be run.
weft::Tensor Soak::run_example(size_t thread, const Example& example) {
  switch (randoms_[thread]() % 4) {
    case 0: return model_.run({example.input})[0];
    case 1: return weft::Session(model_).run({example.input})[0];
    case 2: return sessions_[thread].run({example.input})[0];
    default: break;
  }
  weft::Tensor output = weft::Tensor::create(context_, WEFT_F32, example.output_shape);
  sessions_[thread].run_into({example.input}, {output});
  return output;
}

}  // namespace weft_bench
