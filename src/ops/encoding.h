// Weights that are stored as narrow codes, with a scale for each block of them.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// The operands of a Decode. Scales and zeros may have any dtype, and levels may be absent.
struct Encoded {
  Decode encoding;
  Value codes;
  Value scales;
  Value zeros;
  Value levels;
};
// f32 [N, columns].
Value decode(Builder& b, const Encoded& x, Extent columns);

// u8 [..., bytes] -> u8 [..., count]: the first codes of `bits` bits in each row, low ones first.
Value unpack_codes(Builder& b, const Value& bytes, int bits, Extent count);
// The inverse. The last byte of each row is filled up with zeros.
Value pack_codes(Builder& b, const Value& codes, int bits);

// For `decompose`.
Value plain_decode(Builder& b, const Decode& op, std::span<const Value> inputs, Extent columns);

}  // namespace weft::ops
