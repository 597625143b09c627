// The header of a safetensors file: JSON that gives each tensor's dtype, shape and place.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/core/shape.h"

namespace weft::safetensors {

inline constexpr int64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

struct Entry {
  TensorDesc desc;
  int64_t offset_bytes = 0;  // from the end of the header
};

struct Header {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Entry> entries;
};

// "F32", "BOOL" and so on.
std::string_view dtype_code(DType dtype);

// Padded so that the data starts at a multiple of 8 bytes.
std::string format_header(const Header& header);
// Fails unless the entries cover `data_bytes` exactly, without overlap.
Header parse_header(std::string_view json, int64_t data_bytes);

}  // namespace weft::safetensors
