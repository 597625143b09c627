// Training variables of 16 bits.
#include "tests/train/support.h"

namespace weft_test {
namespace {

// Weights of 1, whose gradient is slope^2 everywhere. It is that small on its way back too.
struct Descent {
  Descent(const weft::Context& context, weft_dtype dtype, weft_optimizer optimizer, double rate,
          double slope = 1, bool optimize = true)
      : variables(context, 0), ones(upload(context, Data(dtype, {2, 2}, {1, 1, 1, 1}))) {
    variables.add("w", ones);
    weft::Scope s(context);
    weft_tensor* y = weft_variable(s, variables, "w");
    y = weft_pad(s, y, Shape{1, 0, 0, 1}.data(), 2, WEFT_PAD_CONSTANT, nullptr);
    for (int i = 0; i < 2; ++i) y = weft_binary(s, WEFT_MUL, y, weft_scalar(s, dtype, slope));
    weft_optimizer_options options = weft::optimizer_options();
    options.optimizer = optimizer;
    options.momentum = 0;
    weft_minimize(s, variables, weft_reduce(s, WEFT_REDUCE_SUM, y, nullptr, 0, 0),
                  weft_scalar(s, WEFT_F32, rate), &options);
    weft_model_options model_options = weft::model_options();
    model_options.optimize = optimize ? 1 : 0;
    step = weft::Model::compile(s, {}, {}, model_options);
  }

  double after(int steps) const {
    for (int i = 0; i < steps; ++i) step.run({});
    return value_of(variables, "w").at(3);
  }

  weft::Variables variables;
  weft::Tensor ones;
  weft::Model step;
};

double rounded_to(weft_dtype dtype, double value) { return Data(dtype, {}, {value}).at(0); }

}  // namespace

TEST_CASE("16-bit weights move as f32 weights would, however small the steps and gradients") {
  for (const Backend& backend : backends()) {
    for (const weft_optimizer optimizer : {WEFT_SGD, WEFT_ADAMW}) {
      for (const double slope : {1.0, 0x1p-14}) {
        const double rate = optimizer == WEFT_SGD ? 1e-4 / slope / slope : 2e-4;
        const double want = Descent(backend.context, WEFT_F32, optimizer, rate, slope).after(200);
        CHECK_LT(want, 0.99);
        for (const weft_dtype dtype : {WEFT_F16, WEFT_BF16}) {
          for (const bool optimize : {true, false}) {
            INFO(backend.name, " ", optimizer, " ", slope, " ", dtype, " ", optimize);
            const Descent descent(backend.context, dtype, optimizer, rate, slope, optimize);
            CHECK_EQ(descent.after(200), rounded_to(dtype, want));
          }
        }
      }
    }
  }
}

TEST_CASE("a master copy follows its variable through set, assign and checkpoints") {
  const TemporaryFolder folder;
  const weft::Context& context = main_context();
  // Three steps take 1 to the next f16 below it.
  const auto fresh = [&] { return Descent(context, WEFT_F16, WEFT_SGD, 1e-4); };
  Descent descent = fresh();
  CHECK_EQ(descent.after(2), 1);
  descent.variables.save(folder.path("with master"));
  Descent resumed = fresh();
  resumed.variables.load(folder.path("with master"));
  CHECK_LT(resumed.after(1), 1);
  CHECK_LT(descent.after(1), 1);
  CHECK(state_of(resumed.variables) == state_of(descent.variables));

  weft::Variables plain(context, 0);
  plain.add("w", descent.ones);
  plain.save(folder.path("without master"));
  plain.load(folder.path("with master"));
  descent.variables.load(folder.path("with master"));
  descent.variables.load(folder.path("without master"));
  CHECK_EQ(descent.after(2), 1);
  descent.variables.set("w", descent.ones);
  CHECK_EQ(descent.after(2), 1);

  weft::Scope s(context);
  weft_assign(s, descent.variables, "w", constant(s, Data(WEFT_F16, {2, 2}, {8, 8, 8, 8})));
  weft::Model::compile(s, {}).run({});
  CHECK_EQ(descent.after(1), 8);
}

TEST_CASE("16-bit running statistics move as f32 ones would") {
  for (const Backend& backend : backends()) {
    const auto train = [&](weft_dtype dtype, const char* name) {
      const weft::Variables variables(backend.context, 0);
      weft_batch_norm_options options = weft::batch_norm_options();
      options.training = 1;
      options.momentum = 1e-4F;
      const Data x(dtype, {2, 1}, {4, 6});
      weft::Scope s(backend.context);
      weft_batch_norm_layer(s, variables, "norm", input(s, "x", x), &options);
      const weft::Model step = weft::Model::compile(s, {});
      for (int i = 0; i < 200; ++i) step.run({upload(backend.context, x)});
      return value_of(variables, name).at(0);
    };
    for (const char* name : {"norm.mean", "norm.variance"}) {
      for (const weft_dtype dtype : {WEFT_F16, WEFT_BF16}) {
        CHECK_EQ(train(dtype, name), rounded_to(dtype, train(WEFT_F32, name)));
      }
    }
  }
}

}  // namespace weft_test
