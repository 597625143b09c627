#include "src/core/error.h"

#include <charconv>

#include "src/core/shape.h"

namespace weft {
namespace {

template <class T>
void append_number(std::string& out, T value) {
  char digits[32];
  out.append(digits, std::to_chars(digits, digits + sizeof digits, value).ptr);
}

void append_dims(std::string& out, const Dims& dims) {
  out += '[';
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (axis > 0) out += ',';
    append_number(out, dims[axis]);
  }
  out += ']';
}

// The length of the printable UTF-8 character that starts `text`, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  uint32_t point = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    point = point << 6 | (next & 0x3fU);
  }
  // Two-byte characters below 0xa0 are the C1 controls; other low values are overlong forms.
  constexpr uint32_t kLowest[] = {0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = point >= 0xd800 && point < 0xe000;
  return point >= kLowest[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string out;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0) out += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    out += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

namespace message {
namespace {

template <class T>
const T& pointee(Word word) {
  return *static_cast<const T*>(word.pointer);
}

void append(std::string& out, Kind kind, Word word) {
  switch (kind) {
    case Kind::kEnd: break;
    case Kind::kCString: out += &pointee<char>(word); break;
    case Kind::kString: out += pointee<std::string>(word); break;
    case Kind::kView: out += pointee<std::string_view>(word); break;
    case Kind::kQuoted: out += '\'' + printable(pointee<std::string_view>(word)) + '\''; break;
    case Kind::kDType: out += name_of(static_cast<DType>(word.integer)); break;
    case Kind::kDims: append_dims(out, pointee<Dims>(word)); break;
    case Kind::kDesc:
      out += name_of(pointee<TensorDesc>(word).dtype);
      append_dims(out, pointee<TensorDesc>(word).dims);
      break;
    case Kind::kDouble: append_number(out, word.real); break;
    case Kind::kFloat: append_number(out, static_cast<float>(word.real)); break;
    case Kind::kSigned: append_number(out, static_cast<int64_t>(word.integer)); break;
    case Kind::kUnsigned: append_number(out, word.integer); break;
  }
}

}  // namespace

std::string join(const Kind* kinds, const Word* words) {
  std::string out;
  for (size_t i = 0; kinds[i] != Kind::kEnd; ++i) append(out, kinds[i], words[i]);
  return out;
}

void raise(Code code, const Kind* kinds, const Word* words) {
  throw Error(code, join(kinds, words));
}

}  // namespace message
}  // namespace weft
