#include "src/train/optimizer.h"

#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"
#include "src/runtime/literal.h"
#include "src/train/master.h"

namespace weft::train {
namespace {

using namespace ops;

void check_options(const OptimizerOptions& options) {
  const auto check = [](const char* name, double value, double bound) {
    if (value >= 0 && value < bound) return;
    invalid("minimize: ", name, " is ", value, ", but must be in [0, ", bound, ")");
  };
  check("momentum", options.momentum, 1);
  check("beta1", options.beta1, 1);
  check("beta2", options.beta2, 1);
  check("epsilon", options.epsilon, INFINITY);
  check("weight_decay", options.weight_decay, INFINITY);
  check("clip_norm", options.clip_norm, INFINITY);
}

// A gradient comes in its kernel's layout. As flat vectors, an update's operands are converted
// once.
Value flat(Builder& b, const Value& x) { return reshape(b, x, {x.count()}); }

// Inputs: the gradients. Output: the f32 factor that brings their joint norm down to `limit`.
ReplayFn clip_factor(double limit) {
  return [limit](Builder& b, std::span<const Value> gradients, std::span<Value> outputs) {
    Value total = scalar(b, DType::kF32, 0);
    for (const Value& gradient : gradients) {
      const Value values = flat(b, gradient);
      const Value squares = reduce(b, ReduceOp::kSum, mul(b, values, values), axis_bit(0), false);
      total = add(b, total, cast(b, squares, DType::kF32));
    }
    const Value norm = add(b, unary(b, ElementOp::kSqrt, total), 1e-6);
    outputs[0] = binary(b, ElementOp::kMinimum, div(b, scalar(b, DType::kF32, limit), norm), 1.0);
  };
}

// One variable's update. `state` holds the optimiser's variables, and is updated in place.
struct Update {
  Value weights;
  Value gradient;
  Value rate;
  std::vector<Value> state;
};

Value sgd(Builder& b, Update& update, const OptimizerOptions& options) {
  Value direction = update.gradient;
  if (options.weight_decay != 0) {
    direction = add(b, direction, mul(b, update.weights, options.weight_decay));
  }
  if (!update.state.empty()) {
    direction = update.state[0] = add(b, mul(b, update.state[0], options.momentum), direction);
  }
  return sub(b, update.weights, mul(b, direction, update.rate));
}

Value adamw(Builder& b, Update& update, const OptimizerOptions& options) {
  const Value& gradient = update.gradient;
  const auto decay = [&](Value& average, const Value& fresh, double beta) {
    return average = add(b, mul(b, average, beta), mul(b, fresh, 1 - beta));
  };
  const Value mean = decay(update.state[0], gradient, options.beta1);
  const Value square = decay(update.state[1], mul(b, gradient, gradient), options.beta2);
  const Value step = update.state[2] = add(b, update.state[2], 1.0);
  // 1 - beta^step, which a plain subtraction would get wrong in f32 for a beta near 1.
  const auto correction = [&](double beta) {
    return unary(b, ElementOp::kNeg, unary(b, ElementOp::kExpm1, mul(b, step, std::log(beta))));
  };
  const Value spread = mul(b, unary(b, ElementOp::kSqrt, square),
                           unary(b, ElementOp::kRsqrt, correction(options.beta2)));
  const Value change = mul(b, div(b, mean, add(b, spread, options.epsilon)),
                           div(b, update.rate, correction(options.beta1)));
  if (options.weight_decay == 0) return sub(b, update.weights, change);
  const Value shrink = add(b, mul(b, update.rate, -options.weight_decay), 1.0);
  return sub(b, mul(b, update.weights, shrink), change);
}

// Inputs: the gradient, the rate, the clip factor or nothing, the weights, and their state.
// Outputs: the new weights and the new state. Only the rate may have 16 bits.
ReplayFn update_call(const OptimizerOptions& options) {
  return [options](Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
    const std::span<const Value> variables = inputs.subspan(3);
    Update update{flat(b, variables[0]), flat(b, inputs[0])};
    const DType dtype = update.weights.dtype();
    update.rate = cast(b, inputs[1], dtype);
    if (inputs[2]) update.gradient = mul(b, update.gradient, cast(b, inputs[2], dtype));
    for (const Value& state : variables.subspan(1)) update.state.push_back(flat(b, state));

    const Value weights = (options.optimizer == Optimizer::kSgd ? sgd : adamw)(b, update, options);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& result = i == 0 ? weights : update.state[i - 1];
      outputs[i] = reshape(b, result, variables[i].dims());
    }
  };
}

// The indices of a variable and of its optimiser state, which starts at zero.
std::vector<size_t> with_state(VariableSet& set, size_t index, const OptimizerOptions& options) {
  const Variable variable = set.at(index);
  std::vector<size_t> indices{index};
  const auto add_state = [&](const char* kind, const Dims& dims) {
    const std::string name = cat(kStatePrefix, kind, "/", variable.name);
    const auto desc = TensorDesc::row_major(compute_dtype(variable.value.dtype()), dims);
    const Tensor zeros =
        make_tensor("minimize", set.context()->engine().on_host(), desc, nullptr, 0);
    set.store("minimize", {{name, zeros}}, VariableSet::IfPresent::kKeep);
    indices.push_back(set.index_of("minimize", name));
  };
  if (options.optimizer == Optimizer::kAdamW) {
    add_state("adam_mean", variable.value.dims());
    add_state("adam_square", variable.value.dims());
    add_state("adam_step", {});
  } else if (options.momentum != 0) {
    add_state("momentum", variable.value.dims());
  }
  return indices;
}

}  // namespace

void minimize(Recording& recording, const VariableSetPtr& variables, Slot loss, Slot learning_rate,
              const OptimizerOptions& options) {
  const char* op = "minimize";
  check_options(options);
  const TensorDesc loss_desc = recording.desc(loss);
  const TensorDesc rate_desc = recording.desc(learning_rate);
  if (!is_float(loss_desc.dtype) || loss_desc.count() != 1) {
    invalid(op, ": loss must be a single float, but is ", loss_desc);
  }
  if (!is_float(rate_desc.dtype) || rate_desc.rank() != 0) {
    invalid(op, ": learning_rate must be a float of rank 0, but is ", rate_desc);
  }

  std::vector<size_t> trained;
  std::vector<Slot> weights;
  const std::vector<bool> feeds_loss = recording.slots_feeding(loss);
  for (const size_t index : recording.variables_in_use(op, variables)) {
    const Slot slot = recording.read_variable(op, variables, index);
    if (variables->at(index).role != Role::kTrainable || !feeds_loss[slot]) continue;
    trained.push_back(index);
    weights.push_back(slot);
  }
  if (trained.empty()) invalid(op, ": the loss depends on no trainable variable");

  const std::vector<Slot> gradients = recording.add_gradients(loss, weights, true);
  const Slot factor =
      options.clip_norm == 0
          ? kNoSlot
          : recording.add_call("clip", clip_factor(options.clip_norm), gradients, 1)[0];
  for (size_t i = 0; i < trained.size(); ++i) {
    const std::vector<size_t> indices = with_state(*variables, trained[i], options);
    std::vector<Slot> inputs{gradients[i], learning_rate, factor};
    for (const size_t index : indices)
      inputs.push_back(read_precisely(op, recording, variables, index));
    const std::vector<Slot> results =
        recording.add_call("update", update_call(options), inputs, indices.size());
    for (size_t k = 0; k < indices.size(); ++k) {
      assign_precisely(op, recording, variables, indices[k], results[k]);
    }
  }
}

}  // namespace weft::train
