// Takes the place of train.cc and variables.cc in a build without training.
#include <weft/train.h>

#include "capi/model.h"
#include "capi/scope.h"

using namespace weft;
using namespace weft::capi;

namespace {

[[noreturn]] void fail_without_training(const char* op) {
  fail(Code::kUnsupported, op, ": this build has no training (-Dtraining=disabled)");
}

weft_error* no_training(const char* op) {
  return guard([&] { fail_without_training(op); });
}

weft_tensor* no_training(const char* op, weft_scope* scope) {
  return in_scope(scope, [&]() -> weft_tensor* { fail_without_training(op); });
}

int no_training(const char* op, weft_scope* scope, weft_tensor** outputs, size_t count) {
  return outputs_in_scope(scope, outputs, count, [&] { fail_without_training(op); });
}

}  // namespace

weft_error* weft_variables_create(weft_context*, uint64_t, weft_variables** variables) {
  if (variables != nullptr) *variables = nullptr;
  return no_training("variables_create");
}

weft_variables* weft_variables_retain(weft_variables* variables) { return variables; }
void weft_variables_release(weft_variables*) {}
size_t weft_variables_count(const weft_variables*) { return 0; }

weft_error* weft_variables_add(weft_variables*, const char*, const weft_tensor*, int) {
  return no_training("variables_add");
}

weft_error* weft_variables_add_weights(weft_variables*, const weft_model*, const char*) {
  return no_training("variables_add_weights");
}

weft_error* weft_variables_set_trainable(weft_variables*, const char*, int) {
  return no_training("variables_set_trainable");
}

weft_error* weft_variables_get(const weft_variables*, const char*, weft_tensor** value) {
  if (value != nullptr) *value = nullptr;
  return no_training("variables_get");
}

weft_error* weft_variables_set(weft_variables*, const char*, const weft_tensor*) {
  return no_training("variables_set");
}

weft_error* weft_variables_get_info(const weft_variables*, size_t, weft_variable_info*) {
  return no_training("variables_get_info");
}

weft_error* weft_variables_save(const weft_variables*, const char*) {
  return no_training("variables_save");
}

weft_error* weft_variables_load(weft_variables*, const char*) {
  return no_training("variables_load");
}

weft_tensor* weft_variable(weft_scope* scope, weft_variables*, const char*) {
  return no_training("variable", scope);
}

int weft_assign(weft_scope* scope, weft_variables*, const char*, const weft_tensor*) {
  return no_training("assign", scope, nullptr, 0);
}

weft_tensor* weft_parameter(weft_scope* scope, weft_variables*, const char*, const int64_t*, size_t,
                            weft_initializer, float) {
  return no_training("parameter", scope);
}

int weft_model_apply_variables(weft_scope* scope, weft_model*, weft_variables*, weft_tensor* const*,
                               size_t, weft_tensor** outputs, size_t output_count) {
  return no_training("model_apply_variables", scope, outputs, output_count);
}

weft_tensor* weft_random_like(weft_scope* scope, weft_variables*, const weft_tensor*,
                              weft_distribution) {
  return no_training("random_like", scope);
}

weft_tensor* weft_dropout(weft_scope* scope, weft_variables*, const weft_tensor*, float) {
  return no_training("dropout", scope);
}

weft_tensor* weft_batch_norm_layer(weft_scope* scope, weft_variables*, const char*,
                                   const weft_tensor*, const weft_batch_norm_options*) {
  return no_training("batch_norm_layer", scope);
}

weft_tensor* weft_cross_entropy(weft_scope* scope, const weft_tensor*, const weft_tensor*) {
  return no_training("cross_entropy", scope);
}

weft_tensor* weft_squared_error(weft_scope* scope, const weft_tensor*, const weft_tensor*) {
  return no_training("squared_error", scope);
}

weft_tensor* weft_stop_gradient(weft_scope* scope, const weft_tensor*) {
  return no_training("stop_gradient", scope);
}

int weft_gradients(weft_scope* scope, const weft_tensor*, weft_tensor* const*, size_t count,
                   weft_tensor** gradients) {
  return no_training("gradients", scope, gradients, count);
}

int weft_minimize(weft_scope* scope, weft_variables*, const weft_tensor*, const weft_tensor*,
                  const weft_optimizer_options*) {
  return no_training("minimize", scope, nullptr, 0);
}
