#include "src/runtime/model.h"

#include "src/core/error.h"
#include "src/ops/gradient.h"
#include "src/runtime/session.h"

namespace weft {

Model::Model(ContextPtr context, Program program, const ModelOptions& options,
             VariableUses variables)
    : context_(std::move(context)),
      program_(std::move(program)),
      variables_(std::move(variables)),
      segments_(*context_, program_, options, options.max_cached_shapes) {}

Model::~Model() { idle_mutex_.forget_if_abandoned(idle_sessions_); }

// The session keeps its list node, so nothing can fail once the run has committed its variables.
std::vector<Tensor> Model::run(std::span<const Tensor* const> inputs) {
  std::list<Session> taken;
  {
    const std::lock_guard lock(idle_mutex_);
    if (!idle_sessions_.empty()) taken.splice(taken.end(), idle_sessions_, idle_sessions_.begin());
  }
  if (taken.empty()) taken.emplace_back(*this);
  std::vector<Tensor> outputs = taken.front().run(inputs);
  const std::lock_guard lock(idle_mutex_);
  idle_sessions_.splice(idle_sessions_.begin(), taken);
  return outputs;
}

ReplayFn as_call(const ModelPtr& model) {
  const bool derives = has_gradients(model->program().calls);
  return [model, derives](Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
    const Program& program = model->program();
    std::vector<TensorDesc> descs;
    for (const Value& input : inputs) descs.push_back(input.desc());
    check_inputs(program, descs);
    // Its gradients take its inputs to be independent, whatever the caller made them from.
    std::vector<Value> arguments(inputs.begin(), inputs.end());
    for (Value& argument : arguments) {
      if (derives && argument.id >= 0) argument = ops::identity(b, argument, false);
    }
    const std::vector<Value> results = b.call(program, arguments);
    for (size_t i = 0; i < outputs.size(); ++i) {
      require_tensor_output(program.outputs[i], results[i]);
      outputs[i] = results[i];
    }
  };
}

size_t find_port(std::span<const Port> ports, const char* kind, std::string_view name) {
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  std::string names;
  for (const Port& port : ports) names += cat(names.empty() ? "" : ", ", Quoted{port.name});
  invalid("the model has no ", kind, " named ", Quoted{name}, "; it has ",
          names.empty() ? "none" : names);
}

}  // namespace weft
