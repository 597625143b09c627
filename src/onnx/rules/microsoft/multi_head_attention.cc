// The attention ops of ONNX Runtime's transformer optimiser. MultiHeadAttention takes q, k and v;
// Attention and QAttention project them first, and keep keys and values in one past.
#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/attention.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// bool, broadcasting to the scores: the keys that a mask of any form leaves visible.
Value unmasked_keys(Builder& b, const Value& mask, const Shape& scores) {
  require_dtype("attention", "the mask", mask, DTypeSet::kIntegers);
  const Extent batch = scores[0];
  const Extent keys = scores[3];
  if (mask.rank() == 1) {
    // The lengths come first. Starts follow them, or else offsets that only packed kernels need.
    const Extent count = mask.dim(0);
    if (count != batch && count != 2 * batch && count != 3 * batch + 2) {
      invalid("the mask ", mask.dims(), " does not suit a batch of ", batch);
    }
    const Value key = positions(b, keys, 3, 4);
    const auto part = [&](Extent first, const char* what) {
      return along_axis(b, checked_up_to(b, take(b, mask, 0, first, batch), keys, what), 0, 4);
    };
    const Value before_end = binary(b, kLess, key, part(0, "a length in the mask"));
    if (count != 2 * batch) return before_end;
    return binary(b, kAnd, before_end,
                  binary(b, kLessEqual, part(batch, "a start in the mask"), key));
  }
  Value flags = mask;
  if (mask.rank() == 2) flags = unsqueeze(b, flags, 1);
  if (flags.rank() == 3) flags = unsqueeze(b, flags, 1);
  // One of rank 4 covers the longest sequence, with a row for each position.
  if (mask.rank() == 4) {
    flags = take(b, take(b, mask, 2, keys - scores[2], scores[2]), 3, 0, keys);
  }
  if (flags.rank() != 4 || common_shape(flags.dims(), scores) != scores) {
    invalid("the mask ", mask.dims(), " does not suit the scores ", scores);
  }
  return binary(b, kGreater, flags, 0.0);
}

// What the three ops do once they have their heads.
class MaskedAttention {
 public:
  explicit MaskedAttention(Node& node)
      : heads_(node.positive("num_heads")),
        scale_(node.real("scale", 0)),
        hidden_score_(node.real("mask_filter_value", -10000)),
        is_causal_(node.flag("unidirectional")) {}

  int64_t heads() const { return heads_; }

  struct Sight {
    Value mask;
    Value bias;
    Extent new_keys;
    Value length;  // i64, for a cache with spare room: how many of its keys count
  };

  AttentionOperands operands(Builder& b, const Value& q, const Value& k, const Value& v,
                             const Sight& sight) const {
    AttentionOperands x{widen(b, q), widen(b, k), widen(b, v), widen(b, sight.bias),
                        score_scale(scale_, q)};
    if (sight.mask) {
      const Value visible = unmasked_keys(b, sight.mask, {q.dim(0), heads_, q.dim(2), k.dim(2)});
      const Value penalty =
          where(b, visible, scalar(b, x.q.dtype(), 0), scalar(b, x.q.dtype(), hidden_score_));
      x.bias = x.bias ? add(b, x.bias, penalty) : penalty;
    }
    if (!is_causal_ && !sight.length) return x;
    Value end = expand_rank(b, sight.length ? sight.length : size_as(b, DType::kI64, k.dim(2)), 2);
    if (is_causal_) {
      // The first query is level with the first new key, but the last one sees every key.
      const Value query = positions(b, q.dim(2), 1, 2);
      end = where(b, binary(b, kEqual, query, q.dim(2) - 1), end,
                  add(b, query, sub(b, end, sight.new_keys - 1)));
    }
    x.ranges = key_ranges(b, scalar(b, DType::kI64, 0), end);
    return x;
  }

 private:
  int64_t heads_;
  double scale_;
  double hidden_score_;
  bool is_causal_;
};

struct Cache {
  Value all;
  Value length;  // as in Sight
};

// The past with new rows behind it, on the last axis but one. With a count of its `used` rows, it
// is a buffer that has room for them.
Cache extend_cache(Builder& b, const Value& past, const Value& rows, const Value& used) {
  const int axis = rows.rank() - 2;
  if (!past) return {rows};
  require_rank("attention", "each past", past.dims(), rows.rank());
  if (!used) return {join(b, {past, rows}, axis)};
  const Value earlier = checked_up_to(b, one_number(b, used), past.dim(axis) - rows.dim(axis),
                                      "past_sequence_length");
  return {write_rows(b, past, rows, broadcast(b, earlier, {past.dim(0)}), axis, past.dim(axis)),
          add(b, earlier, rows.dim(axis))};
}

// A buffer with room may be longer than what a mask or a bias covers.
Value covered_rows(Builder& b, const Value& rows, const MaskedAttention::Sight& sight) {
  if (!sight.length) return rows;
  const bool has_columns = sight.mask.rank() == 2 || sight.mask.rank() == 3;
  const Value& cover = has_columns ? sight.mask : sight.bias;
  return cover.rank() > 0 ? take(b, rows, 2, 0, cover.dims().back()) : rows;
}

AttentionOperands cached_operands(Builder& b, const MaskedAttention& layer, const Value& q,
                                  const Value& k, const Value& v, MaskedAttention::Sight sight) {
  const Value keys = covered_rows(b, k, sight);
  if (sight.length) {
    sight.length = checked_up_to(b, sight.length, keys.dim(2),
                                 "the length that the mask and attention_bias must cover");
  }
  return layer.operands(b, q, keys, covered_rows(b, v, sight), sight);
}

// q, k and v as heads, from any of MultiHeadAttention's forms.
std::array<Value, 3> heads_of(Builder& b, Inputs in, int64_t heads) {
  const auto unpacked = [&](const Value& packed, int64_t parts, int64_t part) {
    if (packed.rank() != 5 || packed.dim(2) != heads || packed.dim(3) != parts) {
      invalid(packed.dims(), " is not [batch, positions, ", heads, ", ", parts, ", size]");
    }
    return transpose(b, pick(b, packed, 3, part), {0, 2, 1, 3});
  };
  std::array<Value, 3> x;
  // Keys and values that are heads already are a cross attention's past, with its bias added.
  const bool are_ready = in[2] && in[1].rank() == 4;
  if (!in[1]) {
    x = {unpacked(in[0], 3, 0), unpacked(in[0], 3, 1), unpacked(in[0], 3, 2)};
  } else if (!in[2]) {
    x = {to_heads(b, in[0], heads, "query"), unpacked(in[1], 2, 0), unpacked(in[1], 2, 1)};
  } else if (are_ready) {
    require_rank("attention", "value", in[2].dims(), 4);
    x = {to_heads(b, in[0], heads, "query"), in[1], in[2]};
  } else {
    x = {to_heads(b, in[0], heads, "query"), to_heads(b, in[1], heads, "key"),
         to_heads(b, in[2], heads, "value")};
  }
  if (x[1].dim(1) != heads) invalid("key ", in[1].dims(), " does not have ", heads, " heads");
  if (!in[3]) return x;
  require_shape("attention", "bias", in[3], {heads * (x[0].dim(3) + x[1].dim(3) + x[2].dim(3))});
  Extent start = 0;
  for (Value& part : std::span(x).first(are_ready ? 1 : 3)) {
    // Added before the split, it joins the product that made the part.
    const Extent width = heads * part.dim(3);
    const Value sum = plus_bias(b, from_heads(b, part), take(b, in[3], 0, start, width));
    part = to_heads(b, sum, heads, "each input");
    start += width;
  }
  return x;
}

// What follows the projection in Attention and QAttention.
class ProjectedAttention {
 public:
  explicit ProjectedAttention(Node& node)
      : layer_(node), widths_(node.ints("qkv_hidden_sizes")), shows_present_(node.wants_output(1)) {
    if (node.flag("do_rotary")) fail(Code::kUnsupported, "do_rotary is not supported");
    node.ignore("rotary_embedding_dim");
    if (!widths_.empty() && widths_.size() != 3) bad_model("qkv_hidden_sizes needs three sizes");
  }

  struct Rest {
    Value mask;
    Value past;
    Value bias;
    Value used;  // of a past that is a buffer
  };

  void attend(Builder& b, const Value& projected, const Rest& rest, Outputs out) const {
    require_rank("attention", "the input", projected.dims(), 3);
    const Extents widths = widths_.empty() ? Extents(3, projected.dim(2) / 3)
                                           : Extents(widths_.begin(), widths_.end());
    Values x = split(b, projected, 2, widths);
    for (Value& part : x) part = to_heads(b, part, layer_.heads(), "each projection");
    Cache cache;
    if (rest.past || shows_present_) {
      cache = extend_cache(b, rest.past, stack(b, std::span(x).subspan(1), 0), rest.used);
      out[1] = cache.all;
      x[1] = pick(b, cache.all, 0, 0);
      x[2] = pick(b, cache.all, 0, 1);
    }
    const AttentionOperands operands = cached_operands(
        b, layer_, x[0], x[1], x[2], {rest.mask, rest.bias, x[0].dim(2), cache.length});
    out[0] = narrow(b, from_heads(b, attention(b, operands)), projected.dtype());
  }

 private:
  MaskedAttention layer_;
  Ints widths_;
  bool shows_present_;
};

}  // namespace

ReplayFn multi_head_attention_rule(Node& node) {
  if (node.has_input(2)) require_inputs(node, {1});
  require_together(node, {6, 7}, "past_key and past_value");
  const bool shows_scores = node.wants_output(3);
  return [layer = MaskedAttention(node), shows_scores](Builder& b, Inputs in, Outputs out) {
    // With one beam, each position of the cache can only come from that one.
    if (in[9] && (in[9].rank() != 3 || in[9].dim(1) != 1)) {
      fail(Code::kUnsupported, "cache_indirection is ", in[9].dims(),
           ", but only one beam is supported");
    }
    const auto [q, k, v] = heads_of(b, in, layer.heads());
    const Cache keys = extend_cache(b, in[6] ? past_for(b, in[6], k) : in[6], k, in[8]);
    out[1] = keys.all;
    out[2] = extend_cache(b, in[7] ? past_for(b, in[7], v) : in[7], v, in[8]).all;
    const AttentionOperands operands =
        cached_operands(b, layer, q, out[1], out[2], {in[4], in[5], k.dim(2), keys.length});
    out[0] = narrow(b, from_heads(b, attention(b, operands)), q.dtype());
    if (shows_scores) out[3] = narrow(b, attention_scores(b, operands, false), q.dtype());
  };
}

ReplayFn projecting_attention_rule(Node& node) {
  const bool has_buffer = node.flag("past_present_share_buffer");
  if (has_buffer) require_inputs(node, {4, 6});
  return [layer = ProjectedAttention(node), has_buffer](Builder& b, Inputs in, Outputs out) {
    require_rank("attention", "weights", in[1].dims(), 2);
    require_same_dtype("attention", in[0], in[1]);
    const Value projected = plus_bias(b, matmul(b, widen(b, in[0]), widen(b, in[1])), in[2]);
    layer.attend(b, narrow(b, projected, in[0].dtype()),
                 {in[3], in[4], in[5], has_buffer ? in[6] : Value()}, out);
  };
}

ReplayFn quantized_attention_rule(Node& node) {
  node.mark_inputs(3);
  if (node.flag("past_present_share_buffer")) {
    fail(Code::kUnsupported, "past_present_share_buffer is not supported");
  }
  return [layer = ProjectedAttention(node)](Builder& b, Inputs in, Outputs out) {
    require_rank("attention", "weight", in[1].dims(), 2);
    layer.attend(b, scaled_product(b, {in[0], in[3], in[6]}, {in[1], in[4], in[7]}, in[2]),
                 {in[5], in[8]}, out);
  };
}

}  // namespace weft::onnx
