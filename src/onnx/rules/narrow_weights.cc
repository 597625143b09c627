// The ops of ONNX Runtime's own domain that take weights of a few bits, in blocks. Each makes them
// the operands of a Decode, by views alone where it can, so that they stay as the file has them.
#include "src/onnx/rules/narrow_weights.h"

#include <bit>

#include "src/onnx/import/rules.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/ops/elementwise.h"
#include "src/ops/encoding.h"
#include "src/ops/indexing.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

int64_t block_size_of(Node& node, std::optional<int64_t> fallback = std::nullopt) {
  constexpr int64_t kLargest = int64_t{1} << 30;
  const int64_t size = node.positive("block_size", fallback);
  if (size < 16 || size > kLargest || !std::has_single_bit(static_cast<uint64_t>(size))) {
    bad_model("block_size must be a power of 2 from 16 to 2^30, but is ", size);
  }
  return size;
}

Decode encoding_of(Node& node, std::optional<int64_t> usual_block = std::nullopt) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) {
    fail(Code::kUnsupported, "bits is ", bits, ", but only 2, 4 and 8 are supported");
  }
  return {static_cast<int>(bits), block_size_of(node, usual_block)};
}

// Files give these operands flat, or with any axes.
Value as_rows(Builder& b, const char* name, const Value& x, Extent rows, Extent columns) {
  check_shape(Shape{rows, columns}, name);
  if (x.count() != rows * columns) {
    invalid(name, " ", x.dims(), " should have ", rows, " rows of ", columns, " elements");
  }
  return reshape(b, x, {rows, columns});
}

// Zero points of u8 are packed as the codes are. Without any, it is the middle code.
Encoded packed_rows(Builder& b, const Decode& encoding, const Value& codes, const Value& scales,
                    const Value& zeros, Extent blocks) {
  const Extent rows = codes.dim(0);
  require_dtype("dequantize", "the scales", scales, DTypeSet::kFloats);
  Encoded x{encoding, codes, as_rows(b, "the scales", scales, rows, blocks)};
  if (!zeros) {
    x.zeros = scalar(b, DType::kF32, 1 << (encoding.bits - 1));
  } else if (zeros.dtype() == DType::kU8) {
    const Extent bytes = ceil_div(blocks, Extent(8 / encoding.bits));
    x.zeros =
        unpack_codes(b, as_rows(b, "the zero points", zeros, rows, bytes), encoding.bits, blocks);
  } else {
    x.zeros = as_rows(b, "the zero points", zeros, rows, blocks);
  }
  return x;
}

// x times the f32 weights, in the dtype of x.
Value apply_weights(Builder& b, const Value& x, const Value& weights, const Value& bias,
                    bool may_round) {
  require_dtype("matmul", "A", x, DTypeSet::kFloats);
  Value y = matmul(b, widen(b, x), weights, may_round);
  if (bias) {
    require_shape("matmul", "the bias", bias, {weights.dim(1)});
    y = add(b, y, widen(b, bias));
  }
  return narrow(b, y, x.dtype());
}

ReplayFn matmul_n_bits_rule(Node& node) {
  enum : uint8_t { kA, kB, kScales, kZeros, kGroups, kBias };
  constexpr int64_t kInt8Level = 4;
  const int64_t depth = node.positive("K");
  const int64_t columns = node.positive("N");
  const Decode encoding = encoding_of(node);
  const int64_t level = node.integer("accuracy_level", 0);
  if (level < 0 || level > kInt8Level) bad_model("accuracy_level ", level, " is not from 0 to 4");
  if (node.integer("weight_prepacked", 0) != 0) {
    fail(Code::kUnsupported, "weight_prepacked is set: those weights are laid out for CUDA");
  }
  node.mark_inputs(kB);
  return [=](Builder& b, Inputs in, Outputs out) {
    if (in[kB].count() == 0) {  // a projection that is left out
      out[0] =
          apply_weights(b, in[kA], full(b, DType::kF32, {depth, columns}, 0), in[kBias], false);
      return;
    }
    const int64_t blocks = ceil_div(depth, encoding.block);
    const int64_t bytes = checked_mul(blocks, encoding.block / 8 * encoding.bits, "K");
    Encoded x = packed_rows(b, encoding, as_rows(b, "B", in[kB], columns, bytes), in[kScales],
                            in[kZeros], blocks);
    if (in[kGroups]) {
      const Value groups = take(b, reshape(b, in[kGroups], {kInferDim}), 0, 0, depth);
      x.encoding.block = 1;
      x.scales = gather(b, x.scales, groups, 1);
      if (in[kZeros]) x.zeros = gather(b, x.zeros, groups, 1);
    }
    // ONNX Runtime rounds nothing for 2 bits, and weft is to be no less accurate.
    const bool may_round = level == kInt8Level && encoding.bits > 2;
    out[0] =
        apply_weights(b, in[kA], transpose(b, decode(b, x, depth), {1, 0}), in[kBias], may_round);
  };
}

// The levels of bitsandbytes' FP4 and NF4.
constexpr float kBnbLevels[2][16] = {
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, -0.0F, -1.0F / 192, -2.0F / 3, -1,
     -1.0F / 3, -0.5F, -1.0F / 6, -0.25F},
    {-1, -0.6961928009986877F, -0.5250730514526367F, -0.39491748809814453F, -0.28444138169288635F,
     -0.18477343022823334F, -0.09105003625154495F, 0, 0.07958029955625534F, 0.16093020141124725F,
     0.24611230194568634F, 0.33791524171829224F, 0.44070982933044434F, 0.5626170039176941F,
     0.7229568362236023F, 1}};

ReplayFn matmul_bnb4_rule(Node& node) {
  const Dims dims = {node.positive("N"), node.positive("K")};
  const int64_t count = checked_mul(dims[0], dims[1], "N times K");
  const int64_t block = block_size_of(node);
  const int64_t kind = node.integer("quant_type");
  if (kind != 0 && kind != 1) bad_model("quant_type must be 0 (FP4) or 1 (NF4), but is ", kind);
  const bool transposes = node.flag("transB", true);
  node.ignore("training_mode");
  node.mark_inputs(1);
  return [=](Builder& b, Inputs in, Outputs out) {
    // Blocks run on from row to row, and a byte has its first code in its high bits.
    const int64_t rows = dims[1] % block == 0 ? dims[0] : 1;
    const int64_t columns = count / rows;
    const Value bytes = as_rows(b, "B", in[1], rows, ceil_div(columns, 2));
    const Encoded x{{4, block},
                    binary(b, ElementOp::kOr, binary(b, ElementOp::kShiftLeft, bytes, 4.0),
                           binary(b, ElementOp::kShiftRight, bytes, 4.0)),
                    as_rows(b, "absmax", in[2], rows, ceil_div(columns, block)),
                    scalar(b, DType::kF32, 0),
                    vector_constant<float>(b, kBnbLevels[kind])};
    const Value weights = reshape(b, decode(b, x, columns), dims);
    out[0] =
        apply_weights(b, in[0], transposes ? transpose(b, weights, {1, 0}) : weights, {}, false);
  };
}

// Bytes that hold several codes along the last axis.
Value decode_bytes(Builder& b, const Decode& encoding, Inputs in, int axis) {
  const Value& data = in[0];
  const int last = data.rank() - 1;
  Shape dims = data.dims();
  dims[last] = dims[last] * (8 / encoding.bits);
  Shape blocks = dims;
  blocks[axis] = ceil_div(dims[axis], Extent(encoding.block));
  require_shape("dequantize", "the scales", in[2], blocks);
  if (axis != last) {
    const Value zeros = in[3] ? unpack_codes(b, in[3], encoding.bits, blocks[last])
                              : full(b, DType::kU8, blocks, 1 << (encoding.bits - 1));
    return decode_blocks(b, unpack_codes(b, data, encoding.bits, dims[last]), in[2], zeros, axis,
                         encoding.block);
  }
  const Value rows = reshape(b, data, {dims.product(0, last), data.dim(last)});
  return reshape(
      b, decode(b, packed_rows(b, encoding, rows, in[2], in[3], blocks[last]), dims[last]), dims);
}

// Unlike Gather, the op is defined to give zeros for an index out of range.
Value gather_or_zeros(Builder& b, const Value& table, const Value& indices, int64_t given_axis) {
  const int axis = resolve_axis("gather_axis", given_axis, table.rank());
  const Extent rows = table.dim(axis);
  const Value nearest =
      binary(b, ElementOp::kMinimum, binary(b, ElementOp::kMaximum, indices, -rows), rows - 1);
  const Value found = gather(b, table, nearest, axis);
  Value is_inside = binary(b, ElementOp::kEqual, nearest, indices);
  for (int later = axis + 1; later < table.rank(); ++later)
    is_inside = unsqueeze(b, is_inside, is_inside.rank());
  return where(b, is_inside, found, scalar(b, DType::kF32, 0));
}

ReplayFn gather_block_quantized_rule(Node& node) {
  const Decode encoding = encoding_of(node, 128);
  const int64_t gather_axis = node.integer("gather_axis", 0);
  const int64_t quantize_axis = node.integer("quantize_axis", 1);
  node.mark_inputs(2);
  return [=](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("quantize_axis", quantize_axis, in[0].rank());
    const Value table = narrow_integers_of(in[0].constant) != nullptr
                            ? decode_blocks(b, in[0], in[2], in[3], axis, encoding.block)
                            : decode_bytes(b, encoding, in, axis);
    out[0] = narrow(b, gather_or_zeros(b, table, in[1], gather_axis), in[2].dtype());
  };
}

}  // namespace

Value decode_blocks(Builder& b, const Value& codes, const Value& scales, const Value& zeros,
                    int axis, int64_t block) {
  const NarrowIntegers* const stored = narrow_integers_of(codes.constant);
  const int bits = stored != nullptr ? stored->bits : 8;
  const int last = codes.rank() - 1;
  Shape blocks = codes.dims();
  blocks[axis] = ceil_div(codes.dim(axis), Extent(block));
  const auto rows_of = [&](const Value& x) {
    const Value moved = move_axis(b, x, axis, last);
    return reshape(b, moved, {moved.dims().product(0, last), moved.dim(last)});
  };
  require_dtype("dequantize", "the scales", scales, DTypeSet::kFloats);
  require_shape("dequantize", "the scales", scales, blocks);
  // A code is never negative. Adding this to a signed integer flips its highest bit.
  const int offset = codes.dtype() == DType::kI8 ? 1 << (bits - 1) : 0;
  Encoded x{{bits, block}, {}, rows_of(scales), scalar(b, DType::kF32, offset)};
  if (zeros) {
    require_same_dtype("zero point", codes, zeros);
    require_shape("dequantize", "the zero points", zeros, blocks);
    x.zeros = add(b, cast(b, rows_of(zeros), DType::kF32), x.zeros);
  }
  if (stored != nullptr && axis == last && codes.dim(last) % (8 / bits) == 0) {
    const Shape dims = {x.scales.dim(0), codes.dim(last) / (8 / bits)};
    x.codes = reshape(b, Value::of(stored->bytes), dims);
    if (offset != 0)
      x.codes = binary(b, ElementOp::kXor, x.codes, bits == 4 ? double{0x88} : double{0xAA});
  } else {
    const Value raised = add(b, cast(b, codes, DType::kU8), static_cast<double>(offset));
    x.codes = pack_codes(b, rows_of(raised), bits);
  }
  const Value values = decode(b, x, codes.dim(axis));
  return move_axis(b, reshape(b, values, move_axis(b, codes, axis, last).dims()), last, axis);
}

RuleFamily narrow_weight_rules() {
  static constexpr Rule kRules[] = {
      {"com.microsoft.GatherBlockQuantized", 1, 3, 4, 1, gather_block_quantized_rule,
       "Integer data."},
      {"com.microsoft.MatMulBnb4", 1, 3, 3, 1, matmul_bnb4_rule},
      {"com.microsoft.MatMulNBits", 1, 3, 6, 1, matmul_n_bits_rule, "2, 4 and 8 bits."},
  };
  return {"ONNX Runtime's narrow weights", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
