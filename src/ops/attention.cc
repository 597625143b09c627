#include "src/ops/attention.h"

#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {

AttentionStages attention(Builder& b, const Value& q, const Value& k, const Value& v,
                          const Value& bias, double scale, double softcap) {
  for (const Value* operand : {&q, &k, &v}) {
    require_rank("attention", "each of q, k and v", operand->dims(), 4);
    require_dtype("attention", "each of q, k and v", *operand, DTypeSet::kFloats);
  }
  if (k.dims().slice(0, 3) != v.dims().slice(0, 3) || q.dim(0) != k.dim(0) ||
      q.dim(3) != k.dim(3) || k.dim(1) == 0 || q.dim(1) % k.dim(1) != 0) {
    invalid("attention: q ", q.dims(), ", k ", k.dims(), " and v ", v.dims(), " do not agree");
  }
  // The queries of all heads that share a key head are the rows of one matrix.
  const auto by_key_head = [&](const Value& x) {
    return reshape(b, x, {x.dim(0), k.dim(1), x.dim(1) / k.dim(1) * x.dim(2), x.dim(3)});
  };
  const auto by_query_head = [&](const Value& x) {
    return reshape(b, x, {q.dim(0), q.dim(1), q.dim(2), x.dim(3)});
  };
  AttentionStages stages;
  stages.scores =
      by_query_head(matmul(b, by_key_head(mul(b, q, scale)), transpose(b, k, {0, 1, 3, 2})));
  stages.capped = stages.scores;
  if (softcap > 0) {
    stages.capped = mul(b, unary(b, ElementOp::kTanh, div(b, stages.scores, softcap)), softcap);
  }
  stages.biased = bias ? add(b, stages.capped, bias) : stages.capped;
  require_shape("attention", "the scores with the bias", stages.biased, stages.scores.dims());
  stages.weights = softmax(b, stages.biased, 3);
  if (bias) {
    const Value highest = reduce(b, ReduceOp::kMax, expand_rank(b, bias, 4), axis_bit(3), true);
    const Value sees_nothing = binary(b, ElementOp::kEqual, highest, -INFINITY);
    stages.weights = where(b, sees_nothing, scalar(b, q.dtype(), 0), stages.weights);
  }
  stages.output = by_query_head(matmul(b, by_key_head(stages.weights), v));
  return stages;
}

LinearAttentionResults linear_attention(Builder& b, const LinearAttentionOperands& in,
                                        bool keeps_states) {
  const char* op = "linear_attention";
  constexpr int64_t kMaxUnrolledPositions = 256;
  const Extent batch = in.k.dim(0);
  const int64_t heads = in.k.dim(1);
  const int64_t length = in.k.dim(2);
  require_shape(op, "q", in.q, {batch, in.q.dim(1) / heads * heads, length, in.k.dim(3)});
  require_shape(op, "v", in.v, {batch, heads, length, in.v.dim(3)});
  require_shape(op, "the state", in.state, {batch, heads, in.k.dim(3), in.v.dim(3)});
  if (length > kMaxUnrolledPositions) b.require_eager();

  const Value queries = split_axis(b, in.q, 1, {heads, in.q.dim(1) / heads});
  LinearAttentionResults results;
  std::vector<Value> outputs;
  Value state = in.state;
  for (int64_t position = 0; position < length; ++position) {
    const auto row = [&](const Value& x) { return take(b, x, 2, position, 1); };
    const auto column = [&](const Value& x) { return move_axis(b, row(x), 2, 3); };
    if (in.decay) state = mul(b, state, column(in.decay));
    Value news = row(in.v);
    if (in.rate) news = mul(b, sub(b, news, matmul(b, row(in.k), state)), row(in.rate));
    state = add(b, state, mul(b, column(in.k), news));
    outputs.push_back(merge_axes(b, matmul(b, pick(b, queries, 3, position), state), 1, 3));
    if (keeps_states || position == length - 1) results.states.push_back(state);
  }
  results.output = length > 0 ? stack(b, outputs, 2)
                              : full(b, in.q.dtype(), {batch, in.q.dim(1), 0, in.v.dim(3)}, 0);
  return results;
}

Value rotate_pairs(Builder& b, const Value& x, const Value& cosines, const Value& sines,
                   bool interleaved) {
  require_shape("rotate_pairs", "sines", sines, cosines.dims());
  if (x.rank() == 0 || cosines.rank() == 0 || cosines.dims().back() > x.dims().back() / 2) {
    invalid("rotate_pairs: angles ", cosines.dims(), " do not suit ", x.dims());
  }
  const int last = x.rank() - 1;
  const int64_t pairs = cosines.dims().back();
  const auto component = [&](int64_t index) {
    return interleaved ? slice(b, x, SliceRange{last, index, 2 * pairs, 2})
                       : take(b, x, last, index * pairs, pairs);
  };
  const Value real = component(0);
  const Value imaginary = component(1);
  const Value turned[] = {sub(b, mul(b, real, cosines), mul(b, imaginary, sines)),
                          add(b, mul(b, real, sines), mul(b, imaginary, cosines))};
  const Value rest = take(b, x, last, 2 * pairs, x.dim(last) - 2 * pairs);
  if (!interleaved) return join(b, {turned[0], turned[1], rest}, last);
  return join(b, {merge_axes(b, stack(b, turned, -1), last, last + 2), rest}, last);
}

}  // namespace weft::ops
