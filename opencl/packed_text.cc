#include "opencl/packed_text.h"

#include <memory>

#include "opencl/source.h"

namespace weft::opencl {
namespace {

std::string unpack(std::span<const uint8_t> packed) {
  std::string text;
  for (size_t next = 0; next < packed.size();) {
    const size_t first = packed[next++];
    if (first < 128) {
      text += static_cast<char>(first);
      continue;
    }
    const size_t distance = (first & 1) << 16 | size_t{packed[next]} << 8 | packed[next + 1];
    next += 2;
    for (size_t left = (first >> 1 & 63) + 4; left > 0; --left)
      text += text[text.size() - distance];
  }
  return text;
}

}  // namespace

std::string_view kernel_file(std::string_view name) {
  // Never destroyed, since a host's own statics may use a device as they go.
  static const std::string* const kText =
      std::make_unique<std::string>(unpack(packed_kernel_files())).release();
  const std::string_view files = *kText;
  const std::string heading = std::string(1, '\0').append(name).append(1, '\0');
  const size_t found = files.find(heading);
  if (found == std::string_view::npos)
    fail(Code::kInternal, "opencl: no kernel file is named ", name);
  const std::string_view rest = files.substr(found + heading.size());
  return rest.substr(0, rest.find('\0'));
}

}  // namespace weft::opencl
