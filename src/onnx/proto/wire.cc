#include "src/onnx/proto/wire.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are read without byte swaps");

constexpr int64_t kWindowBytes = 8 << 10;

constexpr auto kVarint = static_cast<uint32_t>(protozero::pbf_wire_type::varint);
constexpr auto kFixed64 = static_cast<uint32_t>(protozero::pbf_wire_type::fixed64);
constexpr auto kDelimited = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
constexpr auto kFixed32 = static_cast<uint32_t>(protozero::pbf_wire_type::fixed32);

}  // namespace

std::string_view ReadWindow::view(ByteRange range) {
  if (range.offset < held_.offset || range.end() > held_.end()) {
    const int64_t ahead = std::min(kWindowBytes, source_.bytes() - range.offset);
    const ByteRange wanted{range.offset, std::max(range.bytes, ahead)};
    held_ = {};
    buffer_.resize(static_cast<size_t>(wanted.bytes));
    source_.read(wanted, buffer_.data());
    held_ = wanted;
  }
  return {buffer_.data() + (range.offset - held_.offset), static_cast<size_t>(range.bytes)};
}

void Message::fail_damaged(const char* reason) const {
  fail(Code::kInvalidModel, "truncated or damaged: ", reason, " near byte ", position_, " of ",
       window_.source().bytes());
}

uint64_t Message::read_varint(int64_t& position, int64_t end) const {
  const std::string_view bytes =
      window_.view({position, std::min<int64_t>(protozero::max_varint_length, end - position)});
  const char* cursor = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&cursor, bytes.data() + bytes.size());
    position += cursor - bytes.data();
    return value;
  } catch (const protozero::exception&) {
    fail_damaged("a number does not end");
  }
}

Parts Message::parts() const {
  Parts all = {part_};
  all.insert(all.end(), later_parts_.begin(), later_parts_.end());
  return all;
}

bool Message::next() {
  while (position_ == part_.end()) {
    if (later_parts_.empty()) return false;
    part_ = later_parts_.front();
    later_parts_ = later_parts_.subspan(1);
    position_ = part_.offset;
  }
  const uint64_t tag = read_varint(position_, part_.end());
  if (tag < 8 || tag > UINT32_MAX) fail_damaged("a field has no valid number");
  field_ = static_cast<uint32_t>(tag >> 3);
  wire_type_ = tag & 7;
  const int64_t start = position_;
  uint64_t length = 0;
  switch (wire_type_) {
    case kVarint:
      varint_ = read_varint(position_, part_.end());
      value_ = {start, position_ - start};
      return true;
    case kFixed64: length = 8; break;
    case kFixed32: length = 4; break;
    case kDelimited: length = read_varint(position_, part_.end()); break;
    default: fail_damaged("a field has an unknown encoding");
  }
  if (length > static_cast<uint64_t>(part_.end() - position_)) {
    fail_damaged("a field runs past the end");
  }
  value_ = {position_, static_cast<int64_t>(length)};
  position_ = value_.end();
  return true;
}

void Message::require_wire_type(uint32_t type) const {
  if (wire_type_ != type) fail_damaged("a field has the wrong encoding");
}

int64_t Message::integer() const {
  require_wire_type(kVarint);
  return static_cast<int64_t>(varint_);
}

float Message::real() const {
  require_wire_type(kFixed32);
  float value = 0;
  std::memcpy(&value, window_.view(value_).data(), sizeof value);
  return value;
}

ByteRange Message::bytes() const {
  require_wire_type(kDelimited);
  return value_;
}

std::string Message::text() const { return std::string(window_.view(bytes())); }

void Message::for_each_integer(FunctionRef<void(int64_t)> visit) const {
  if (wire_type_ != kDelimited) return visit(integer());
  for (int64_t position = value_.offset; position < value_.end();) {
    visit(static_cast<int64_t>(read_varint(position, value_.end())));
  }
}

ByteRange Message::fixed_values(int64_t element_bytes) const {
  if (wire_type_ != kDelimited) require_wire_type(element_bytes == 4 ? kFixed32 : kFixed64);
  if (value_.bytes % element_bytes != 0) fail_damaged("a list ends inside a number");
  return value_;
}

}  // namespace weft::onnx
