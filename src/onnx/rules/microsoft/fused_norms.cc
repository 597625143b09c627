// Layer norms with the sum before them: of a residual connection, or of BERT's embeddings.
#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/elementwise.h"
#include "src/ops/quantize.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/standardize.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

constexpr float kFusedEpsilon = 1e-12F;

AxisMask last_axis_of(const Value& x) { return axis_bit(resolve_axis("norm", -1, x.rank())); }

// `beta` may be absent.
Value row_norm(Builder& b, const Norm& op, const Value& x, const Value& gamma, const Value& beta) {
  require_shape("norm", "gamma", gamma, {x.dims().back()});
  if (beta) require_shape("norm", "beta", beta, {x.dims().back()});
  return normalize(b, op, x, widen(b, gamma), widen(b, beta));
}

ReplayFn replay_skip_norm(Node& node, bool centers) {
  const float epsilon = node.real("epsilon", kFusedEpsilon);
  const bool shows_statistics = node.wants_output(1) || node.wants_output(2);
  return [=](Builder& b, Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    // In this order, both sums can join the product that made the input.
    const Value sum = add(b, plus_bias(b, widen(b, in[0]), in.back()), widen(b, in[1]));
    require_shape("norm", "the sum of input and skip", sum, in[0].dims());
    const Norm op{last_axis_of(sum), epsilon, centers};
    out[0] = narrow(b, row_norm(b, op, sum, in[2], centers ? in[3] : Value()), dtype);
    out[3] = narrow(b, sum, dtype);
    if (!shows_statistics) return;
    Statistics stats = moments(b, sum, op.axes);
    if (!centers) {
      stats.variance = reduce(b, ReduceOp::kMean, mul(b, sum, sum), op.axes, true);
      stats.mean = full(b, sum.dtype(), stats.variance.dims(), 0);
    }
    out[1] = stats.mean;
    out[2] = inverse_deviation(b, stats.variance, epsilon);
  };
}

// Both embedding ops start with these inputs.
enum EmbeddingInput : uint8_t {
  kWordIds,
  kSegmentIds,
  kWordTable,
  kPositionTable,
  kSegmentTable,
  kGamma,
  kBeta,
  kTokenMask,
};

// `as_real` gives the floats for one of the inputs, or for rows of it.
void embed_tokens(Builder& b, Inputs in, const Value& position_ids, float epsilon,
                  FunctionRef<Value(EmbeddingInput, const Value&)> as_real, Outputs out) {
  const Shape& tokens = in[kWordIds].dims();
  require_rank("embedding", "input_ids", tokens, 2);
  const auto look_up = [&](EmbeddingInput table, const Value& ids, const char* what) {
    return as_real(table, rows_at(b, in[table], ids, what));
  };
  const Value words = look_up(kWordTable, in[kWordIds], "an input id");
  const Value places = position_ids ? position_ids : positions(b, tokens[1], 1, 2);
  Value sum = add(b, words, look_up(kPositionTable, places, "a position in the embedding table"));
  if (in[kSegmentIds]) sum = add(b, sum, look_up(kSegmentTable, in[kSegmentIds], "a segment id"));
  require_shape("embedding", "the sum", sum, words.dims());
  out[0] = row_norm(b, {axis_bit(2), epsilon}, sum, as_real(kGamma, in[kGamma]),
                    as_real(kBeta, in[kBeta]));
  if (out.size() > 2) out[2] = sum;
  if (const Value& mask = in[kTokenMask]) {
    require_shape("embedding", "the mask", mask, tokens);
    const Value ones = cast(b, binary(b, ElementOp::kEqual, mask, 1.0), DType::kI32);
    out[1] = reduce(b, ReduceOp::kSum, ones, axis_bit(1), false);
  } else {
    out[1] = full(b, DType::kI32, {tokens[0]}, 0);
  }
}

}  // namespace

ReplayFn skip_layer_norm_rule(Node& node) { return replay_skip_norm(node, true); }
ReplayFn skip_rms_norm_rule(Node& node) { return replay_skip_norm(node, false); }

ReplayFn embed_layer_norm_rule(Node& node) {
  require_inputs(node, {kWordTable, kPositionTable, kGamma, kBeta});
  require_together(node, {kSegmentIds, kSegmentTable}, "segment_ids and segment_embedding");
  node.ignore("mask_index_type");  // for shape inference
  return [epsilon = node.real("epsilon", kFusedEpsilon)](Builder& b, Inputs in, Outputs out) {
    const auto as_real = [&](EmbeddingInput, const Value& x) { return widen(b, x); };
    embed_tokens(b, in, in[8], epsilon, as_real, out);
    for (const size_t i : {0U, 2U}) out[i] = narrow(b, out[i], in[kWordTable].dtype());
  };
}

// The five scales follow the mask, and then the five zero points.
ReplayFn quantized_embed_layer_norm_rule(Node& node) {
  constexpr size_t kToScale = 6;
  constexpr size_t kToZeroPoint = 11;
  for (const size_t input : {kWordTable, kPositionTable, kGamma, kBeta}) {
    require_inputs(node, {input, input + kToScale});
  }
  require_together(node, {kSegmentIds, kSegmentTable, kSegmentTable + kToScale},
                   "segment_ids, segment_embedding and its scale");
  node.mark_inputs(kWordTable);
  return [epsilon = node.real("epsilon", kFusedEpsilon)](Builder& b, Inputs in, Outputs out) {
    const auto as_real = [&](EmbeddingInput input, const Value& x) {
      return dequantize(b, x, one_number(b, in[input + kToScale]),
                        one_number(b, in[input + kToZeroPoint]));
    };
    embed_tokens(b, in, {}, epsilon, as_real, out);
  };
}

}  // namespace weft::onnx
