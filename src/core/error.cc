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

void Piece::append_to(std::string& out) const {
  const auto* chars = static_cast<const char*>(pointer_);
  const auto length = static_cast<size_t>(number_);
  switch (kind_) {
    case Kind::kText: out.append(chars, length); break;
    case Kind::kQuoted: out += '\'' + printable({chars, length}) + '\''; break;
    case Kind::kDims: append_dims(out, *static_cast<const Dims*>(pointer_)); break;
    case Kind::kDesc:
      out += name_of(static_cast<const TensorDesc*>(pointer_)->dtype);
      append_dims(out, static_cast<const TensorDesc*>(pointer_)->dims);
      break;
    case Kind::kDouble: append_number(out, *static_cast<const double*>(pointer_)); break;
    case Kind::kFloat: append_number(out, *static_cast<const float*>(pointer_)); break;
    case Kind::kSigned: append_number(out, static_cast<int64_t>(number_)); break;
    case Kind::kUnsigned: append_number(out, number_); break;
  }
}

std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.append_to(out);
  return out;
}

void throw_pieces(Code code, std::initializer_list<Piece> pieces) {
  throw Error(code, join_pieces(pieces));
}

}  // namespace weft
