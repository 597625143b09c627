#include "src/ops/encoding.h"

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {

Value decode(Builder& b, const Encoded& x, Extent columns) {
  const auto [bits, block] = x.encoding;
  require_rank("decode", "the codes", x.codes.dims(), 2);
  const Extent rows = x.codes.dim(0);
  if (x.codes.dtype() != DType::kU8 || x.codes.dim(1) < ceil_div(columns, Extent(8 / bits))) {
    invalid("decode: ", x.codes.type(), " does not hold rows of ", columns, " codes of ", bits,
            " bits");
  }
  const Shape blocks = {rows, ceil_div(columns, Extent(block))};
  require_shape("decode", "the scales", x.scales, blocks);
  const bool has_one_zero = x.zeros.count() == 1;
  if (!has_one_zero) require_shape("decode", "the zero points", x.zeros, blocks);
  std::vector inputs = {x.codes, cast(b, x.scales, DType::kF32),
                        cast(b, has_one_zero ? reshape(b, x.zeros, {1, 1}) : x.zeros, DType::kF32)};
  if (x.levels) {
    require_shape("decode", "the levels", x.levels, {int64_t{1} << bits});
    inputs.push_back(cast(b, x.levels, DType::kF32));
  }
  return b.emit(x.encoding, pointers_to(inputs), DType::kF32, {rows, columns});
}

Value unpack_codes(Builder& b, const Value& bytes, int bits, Extent count) {
  const int last = bytes.rank() - 1;
  if (bits == 8) return take(b, bytes, last, 0, count);
  std::vector<Value> places;
  for (int shift = 0; shift < 8; shift += bits) {
    const Value shifted = binary(b, ElementOp::kShiftRight, bytes, static_cast<double>(shift));
    places.push_back(binary(b, ElementOp::kAnd, shifted, (1 << bits) - 1.0));
  }
  return take(b, merge_axes(b, stack(b, places, -1), last, last + 2), last, 0, count);
}

Value pack_codes(Builder& b, const Value& codes, int bits) {
  if (bits == 8) return codes;
  const int last = codes.rank() - 1;
  const int64_t per_byte = 8 / bits;
  const Extent bytes = ceil_div(codes.dim(last), Extent(per_byte));
  const Value padded = pad_axis(b, codes, last, 0, bytes * per_byte - codes.dim(last));
  const Value places = split_axis(b, padded, last, {bytes, per_byte});
  Value packed = pick(b, places, last + 1, 0);
  for (int64_t place = 1; place < per_byte; ++place) {
    const auto weight = static_cast<double>(1 << (place * bits));
    packed = add(b, packed, mul(b, pick(b, places, last + 1, place), weight));
  }
  return packed;
}

Value plain_decode(Builder& b, const Decode& op, std::span<const Value> inputs, Extent columns) {
  const auto spread = [&](const Value& blocks) {
    if (blocks.dim(1) == 1) return blocks;
    return take(b, repeat(b, blocks, 1, op.block), 1, 0, columns);
  };
  const Value codes = unpack_codes(b, inputs[0], op.bits, columns);
  const Value levels = inputs.size() > 3 ? gather(b, inputs[3], cast(b, codes, DType::kI32), 0)
                                         : cast(b, codes, DType::kF32);
  return mul(b, sub(b, levels, spread(inputs[2])), spread(inputs[1]));
}

}  // namespace weft::ops
