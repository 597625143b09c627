// Recording with variables: layers, losses, gradients and optimisers.
#include <weft/train.h>

#include "capi/model.h"
#include "capi/scope.h"
#include "src/ops/gradient.h"
#include "src/train/layers.h"
#include "src/train/master.h"
#include "src/train/optimizer.h"
#include "src/train/parameters.h"

using namespace weft;
using namespace weft::capi;

namespace {

// A scope's recording, with the set of variables that one call uses.
struct Recorder {
  Recorder(const char* function, weft_scope& owner, const weft_variables* variables)
      : op(function),
        scope(owner),
        recording(recording_of(owner)),
        set(require(op, "variables", variables).set) {
    if (set->context() != scope.context) invalid(op, ": the variables belong to another context");
  }

  Slot slot(const char* name, const weft_tensor* tensor) const {
    const Argument argument{name, tensor};
    check_arguments(scope, op, {&argument, 1});
    return slot_of(scope, tensor);
  }
  size_t index(const char* name) const { return set->index_of(op, &require(op, "name", name)); }
  Slot read(size_t variable) const { return recording.read_variable(op, set, variable); }
  void assign(size_t variable, Slot value) const {
    recording.assign_variable(op, set, variable, value);
  }

  const char* op;
  weft_scope& scope;
  Recording& recording;
  const VariableSetPtr& set;
};

// Records function(x, key) with a fresh key from the set's generator.
weft_tensor* apply_random(weft_scope* scope, const char* op, weft_variables* variables,
                          const char* argument, const weft_tensor* x, const OpFn& function) {
  const Recorder r(op, *scope, variables);
  const size_t generator = r.set->index_of(op, kGeneratorName);
  const auto replay = [function](Builder& b, std::span<const Value> in, std::span<Value> out) {
    const train::Draw draw = train::draw(b, in[1]);
    const Value* operands[] = {in.data(), &draw.key};
    out[0] = function(b, operands);
    out[1] = draw.next_state;
  };
  const std::vector<Slot> results =
      r.recording.add_call(op, replay, {r.slot(argument, x), r.read(generator)}, 2);
  r.assign(generator, results[1]);
  return add_symbolic_result(*scope, results[0]);
}

ReplayFn batch_norm_call(const weft_batch_norm_options& options) {
  return [options](Builder& b, std::span<const Value> in, std::span<Value> out) {
    const ops::BatchNormParameters parameters{in[1], in[2], in[3], in[4]};
    if (options.training == 0) {
      out[0] = ops::batch_norm(b, in[0], parameters, options.axis, options.epsilon);
      return;
    }
    const train::BatchNormStep step = train::batch_norm_training(b, in[0], parameters, options.axis,
                                                                 options.epsilon, options.momentum);
    out[0] = step.y;
    out[1] = step.mean;
    out[2] = step.variance;
  };
}

}  // namespace

weft_tensor* weft_variable(weft_scope* scope, weft_variables* variables, const char* name) {
  return in_scope(scope, [&] {
    const Recorder r("variable", *scope, variables);
    return add_symbolic_result(*scope, r.read(r.index(name)));
  });
}

int weft_assign(weft_scope* scope, weft_variables* variables, const char* name,
                const weft_tensor* value) {
  return succeeds_in_scope(scope, [&] {
    const Recorder r("assign", *scope, variables);
    r.assign(r.index(name), r.slot("value", value));
  });
}

weft_tensor* weft_parameter(weft_scope* scope, weft_variables* variables, const char* name,
                            const int64_t* shape, size_t rank, weft_initializer initializer,
                            float scale) {
  return in_scope(scope, [&] {
    const Recorder r("parameter", *scope, variables);
    const train::ParameterSpec spec{
        &require(r.op, "name", name), to_desc(r.op, WEFT_F32, shape, rank),
        to_enum<train::Initializer>(r.op, "initializer", initializer, WEFT_INIT_CONSTANT,
                                    WEFT_INIT_GLOROT),
        scale};
    return add_symbolic_result(*scope, r.read(train::ensure_parameter(r.op, *r.set, spec)));
  });
}

int weft_model_apply_variables(weft_scope* scope, weft_model* model, weft_variables* variables,
                               weft_tensor* const* inputs, size_t input_count,
                               weft_tensor** outputs, size_t output_count) {
  return outputs_in_scope(scope, outputs, output_count, [&] {
    const Recorder r("model_apply_variables", *scope, variables);
    const ModelPtr bound = train::with_variables(require(r.op, "model", model).model, r.set);
    apply_model(r.op, *scope, bound, inputs, input_count, outputs, output_count);
  });
}

weft_tensor* weft_random_like(weft_scope* scope, weft_variables* variables, const weft_tensor* like,
                              weft_distribution distribution) {
  return in_scope(scope, [&] {
    const char* op = "random_like";
    const bool normal = to_enum<weft_distribution>(op, "distribution", distribution, WEFT_UNIFORM,
                                                   WEFT_NORMAL) == WEFT_NORMAL;
    return apply_random(scope, op, variables, "like", like, [=](Builder& b, Operands in) {
      return train::random_like(b, *in[0], *in[1], normal);
    });
  });
}

weft_tensor* weft_dropout(weft_scope* scope, weft_variables* variables, const weft_tensor* x,
                          float rate) {
  return in_scope(scope, [&] {
    return apply_random(scope, "dropout", variables, "x", x, [=](Builder& b, Operands in) {
      return train::dropout(b, *in[0], *in[1], rate);
    });
  });
}

weft_tensor* weft_batch_norm_layer(weft_scope* scope, weft_variables* variables, const char* name,
                                   const weft_tensor* x, const weft_batch_norm_options* options) {
  return in_scope(scope, [&] {
    const Recorder r("batch_norm_layer", *scope, variables);
    const weft_batch_norm_options given = read_options(r.op, options, weft_batch_norm_options_init);
    if (!(given.momentum >= 0 && given.momentum <= 1)) {
      invalid(r.op, ": momentum is ", given.momentum, ", but must be from 0 to 1");
    }
    const std::string prefix = &require(r.op, "name", name);
    const Slot input = r.slot("x", x);
    ops::require_dtype(r.op, "x", x->value, DTypeSet::kFloats);
    const int64_t channels = x->value.dim(ops::resolve_axis(r.op, given.axis, x->value.rank()));
    const auto vector = [&](const char* suffix, float value, Role role) {
      const TensorDesc desc = TensorDesc::row_major(x->value.dtype(), {channels});
      return train::ensure_parameter(
          r.op, *r.set, {prefix + suffix, desc, train::Initializer::kConstant, value, role});
    };
    const size_t scale = vector(".scale", 1, Role::kTrainable);
    const size_t bias = vector(".bias", 0, Role::kTrainable);
    const size_t mean = vector(".mean", 0, Role::kState);
    const size_t variance = vector(".variance", 1, Role::kState);
    const auto statistic = [&](size_t index) {
      return given.training ? train::read_precisely(r.op, r.recording, r.set, index)
                            : r.read(index);
    };
    const std::vector<Slot> results = r.recording.add_call(
        r.op, batch_norm_call(given),
        {input, r.read(scale), r.read(bias), statistic(mean), statistic(variance)},
        given.training ? 3 : 1);
    if (given.training != 0) {
      train::assign_precisely(r.op, r.recording, r.set, mean, results[1]);
      train::assign_precisely(r.op, r.recording, r.set, variance, results[2]);
    }
    return add_symbolic_result(*scope, results[0]);
  });
}

weft_tensor* weft_cross_entropy(weft_scope* scope, const weft_tensor* logits,
                                const weft_tensor* labels) {
  return in_scope(scope, [&] {
    return apply(*scope, "cross_entropy", {{"logits", logits}, {"labels", labels}},
                 [](Builder& b, Operands in) { return train::cross_entropy(b, *in[0], *in[1]); });
  });
}

weft_tensor* weft_squared_error(weft_scope* scope, const weft_tensor* a, const weft_tensor* b) {
  return in_scope(scope, [&] {
    return apply(*scope, "squared_error", {{"a", a}, {"b", b}}, [](Builder& builder, Operands in) {
      return train::squared_error(builder, *in[0], *in[1]);
    });
  });
}

weft_tensor* weft_stop_gradient(weft_scope* scope, const weft_tensor* x) {
  return in_scope(scope, [&] {
    return apply(*scope, "stop_gradient", {{"x", x}},
                 [](Builder& b, Operands in) { return ops::identity(b, *in[0], true); });
  });
}

int weft_gradients(weft_scope* scope, const weft_tensor* y, weft_tensor* const* xs, size_t count,
                   weft_tensor** gradients) {
  return outputs_in_scope(scope, gradients, count, [&] {
    const char* op = "gradients";
    require_array(op, "gradients", gradients, count);
    const auto symbolic_slot = [&](const Argument& argument) {
      if (!check_arguments(*scope, op, {&argument, 1})) {
        invalid(op, ": ", argument.name, " holds data; only recorded calls have gradients");
      }
      ops::require_dtype(op, argument.name, argument.tensor->value, DTypeSet::kFloats);
      return argument.tensor->slot;
    };
    const Slot result = symbolic_slot({"y", y});
    std::vector<Slot> sources;
    for (const weft_tensor* x : require_array(op, "xs", xs, count)) {
      sources.push_back(symbolic_slot({"one of xs", x}));
    }
    const std::vector<Slot> slots = scope->recording->add_gradients(result, sources);
    for (size_t i = 0; i < count; ++i) gradients[i] = add_symbolic_result(*scope, slots[i]);
  });
}

int weft_minimize(weft_scope* scope, weft_variables* variables, const weft_tensor* loss,
                  const weft_tensor* learning_rate, const weft_optimizer_options* options) {
  return succeeds_in_scope(scope, [&] {
    const Recorder r("minimize", *scope, variables);
    const weft_optimizer_options given = read_options(r.op, options, weft_optimizer_options_init);
    const train::OptimizerOptions chosen{
        to_enum<train::Optimizer>(r.op, "optimizer", given.optimizer, WEFT_SGD, WEFT_ADAMW),
        given.momentum,
        given.beta1,
        given.beta2,
        given.epsilon,
        given.weight_decay,
        given.clip_norm};
    const Slot loss_slot = r.slot("loss", loss);
    train::minimize(r.recording, r.set, loss_slot, r.slot("learning_rate", learning_rate), chosen);
  });
}
