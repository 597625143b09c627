#include "src/ops/batch_statistics.h"

#include "src/ops/elementwise.h"
#include "src/ops/gradient.h"
#include "src/ops/reduce.h"

namespace weft::ops {
namespace {

// The inputs of BatchNorm and BatchNormGrad.
enum Input : uint8_t { kX, kMean, kVariance, kScale, kBias, kDy };

Value over_rows(Builder& b, ReduceOp op, const Value& x) {
  return reduce(b, op, x, axis_bit(x.rank() - 1) - 1, true);
}

Value deviation_of(Builder& b, std::span<const Value> in, float epsilon) {
  return unary(b, ElementOp::kSqrt, add(b, in[kVariance], epsilon));
}

// Each output is like one of `likes`.
std::vector<Value> emit_like(Builder& b, const Primitive& op, std::span<const Value> inputs,
                             std::initializer_list<const Value*> likes) {
  std::vector<Value> outputs;
  for (const Value* like : likes) outputs.push_back(Value::of(like->type()));
  b.emit(op, pointers_to(inputs), outputs);
  return outputs;
}

}  // namespace

NormalizedBatch normalize_batch(Builder& b, const Value& x, const Value& scale, const Value& bias,
                                float epsilon) {
  const std::vector<Value> moments = emit_like(b, Moments{}, {&x, 1}, {&scale, &scale});
  const Value inputs[] = {x, moments[0], moments[1], scale, bias};
  return {emit_like(b, BatchNorm{epsilon}, inputs, {&x})[0], identity(b, moments[0], true),
          identity(b, moments[1], true)};
}

std::vector<Value> batch_norm_gradients(Builder& b, const BatchNorm& op,
                                        std::span<const Value> inputs, const Value& dy) {
  std::vector<Value> operands(inputs.begin(), inputs.end());
  operands.push_back(dy);
  const std::vector<Value> results =
      emit_like(b, BatchNormGrad{op}, operands, {&inputs[kX], &inputs[kScale], &inputs[kBias]});
  return {results[0], {}, {}, results[1], results[2]};
}

std::vector<Value> plain_moments(Builder& b, const Value& x) {
  const Value mean = over_rows(b, ReduceOp::kMean, x);
  return {mean, over_rows(b, ReduceOp::kMean, binary(b, ElementOp::kSquaredDifference, x, mean))};
}

Value plain_batch_norm(Builder& b, std::span<const Value> inputs, float epsilon) {
  const Value factor = div(b, inputs[kScale], deviation_of(b, inputs, epsilon));
  return add(b, mul(b, sub(b, inputs[kX], inputs[kMean]), factor), inputs[kBias]);
}

// Each use of x - mean has a form of its own. Equal ones would be merged, and so kept in memory.
std::vector<Value> plain_batch_norm_gradients(Builder& b, std::span<const Value> inputs,
                                              float epsilon) {
  const Value deviation = deviation_of(b, inputs, epsilon);
  const Value dbias = over_rows(b, ReduceOp::kSum, inputs[kDy]);
  const Value centred = add(b, inputs[kX], unary(b, ElementOp::kNeg, inputs[kMean]));
  const Value dscale =
      div(b, over_rows(b, ReduceOp::kSum, mul(b, inputs[kDy], centred)), deviation);
  const int64_t rows = inputs[kX].count() / dbias.count();
  const Value slope = div(b, dscale, mul(b, deviation, static_cast<double>(rows)));
  const Value rest = add(b, sub(b, inputs[kDy], div(b, dbias, static_cast<double>(rows))),
                         mul(b, sub(b, inputs[kMean], inputs[kX]), slope));
  return {mul(b, rest, div(b, inputs[kScale], deviation)), dscale, dbias};
}

}  // namespace weft::ops
