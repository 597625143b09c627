// A file is the magic, a version, a header's length, the header and the values. The header is a
// Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "npy.h"

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <optional>

#include "text.h"

namespace weft::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
constexpr char kForeignOrder = kNativeOrder == '<' ? '>' : '<';

struct TypeCode {
  weft_dtype dtype;
  const char* code;
};
constexpr TypeCode kTypeCodes[] = {
    {WEFT_F32, "f4"}, {WEFT_F64, "f8"}, {WEFT_F16, "f2"},  {WEFT_BF16, "V2"}, {WEFT_I8, "i1"},
    {WEFT_U8, "u1"},  {WEFT_I16, "i2"}, {WEFT_U16, "u2"},  {WEFT_I32, "i4"},  {WEFT_U32, "u4"},
    {WEFT_I64, "i8"}, {WEFT_U64, "u8"}, {WEFT_BOOL, "b1"},
};

struct Header {
  std::string_view descr;
  bool fortran_order = false;
  Shape shape;
};

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Failure("it holds records with named fields, not plain numbers");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else if (key == "shape") {
        shape = tuple();
      } else {
        damaged();
      }
      accept(",");
    }
    if (!descr || !fortran_order || !shape) damaged();
    return {*descr, *fortran_order, *shape};
  }

 private:
  [[noreturn]] void damaged() const {
    throw Failure("the .npy header is damaged at " + quote(rest_.substr(0, 20)));
  }

  void skip_spaces() { take(rest_.find_first_not_of(" \t\r\n")); }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    take(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }

  std::string_view string() {
    const char* mark = accept("'") ? "'" : accept("\"") ? "\"" : nullptr;
    if (!mark) damaged();
    const std::string_view text = take(rest_.find(mark));
    expect(mark);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      const auto extent = parse_count(take(rest_.find_first_not_of("0123456789")));
      if (!extent) damaged();
      shape.push_back(*extent);
      accept("L");  // Python 2 marks long integers so.
      accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

// Removes everything before the values from `bytes`.
Header take_header(std::string_view& bytes) {
  const auto take = [&bytes](size_t count) {
    if (bytes.size() < count) throw Failure("the .npy header is cut short");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  take(kMagic.size());
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) throw Failure(format(".npy version %d is not known", version));
  const std::string_view length_field = take(version == 1 ? 2 : 4);
  size_t length = 0;
  for (size_t i = length_field.size(); i-- > 0;) length = length << 8 | (length_field[i] & 0xFF);
  return HeaderParser(take(length)).parse();
}

weft_dtype parse_dtype(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const TypeCode& type : kTypeCodes) {
    if (code == type.code) return type.dtype;
  }
  throw Failure("its dtype, " + quote(descr) +
                ", is not a float, an integer or a bool that weft has");
}

void swap_bytes(HostArray& array) {
  const size_t element_bytes = weft_dtype_size(array.dtype);
  for (size_t i = 0; i < array.size(); ++i) {
    char* element = array.bytes.data() + i * element_bytes;
    std::reverse(element, element + element_bytes);
  }
}

// Values in Fortran order are the row-major values of the transpose.
HostArray from_fortran_order(HostArray array) {
  std::reverse(array.shape.begin(), array.shape.end());
  std::vector<int32_t> reversed_axes;
  for (size_t axis = array.shape.size(); axis-- > 0;) reversed_axes.push_back(axis);
  HostOps ops;
  return ops.read(
      weft_transpose(ops.scope(), ops.constant(array), reversed_axes.data(), reversed_axes.size()));
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(kMagic); }

HostArray parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  HostArray array{parse_dtype(header.descr), header.shape};
  const size_t expected_bytes = byte_size(array.dtype, array.shape);
  if (bytes.size() != expected_bytes) {
    throw Failure(format("the file is %s: %s takes %zu bytes, but %zu follow the header",
                         bytes.size() < expected_bytes ? "cut short" : "too long",
                         array.type().c_str(), expected_bytes, bytes.size()));
  }
  array.bytes = bytes;
  if (header.descr.starts_with(kForeignOrder)) swap_bytes(array);
  if (array.dtype == WEFT_BOOL) {
    for (char& value : array.bytes) value = value != 0;
  }
  if (header.fortran_order && array.shape.size() > 1) return from_fortran_order(std::move(array));
  return array;
}

std::string write_npy(const HostArray& array) {
  const TypeCode* type = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                      [&](const TypeCode& t) { return t.dtype == array.dtype; });
  std::string extents;
  for (const int64_t extent : array.shape) {
    extents += format("%s%" PRId64, extents.empty() ? "" : ", ", extent);
  }
  if (array.shape.size() == 1) extents += ',';
  const char order = weft_dtype_size(array.dtype) == 1 ? '|' : kNativeOrder;
  std::string header = format("{'descr': '%c%s', 'fortran_order': False, 'shape': (%s), }", order,
                              type->code, extents.c_str());

  constexpr size_t kAlignment = 64;
  const size_t unpadded_bytes = kMagic.size() + 4 + header.size() + 1;
  header.append((kAlignment - unpadded_bytes % kAlignment) % kAlignment, ' ');
  header += '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return file + header + array.bytes;
}

}  // namespace weft::cli
