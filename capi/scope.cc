// Scopes, their inputs and their constants.
#include "capi/scope.h"

#include <algorithm>
#include <utility>

#include "src/core/small_vector.h"
#include "src/ops/gradient.h"
#include "src/runtime/literal.h"

namespace weft::capi {
namespace {

weft_tensor* record(weft_scope& scope, const char* op, std::span<const Argument> arguments,
                    const OpFn& function) {
  std::vector<Slot> inputs;
  for (const Argument& argument : arguments) inputs.push_back(slot_of(scope, argument.tensor));
  ReplayFn replay = [function](Builder& b, std::span<const Value> values,
                               std::span<Value> outputs) {
    SmallVector<const Value*> operands(values.size());
    for (const Value& value : values) operands.emplace_back(&value);
    outputs[0] = function(b, operands);
    // Even where an op changes nothing, its result has a gradient of its own.
    if (outputs[0].id >= 0 &&
        std::ranges::find(values, outputs[0].id, &Value::id) != values.end()) {
      outputs[0] = ops::identity(b, outputs[0], false);
    }
  };
  const Slot slot = recording_of(scope).add_call(op, std::move(replay), std::move(inputs), 1)[0];
  return add_symbolic_result(scope, slot);
}

}  // namespace

weft_tensor* result_in_scope(weft_scope* scope, FunctionRef<weft_tensor*()> body) {
  weft_tensor* result = nullptr;
  succeeds_in_scope(scope, [&] { result = body(); });
  return result;
}

int succeeds_in_scope(weft_scope* scope, FunctionRef<void()> body) {
  if (scope == nullptr || scope->error != nullptr) return 0;
  scope->error = guard(body);
  return scope->error == nullptr ? 1 : 0;
}

weft_tensor* apply(weft_scope& scope, const char* op, std::span<const Argument> arguments,
                   const OpFn& function) {
  if (check_arguments(scope, op, arguments)) return record(scope, op, arguments, function);
  const Value absent;
  SmallVector<const Value*> operands(arguments.size());
  for (const Argument& argument : arguments) {
    operands.emplace_back(argument.tensor != nullptr ? &argument.tensor->value : &absent);
  }
  return add_result(scope, scope.eager.detach(function(scope.eager, operands)));
}

bool check_arguments(const weft_scope& scope, const char* op, std::span<const Argument> arguments) {
  bool any_symbolic = false;
  for (const auto& [name, tensor, is_optional] : arguments) {
    if (tensor == nullptr && is_optional) continue;
    if (require(op, name, tensor).recording_id == 0) {
      data_of(op, name, tensor, scope.context.get());
    } else if (scope.recording && scope.recording->id() == tensor->recording_id) {
      any_symbolic = true;
    } else {
      invalid(op, ": ", name, " is a symbolic tensor of another scope, or from before a reset");
    }
  }
  return any_symbolic;
}

Recording& recording_of(weft_scope& scope) {
  if (!scope.recording) scope.recording = std::make_unique<Recording>(scope.context->engine());
  return *scope.recording;
}

Slot slot_of(weft_scope& scope, const weft_tensor* tensor) {
  if (tensor == nullptr) return kNoSlot;
  if (tensor->recording_id != 0) return tensor->slot;
  return recording_of(scope).add_constant(tensor->value.tensor);
}

weft_tensor* add_result(weft_scope& scope, Tensor data) {
  return scope.results.emplace_back(make_handle<weft_tensor>(scope.context, std::move(data))).get();
}

weft_tensor* add_symbolic_result(weft_scope& scope, Slot slot) {
  weft_tensor* result = add_result(scope, {scope.recording->desc(slot), nullptr, 0});
  result->recording_id = scope.recording->id();
  result->slot = slot;
  return result;
}

}  // namespace weft::capi

using namespace weft;
using namespace weft::capi;

weft_error* weft_scope_create(weft_context* context, weft_scope** scope) {
  return guard([&] {
    weft_scope*& result = output("scope_create", "scope", scope);
    require_part("scopes");
    result = make_handle<weft_scope>(require("scope_create", "context", context).context).release();
  });
}

weft_scope* weft_scope_retain(weft_scope* scope) { return retain(scope); }
void weft_scope_release(weft_scope* scope) { release(scope); }

weft_error* weft_scope_error(const weft_scope* scope) {
  if (scope != nullptr) return copy_error(scope->error);
  return guard([&] { require("scope_error", "scope", scope); });
}

void weft_scope_reset(weft_scope* scope) {
  if (scope == nullptr) return;
  scope->results.clear();
  scope->recording = nullptr;
  weft_error_release(std::exchange(scope->error, nullptr));
}

weft_tensor* weft_input(weft_scope* scope, const char* name, weft_dtype dtype, const int64_t* shape,
                        const char* const* dim_names, size_t rank) {
  return in_scope(scope, [&] {
    require("input", "name", name);
    const TensorDesc example = to_desc("input", dtype, shape, rank);
    std::vector<std::string> names;
    for (size_t axis = 0; dim_names != nullptr && axis < rank; ++axis) {
      names.emplace_back(dim_names[axis] != nullptr ? dim_names[axis] : "");
    }
    return add_symbolic_result(*scope, recording_of(*scope).add_input(name, example, names));
  });
}

// Constants stay on the host: most are recorded, or are scalars.

weft_tensor* weft_constant(weft_scope* scope, weft_dtype dtype, const int64_t* shape, size_t rank,
                           const int32_t* minor_to_major, const void* data, size_t bytes) {
  return in_scope(scope, [&] {
    const TensorDesc desc = to_desc("constant", dtype, shape, rank, minor_to_major);
    const Engine host = scope->context->engine().on_host();
    return add_result(*scope, make_tensor("constant", host, desc, data, bytes));
  });
}

weft_tensor* weft_scalar(weft_scope* scope, weft_dtype dtype, double value) {
  return in_scope(scope, [&] {
    return add_result(*scope, ops::scalar(scope->eager, to_dtype("scalar", dtype), value).tensor);
  });
}
