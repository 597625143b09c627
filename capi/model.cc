// Models.
#include "capi/model.h"

#include <algorithm>

#include "capi/scope.h"
#include "src/onnx/import/import.h"
#include "src/runtime/half_cache.h"

namespace weft::capi {
namespace {

void check_input_count(const char* op, const Model& model, size_t count) {
  const size_t expected = model.inputs().size();
  if (count != expected) invalid(op, ": the model takes ", expected, " inputs, but got ", count);
}

std::vector<Argument> to_arguments(const char* op, const char* list, const char* each,
                                   weft_tensor* const* tensors, size_t count) {
  std::vector<Argument> arguments;
  for (const weft_tensor* tensor : require_array(op, list, tensors, count)) {
    arguments.push_back({each, tensor});
  }
  return arguments;
}

}  // namespace

void gather_inputs(const char* op, const Model& model, weft_tensor* const* tensors, size_t count,
                   std::vector<const Tensor*>& data) {
  check_input_count(op, model, count);
  data.clear();
  for (const weft_tensor* tensor : require_array(op, "inputs", tensors, count)) {
    data.push_back(tensor ? &data_of(op, "an input", tensor, model.context().get()) : nullptr);
  }
}

void clear_outputs(weft_tensor** outputs, size_t count) {
  if (outputs != nullptr && is_possible_count<weft_tensor*>(count)) {
    std::fill_n(outputs, count, nullptr);
  }
}

weft_error* guard_outputs(weft_tensor** outputs, size_t count, FunctionRef<void()> body) {
  weft_error* error = guard(body);
  if (error != nullptr) clear_outputs(outputs, count);
  return error;
}

void check_output_count(const char* op, const Model& model, const void* outputs, size_t count) {
  const size_t expected = model.outputs().size();
  if (count != expected) invalid(op, ": the model has ", expected, " outputs, but got ", count);
  if (outputs == nullptr && count > 0) invalid(op, ": outputs is NULL");
}

void give_outputs(const Model& model, std::span<weft_tensor*> outputs,
                  FunctionRef<std::vector<Tensor>()> run) {
  std::vector<Owned<weft_tensor>> handles(outputs.size());
  for (Owned<weft_tensor>& handle : handles) {
    handle = make_handle<weft_tensor>(model.context(), Tensor());
  }
  std::vector<Tensor> tensors = run();
  for (size_t i = 0; i < handles.size(); ++i) {
    handles[i]->value = Value::of(std::move(tensors[i]));
    outputs[i] = handles[i].release();
  }
}

void apply_model(const char* op, weft_scope& scope, const ModelPtr& model,
                 weft_tensor* const* inputs, size_t input_count, weft_tensor** outputs,
                 size_t output_count) {
  if (model->context() != scope.context) invalid(op, ": the model belongs to another context");
  check_input_count(op, *model, input_count);
  check_output_count(op, *model, outputs, output_count);
  const bool any_symbolic =
      check_arguments(scope, op, to_arguments(op, "inputs", "an input", inputs, input_count));
  std::vector<weft_tensor*> results;
  if (any_symbolic || !model->variables().read.empty()) {
    std::vector<Slot> slots;
    for (size_t i = 0; i < input_count; ++i) slots.push_back(slot_of(scope, inputs[i]));
    for (const Slot slot : recording_of(scope).add_model(op, model, std::move(slots))) {
      results.push_back(add_symbolic_result(scope, slot));
    }
  } else {
    std::vector<const Tensor*> data;
    gather_inputs(op, *model, inputs, input_count, data);
    for (Tensor& tensor : model->run(data)) results.push_back(add_result(scope, std::move(tensor)));
  }
  std::ranges::copy(results, outputs);
}

const Port& port_at(const char* op, std::span<const Port> ports, size_t index) {
  if (index < ports.size()) return ports[index];
  invalid(op, ": index ", index, " is out of range; the model has ", ports.size());
}

weft_value_info value_info(const Port& port) {
  weft_value_info info{};
  info.name = port.name.c_str();
  info.dtype = port.dtype ? static_cast<weft_dtype>(*port.dtype) : 0;
  info.rank = port.dims ? port.dims->size() : -1;
  if (port.dims) std::ranges::copy(*port.dims, info.shape);
  for (size_t axis = 0; axis < port.dim_names.size() && axis < kMaxRank; ++axis) {
    if (!port.dim_names[axis].empty()) info.dim_names[axis] = port.dim_names[axis].c_str();
  }
  return info;
}

}  // namespace weft::capi

using namespace weft;
using namespace weft::capi;

namespace {

ModelOptions to_model_options(const char* op, const weft_model_options& given) {
  if (given.max_cached_shapes < 1) {
    invalid(op, ": max_cached_shapes is ", given.max_cached_shapes, ", but must be at least 1");
  }
  ModelOptions options;
  options.optimize = given.optimize != 0;
  options.direct_convolution = given.direct_convolution != 0;
  options.half_storage = given.half_storage != 0;
  options.precision = to_enum<Precision>(op, "precision", given.precision, WEFT_PRECISION_DEFAULT,
                                         WEFT_PRECISION_FAST);
  options.max_cached_shapes = static_cast<size_t>(given.max_cached_shapes);
  return options;
}

std::vector<std::string> to_names(const char* op, const char* list, const char* each,
                                  const char* const* names, size_t count) {
  std::vector<std::string> result;
  for (const char* name : require_array(op, list, names, count)) {
    result.emplace_back(&require(op, each, name));
  }
  return result;
}

weft_error* load(const char* op, weft_context* context, const weft_model_options* options,
                 weft_model** model, FunctionRef<Program(const onnx::ImportOptions&)> import) {
  return guard([&] {
    weft_model*& result = output(op, "model", model);
    const ContextPtr& owner = require(op, "context", context).context;
    const weft_model_options given = read_options(op, options, weft_model_options_init);
    const ModelOptions chosen = to_model_options(op, given);
    onnx::ImportOptions import_options{owner->allocator(), &owner->custom_ops()};
    if (given.external_data_folder)
      import_options.external_data_folder = given.external_data_folder;
    import_options.output_names =
        to_names(op, "output_names", "one of output_names", given.output_names, given.output_count);
    import_options.fed_initializers = to_names(op, "fed_initializers", "one of fed_initializers",
                                               given.fed_initializers, given.fed_initializer_count);
    import_options.last_logits_only = given.last_logits_only != 0;
    Program program = import(import_options);
    if (given.half_cache != 0) {
      require_part("attention");
      program = with_half_cache(std::move(program));
    }
    result = make_handle<weft_model>(std::make_shared<Model>(owner, std::move(program), chosen))
                 .release();
  });
}

const Model& model_of(const char* op, const weft_model* model) {
  return *require(op, "model", model).model;
}

}  // namespace

void weft_model_options_init(weft_model_options* options, size_t struct_size) {
  const auto cached = static_cast<int32_t>(ModelOptions().max_cached_shapes);
  init_options(options, struct_size, {.optimize = 1, .max_cached_shapes = cached});
}

weft_error* weft_model_load(weft_context* context, const char* path,
                            const weft_model_options* options, weft_model** model) {
  const char* op = "model_load";
  return load(op, context, options, model, [&](const onnx::ImportOptions& chosen) {
    return onnx::import_file(&require(op, "path", path), chosen);
  });
}

weft_error* weft_model_load_memory(weft_context* context, const void* data, size_t bytes,
                                   const weft_model_options* options, weft_model** model) {
  const char* op = "model_load_memory";
  return load(op, context, options, model, [&](const onnx::ImportOptions& chosen) {
    return onnx::import_memory(
        require_array(op, "data", static_cast<const std::byte*>(data), bytes), chosen);
  });
}

weft_error* weft_model_load_borrowed(weft_context* context, const void* data, size_t bytes,
                                     void (*release)(void* user_data), void* release_data,
                                     const weft_model_options* options, weft_model** model) {
  const char* op = "model_load_borrowed";
  std::shared_ptr<BorrowedBuffer> memory;
  weft_error* error = load(op, context, options, model, [&](const onnx::ImportOptions& chosen) {
    require_array(op, "data", static_cast<const std::byte*>(data), bytes);
    memory = std::make_shared<BorrowedBuffer>(const_cast<void*>(data), static_cast<int64_t>(bytes));
    return onnx::import_borrowed(memory, chosen);
  });
  if (error == nullptr) memory->call_when_done(release, release_data);
  return error;
}

weft_error* weft_model_compile(weft_scope* scope, weft_tensor* const* outputs,
                               const char* const* names, size_t count,
                               const weft_model_options* options, weft_model** model) {
  if (model != nullptr) *model = nullptr;
  if (scope != nullptr && scope->error != nullptr) return copy_error(scope->error);
  return guard([&] {
    require_part("scopes");
    const char* op = "model_compile";
    weft_model*& result = output(op, "model", model);
    weft_scope& source = require(op, "scope", scope);
    const weft_model_options given = read_options(op, options, weft_model_options_init);
    const auto refuse_if = [&](bool is_set, const char* option) {
      if (is_set) invalid(op, ": the option ", option, " is for loaded models only");
    };
    refuse_if(given.output_count > 0, "output_names");
    refuse_if(given.fed_initializer_count > 0, "fed_initializers");
    refuse_if(given.half_cache != 0, "half_cache");
    refuse_if(given.last_logits_only != 0, "last_logits_only");
    check_arguments(source, op, to_arguments(op, "outputs", "an output", outputs, count));
    std::vector<Port> ports;
    for (size_t i = 0; i < count; ++i) {
      ports.push_back(
          {names && names[i] ? names[i] : cat("output_", i), slot_of(source, outputs[i])});
    }
    const ModelOptions chosen = to_model_options(op, given);
    result = make_handle<weft_model>(
                 recording_of(source).make_model(source.context, std::move(ports), chosen))
                 .release();
  });
}

weft_model* weft_model_retain(weft_model* model) { return retain(model); }
void weft_model_release(weft_model* model) { release(model); }

size_t weft_model_input_count(const weft_model* model) {
  return model ? model->model->inputs().size() : 0;
}

size_t weft_model_output_count(const weft_model* model) {
  return model ? model->model->outputs().size() : 0;
}

weft_error* weft_model_input_info(const weft_model* model, size_t index, weft_value_info* info) {
  const char* op = "model_input_info";
  return guard([&] {
    weft_value_info result = value_info(port_at(op, model_of(op, model).inputs(), index));
    result.role = model->roles.inputs[index];
    write_info(op, info, result);
  });
}

weft_error* weft_model_output_info(const weft_model* model, size_t index, weft_value_info* info) {
  const char* op = "model_output_info";
  return guard([&] {
    weft_value_info result = value_info(port_at(op, model_of(op, model).outputs(), index));
    result.role = model->roles.outputs[index];
    write_info(op, info, result);
  });
}

size_t weft_model_value_count(const weft_model* model) {
  return model ? model->model->program().values.size() : 0;
}

weft_error* weft_model_value_info(const weft_model* model, size_t index, weft_value_info* info) {
  const char* op = "model_value_info";
  return guard([&] {
    const std::vector<NamedValue>& values = model_of(op, model).program().values;
    if (index >= values.size()) {
      invalid(op, ": index ", index, " is out of range; the model has ", values.size());
    }
    const auto& [name, constant, is_weight] = values[index];
    weft_value_info result{.rank = -1, .role = is_weight ? WEFT_ROLE_WEIGHT : WEFT_ROLE_PLAIN};
    result.name = name.c_str();
    if (constant) {
      result.dtype = static_cast<weft_dtype>(constant->desc.dtype);
      result.rank = constant->desc.rank();
      std::ranges::copy(constant->desc.dims, result.shape);
    }
    write_info(op, info, result);
  });
}

const char* weft_model_needs(const weft_model* model) {
  return model ? model->model->program().needs.c_str() : nullptr;
}

weft_error* weft_model_find_input(const weft_model* model, const char* name, size_t* index) {
  return guard([&] {
    const char* op = "model_find_input";
    const Model& target = model_of(op, model);
    require(op, "index", index);
    *index = target.find_input(&require(op, "name", name));
  });
}

weft_error* weft_model_find_output(const weft_model* model, const char* name, size_t* index) {
  return guard([&] {
    const char* op = "model_find_output";
    const Model& target = model_of(op, model);
    require(op, "index", index);
    *index = target.find_output(&require(op, "name", name));
  });
}

int weft_model_metadata(const weft_model* model, size_t index, const char** key,
                        const char** value) {
  if (model == nullptr || index >= model->model->program().metadata.size()) return 0;
  const auto& entry = model->model->program().metadata[index];
  if (key != nullptr) *key = entry.first.c_str();
  if (value != nullptr) *value = entry.second.c_str();
  return 1;
}

weft_error* weft_model_run(weft_model* model, weft_tensor* const* inputs, size_t input_count,
                           weft_tensor** outputs, size_t output_count) {
  return guard_outputs(outputs, output_count, [&] {
    const char* op = "model_run";
    Model& target = *require(op, "model", model).model;
    check_output_count(op, target, outputs, output_count);
    std::vector<const Tensor*> data;
    gather_inputs(op, target, inputs, input_count, data);
    give_outputs(target, {outputs, output_count}, [&] { return target.run(data); });
  });
}

int weft_model_apply(weft_scope* scope, weft_model* model, weft_tensor* const* inputs,
                     size_t input_count, weft_tensor** outputs, size_t output_count) {
  return outputs_in_scope(scope, outputs, output_count, [&] {
    const char* op = "model_apply";
    apply_model(op, *scope, require(op, "model", model).model, inputs, input_count, outputs,
                output_count);
  });
}
