// Walks protocol buffer messages that need not be in memory. protozero's own reader wants a whole
// message at once; this one decodes each field's header through a small window on the source, so
// stepping over a gigabyte of weights reads none of them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/core/function_ref.h"
#include "src/onnx/proto/source.h"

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

// Where the parts of one message lie. A field that holds a single message may occur many times, and
// protobuf merges those by reading one after the other.
using Parts = std::vector<ByteRange>;

// Malformed input fails with Code::kInvalidModel.
class Message {
 public:
  Message(ReadWindow& window, ByteRange range)
      : window_(window), part_(range), position_(range.offset) {}
  // Borrows the list.
  Message(ReadWindow& window, std::span<const ByteRange> parts)
      : window_(window), later_parts_(parts) {}

  // Steps to the next field; false at the end.
  bool next();
  uint32_t field() const { return field_; }
  // Those from the current one on.
  Parts parts() const;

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
  ByteRange part_;
  std::span<const ByteRange> later_parts_;
  int64_t position_ = 0;
  uint32_t field_ = 0;
  uint32_t wire_type_ = 0;
  uint64_t varint_ = 0;
  ByteRange value_;
};

}  // namespace weft::onnx
