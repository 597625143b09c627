// Changes ONNX messages field by field, so that the result still parses and reaches the ops.
#pragma once

#include <string>
#include <string_view>

namespace weft_fuzz {

// These borrow fields, nodes and whole graphs from the inputs of earlier calls.
std::string mutate_onnx_model(std::string_view bytes, unsigned seed);
std::string mutate_onnx_tensor(std::string_view bytes, unsigned seed);

}  // namespace weft_fuzz
