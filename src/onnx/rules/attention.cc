// Attention with its masks and caches, and rotary position embedding.
#include "src/ops/attention.h"

#include <algorithm>
#include <cmath>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// [batch, positions, heads * size] to [batch, heads, positions, size], unless it is that already.
Value split_heads(Builder& b, const Value& x, int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads < 1 || x.dim(2) % heads != 0) {
    invalid("cannot split ", x.dims(), " into ", heads, " heads");
  }
  return transpose(b, split_axis(b, x, 2, {heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

// The inverse, if `original` was split.
Value join_heads(Builder& b, const Value& x, const Value& original) {
  return original.rank() == 4 ? x : merge_axes(b, transpose(b, x, {0, 2, 1, 3}), 2, 4);
}

enum AttentionInput : uint8_t { kQ, kK, kV, kMask, kPastKey, kPastValue, kKeyCounts };

// How far before and after its own position a query sees; -1 for no bound.
struct Sight {
  int64_t before;
  int64_t after;
};

// Broadcasts to [batch, 1, queries, 2]; absent if every query sees every key.
Value visible_keys(Builder& b, Inputs in, Sight sight, Extent queries, Extent keys) {
  if (!in[kKeyCounts] && sight.before < 0 && sight.after < 0) return {};
  Value query = positions(b, queries, 2, 4);
  Value limit = size_as(b, DType::kI64, keys);
  if (in[kKeyCounts]) {
    const Value counts = along_axis(b, in[kKeyCounts], 0, 4);
    query = add(b, query, sub(b, counts, queries));
    limit = binary(b, kMinimum, counts, limit);
  } else if (in[kPastKey]) {
    query = add(b, query, in[kPastKey].dim(2));
  }
  const auto reach = [](int64_t bound) {
    constexpr int64_t kFarthest = int64_t{1} << 40;
    return bound < 0 ? kFarthest : std::min(bound, kFarthest);
  };
  const int64_t distances[] = {-reach(sight.before), reach(sight.after) + 1};
  const Value bounds = add(b, query, vector_constant<int64_t>(b, distances));
  return binary(b, kMaximum, binary(b, kMinimum, bounds, limit), 0.0);
}

Value attention_bias(Builder& b, const Value& mask, DType dtype, Extent keys) {
  if (!mask) return {};
  const Value bias = mask.dtype() == DType::kBool
                         ? where(b, mask, scalar(b, dtype, 0), scalar(b, dtype, -INFINITY))
                         : cast(b, mask, dtype);
  if (bias.rank() == 0 || bias.dims().back() >= keys) return bias;
  return pad_axis(b, bias, bias.rank() - 1, 0, keys - bias.dims().back(), -INFINITY);
}

ReplayFn attention_rule(Node& node) {
  const int64_t query_heads = node.integer("q_num_heads", 0);
  const int64_t key_heads = node.integer("kv_num_heads", 0);
  const std::optional<float> scale = node.optional_real("scale");
  const double softcap = node.real("softcap", 0);
  const int64_t shown_stage = node.integer("qk_matmul_output_mode", 0);
  const bool wants_f64 = node.dtype("softmax_precision") == DType::kF64;
  Sight sight{node.integer("left_window_size", -1), node.integer("right_window_size", -1)};
  if (shown_stage < 0 || shown_stage > 3 || sight.before < -1 || sight.after < -1) {
    bad_model("qk_matmul_output_mode or a window size is out of range");
  }
  if (node.flag("is_causal")) sight.after = 0;
  if (node.has_input(kPastKey) != node.has_input(kPastValue) ||
      (node.has_input(kPastKey) && node.has_input(kKeyCounts))) {
    bad_model("past_key and past_value go together, and never with nonpad_kv_seqlen");
  }
  return [=, shows_stage = node.wants_output(3)](Builder& b, Inputs in, Outputs out) {
    const DType dtype = in[kQ].dtype();
    const DType wide = wants_f64 ? DType::kF64 : compute_dtype(dtype);
    const Value q = cast(b, split_heads(b, in[kQ], query_heads), wide);
    Value k = split_heads(b, in[kK], key_heads);
    Value v = split_heads(b, in[kV], key_heads);
    if (in[kPastKey]) {
      k = join(b, {in[kPastKey], k}, 2);
      v = join(b, {in[kPastValue], v}, 2);
    }
    const double factor = scale ? *scale : 1 / std::sqrt(static_cast<double>(q.dim(3)));
    AttentionOperands operands{q,
                               cast(b, k, wide),
                               cast(b, v, wide),
                               attention_bias(b, in[kMask], wide, k.dim(2)),
                               factor,
                               softcap,
                               visible_keys(b, in, sight, q.dim(2), k.dim(2))};
    out[0] = narrow(b, join_heads(b, attention(b, operands), in[kQ]), dtype);
    out[1] = k;
    out[2] = v;
    if (!shows_stage) return;
    if (shown_stage < 2) operands.bias = operands.ranges = {};
    if (shown_stage < 1) operands.softcap = 0;
    out[3] = narrow(b, attention_scores(b, operands, shown_stage == 3), dtype);
  };
}

struct LinearHeads {
  int64_t query;
  int64_t key;
  int64_t value;  // and the state; queries and keys repeat to match
};

LinearAttentionOperands linear_operands(Builder& b, Inputs in, LinearHeads heads) {
  const auto split = [&](const Value& x, int64_t count) {
    require_rank("linear_attention", "each sequence", x.dims(), 3);
    require_shape("linear_attention", "each sequence", x, {in[0].dim(0), in[0].dim(1), x.dim(2)});
    return split_heads(b, widen(b, x), count);
  };
  const int64_t repeats = heads.value / heads.key;
  LinearAttentionOperands operands;
  operands.q = repeat(b, split(in[0], heads.query), 1, repeats);
  operands.k = repeat(b, split(in[1], heads.key), 1, repeats);
  operands.v = split(in[2], heads.value);
  const Shape state = {in[0].dim(0), heads.value, operands.k.dim(3), operands.v.dim(3)};
  operands.state = in[3] ? widen(b, in[3]) : full(b, operands.q.dtype(), state, 0);
  if (in[4]) {
    operands.decay = unary(b, kExp, split(in[4], heads.value));
    if (operands.decay.dim(3) != 1)
      require_shape("linear_attention", "decay", operands.decay, operands.k.dims());
  }
  if (in[5]) {
    operands.rate = split(in[5], in[5].rank() == 3 && in[5].dim(2) == 1 ? 1 : heads.value);
    if (operands.rate.dim(3) != 1) invalid("beta ", in[5].dims(), " has several values for a head");
  }
  return operands;
}

ReplayFn linear_attention_rule(Node& node) {
  LinearHeads heads{node.positive("q_num_heads"), node.positive("kv_num_heads"),
                    node.integer("v_num_heads", 0)};
  if (heads.value == 0) heads.value = heads.key;
  if (heads.value < 0 || heads.query % heads.key != 0 || heads.value % heads.key != 0) {
    bad_model("the counts of query and value heads must be multiples of ", heads.key);
  }
  const std::string rule = node.text("update_rule", "gated_delta");
  const std::string implied = node.has_input(4)   ? node.has_input(5) ? "gated_delta" : "gated"
                              : node.has_input(5) ? "delta"
                                                  : "linear";
  if (rule != implied)
    bad_model("update_rule is ", Quoted{rule}, ", but its inputs are those of ", Quoted{implied});
  node.ignore("chunk_size");  // a hint for parallel kernels
  const double scale = node.real("scale", 0);
  return [=, keeps_states = node.wants_output(2)](Builder& b, Inputs in, Outputs out) {
    const LinearAttentionOperands operands = linear_operands(b, in, heads);
    const auto [y, states] = linear_attention(b, operands, keeps_states);
    const double factor =
        scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(operands.k.dim(3)));
    const DType state_dtype = (in[3] ? in[3] : in[0]).dtype();
    out[0] = narrow(b, join_heads(b, mul(b, y, factor), in[0]), in[0].dtype());
    out[1] = narrow(b, states.empty() ? operands.state : states.back(), state_dtype);
    if (!keeps_states) return;
    out[2] = states.empty() ? take(b, unsqueeze(b, out[1], 1), 1, 0, 0)
                            : narrow(b, stack(b, states, 1), state_dtype);
  };
}

ReplayFn rotary_rule(Node& node) {
  const bool interleaved = node.flag("interleaved");
  const int64_t heads = node.integer("num_heads", 0);
  const int64_t rotated = node.integer("rotary_embedding_dim", 0);
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value x = widen(b, split_heads(b, in[0], heads));
    const auto per_position = [&](const Value& cache) {
      const Value table = in[3] ? gather(b, cache, in[3], 0) : cache;
      if (table.rank() != 3 || table.dim(2) != (rotated != 0 ? Extent(rotated) : x.dim(3)) / 2) {
        invalid("the cache ", cache.dims(), " does not suit the input ", in[0].dims());
      }
      return unsqueeze(b, widen(b, table), 1);
    };
    const Value y = rotate_pairs(b, x, per_position(in[1]), per_position(in[2]), interleaved);
    out[0] = narrow(b, join_heads(b, y, in[0]), in[0].dtype());
  };
}

}  // namespace

RuleFamily attention_rules() {
  static constexpr Rule kRules[] = {
      {"Attention", 23, 3, 7, 4, attention_rule},
      {"LinearAttention", 27, 3, 6, 3, linear_attention_rule, "Eager above 256 positions."},
      {"RotaryEmbedding", 23, 3, 4, 1, rotary_rule},
  };
  return {"Attention", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
