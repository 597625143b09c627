// Where trainable variables come from: an initialiser, or a loaded model's weights.
#pragma once

#include <string>

#include "src/runtime/model.h"
#include "src/runtime/recording.h"

namespace weft::train {

// The values are those of the C API.
enum class Initializer : uint8_t { kConstant, kUniform, kNormal, kHe, kGlorot };

// Fails for an empty name, or one that starts as the library's own do.
void check_variable_name(const char* op, std::string_view name);

struct ParameterSpec {
  std::string name;
  TensorDesc desc;
  Initializer initializer = Initializer::kConstant;
  float scale = 0;
  Role role = Role::kTrainable;
};
// The index of the variable, which is added if the set lacks it.
size_t ensure_parameter(const char* op, VariableSet& set, const ParameterSpec& spec);

// A pattern with a wildcard makes only parameters trainable.
void add_weights(VariableSet& set, const Model& model, std::string_view pattern);

// A model like `model`, but that reads each weight that the set has from there.
ModelPtr with_variables(const ModelPtr& model, const VariableSetPtr& set);

}  // namespace weft::train
