// Small ONNX files with what single-op cases lack: control flow, functions, fusions and each way of
// storing a tensor. conformance_seeds.py adds cases for every op.
#pragma once

#include "tests/fuzz/target.h"

namespace weft_fuzz {

// The external data that some seeds name.
inline constexpr const char* kExternalFile = "weights.bin";
inline constexpr size_t kExternalBytes = 2048;

Seeds onnx_model_seeds();
Seeds onnx_tensor_seeds();

}  // namespace weft_fuzz
