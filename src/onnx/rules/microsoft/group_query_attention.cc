// A decoder layer's attention: it turns q and k, writes k and v into the cache, and attends.
//
// Each sequence of the batch has its own length, which is data. So lengths decide only where rows
// go and which keys a query sees, and never a branch: a prompt and later tokens share their steps.
// Whatever follows from the lengths alone is the same in every layer, and the compiler merges it.
#include <cmath>

#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/attention.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/standardize.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(Node& node);
  void operator()(Builder& b, Inputs in, Outputs out) const;

 private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,  // seqlens_k
    kTotalLength,
    kCosines,
    kSines,
    kPositionIds,
    kBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
    kQueryCounts,
  };
  enum class Shown : uint8_t { kNothing, kScores, kWeights };

  // All are i64.
  struct Places {
    Value lengths;  // [batch, 1]: of each sequence, with its new tokens
    Value starts;   // [batch]: where those go in the cache
    Value queries;  // [batch, queries]: the position of each
  };

  static void refuse_quantized_cache(Node& node);
  static Places places_of(Builder& b, Inputs in, Extent longest);
  static Value rotary_places(Builder& b, Inputs in, const Places& places, Extent total);
  void check_total(Inputs in, Extent total, Extent held, Extent added) const;
  AttentionOperands project(Builder& b, Inputs in) const;
  Value ranges_of(Builder& b, const Places& places) const;
  Value weights_of(Builder& b, const AttentionOperands& x, const Value& sinks) const;

  int64_t heads_;
  int64_t key_heads_;
  int64_t window_;  // how many keys a query sees, with its own; -1 for all
  double scale_;
  double softcap_;
  bool is_causal_;
  bool rotates_;
  bool interleaved_;
  bool has_sinks_;
  bool has_window_cache_;
  float query_epsilon_ = 0;
  float key_epsilon_ = 0;
  Shown shown_ = Shown::kNothing;
};

GroupQueryAttention::GroupQueryAttention(Node& node)
    : heads_(node.positive("num_heads")),
      key_heads_(node.positive("kv_num_heads")),
      window_(node.integer("local_window_size", -1)),
      scale_(node.real("scale", 0)),
      softcap_(node.real("softcap", 0)),
      is_causal_(node.flag("causal", true)),
      rotates_(node.flag("do_rotary")),
      interleaved_(node.flag("rotary_interleaved")),
      has_sinks_(node.integer("smooth_softmax", 0) == 1 || node.has_input(kSinks)),
      has_window_cache_(node.flag("sliding_window_cache")) {
  refuse_quantized_cache(node);
  require_inputs(node, {kLastPositions, kTotalLength});
  if (rotates_) require_inputs(node, {kCosines, kSines});
  require_together(node, {kKey, kValue}, "key and value");
  require_together(node, {kPastKey, kPastValue}, "past_key and past_value");
  require_together(node, {kQueryNorm, kKeyNorm}, "q_norm_weight and k_norm_weight");
  if (heads_ % key_heads_ != 0 || heads_ > INT32_MAX) {
    bad_model("num_heads ", heads_, " does not suit kv_num_heads ", key_heads_);
  }
  if (window_ != -1 && (window_ < 1 || !is_causal_)) {
    bad_model("local_window_size must be -1, or positive with causal 1, but is ", window_);
  }
  if (has_window_cache_ && window_ < 1) bad_model("sliding_window_cache needs a local_window_size");
  const float epsilon = node.real("qk_norm_epsilon", 1e-6F);
  query_epsilon_ = node.real("q_norm_epsilon", epsilon);
  key_epsilon_ = node.real("k_norm_epsilon", epsilon);
  const int64_t shown = node.integer("qk_output", 0);
  if (shown < 0 || shown > 2 || (shown == 0 && node.wants_output(3))) {
    bad_model("qk_output must be 1 or 2 for output_qk, or else 0, but is ", shown);
  }
  if (node.wants_output(3)) shown_ = static_cast<Shown>(shown);
}

void GroupQueryAttention::refuse_quantized_cache(Node& node) {
  for (const char* name : {"k_quant_type", "v_quant_type"}) {
    const std::string form = node.text(name, "NONE");
    if (form != "NONE") {
      fail(Code::kUnsupported, name, " is ", Quoted{form}, ": a quantised cache is not supported");
    }
  }
  if (node.integer("kv_cache_bit_width", 0) != 0 || node.has_input(kKeyScale) ||
      node.has_input(kValueScale)) {
    fail(Code::kUnsupported, "kv_cache_bit_width, k_scale and v_scale are not supported");
  }
}

// q, k and v of the new tokens, before they are turned.
AttentionOperands GroupQueryAttention::project(Builder& b, Inputs in) const {
  AttentionOperands x;
  if (in[kKey]) {
    x.q = to_heads(b, widen(b, in[kQuery]), heads_, "query");
    x.k = to_heads(b, widen(b, in[kKey]), key_heads_, "key");
    x.v = to_heads(b, widen(b, in[kValue]), key_heads_, "value");
  } else {
    const Value all =
        to_heads(b, widen(b, in[kQuery]), heads_ + 2 * key_heads_, "the packed query");
    x.q = take(b, all, 1, 0, heads_);
    x.k = take(b, all, 1, heads_, key_heads_);
    x.v = take(b, all, 1, heads_ + key_heads_, key_heads_);
  }
  // A layer that reads another's cache brings no rows of its own.
  if (x.k.dim(2) != x.q.dim(2) && x.k.dim(2) != 0) {
    invalid("key ", in[kKey].dims(), " must be empty, or as long as query ", in[kQuery].dims());
  }
  if (in[kQueryNorm]) {
    const auto normed = [&](const Value& rows, float epsilon, const Value& weight) {
      const Value by_position = transpose(b, rows, {0, 2, 1, 3});
      const Value y = normalize(b, {axis_bit(3), epsilon, false}, by_position, widen(b, weight));
      return transpose(b, y, {0, 2, 1, 3});
    };
    x.q = normed(x.q, query_epsilon_, in[kQueryNorm]);
    x.k = normed(x.k, key_epsilon_, in[kKeyNorm]);
  }
  x.scale = score_scale(scale_, x.q);
  x.softcap = softcap_;
  return x;
}

// A cache grows by the new rows, or is a buffer with room; one formula for both makes one guard.
// Where ONNX Runtime would evict rows that left the window, the buffer grows: a session's tied
// cache is cut back, and counts its positions, by its length.
void GroupQueryAttention::check_total(Inputs in, Extent total, Extent held, Extent added) const {
  const Extent count = in[kQuery].dim(1);
  const Extent agrees = has_window_cache_
                            ? 1 - is_less(held + added, total)
                            : choose(is_less(held, total), is_equal(total, held + added), 1);
  // With query_seqlens the total is only a bound.
  if (total >= count && (in[kQueryCounts] || agrees != 0)) return;
  invalid("total_sequence_length is ", total, ", but the cache holds ", held, " positions and ",
          count, " are new");
}

// A sequence that is shorter than the new tokens is a first prompt, padded on the right.
GroupQueryAttention::Places GroupQueryAttention::places_of(Builder& b, Inputs in, Extent longest) {
  const Extent batch = in[kQuery].dim(0);
  const Extent count = in[kQuery].dim(1);
  const auto column = [&](Input input, const char* name) {
    if (in[input].count() != batch) {
      invalid(name, " ", in[input].dims(), " needs a number for each of ", batch, " sequences");
    }
    return reshape(b, in[input], {batch, 1});
  };
  const Value last = checked_up_to(b, column(kLastPositions, "seqlens_k"), longest - 1,
                                   "seqlens_k, the last position of a sequence in the cache,");
  const Value lengths = add(b, last, 1.0);
  Value counts = binary(b, kMinimum, lengths, count);
  if (in[kQueryCounts]) {
    counts = check_range(b, column(kQueryCounts, "query_seqlens"), scalar(b, DType::kI64, 0),
                         counts, "query_seqlens");
  }
  const Value starts = sub(b, lengths, counts);
  return {lengths, reshape(b, starts, {batch}), add(b, starts, positions(b, count, 1, 2))};
}

Value GroupQueryAttention::rotary_places(Builder& b, Inputs in, const Places& places,
                                         Extent total) {
  const Value& ids = in[kPositionIds];
  if (!ids) {
    // The padding of a chunk may lie past the table.
    return in[kQueryCounts] ? binary(b, kMinimum, places.queries, sub(b, places.lengths, 1.0))
                            : places.queries;
  }
  require_shape("attention", "position_ids", ids, places.queries.dims());
  const Value given = cast(b, ids, DType::kI64);
  if (in[kQueryCounts]) return given;
  // In a first prompt only the first number counts, and every sequence starts there.
  const Value is_first = size_as(b, DType::kBool, is_equal(total, ids.dim(1)));
  return where(b, is_first, add(b, places.queries, take(b, take(b, given, 0, 0, 1), 1, 0, 1)),
               given);
}

Value GroupQueryAttention::ranges_of(Builder& b, const Places& places) const {
  const Value zero = scalar(b, DType::kI64, 0);
  if (!is_causal_) return key_ranges(b, zero, places.lengths);
  const Value end = binary(b, kMinimum, add(b, places.queries, 1.0), places.lengths);
  if (window_ < 0) return key_ranges(b, zero, end);
  return key_ranges(b, binary(b, kMaximum, sub(b, end, Extent(window_)), zero), end);
}

// A sink is one more score in each row, whose weight goes to no value. Without a vector it is 0.
Value GroupQueryAttention::weights_of(Builder& b, const AttentionOperands& x,
                                      const Value& sinks) const {
  if (!has_sinks_) return attention_scores(b, x, true);
  const Value scores = attention_scores(b, x, false);
  if (sinks) require_shape("attention", "head_sink", sinks, {heads_});
  const Value sink = sinks ? along_axis(b, widen(b, sinks), 1, 4) : scalar(b, scores.dtype(), 0);
  const Value column = broadcast(b, sink, {scores.dim(0), heads_, scores.dim(2), 1});
  return take(b, softmax(b, join(b, {scores, column}, 3), 3), 3, 0, scores.dim(3));
}

void GroupQueryAttention::operator()(Builder& b, Inputs in, Outputs out) const {
  const DType dtype = in[kQuery].dtype();
  AttentionOperands x = project(b, in);
  const Value past_keys = past_for(b, in[kPastKey], narrow(b, x.k, dtype));
  const Value past_values = past_for(b, in[kPastValue], narrow(b, x.v, dtype));
  const Extent total = host_extent(b, in[kTotalLength], "total_sequence_length");
  const Extent held = past_keys.dim(2);
  const Extent added = x.k.dim(2);
  check_total(in, total, held, added);
  const Places places =
      places_of(b, in, in[kQueryCounts] ? smaller_of(total, held + added) : total);
  if (rotates_) {
    const Angles angles(b, in[kCosines], in[kSines], rotary_places(b, in, places, total));
    x.q = angles.turn(b, x.q, interleaved_);
    if (added > 0) x.k = angles.turn(b, x.k, interleaved_);
  }

  const auto extended = [&](const Value& past, const Value& rows) {
    if (added == 0) return past;
    return write_rows(b, past, narrow(b, rows, dtype), places.starts, 2, larger_of(total, held));
  };
  out[1] = extended(past_keys, x.k);
  out[2] = extended(past_values, x.v);

  // Only the fused kernel stops at the end of the ranges by itself.
  const bool is_fused = !has_sinks_ && shown_ == Shown::kNothing;
  const Extent keys = is_fused && !in[kBias] ? out[1].dim(2) : total;
  x.k = widen(b, take(b, out[1], 2, 0, keys));
  x.v = widen(b, take(b, out[2], 2, 0, keys));
  x.ranges = ranges_of(b, places);
  if (in[kBias]) {
    require_rank("attention", "attention_bias", in[kBias].dims(), 4);
    x.bias = widen(b, take(b, in[kBias], 3, 0, keys));
  }
  Value y;
  if (is_fused) {
    y = attention(b, x);
  } else {
    const Value weights = weights_of(b, x, in[kSinks]);
    const Value grouped = split_axis(b, weights, 1, {key_heads_, heads_ / key_heads_});
    y = merge_axes(b, matmul(b, grouped, unsqueeze(b, x.v, 2)), 1, 3);
    if (shown_ == Shown::kWeights) out[3] = narrow(b, weights, dtype);
  }
  out[0] = narrow(b, from_heads(b, y), dtype);
  if (shown_ != Shown::kScores) return;
  const Value scores = attention_scores(b, x, false);
  out[3] = narrow(
      b, where(b, binary(b, kEqual, scores, -INFINITY), scalar(b, scores.dtype(), 0), scores),
      dtype);
}

}  // namespace

ReplayFn group_query_attention_rule(Node& node) { return GroupQueryAttention(node); }

}  // namespace weft::onnx
