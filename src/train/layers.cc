#include "src/train/layers.h"

#include "src/ops/batch_statistics.h"
#include "src/ops/elementwise.h"
#include "src/ops/lookup.h"
#include "src/ops/random.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::train {
namespace {

using namespace ops;

Value mean_of_all(Builder& b, const Value& x) {
  return reduce(b, ReduceOp::kMean, x, ~AxisMask{0}, false);
}

// The log-probability of each labelled class.
Value pick_labelled(Builder& b, const Value& log_probabilities, const Value& labels) {
  const int axis = log_probabilities.rank() - 1;
  if (labels.dtype() != DType::kI32 && labels.dtype() != DType::kI64) {
    invalid("cross_entropy: labels must be i32 or i64 classes, or probabilities with the dtype of ",
            "the logits, but are ", labels.type());
  }
  require_shape("cross_entropy", "labels", labels, log_probabilities.dims().slice(0, axis));
  // An index may count from the end, but a class may not.
  const Value past_end =
      scalar(b, labels.dtype(), static_cast<double>(log_probabilities.dim(axis)));
  const Value is_negative = binary(b, ElementOp::kLess, labels, 0.0);
  const Value classes = where(b, is_negative, sub(b, labels, past_end), labels);
  return gather_elements(b, log_probabilities, unsqueeze(b, classes, axis), axis);
}

}  // namespace

Value cross_entropy(Builder& b, const Value& logits, const Value& labels) {
  const char* op = "cross_entropy";
  require_dtype(op, "logits", logits, DTypeSet::kFloats);
  const int axis = resolve_axis(op, -1, logits.rank());
  const Value log_probabilities = softmax(b, widen(b, logits), axis, true);
  Value scores;
  if (labels.dtype() == logits.dtype()) {
    require_shape(op, "labels", labels, logits.dims());
    // A class that is ruled out by a logit of -inf adds nothing if its probability is 0.
    const Value weights = widen(b, labels);
    const Value is_unused = binary(b, ElementOp::kEqual, weights, 0.0);
    const Value is_ruled_out = unary(b, ElementOp::kIsInf, log_probabilities);
    const Value used = where(b, binary(b, ElementOp::kAnd, is_unused, is_ruled_out),
                             scalar(b, weights.dtype(), 0), log_probabilities);
    scores = reduce(b, ReduceOp::kSum, mul(b, weights, used), axis_bit(axis), false);
  } else {
    scores = pick_labelled(b, log_probabilities, labels);
  }
  return narrow(b, unary(b, ElementOp::kNeg, mean_of_all(b, scores)), logits.dtype());
}

Value squared_error(Builder& b, const Value& x, const Value& y) {
  const char* op = "squared_error";
  require_dtype(op, "a", x, DTypeSet::kFloats);
  require_same_dtype(op, x, y);
  require_shape(op, "b", y, x.dims());
  const Value squares = binary(b, ElementOp::kSquaredDifference, widen(b, x), widen(b, y));
  return narrow(b, mean_of_all(b, squares), x.dtype());
}

Draw draw(Builder& b, const Value& state) {
  const auto word = [&](int64_t index) {
    return reshape(b, slice(b, state, {0, index, index + 1}), {});
  };
  constexpr uint64_t kOneDraw[] = {0, 1};
  return {scramble(b, add(b, scramble(b, word(0)), word(1))),
          add(b, state, vector_constant<uint64_t>(b, kOneDraw))};
}

Value random_like(Builder& b, const Value& like, const Value& key, bool normal) {
  require_dtype("random_like", "like", like, DTypeSet::kFloats);
  const DType wide = compute_dtype(like.dtype());
  if (normal) return narrow(b, random_normal(b, wide, like.dims(), key), like.dtype());
  // Rounding to 16 bits must not reach 1.
  const double below_one = like.dtype() == DType::kF16 ? 1 - 0x1p-11 : 1 - 0x1p-8;
  const Value uniform = random_uniform(b, wide, like.dims(), key);
  if (!is_half(like.dtype())) return uniform;
  return cast(b, binary(b, ElementOp::kMinimum, uniform, below_one), like.dtype());
}

Value dropout(Builder& b, const Value& x, const Value& key, float rate) {
  require_dtype("dropout", "x", x, DTypeSet::kFloats);
  if (!(rate >= 0 && rate < 1)) invalid("dropout: rate is ", rate, ", but must be in [0, 1)");
  const Value is_dropped =
      binary(b, ElementOp::kLess, random_uniform(b, DType::kF32, x.dims(), key), rate);
  const Value kept = narrow(b, mul(b, widen(b, x), 1 / (1.0 - rate)), x.dtype());
  return where(b, is_dropped, scalar(b, x.dtype(), 0), kept);
}

BatchNormStep batch_norm_training(Builder& b, const Value& x, const BatchNormParameters& parameters,
                                  int64_t axis, float epsilon, float momentum) {
  const char* op = "batch_norm_layer";
  const int channel_axis = resolve_axis(op, axis, x.rank());
  const int64_t channels = x.dim(channel_axis);
  require_shape(op, "scale", parameters.scale, {channels});
  const int64_t samples = channels > 0 ? x.count() / channels : Extent(0);
  if (samples < 2) {
    invalid(op, ": training needs more than one value per channel, but x is ", x.dims());
  }
  const int last = x.rank() - 1;
  const auto per_channel = [&](const Value& vector) {
    return expand_rank(b, widen(b, vector), x.rank());
  };
  const auto [y, mean, variance] =
      normalize_batch(b, move_axis(b, widen(b, x), channel_axis, last),
                      per_channel(parameters.scale), per_channel(parameters.bias), epsilon);

  const auto blend = [&](const Value& stored, const Value& fresh, double correction) {
    const Value share = mul(b, reshape(b, fresh, {channels}), momentum * correction);
    return add(b, mul(b, stored, 1.0 - momentum), share);
  };
  const double unbiased = static_cast<double>(samples) / static_cast<double>(samples - 1);
  return {narrow(b, move_axis(b, y, last, channel_axis), x.dtype()),
          blend(parameters.mean, mean, 1), blend(parameters.variance, variance, unbiased)};
}

}  // namespace weft::train
