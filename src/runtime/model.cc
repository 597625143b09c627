#include "src/runtime/model.h"

#include "src/core/error.h"
#include "src/ops/gradient.h"
#include "src/ops/views.h"
#include "src/runtime/session.h"

namespace weft {
namespace {

// A session that this many runs have done without is left over from a burst of callers.
constexpr uint64_t kMaxIdleRuns = 64;

using PortIndices = std::map<std::string_view, size_t>;

PortIndices indices_by_name(std::span<const Port> ports) {
  PortIndices indices;
  for (size_t index = 0; index < ports.size(); ++index) indices.emplace(ports[index].name, index);
  return indices;
}

size_t find_port(std::span<const Port> ports, const PortIndices& indices, const char* kind,
                 std::string_view name) {
  if (const auto found = indices.find(name); found != indices.end()) return found->second;
  constexpr size_t kMaxListed = 100;
  std::string names;
  for (const Port& port : ports.first(std::min(ports.size(), kMaxListed))) {
    names += cat(names.empty() ? "" : ", ", Quoted{port.name});
  }
  invalid("the model has no ", kind, " named ", Quoted{name}, "; it has ",
          names.empty() ? "none" : names, ports.size() > kMaxListed ? ", ..." : "");
}

}  // namespace

struct Model::PooledSession {
  explicit PooledSession(Model& model) : session(model) {}
  Session session;
  uint64_t last_run = 0;
};

Model::Model(ContextPtr context, Program program, const ModelOptions& options,
             VariableUses variables)
    : context_(std::move(context)),
      program_(std::move(program)),
      variables_(std::move(variables)),
      input_indices_(indices_by_name(inputs())),
      output_indices_(indices_by_name(outputs())),
      segments_(*context_, program_, options, options.max_cached_shapes) {}

Model::~Model() { idle_mutex_.forget_if_abandoned(idle_sessions_); }

size_t Model::find_input(std::string_view name) const {
  return find_port(inputs(), input_indices_, "input", name);
}

size_t Model::find_output(std::string_view name) const {
  return find_port(outputs(), output_indices_, "output", name);
}

// The session keeps its list node, so nothing can fail once the run has committed its variables.
std::vector<Tensor> Model::run(std::span<const Tensor* const> inputs) {
  std::list<PooledSession> taken;
  {
    const std::lock_guard lock(idle_mutex_);
    if (!idle_sessions_.empty()) taken.splice(taken.end(), idle_sessions_, idle_sessions_.begin());
  }
  if (taken.empty()) taken.emplace_back(*this);
  std::vector<Tensor> outputs = taken.front().session.run(inputs);
  std::list<PooledSession> stale;
  {
    const std::lock_guard lock(idle_mutex_);
    taken.front().last_run = ++pooled_runs_;
    idle_sessions_.splice(idle_sessions_.begin(), taken);
    while (pooled_runs_ - idle_sessions_.back().last_run > kMaxIdleRuns) {
      stale.splice(stale.end(), idle_sessions_, std::prev(idle_sessions_.end()));
    }
  }
  if (!stale.empty()) {
    stale.clear();
    context_->allocator()->trim();
  }
  return outputs;
}

ReplayFn as_call(const ModelPtr& model) {
  const bool derives = has_gradients(model->program().calls);
  return [model, derives](Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
    const Program& program = model->program();
    check_inputs(program, inputs);
    std::vector<Value> arguments(inputs.begin(), inputs.end());
    for (size_t i = 0; i < arguments.size(); ++i) {
      Value& argument = arguments[i];
      if (stands_for_scalar(program.inputs[i], argument.dims())) {
        argument = ops::reshape(b, argument, {});
      }
      // Its gradients take its inputs to be independent, whatever the caller made them from.
      if (derives && argument.id >= 0) argument = ops::identity(b, argument, false);
    }
    const std::vector<Value> results = b.call(program, arguments);
    for (size_t i = 0; i < outputs.size(); ++i) {
      require_tensor_output(program.outputs[i], results[i]);
      outputs[i] = results[i];
    }
  };
}

}  // namespace weft
