#include "inputs.h"

#include <map>
#include <optional>

#include "files.h"
#include "npy.h"
#include "text.h"
#include "value_info.h"

namespace weft::cli {
namespace {

// ---- From options to inputs ----

struct Binding {
  weft_value_info info;
  std::optional<std::string> file;
  std::optional<std::string> shape;

  bool is_given() const { return file || shape; }
};
using Field = std::optional<std::string> Binding::*;

using BindingsByName = std::map<std::string_view, Binding*>;

std::vector<Binding> unbound_inputs(const Model& model) {
  std::vector<Binding> bindings;
  for (const weft_value_info& info : input_infos(model)) bindings.push_back({info});
  return bindings;
}

BindingsByName by_name(std::vector<Binding>& bindings) {
  BindingsByName named;
  for (Binding& binding : bindings) named.emplace(binding.info.name, &binding);
  return named;
}

// Names and paths may both hold '=', so the longest name that fits wins. Null for no name.
Binding* named_input(const BindingsByName& named, std::string_view value) {
  for (size_t end = value.rfind('='); end != std::string_view::npos; end = value.rfind('=')) {
    value = value.substr(0, end);
    if (const auto found = named.find(value); found != named.end()) return found->second;
  }
  return nullptr;
}

// The name that a value starts with, if that is no input's.
std::optional<std::string> unknown_name(const BindingsByName& named, const std::string& value) {
  const size_t end = value.find('=');
  if (end == std::string::npos || named_input(named, value) || exists(value)) return std::nullopt;
  return value.substr(0, end);
}

std::string no_such_input(const std::string& name, const std::vector<Binding>& bindings) {
  std::string names;
  for (const Binding& binding : bindings) names += "\n  " + input_text(binding.info);
  return "the model has no input named " + quote(name) + (names.empty() ? "" : "; it has:" + names);
}

// Binds the values that have a name, and returns the others.
std::vector<std::string> bind_named(std::vector<Binding>& bindings, Field field,
                                    const std::vector<std::string>& values) {
  std::vector<std::string> unnamed;
  const BindingsByName named = by_name(bindings);
  for (const std::string& value : values) {
    if (const auto name = unknown_name(named, value)) throw Failure(no_such_input(*name, bindings));
    Binding* binding = named_input(named, value);
    if (!binding) {
      unnamed.push_back(value);
    } else if (binding->is_given()) {
      throw Failure("input " + quote(binding->info.name) + " is given twice");
    } else {
      binding->*field = value.substr(std::strlen(binding->info.name) + 1);
    }
  }
  return unnamed;
}

void bind_in_order(std::vector<Binding>& bindings, Field field,
                   const std::vector<std::string>& values) {
  auto next = bindings.begin();
  for (const std::string& value : values) {
    while (next != bindings.end() && next->is_given()) ++next;
    if (next == bindings.end()) {
      throw Failure("the model has " + counted(bindings.size(), "input") + ", so " + quote(value) +
                    " is one too many");
    }
    (*next).*field = value;
  }
}

std::vector<Binding> bind_inputs(const Model& model, const InputSettings& settings) {
  std::vector<Binding> bindings = unbound_inputs(model);
  const auto files = bind_named(bindings, &Binding::file, settings.files);
  const auto shapes = bind_named(bindings, &Binding::shape, settings.shapes);
  bind_in_order(bindings, &Binding::file, files);
  bind_in_order(bindings, &Binding::shape, shapes);
  return bindings;
}

bool lacks_cache(const std::vector<Binding>& bindings) {
  bool has_cache = false;
  for (const Binding& binding : bindings) {
    if (binding.info.role != WEFT_ROLE_CACHE) continue;
    if (binding.is_given()) return false;
    has_cache = true;
  }
  return has_cache;
}

// For a session whose cache is tied.
bool is_supplied(const Binding& binding) {
  const weft_role role = binding.info.role;
  return (role == WEFT_ROLE_CACHE || role == WEFT_ROLE_SUPPLIED) && !binding.is_given();
}

// ---- Files ----

HostArray parse_tensor(std::string_view bytes) {
  if (is_npy(bytes)) return parse_npy(bytes);
  try {
    return HostOps().parse_onnx(bytes);
  } catch (const Error& error) {
    // A TensorProto has no signature, so any other file ends up here.
    if (error.code() == WEFT_ERROR_INVALID_MODEL) {
      throw Failure(format("%s; an input is .npy, ONNX .pb, PNG, JPEG, PPM or PGM", error.what()));
    }
    throw;
  }
}

HostArray read_input(const Binding& binding, const ImageSettings& settings) {
  return parse_file(*binding.file, [&](std::string_view bytes) {
    if (const auto decoded = image::decode_image(bytes)) {
      return preprocess(*decoded, settings, binding.info);
    }
    HostArray array = parse_tensor(bytes);
    const weft_dtype dtype = binding.info.dtype ? binding.info.dtype : array.dtype;
    try {
      return convert(std::move(array), dtype);
    } catch (const std::runtime_error& failure) {
      throw Failure("wrong dtype for " + input_text(binding.info) + ": " + failure.what());
    }
  });
}

// ---- Made-up values ----

using NamedExtents = std::map<std::string, int64_t>;

void learn_extents(const weft_value_info& info, const Shape& shape, NamedExtents& extents) {
  if (static_cast<size_t>(info.rank) != shape.size()) return;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (info.dim_names[axis]) extents.emplace(info.dim_names[axis], shape[axis]);
  }
}

// A dynamic axis takes the extent that its name has elsewhere. A first axis is a batch of 1.
Shape default_shape(const weft_value_info& info, NamedExtents& extents) {
  Shape shape;
  for (int axis = 0; axis < info.rank; ++axis) {
    const char* name = info.dim_names[axis];
    if (info.shape[axis] >= 0) {
      shape.push_back(info.shape[axis]);
    } else if (name && extents.contains(name)) {
      shape.push_back(extents[name]);
    } else if (axis == 0) {
      shape.push_back(1);
    }
  }
  if (shape.size() != static_cast<size_t>(info.rank)) {
    throw Failure(input_text(info) + " has a dynamic shape; give it with --shape or -i");
  }
  learn_extents(info, shape, extents);
  return shape;
}

// The tensor comes first, so that the context's memory limit stops a shape that is too large.
Tensor make_up(const Context& context, weft_dtype dtype, const Shape& shape) {
  Tensor tensor = Tensor::create(context, dtype, shape);
  HostArray values = zeros(WEFT_F32, shape);
  const size_t count = values.size();
  uint32_t state = 1;
  for (size_t i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values.set<float>(i, is_float(dtype) ? static_cast<float>(state >> 24) / 256 : 1);
  }
  values = cast(std::move(values), dtype);
  tensor.write(values.bytes.data(), values.bytes.size());
  return tensor;
}

}  // namespace

void InputSettings::declare_files(Options& options) {
  options.repeated("-i,--input", "[NAME=]FILE", files,
                   "An input: .npy, ONNX .pb, PNG, JPEG, PPM or PGM. Repeat it for each; those "
                   "without a name bind in the model's order. NAME may be an initializer's too");
}

void InputSettings::declare_shapes(Options& options) {
  const auto append = [this](const std::string& text) {
    shapes.push_back(text);
    return parse_extents(text.substr(text.rfind('=') + 1)).has_value();
  };
  options.parsed("--shape", "[NAME=]AxBx..", "a shape such as 1x3x224x224 or image=1,3,224,224",
                 append, "The shape of an input without a file; repeat it for each");
}

Model InputSettings::load_model(const RuntimeSettings& runtime, const Context& context,
                                const std::string& path,
                                const std::vector<std::string>& output_names) const {
  PortChoice ports{output_names};
  Model model = runtime.load_model(context, path, ports);
  std::vector<Binding> bindings = unbound_inputs(model);
  const BindingsByName named = by_name(bindings);
  for (const std::string& value : files) {
    if (const auto name = unknown_name(named, value)) ports.fed_initializers.push_back(*name);
  }
  if (ports.fed_initializers.empty()) return model;
  try {
    return runtime.load_model(context, path, ports);
  } catch (const Error& error) {
    if (error.code() != WEFT_ERROR_INVALID_ARGUMENT) throw;
    throw Failure(no_such_input(ports.fed_initializers[0], bindings) + '\n' + error.what());
  }
}

bool InputSettings::needs_cache(const Model& model) const {
  return lacks_cache(bind_inputs(model, *this));
}

std::vector<Tensor> InputSettings::read(const Context& context, const Model& model,
                                        Session& session) const {
  const std::vector<Binding> bindings = bind_inputs(model, *this);
  const bool ties_cache = lacks_cache(bindings);
  std::string missing;
  for (const Binding& binding : bindings) {
    if (binding.file || (ties_cache && is_supplied(binding))) continue;
    missing += (missing.empty() ? "" : ", ") + input_text(binding.info);
  }
  if (!missing.empty()) throw Failure("missing " + missing + "; give each a file with -i");
  return read_or_make_up(context, model, session);
}

std::vector<Tensor> InputSettings::read_or_make_up(const Context& context, const Model& model,
                                                   Session& session, int64_t token_count) const {
  const std::vector<Binding> bindings = bind_inputs(model, *this);
  const bool ties_cache = lacks_cache(bindings);
  if (ties_cache) session.tie_cache();
  std::vector<Tensor> tensors(bindings.size());
  std::vector<std::optional<Shape>> given_shapes(bindings.size());
  NamedExtents extents;
  for (size_t i = 0; i < bindings.size(); ++i) {
    if (bindings[i].file) {
      const HostArray array = read_input(bindings[i], image);
      tensors[i] = to_tensor(context, array);
      given_shapes[i] = array.shape;
    } else if (bindings[i].shape) {
      given_shapes[i] = parse_extents(*bindings[i].shape);
      if (!given_shapes[i]) throw UsageError(quote(*bindings[i].shape) + " is not a shape");
    }
    if (given_shapes[i]) learn_extents(bindings[i].info, *given_shapes[i], extents);
  }
  for (size_t i = 0; i < bindings.size(); ++i) {
    if (bindings[i].file || (ties_cache && is_supplied(bindings[i]))) continue;
    weft_value_info info = bindings[i].info;
    if (ties_cache && info.role == WEFT_ROLE_TOKENS && info.shape[1] < 0)
      info.shape[1] = token_count;
    const Shape shape = given_shapes[i] ? *given_shapes[i] : default_shape(info, extents);
    tensors[i] = make_up(context, info.dtype ? info.dtype : WEFT_F32, shape);
  }
  return tensors;
}

}  // namespace weft::cli
