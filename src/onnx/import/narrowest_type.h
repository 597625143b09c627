// The coarsest type that a model rounds its values to. It says how far two right results may
// differ.
#pragma once

namespace weft::onnx {

struct ModelProto;

// Under this key it is among a loaded model's metadata.
inline constexpr const char* kNarrowestTypeKey = "weft.narrowest_type";

// "int8", "bf16", "f16" or "int16"; null if nothing is coarser than f32. Integers count only where
// the model quantises to them: pixels, indices and dequantised weights are exact.
const char* narrowest_type(const ModelProto& model);

}  // namespace weft::onnx
