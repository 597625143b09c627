// What the C functions of models and sessions share.
#pragma once

#include "capi/guard.h"

namespace weft::capi {

// Sets `data` to the tensors' data, with null for a NULL handle.
void gather_inputs(const char* op, const Model& model, weft_tensor* const* tensors, size_t count,
                   std::vector<const Tensor*>& data);

// Clears an array for a model's outputs, before anything else can fail.
void clear_outputs(weft_tensor** outputs, size_t count);
void check_output_count(const char* op, const Model& model, const void* outputs, size_t count);
// Hands out a handle for every tensor, or for none.
void give_outputs(const Model& model, std::vector<Tensor> tensors, weft_tensor** outputs);

// Records the model if an input is symbolic or it has variables, and otherwise runs it.
void apply_model(const char* op, weft_scope& scope, const ModelPtr& model,
                 weft_tensor* const* inputs, size_t input_count, weft_tensor** outputs,
                 size_t output_count);

const Port& port_at(const char* op, std::span<const Port> ports, size_t index);
weft_value_info value_info(const Port& port);

}  // namespace weft::capi
