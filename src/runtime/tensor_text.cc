#include "src/runtime/tensor_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "src/core/error.h"
#include "src/runtime/literal.h"

namespace weft {
namespace {

// The shortest decimal that rounds to the same 16-bit float.
std::string format_half(DType dtype, double value) {
  const auto round = dtype == DType::kF16 ? to_f16 : to_bf16;
  for (int precision = 1;; ++precision) {
    char digits[32];
    const char* end =
        std::to_chars(digits, std::end(digits), value, std::chars_format::general, precision).ptr;
    double shortened = 0;
    std::from_chars(digits, end, shortened);
    if (round(shortened) == round(value)) return cat(shortened);
  }
}

std::string format_element(DType dtype, const std::byte* element) {
  if (is_float(dtype)) {
    const double value = load_as_double(dtype, element);
    if (std::isnan(value)) return "nan";
    if (dtype == DType::kF32) return cat(static_cast<float>(value));
    return is_half(dtype) ? format_half(dtype, value) : cat(value);
  }
  const int64_t value = load_as_int64(dtype, element);
  if (dtype == DType::kBool) return value != 0 ? "true" : "false";
  return dtype == DType::kU64 ? cat(static_cast<uint64_t>(value)) : cat(value);
}

void append_values(std::string& text, const Tensor& host, int axis, int64_t offset) {
  if (axis == host.rank()) {
    text += format_element(host.dtype(), host.data() + offset * size_of(host.dtype()));
    return;
  }
  text += '{';
  for (int64_t i = 0; i < host.dims()[axis]; ++i) {
    if (i > 0) text += ", ";
    append_values(text, host, axis + 1, offset + i * host.desc.strides[axis]);
  }
  text += '}';
}

}  // namespace

std::string format_tensor(const Engine& engine, const Tensor& tensor, bool with_layout,
                          int64_t max_bytes) {
  // Even a tensor without elements prints a pair of braces for each index before its empty axis.
  const Dims& dims = tensor.dims();
  const int64_t items =
      dims.product(0, static_cast<int>(std::ranges::find(dims, 0) - dims.begin()));
  if (items > max_bytes / 3) {
    fail(Code::kOutOfMemory, "format: the text of ", tensor.desc, " would pass the memory limit");
  }
  std::string text = cat(tensor.desc);
  if (with_layout) {
    const std::string axes = cat(minor_to_major_of(tensor.desc));
    text += '{' + axes.substr(1, axes.size() - 2) + '}';
  }
  text += ' ';
  append_values(text, to_host(engine, tensor), 0, 0);
  return text;
}

}  // namespace weft
