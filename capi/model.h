// What the C functions of models and sessions share.
#pragma once

#include "capi/scope.h"

namespace weft::capi {

// Sets `data` to the tensors' data, with null for a NULL handle.
void gather_inputs(const char* op, const Model& model, weft_tensor* const* tensors, size_t count,
                   std::vector<const Tensor*>& data);

void clear_outputs(weft_tensor** outputs, size_t count);
// `guard` and `succeeds_in_scope` for a call that fills an array of tensors. They clear it after a
// failure, and no sooner: it may be the array of the inputs too.
weft_error* guard_outputs(weft_tensor** outputs, size_t count, FunctionRef<void()> body);
[[gnu::always_inline]] inline int outputs_in_scope(weft_scope* scope, weft_tensor** outputs,
                                                   size_t count, FunctionRef<void()> body) {
  const int succeeded = builds("scopes") ? succeeds_in_scope(scope, body) : 0;
  if (succeeded == 0) clear_outputs(outputs, count);
  return succeeded;
}

void check_output_count(const char* op, const Model& model, const void* outputs, size_t count);
// Hands out a handle for each tensor that `run` gives. The handles are made first, because nothing
// may fail once a run has advanced its state and its variables.
void give_outputs(const Model& model, std::span<weft_tensor*> outputs,
                  FunctionRef<std::vector<Tensor>()> run);

// Records the model if an input is symbolic or it has variables, and otherwise runs it.
void apply_model(const char* op, weft_scope& scope, const ModelPtr& model,
                 weft_tensor* const* inputs, size_t input_count, weft_tensor** outputs,
                 size_t output_count);

const Port& port_at(const char* op, std::span<const Port> ports, size_t index);
weft_value_info value_info(const Port& port);

}  // namespace weft::capi
