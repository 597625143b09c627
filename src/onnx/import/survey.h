// What a file holds, in all its graphs and functions.
#pragma once

#include <string>

namespace weft::onnx {

struct ModelProto;

// Under this key the narrowest type is among a loaded model's metadata.
inline constexpr const char* kNarrowestTypeKey = "weft.narrowest_type";

struct Survey {
  // The coarsest type that it rounds to, which says how far two right results may differ: "int8",
  // "bf16", "f16" or "int16"; null if nothing is coarser than f32. Integers count only where the
  // model quantises to them: pixels, indices and dequantised weights are exact.
  const char* narrowest_type = nullptr;
  // Its ops and dtypes, sorted, one a line. tools/trim/parts.py finds the same.
  std::string needs;
};
Survey survey_of(const ModelProto& model);

}  // namespace weft::onnx
