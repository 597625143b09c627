// Names the files that people give by mistake, for the message of a reader that has failed.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

struct FileKind {
  std::string text;  // "a gzip archive; unpack it first"
  bool is_foreign_model = false;
};

inline constexpr size_t kFileHeadBytes = 512;

// `head` is the file's first kFileHeadBytes, or all of a shorter one. ONNX files have no signature,
// and give nothing.
std::optional<FileKind> file_kind(std::string_view head);

}  // namespace weft
