#include "src/ops/decompose.h"

#include "src/core/parts.h"
#include "src/ops/attention.h"
#include "src/ops/batch_statistics.h"
#include "src/ops/encoding.h"
#include "src/ops/frame.h"
#include "src/ops/indexing.h"
#include "src/ops/standardize.h"

namespace weft::ops {
namespace {

template <class Op>
[[gnu::always_inline]] inline const Op* get_within(Part part, const Primitive& op) {
  const Op* found = std::get_if<Op>(&op);
  if (found != nullptr) require_part(part);
  return found;
}

}  // namespace

std::vector<Value> decompose(Builder& b, const Primitive& primitive, std::span<const Value> in,
                             const ValueType& type) {
  if (const auto* op = get_within<Attention>("attention", primitive)) {
    return {plain_attention(b, *op, in)};
  }
  if (const auto* op = get_within<Norm>("layers", primitive)) return {plain_norm(b, *op, in)};
  if (const auto* op = get_within<Rotary>("layers", primitive)) return {plain_rotary(b, *op, in)};
  if (const auto* op = get_within<WriteRows>("attention", primitive)) {
    return {plain_write_rows(b, *op, in, type.dims[op->axis])};
  }
  if (get_within<CheckRange>("attention", primitive)) return {plain_check_range(b, in)};
  if (const auto* op = get_within<Decode>("codes", primitive)) {
    return {plain_decode(b, *op, in, type.dims[1])};
  }
  if (const auto* op = get_within<Frame>("camera", primitive)) {
    return {plain_frame(b, *op, in, type)};
  }
  if (get_within<Moments>("moments", primitive)) return plain_moments(b, in[0]);
  if (const auto* op = get_within<BatchNorm>("moments", primitive)) {
    return {plain_batch_norm(b, in, op->epsilon)};
  }
  if (const auto* op = get_within<BatchNormGrad>("gradients", primitive)) {
    return plain_batch_norm_gradients(b, in, op->epsilon);
  }
  return {};
}

}  // namespace weft::ops
