// Whole training steps, and the batch norm kernels that they fuse.
#include <cmath>
#include <iterator>
#include <sstream>

#include "tests/api/heap_counter.h"
#include "tests/train/support.h"

namespace weft_test {
namespace {

#include "training_c.inc"

std::vector<double> pytorch_losses(const std::string& optimizer) {
  const std::string text = read_file(WEFT_TRAIN_TEST_FOLDER "/pytorch_losses.txt");
  std::istringstream line(text.substr(text.find('\n' + optimizer) + optimizer.size() + 1));
  return {std::istream_iterator<double>(line), {}};
}

// y = batch_norm(x), perhaps plus a residual, perhaps through a ReLU.
struct NormCase {
  Data x;
  Data scale;
  Data bias;
  Data residual;
  Data dy;
  bool has_residual;
  bool has_relu;
};

// y and the gradients for x, scale and bias, in double precision.
std::vector<Data> reference_norm(const NormCase& c) {
  const int64_t channels = c.scale.count();
  const int64_t count = c.x.count();
  const auto rows = static_cast<double>(count) / static_cast<double>(channels);
  std::vector<Data> out{c.x, c.x, c.scale, c.bias};
  for (int64_t channel = 0; channel < channels; ++channel) {
    const auto sum = [&](const auto& term) {
      double total = 0;
      for (int64_t i = channel; i < count; i += channels) total += term(i);
      return total;
    };
    const double mean = sum([&](int64_t i) { return c.x.at(i); }) / rows;
    const double squares = sum([&](int64_t i) { return std::pow(c.x.at(i) - mean, 2); });
    const double deviation = std::sqrt(squares / rows + 1e-5);
    const auto normal = [&](int64_t i) { return (c.x.at(i) - mean) / deviation; };
    const auto y = [&](int64_t i) {
      const double extra = c.has_residual ? c.residual.at(i) : 0;
      return normal(i) * c.scale.at(channel) + c.bias.at(channel) + extra;
    };
    const auto dy = [&](int64_t i) { return c.has_relu && y(i) <= 0 ? 0 : c.dy.at(i); };
    const double dbias = sum(dy);
    const double dscale = sum([&](int64_t i) { return dy(i) * normal(i); });
    for (int64_t i = channel; i < count; i += channels) {
      out[0].set(i, c.has_relu ? std::max(y(i), 0.0) : y(i));
      out[1].set(i,
                 (dy(i) - (dbias + normal(i) * dscale) / rows) * c.scale.at(channel) / deviation);
    }
    out[2].set(channel, dscale);
    out[3].set(channel, dbias);
  }
  return out;
}

std::vector<Data> run_norm(const weft::Context& context, const NormCase& c, bool optimize) {
  weft::Variables variables(context, 0);
  variables.add("norm.scale", upload(context, c.scale));
  variables.add("norm.bias", upload(context, c.bias));
  weft_batch_norm_options options = weft::batch_norm_options();
  options.training = 1;
  weft::Scope s(context);
  weft_tensor* xs[] = {input(s, "x", c.x), weft_variable(s, variables, "norm.scale"),
                       weft_variable(s, variables, "norm.bias")};
  weft_tensor* residual = input(s, "residual", c.x);
  weft_tensor* y = weft_batch_norm_layer(s, variables, "norm", xs[0], &options);
  if (c.has_residual) y = weft_binary(s, WEFT_ADD, residual, y);
  if (c.has_relu) y = weft_unary(s, WEFT_RELU, y);
  weft_gradients(s, weft_binary(s, WEFT_MUL, y, input(s, "dy", c.dy)), xs, 3, xs);
  weft_model_options how = weft::model_options();
  how.optimize = optimize ? 1 : 0;
  const weft::Model model =
      weft::Model::compile(s, {s.keep(y), s.keep(xs[0]), s.keep(xs[1]), s.keep(xs[2])}, {}, how);
  std::vector<weft::Tensor> inputs;
  for (const Data* data : {&c.x, &c.residual, &c.dy}) {
    inputs.push_back(upload(context, *data, Placement::kGuarded));
  }
  return download_all(model.run(inputs));
}

}  // namespace

TEST_CASE("twenty steps follow PyTorch's losses") {
  for (const Backend& backend : backends()) {
    for (const weft_optimizer optimizer : {WEFT_SGD, WEFT_ADAMW}) {
      INFO(backend.name, ", optimizer ", optimizer);
      const std::vector<double> losses = pytorch_losses(optimizer == WEFT_SGD ? "sgd" : "adamw");
      REQUIRE_EQ(losses.size(), 21);
      const weft::Variables variables = small_net_variables(backend.context);
      Trainer trainer(backend.context, variables, optimizer);
      for (int step = 0; step < 20; ++step) {
        CHECK_LT(std::abs(trainer.run(step) - losses[step]), 1e-3);
      }
      for (size_t i = 0; i < trainer.session.info().step_count; ++i) {
        INFO(std::string(trainer.session.step_info(i).kernel));
        CHECK_EQ(trainer.session.step_info(i).device == std::string("cpu"), backend.is_cpu);
      }

      weft::Scope s(backend.context);
      const std::vector<weft::Tensor> batch = trainer.inputs_of(0);
      weft_tensor* scores = small_net(s, variables, batch[0], false);
      const weft::Model evaluate =
          weft::Model::compile(s, {s.keep(weft_cross_entropy(s, scores, batch[1]))});
      CHECK_LT(std::abs(download(evaluate.run({})[0].get()).at(0) - losses[20]), 1e-3);
    }
  }
}

TEST_CASE("the manual's step learns") {
  const weft::Variables variables(main_context(), 0);
  const weft::Scope s(main_context());
  weft::Model step;
  weft::check(record_step(s, variables, step.put()));
  const std::vector<weft::Tensor> inputs = upload_all(
      main_context(),
      {Random(1).values(WEFT_F32, {3, 784}), Data(WEFT_I32, {3}, {9, 0, 4}), f32({}, {0.01})});
  CHECK_GT(download(step.run(inputs)[0].get()).at(0), 1);
  for (int i = 0; i < 10; ++i) step.run(inputs);
  CHECK_LT(download(step.run(inputs)[0].get()).at(0), 0.1);
}

TEST_CASE("a prepared step allocates nothing") {
  if (!counts_heap()) return void(std::puts("SKIPPED: malloc cannot be replaced here"));
  for (const Backend& backend : backends()) {
    if (!backend.is_cpu) continue;
    for (const weft_optimizer optimizer : {WEFT_SGD, WEFT_ADAMW}) {
      INFO(backend.name, ", optimizer ", optimizer);
      Trainer trainer(backend.context, small_net_variables(backend.context), optimizer, 0.1F);
      const std::vector<weft::Tensor> inputs = trainer.inputs_of(0);
      const weft::Tensor loss = upload(backend.context, f32({}, {0}));
      trainer.session.prepare(inputs);
      const int64_t before = heap_allocations();
      for (int step = 0; step < 3; ++step) {
        trainer.session.run_into({inputs[0], inputs[1], inputs[2]}, {loss});
      }
      const int64_t allocations = heap_allocations() - before;
      CHECK_EQ(allocations, 0);
      CHECK_GT(download(loss).at(0), 0);
    }
  }
}

TEST_CASE("a value that was read stays as it is while training goes on") {
  for (const Backend& backend : backends()) {
    const weft::Variables variables = small_net_variables(backend.context);
    Trainer trainer(backend.context, variables, WEFT_SGD);
    trainer.run(0);
    const weft::Tensor held = variables.value("dense");
    const Data copy = download(held);
    for (int step = 1; step < 4; ++step) trainer.run(step);
    CHECK_EQ(mismatch(download(held), copy), "");
    CHECK_NE(mismatch(value_of(variables, "dense"), copy), "");
  }
}

TEST_CASE("a step fuses batch norm with its sum, its ReLU and their gradients") {
  const weft::Context context = weft::Context::create();
  Trainer trainer(context, small_net_variables(context), WEFT_SGD);
  trainer.session.prepare(trainer.inputs_of(0));
  std::map<std::string, int> kernels;
  for (size_t i = 0; i < trainer.session.info().step_count; ++i) {
    ++kernels[trainer.session.step_info(i).kernel];
  }
  INFO(trainer.session.describe());
  CHECK_EQ(kernels["moments"], 2);
  CHECK_EQ(kernels["batch_norm_grad/relu"], 1);
  CHECK_EQ(kernels["batch_norm_grad"], 1);
  CHECK_EQ(kernels["batch_norm"] + kernels["relu"], 0);
}

TEST_CASE("batch norm in training agrees with its formulas for any rows and channels") {
  Random random(3);
  int variant = 0;
  for (const Shape& shape : {Shape{5, 1}, Shape{7, 3}, Shape{3, 5, 17}, Shape{1030, 7},
                             Shape{2, 9, 9, 64}, Shape{3, 700, 19}, Shape{9, 4100}}) {
    const Shape vector{shape.back()};
    const NormCase c{random.values(WEFT_F32, shape, 1, 5),
                     random.values(WEFT_F32, vector, -2, 2),
                     random.values(WEFT_F32, vector),
                     random.values(WEFT_F32, shape),
                     random.values(WEFT_F32, shape),
                     variant % 3 == 2,
                     variant % 4 != 0};
    ++variant;
    const std::vector<Data> want = reference_norm(c);
    for (const Backend& backend : backends()) {
      for (const bool optimize : {true, false}) {
        if (!optimize && !backend.is_cpu) continue;
        INFO(backend.name, " ", text_of(shape), ", optimize ", optimize);
        const std::vector<Data> got = run_norm(backend.context, c, optimize);
        for (size_t i = 0; i < want.size(); ++i) {
          CHECK_EQ(mismatch(got[i], want[i], i < 2 ? kSumTolerance : kConvTolerance), "");
        }
      }
    }
  }
}

TEST_CASE("batch norm in training keeps a small variance beside a large mean, and shows a NaN") {
  Random random(4);
  const Data noise = random.values(WEFT_F32, {4096, 2});
  NormCase c{random.values(WEFT_F32, noise.shape, 999, 1001),
             f32({2}, {1, 1}),
             f32({2}, {0, 0}),
             noise,
             noise,
             false,
             true};
  c.x.set(4001, kNan);
  const Data want = reference_norm(c)[0];
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    // One step of an f32 mean near 1000 is 1e-4 of this deviation.
    CHECK_EQ(mismatch(run_norm(backend.context, c, true)[0], want, {1e-3, 0, false}), "");
  }
}

}  // namespace weft_test
