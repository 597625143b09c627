// Variables, the layers that use them, and whole training steps.
#include <weft/train.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "tests/train/support.h"

namespace weft_test {
namespace {

// The mean of (w - x)^2, minimised over w; the model takes x and the learning rate.
weft::Model quadratic_step(const weft::Context& context, const weft::Variables& variables,
                           const weft_optimizer_options& options) {
  weft::Scope s(context);
  weft_tensor* x = input(s, "x", f32({2}, {0, 0}));
  weft_tensor* rate = input(s, "rate", f32({}, {0}));
  const weft::Tensor loss = s.keep(weft_squared_error(s, weft_variable(s, variables, "w"), x));
  weft_minimize(s, variables, loss, rate, &options);
  return weft::Model::compile(s, {loss});
}

struct Spread {
  double mean = 0;
  double variance = 0;
};

Spread spread_of(const Data& data) {
  Spread result;
  const auto count = static_cast<double>(data.count());
  for (const double value : data.values()) result.mean += value / count;
  for (const double value : data.values())
    result.variance += std::pow(value - result.mean, 2) / count;
  return result;
}

}  // namespace

TEST_CASE("a set adds, lists, gets, sets and freezes variables by name") {
  const weft::Context& context = backends()[0].context;
  weft::Variables variables(context, 1);
  const weft::Tensor first = upload(context, f32({2}, {1, 2}));
  variables.add("head.w", first);
  variables.add("body.w", first);
  const weft::Tensor before = variables.value("head.w");
  variables.set("head.w", upload(context, f32({2}, {3, 4}), Placement::kStrided));
  CHECK_EQ(mismatch(value_of(variables, "head.w"), f32({2}, {3, 4})), "");
  CHECK_EQ(mismatch(download(before), f32({2}, {1, 2})), "");

  variables.set_trainable("b*y.*", false);
  REQUIRE_EQ(variables.size(), 3);
  CHECK_EQ(std::string(variables.info(0).name), "weft.random");
  CHECK_EQ(variables.info(1).trainable, 1);
  CHECK_EQ(variables.info(2).trainable, 0);

  check_throws([&] { variables.add("head.w", first); }, {"'head.w'", "already"});
  check_throws([&] { variables.add("weft.mine", first); }, {"'weft.mine'"});
  check_throws([&] { variables.add("count", upload(context, Data(WEFT_I32, {}))); },
               {"i32[]", "floats"});
  check_throws([&] { variables.set("head.w", upload(context, f32({1}, {1}))); },
               {"f32[2]", "f32[1]"});
  check_throws([&] { variables.value("tail"); }, {"'tail'"});
  check_throws([&] { variables.set_trainable("weft.*", true); }, {"'weft.*'"});
  CHECK_EQ(variables.size(), 3);
}

TEST_CASE("initialisers have their spread, and depend on seed and name alone") {
  const weft::Context& context = backends()[0].context;
  const auto draw = [&](uint64_t seed, const char* name, weft_initializer kind) {
    const weft::Variables variables(context, seed);
    weft::Scope s(context);
    const int64_t shape[] = {3, 3, 32, 64};
    s.keep(weft_parameter(s, variables, name, shape, 4, kind, 2));
    return value_of(variables, name);
  };
  const std::pair<weft_initializer, double> variances[] = {{WEFT_INIT_UNIFORM, 4.0 / 3},
                                                           {WEFT_INIT_NORMAL, 4},
                                                           {WEFT_INIT_HE, 4 * 2.0 / 288},
                                                           {WEFT_INIT_GLOROT, 4 * 2.0 / 864}};
  for (const auto& [kind, variance] : variances) {
    const Spread got = spread_of(draw(1, "w", kind));
    CHECK_LT(std::abs(got.mean), 0.03 * std::sqrt(variance));
    CHECK_LT(std::abs(got.variance / variance - 1), 0.04);
  }
  CHECK_EQ(draw(1, "w", WEFT_INIT_CONSTANT).at(7), 2);
  CHECK_EQ(mismatch(draw(1, "w", WEFT_INIT_HE), draw(1, "w", WEFT_INIT_HE)), "");
  CHECK_NE(mismatch(draw(1, "w", WEFT_INIT_HE), draw(2, "w", WEFT_INIT_HE)), "");
  CHECK_NE(mismatch(draw(1, "w", WEFT_INIT_HE), draw(1, "v", WEFT_INIT_HE)), "");
}

TEST_CASE("random numbers and dropout differ in each run and agree on every back end") {
  const Data ones(WEFT_F32, {100, 100}, std::vector<double>(10000, 1));
  std::vector<Data> first;
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const weft::Variables variables(backend.context, 3);
    weft::Scope s(backend.context);
    weft_tensor* x = input(s, "x", ones);
    const weft::Tensor dropped = s.keep(weft_dropout(s, variables, x, 0.25F));
    weft_tensor* gradient = x;
    weft_gradients(s, dropped, &gradient, 1, &gradient);
    const weft::Model model = weft::Model::compile(
        s, {dropped, s.keep(gradient), s.keep(weft_random_like(s, variables, x, WEFT_UNIFORM)),
            s.keep(weft_random_like(s, variables, x, WEFT_NORMAL))});
    std::vector<Data> got;
    for (const weft::Tensor& output : model.run({upload(backend.context, ones)}))
      got.push_back(download(output));
    CHECK_EQ(mismatch(got[1], got[0]), "");
    CHECK_LT(std::abs(spread_of(got[0]).mean - 1), 0.03);
    CHECK_LT(std::abs(spread_of(got[0]).variance - 1.0 / 3), 0.02);
    CHECK_LT(std::abs(spread_of(got[2]).mean - 0.5), 0.015);
    CHECK_LT(std::abs(spread_of(got[3]).variance - 1), 0.06);
    CHECK_NE(mismatch(download(model.run({upload(backend.context, ones)})[0].get()), got[0]), "");
    if (first.empty()) first = got;
    for (size_t i = 0; i < got.size(); ++i) CHECK_EQ(mismatch(got[i], first[i], kSumTolerance), "");
  }
}

TEST_CASE("batch norm trains on the batch's statistics and evaluates on the stored ones") {
  const Data x = f32({4, 2}, {1, 10, 2, 10, 3, 30, 6, 30});
  const Data weights = f32({4, 2}, {1, 0, 0, 0, 0, 0, 0, 0});
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const weft::Variables variables(backend.context, 0);
    weft_batch_norm_options options = weft::batch_norm_options();
    options.epsilon = 0;
    options.momentum = 0.5F;
    const auto run_layer = [&](bool training) {
      options.training = training ? 1 : 0;
      weft::Scope s(backend.context);
      weft_tensor* in = input(s, "x", x);
      const weft::Tensor y = s.keep(weft_batch_norm_layer(s, variables, "norm", in, &options));
      weft_tensor* gradient = in;
      weft_gradients(s, weft_binary(s, WEFT_MUL, y, upload(backend.context, weights).get()),
                     &gradient, 1, &gradient);
      return weft::Model::compile(s, {y, s.keep(gradient)}).run({upload(backend.context, x)});
    };
    const std::vector<weft::Tensor> trained = run_layer(true);
    const double k = 1 / std::sqrt(3.5);
    CHECK_EQ(mismatch(download(trained[0]), f32({4, 2}, {-2 * k, -1, -k, -1, 0, 1, 3 * k, 1}),
                      kSumTolerance),
             "");
    // dx = (dy - mean(dy) - y * mean(dy * y)) / deviation
    const auto slope = [&](double dy, double centred) {
      return (dy - 0.25 + centred * k * k / 2) * k;
    };
    const Data slopes =
        f32({4, 2}, {slope(1, -2), 0, slope(0, -1), 0, slope(0, 0), 0, slope(0, 3), 0});
    CHECK_EQ(mismatch(download(trained[1]), slopes, kSumTolerance), "");
    const Data variance = f32({2}, {0.5 + 7.0 / 3, 0.5 + 200.0 / 3});
    CHECK_EQ(mismatch(value_of(variables, "norm.variance"), variance, kSumTolerance), "");

    const double evaluated = download(run_layer(false)[0].get()).at(0);
    CHECK_EQ(evaluated, doctest::Approx((1 - 1.5) / std::sqrt(variance.at(0))));
    CHECK_EQ(mismatch(value_of(variables, "norm.mean"), f32({2}, {1.5, 10})), "");
  }
}

TEST_CASE("both optimisers follow their formulas, with clipping and a changing rate") {
  for (const Backend& backend : backends()) {
    for (const weft_optimizer kind : {WEFT_SGD, WEFT_ADAMW}) {
      INFO(backend.name, ", optimizer ", kind);
      weft_optimizer_options options = weft::optimizer_options();
      options.optimizer = kind;
      options.weight_decay = 0.1;
      options.clip_norm = 4.5;
      weft::Variables variables(backend.context, 0);
      variables.add("w", upload(backend.context, f32({2}, {3, -4})));
      const weft::Model step = quadratic_step(backend.context, variables, options);
      std::vector<double> w{3, -4};
      std::vector<double> mean{0, 0};
      std::vector<double> square{0, 0};
      for (int t = 1; t <= 5; ++t) {
        const double rate = 0.5 / t;
        step.run(
            {upload(backend.context, f32({2}, {0, 0})), upload(backend.context, f32({}, {rate}))});
        const double clip = std::min(1.0, 4.5 / std::hypot(w[0], w[1]));
        for (const int i : {0, 1}) {
          const double g = w[i] * clip;
          mean[i] = 0.9 * mean[i] + (kind == WEFT_SGD ? g + 0.1 * w[i] : 0.1 * g);
          square[i] = 0.999 * square[i] + 0.001 * g * g;
          const double adam =
              mean[i] / (1 - std::pow(0.9, t)) / std::sqrt(square[i] / (1 - std::pow(0.999, t)));
          w[i] -= rate * (kind == WEFT_SGD ? mean[i] : adam + 0.1 * w[i]);
        }
        CHECK_EQ(mismatch(value_of(variables, "w"), f32({2}, w), kSumTolerance), "");
      }
    }
  }
}

TEST_CASE("a failed or cancelled step leaves every variable as it was") {
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const weft::Variables variables(backend.context, 0);
    weft::Scope s(backend.context);
    weft_tensor* labels = input(s, "labels", Data(WEFT_I32, {2}));
    const int64_t shape[] = {2, 3};
    weft_tensor* logits = weft_parameter(s, variables, "w", shape, 2, WEFT_INIT_NORMAL, 1);
    const weft::Tensor loss =
        s.keep(weft_cross_entropy(s, weft_dropout(s, variables, logits, 0.1F), labels));
    weft_minimize(s, variables, loss, weft_scalar(s, WEFT_F32, 0.1), nullptr);
    weft::Session session(weft::Model::compile(s, {loss}));
    const auto step = [&](double label) {
      session.run({upload(backend.context, Data(WEFT_I32, {2}, {0, label}))});
    };
    step(1);
    const auto before = state_of(variables);
    check_throws([&] { step(3); }, {"out of range"});
    check_throws([&] { step(-1); }, {"out of range"});
    session.set_cancelled(true);
    check_throws([&] { step(1); }, {"cancelled"}, WEFT_ERROR_CANCELLED);
    CHECK(state_of(variables) == before);
    session.set_cancelled(false);
    step(1);
    CHECK(state_of(variables) != before);
  }
}

TEST_CASE("frozen layers get no update, no gradient and no kept activations") {
  const weft::Context& context = backends()[0].context;
  const Data x = Random(1).values(WEFT_F32, {512, 32});
  const auto arena_with = [&](const char* frozen) {
    weft::Variables variables(context, 0);
    weft::Scope s(context);
    weft_tensor* y = weft_input(s, "x", WEFT_F32, x.shape.data(), nullptr, 2);
    const int64_t shape[] = {32, 32};
    for (const char* name : {"a1", "a2", "a3", "a4", "a5", "a6", "a7", "a8", "head"}) {
      y = weft_unary(
          s, WEFT_TANH,
          weft_matmul(s, y, weft_parameter(s, variables, name, shape, 2, WEFT_INIT_HE, 1)));
    }
    variables.set_trainable(frozen, false);
    const Data before = value_of(variables, "a8");
    weft_minimize(s, variables, weft_reduce(s, WEFT_REDUCE_MEAN, y, nullptr, 0, 0),
                  weft_scalar(s, WEFT_F32, 1), nullptr);
    weft::Session session(weft::Model::compile(s, {}));
    session.run({upload(context, x)});
    CHECK_EQ(mismatch(value_of(variables, "a8"), before), "");
    return session.info().arena_bytes;
  };
  const uint64_t activation_bytes = x.bytes.size();
  CHECK_GT(arena_with("a8"), 9 * activation_bytes);
  CHECK_LT(arena_with("a*"), 5 * activation_bytes);
}

TEST_CASE("a reader on another thread sees whole steps only") {
  const weft::Context& context = backends()[0].context;
  weft::Variables variables(context, 0);
  variables.add("a", upload(context, Data(WEFT_F32, {4096})));
  variables.add("b", upload(context, Data(WEFT_F32, {4096})));
  weft::Scope s(context);
  const weft::Model gap =
      weft::Model::compile(s, {s.keep(weft_squared_error(s, weft_variable(s, variables, "a"),
                                                         weft_variable(s, variables, "b")))});
  for (const char* name : {"a", "b"}) {
    weft_assign(
        s, variables, name,
        weft_binary(s, WEFT_ADD, weft_variable(s, variables, name), weft_scalar(s, WEFT_F32, 1)));
  }
  const weft::Model increment = weft::Model::compile(s, {});
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int i = 0; i < 2000; ++i) increment.run({});
    done = true;
  });
  double worst = 0;
  while (!done) worst = std::max(worst, download(gap.run({})[0].get()).at(0));
  writer.join();
  CHECK_EQ(worst, 0);
  CHECK_EQ(value_of(variables, "b").at(4095), 2000);
}

TEST_CASE("mistakes in a training scope are reported") {
  const weft::Context& context = backends()[0].context;
  weft::Variables variables(context, 0);
  variables.add("w", upload(context, f32({2}, {1, 2})));
  const auto check_scope = [&](const std::vector<std::string>& words,
                               const std::function<void(Scope, weft_tensor*)>& calls) {
    const weft::Scope s(context);
    calls(s, weft_variable(s, variables, "w"));
    check_error(weft_scope_error(s), words);
  };
  check_scope({"assign", "f32[2]", "f32[]"}, [&](Scope s, weft_tensor*) {
    weft_assign(s, variables, "w", weft_scalar(s, WEFT_F32, 1));
  });
  check_scope({"loss", "f32[2]"}, [&](Scope s, weft_tensor* w) {
    weft_minimize(s, variables, w, weft_scalar(s, WEFT_F32, 1), nullptr);
  });
  check_scope({"no trainable variable"}, [&](Scope s, weft_tensor*) {
    weft_minimize(s, variables, weft_scalar(s, WEFT_F32, 1), weft_scalar(s, WEFT_F32, 1), nullptr);
  });
  check_scope({"dropout", "rate is 1"},
              [&](Scope s, weft_tensor* w) { weft_dropout(s, variables, w, 1); });
  check_scope({"variables is NULL"},
              [&](Scope s, weft_tensor* w) { weft_dropout(s, nullptr, w, 0.5F); });
  check_scope({"holds data"}, [&](Scope s, weft_tensor* w) {
    weft_gradients(s, weft_scalar(s, WEFT_F32, 1), &w, 1, &w);
  });
  const int64_t three = 3;
  check_scope({"'w'", "f32[2]", "f32[3]"}, [&](Scope s, weft_tensor*) {
    weft_parameter(s, variables, "w", &three, 1, WEFT_INIT_HE, 1);
  });
  const weft::Variables others(context, 0);
  check_scope({"another set"},
              [&](Scope s, weft_tensor*) { weft_variable(s, others, "weft.random"); });
}

}  // namespace weft_test
