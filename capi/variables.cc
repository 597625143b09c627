// Sets of variables, and their checkpoints.
#include <weft/train.h>

#include "capi/guard.h"
#include "src/train/checkpoint.h"
#include "src/train/master.h"
#include "src/train/parameters.h"

using namespace weft;
using namespace weft::capi;

weft_error* weft_variables_create(weft_context* context, uint64_t seed,
                                  weft_variables** variables) {
  return guard([&] {
    const char* op = "variables_create";
    weft_variables*& result = output(op, "variables", variables);
    const ContextPtr& owner = require(op, "context", context).context;
    result = make_handle<weft_variables>(std::make_shared<VariableSet>(owner, seed)).release();
  });
}

weft_variables* weft_variables_retain(weft_variables* variables) { return retain(variables); }
void weft_variables_release(weft_variables* variables) { release(variables); }

weft_error* weft_variables_add(weft_variables* variables, const char* name,
                               const weft_tensor* value, int trainable) {
  return guard([&] {
    const char* op = "variables_add";
    VariableSet& set = *require(op, "variables", variables).set;
    train::check_variable_name(op, &require(op, "name", name));
    const Tensor& data = data_of(op, "value", value, set.context().get());
    set.store(op, {{name, data, trainable != 0 ? Role::kTrainable : Role::kFrozen}},
              VariableSet::IfPresent::kFail);
  });
}

weft_error* weft_variables_add_weights(weft_variables* variables, const weft_model* model,
                                       const char* pattern) {
  return guard([&] {
    const char* op = "variables_add_weights";
    VariableSet& set = *require(op, "variables", variables).set;
    const Model& source = *require(op, "model", model).model;
    if (source.context() != set.context()) invalid(op, ": the model belongs to another context");
    train::add_weights(set, source, &require(op, "pattern", pattern));
  });
}

weft_error* weft_variables_set_trainable(weft_variables* variables, const char* pattern,
                                         int trainable) {
  return guard([&] {
    const char* op = "variables_set_trainable";
    VariableSet& set = *require(op, "variables", variables).set;
    set.set_trainable(op, &require(op, "pattern", pattern), trainable != 0);
  });
}

weft_error* weft_variables_get(const weft_variables* variables, const char* name,
                               weft_tensor** value) {
  return guard([&] {
    const char* op = "variables_get";
    weft_tensor*& result = output(op, "value", value);
    const VariableSet& set = *require(op, "variables", variables).set;
    const size_t index = set.index_of(op, &require(op, "name", name));
    result = make_handle<weft_tensor>(set.context(), set.at(index).value).release();
  });
}

weft_error* weft_variables_set(weft_variables* variables, const char* name,
                               const weft_tensor* value) {
  return guard([&] {
    const char* op = "variables_set";
    VariableSet& set = *require(op, "variables", variables).set;
    set.index_of(op, &require(op, "name", name));
    train::replace_values(op, set, {{name, data_of(op, "value", value, set.context().get())}});
  });
}

size_t weft_variables_count(const weft_variables* variables) {
  size_t count = 0;
  // The lock fails only if a fork has abandoned it.
  if (variables != nullptr) weft_error_release(guard([&] { count = variables->set->size(); }));
  return count;
}

weft_error* weft_variables_get_info(const weft_variables* variables, size_t index,
                                    weft_variable_info* info) {
  return guard([&] {
    const char* op = "variables_get_info";
    const VariableSet& set = *require(op, "variables", variables).set;
    if (index >= set.size()) {
      invalid(op, ": index ", index, " is out of range for ", set.size(), " variables");
    }
    const int32_t trainable = set.at(index).role == Role::kTrainable ? 1 : 0;
    write_info(op, info, {.trainable = trainable, .name = set.name_at(index)});
  });
}

weft_error* weft_variables_save(const weft_variables* variables, const char* path) {
  return guard([&] {
    const char* op = "variables_save";
    train::save_checkpoint(*require(op, "variables", variables).set, &require(op, "path", path));
  });
}

weft_error* weft_variables_load(weft_variables* variables, const char* path) {
  return guard([&] {
    const char* op = "variables_load";
    train::load_checkpoint(*require(op, "variables", variables).set, &require(op, "path", path));
  });
}
