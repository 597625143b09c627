// Recognises the files that people mistake for ONNX models.
#pragma once

#include "src/onnx/source.h"

namespace weft::onnx {

// "a GGUF model", say; null if the first bytes are not those of a known format.
const char* other_file_kind(const Source& source);

}  // namespace weft::onnx
