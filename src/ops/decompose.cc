#include "src/ops/decompose.h"

#include "src/ir/visit.h"
#include "src/ops/attention.h"
#include "src/ops/batch_statistics.h"
#include "src/ops/encoding.h"
#include "src/ops/frame.h"
#include "src/ops/indexing.h"
#include "src/ops/standardize.h"

namespace weft::ops {
namespace {

struct Decomposer {
  using Results = std::vector<Value>;

  Results operator()(const Attention& op) const { return {plain_attention(b, op, in)}; }
  Results operator()(const Norm& op) const { return {plain_norm(b, op, in)}; }
  Results operator()(const Rotary& op) const { return {plain_rotary(b, op, in)}; }
  Results operator()(const WriteRows& op) const {
    return {plain_write_rows(b, op, in, type.dims[op.axis])};
  }
  Results operator()(const CheckRange& /*op*/) const { return {plain_check_range(b, in)}; }
  Results operator()(const Decode& op) const { return {plain_decode(b, op, in, type.dims[1])}; }
  Results operator()(const Frame& op) const { return {plain_frame(b, op, in, type)}; }
  Results operator()(const Moments& /*op*/) const { return plain_moments(b, in[0]); }
  Results operator()(const BatchNorm& op) const { return {plain_batch_norm(b, in, op.epsilon)}; }
  Results operator()(const BatchNormGrad& op) const {
    return plain_batch_norm_gradients(b, in, op.epsilon);
  }
  template <class Op>
  Results operator()(const Op& /*op*/) const {
    return {};
  }

  Builder& b;
  std::span<const Value> in;
  const ValueType& type;
};

}  // namespace

std::vector<Value> decompose(Builder& b, const Primitive& op, std::span<const Value> inputs,
                             const ValueType& type) {
  return visit_kind(Decomposer{b, inputs, type}, op);
}

}  // namespace weft::ops
