#include "src/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// bool, broadcasting to the scores.
Value keys_in_range(Builder& b, std::span<const Value> in) {
  const int last = in[0].rank() - 1;
  const Value key = cast(b, positions(b, in[1].dim(last), last, last + 1), DType::kI32);
  return binary(b, ElementOp::kAnd,
                binary(b, ElementOp::kLessEqual, take(b, in.back(), last, 0, 1), key),
                binary(b, ElementOp::kLess, key, take(b, in.back(), last, 1, 1)));
}

Value adjusted(Builder& b, const Attention& op, const Value& scores, std::span<const Value> in) {
  std::vector registers = {scores};
  registers.insert(registers.end(), in.begin() + Attention::kFirstMask,
                   in.end() - (op.has_ranges ? 1 : 0));
  for (Instruction step : op.adjust.instructions()) {
    std::vector<const Value*> operands;
    Shape dims;
    for (int i = 0; i < info_of(step.op).arity; ++i) {
      operands.push_back(&registers[step.operands[i]]);
      dims = broadcast_shapes("attention", dims, operands.back()->dims());
    }
    step.operands = {0, 1, 2};
    Elementwise single;
    single.append(step);
    registers.push_back(b.emit(single, operands, step.dtype, dims));
  }
  const Value& result = op.adjust.length > 0 ? registers.back() : scores;
  if (!op.has_ranges) return result;
  return where(b, keys_in_range(b, in), result, scalar(b, result.dtype(), -INFINITY));
}

Value plain_scores(Builder& b, const Attention& op, std::span<const Value> in) {
  const auto scaled = [&](const Value& x, double scale) {
    return scale != 1 ? mul(b, x, scale) : x;
  };
  const Value q = scaled(in[0], op.query_scale);
  const Value k = scaled(widen(b, in[1]), op.key_scale);
  return adjusted(b, op, scaled(matmul(b, q, k), op.scale), in);
}

Value plain_weights(Builder& b, const Attention& op, std::span<const Value> in) {
  const Value weights = softmax(b, plain_scores(b, op, in), -1);
  if (op.guard == Attention::Guard::kNone && !op.has_ranges) return weights;
  const Value zero = expand_rank(b, scalar(b, weights.dtype(), 0), weights.rank());
  if (op.guard == Attention::Guard::kNone) return where(b, keys_in_range(b, in), weights, zero);
  if (op.guard == Attention::Guard::kNanRows) {
    return where(b, unary(b, ElementOp::kIsNan, weights), zero, weights);
  }
  const Value highest =
      reduce(b, ReduceOp::kMax, adjusted(b, op, zero, in), axis_bit(weights.rank() - 1), true);
  return where(b, binary(b, ElementOp::kEqual, highest, -INFINITY), zero, weights);
}

Value grouped_ranges(Builder& b, const Value& ranges, const Value& q) {
  const Shape dims = {q.dim(0), 1, q.dim(2), 2};
  if (!is_integer(ranges.dtype()) || ranges.rank() == 0 || ranges.dims().back() != 2 ||
      broadcast_shapes("attention", dims, ranges.dims()) != dims) {
    invalid("attention: the ranges ", ranges.dims(), " are not integer pairs for ", dims);
  }
  return unsqueeze(b, expand_rank(b, cast(b, ranges, DType::kI32), 4), 2);
}

// The inputs of the primitive, in which the query heads that share a key head have an axis of their
// own.
std::vector<Value> grouped_inputs(Builder& b, const AttentionOperands& in, Attention& op) {
  const auto& [q, k, v, bias, scale, softcap, ranges] = in;
  for (const Value* operand : {&q, &k, &v}) {
    require_rank("attention", "each of q, k and v", operand->dims(), 4);
    require_dtype("attention", "each of q, k and v", *operand, DTypeSet::kFloats);
    require_same_dtype("attention", q, *operand);
  }
  if (k.dims().slice(0, 3) != v.dims().slice(0, 3) || q.dim(0) != k.dim(0) ||
      q.dim(3) != k.dim(3) || k.dim(1) == 0 || q.dim(1) % k.dim(1) != 0) {
    invalid("attention: q ", q.dims(), ", k ", k.dims(), " and v ", v.dims(), " do not agree");
  }
  const Shape groups = {k.dim(1), q.dim(1) / k.dim(1)};
  ScoreProgram program;
  ScoreProgram::Term scores = ScoreProgram::kScores;
  const auto apply = [&](ElementOp step, ScoreProgram::Term operand = 0) {
    scores = program.apply({step, q.dtype(), {0, 1}}, std::array{scores, operand});
  };
  if (softcap > 0) {
    const auto cap = program.mask(expand_rank(b, scalar(b, q.dtype(), softcap), 5));
    apply(ElementOp::kDiv, cap);
    apply(ElementOp::kTanh);
    apply(ElementOp::kMul, cap);
  }
  if (bias) {
    const Shape dims = {q.dim(0), q.dim(1), q.dim(2), k.dim(2)};
    require_same_dtype("attention", q, bias);
    if (broadcast_shapes("attention", dims, bias.dims()) != dims) {
      invalid("attention: the bias ", bias.dims(), " does not broadcast to the scores ", dims);
    }
    const Value mask = expand_rank(b, bias, 4);
    apply(ElementOp::kAdd,
          program.mask(split_axis(b, mask, 1, mask.dim(1) == 1 ? Shape{1, 1} : groups)));
    op.guard = Attention::Guard::kBlindRows;
  }
  op.query_scale = scale;
  return program.complete(op, split_axis(b, q, 1, groups), unsqueeze(b, move_axis(b, k, 3, 2), 2),
                          unsqueeze(b, v, 2), ranges ? grouped_ranges(b, ranges, q) : Value());
}

Value emit_attention(Builder& b, const Attention& op, std::span<const Value> inputs, Shape batch) {
  if (inputs[1].count() == 0) return plain_attention(b, op, inputs);
  batch.push_back(inputs[0].dim(batch.size()));
  batch.push_back(inputs[2].dims().back());
  return b.emit(op, pointers_to(inputs), inputs[0].dtype(), batch);
}

}  // namespace

Value attention_scores(Builder& b, const AttentionOperands& in, bool as_weights) {
  Attention op;
  const std::vector<Value> inputs = grouped_inputs(b, in, op);
  return merge_axes(b, (as_weights ? plain_weights : plain_scores)(b, op, inputs), 1, 3);
}

Value attention(Builder& b, const AttentionOperands& in) {
  Attention op;
  const std::vector<Value> inputs = grouped_inputs(b, in, op);
  return merge_axes(b, emit_attention(b, op, inputs, inputs[0].dims().slice(0, 3)), 1, 3);
}

Value plain_attention(Builder& b, const Attention& op, std::span<const Value> inputs) {
  return matmul(b, plain_weights(b, op, inputs), widen(b, inputs[2]));
}

ScoreProgram::Term ScoreProgram::mask(const Value& value) {
  const auto found = std::ranges::find_if(masks_, [&](const Value& other) {
    if (!value.constant) return value.id >= 0 && value.id == other.id;
    return other.constant && other.constant->key == value.constant->key;
  });
  const auto term = static_cast<Term>(found - masks_.begin()) + 1;
  if (found == masks_.end()) masks_.push_back(value);
  return term;
}

ScoreProgram::Term ScoreProgram::apply(const Instruction& step, std::span<const Term> terms) {
  std::array<Term, 3> operands{};
  for (int i = 0; i < info_of(step.op).arity; ++i) operands[i] = terms[step.operands[i]];
  steps_.emplace_back(step, operands);
  return -static_cast<Term>(steps_.size());
}

bool ScoreProgram::fits() const {
  return masks_.size() < Elementwise::kMaxInputs && steps_.size() <= Elementwise::kMaxInstructions;
}

std::vector<Value> ScoreProgram::complete(Attention& op, const Value& q, const Value& k,
                                          const Value& v, const Value& ranges) const {
  op.adjust = {};
  for (auto [step, operands] : steps_) {
    std::ranges::transform(operands, step.operands.begin(), [&](Term term) {
      return static_cast<uint8_t>(term >= 0 ? term : std::ssize(masks_) - term);
    });
    op.adjust.append(step);
  }
  std::vector inputs = {q, k, v};
  inputs.insert(inputs.end(), masks_.begin(), masks_.end());
  op.has_ranges = static_cast<bool>(ranges);
  if (ranges) inputs.push_back(ranges);
  return inputs;
}

Value ScoreProgram::attend(Builder& b, Attention op, const Value& q, const Value& k, const Value& v,
                           const Shape& batch, const Value& ranges) const {
  const std::vector<Value> inputs = complete(op, q, k, v, ranges);
  return emit_attention(b, op, inputs, batch);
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
  require_same_dtype("rotate_pairs", x, cosines);
  require_same_dtype("rotate_pairs", x, sines);
  const int last = x.rank() - 1;
  Shape pairs = x.dims();
  pairs[last] = cosines.dims().back();
  if (broadcast_shapes("rotate_pairs", pairs, cosines.dims()) != pairs) {
    invalid("rotate_pairs: angles ", cosines.dims(), " do not broadcast to ", pairs);
  }
  if (pairs[last] == 0) return x;
  const Value inputs[] = {x, expand_rank(b, cosines, x.rank()), expand_rank(b, sines, x.rank())};
  return b.emit(Rotary{interleaved}, pointers_to(inputs), x.dtype(), x.dims());
}

Value plain_rotary(Builder& b, const Rotary& op, std::span<const Value> inputs) {
  const Value& x = inputs[0];
  const int last = x.rank() - 1;
  const bool has_angle_for_each = inputs[1].dim(last) == x.dim(last);
  const Extent pairs = has_angle_for_each ? x.dim(last) / 2 : inputs[1].dim(last);
  const auto part = [&](size_t input, int64_t index) {
    if (input > 0 && !has_angle_for_each) return inputs[input];
    return op.interleaved ? slice(b, inputs[input], SliceRange{last, index, 2 * pairs, 2})
                          : take(b, inputs[input], last, index * pairs, pairs);
  };
  const Value real = part(0, 0);
  const Value imaginary = part(0, 1);
  const Value turned[] = {sub(b, mul(b, real, part(1, 0)), mul(b, imaginary, part(2, 0))),
                          add(b, mul(b, real, part(2, 1)), mul(b, imaginary, part(1, 1)))};
  const Value rest = take(b, x, last, 2 * pairs, x.dim(last) - 2 * pairs);
  if (!op.interleaved) return join(b, {turned[0], turned[1], rest}, last);
  return join(b, {merge_axes(b, stack(b, turned, -1), last, last + 2), rest}, last);
}

}  // namespace weft::ops
