#include "src/core/error.h"

#include <utf8/unchecked.h>

#include <algorithm>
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
  constexpr size_t kLongestBytes = 4;
  const char* next = text.data();
  if (utf8::find_invalid(next, next + std::min(text.size(), kLongestBytes)) == next) return 0;
  const uint32_t point = utf8::unchecked::next(next);
  const bool is_control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  return is_control ? 0 : static_cast<size_t>(next - text.data());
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
