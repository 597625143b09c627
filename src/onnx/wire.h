// Walks protocol buffer messages that need not be in memory. protozero's own reader wants a whole
// message at once; this one decodes each field's header through a small window on the source, so
// stepping over a gigabyte of weights reads none of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/core/function_ref.h"
#include "src/onnx/source.h"

namespace weft::onnx {

class ReadWindow {
 public:
  explicit ReadWindow(const Source& source) : source_(source) {}
  const Source& source() const { return source_; }
  // The bytes of a range inside the source; valid until the next call.
  std::string_view view(ByteRange range);

 private:
  const Source& source_;
  std::vector<char> buffer_;
  ByteRange held_;
};

// Malformed input fails with Code::kInvalidModel.
class Message {
 public:
  Message(ReadWindow& window, ByteRange range)
      : window_(window), whole_(range), position_(range.offset) {}

  // Steps to the next field; false at the end.
  bool next();
  uint32_t field() const { return field_; }
  ByteRange whole() const { return whole_; }

  // The current field as each type.
  int64_t integer() const;
  float real() const;
  std::string text() const;
  ByteRange bytes() const;
  Message message() const { return {window_, bytes()}; }

  // The values that the current field adds to a repeated one, packed or not.
  void for_each_integer(FunctionRef<void(int64_t)> visit) const;
  // Where they lie, for floats of `element_bytes`.
  ByteRange fixed_values(int64_t element_bytes) const;
  // The size of the field's value in the source.
  int64_t value_bytes() const { return value_.bytes; }

 private:
  uint64_t read_varint(int64_t& position, int64_t end) const;
  void require_wire_type(uint32_t type) const;
  [[noreturn]] void fail_damaged(const char* reason) const;

  ReadWindow& window_;
  ByteRange whole_;
  int64_t position_;
  uint32_t field_ = 0;
  uint32_t wire_type_ = 0;
  uint64_t varint_ = 0;
  ByteRange value_;
};

}  // namespace weft::onnx
