// Scaled dot-product attention and rotary position embedding, in f32 or f64: see `widen`.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// All but the last are [batch, query heads, queries, keys].
struct AttentionStages {
  Value scores;   // scale * q . k
  Value capped;   // softcap * tanh(scores / softcap), if softcap is positive
  Value biased;   // with the bias added
  Value weights;  // its softmax; zeros where the bias hides every key
  Value output;   // [batch, query heads, queries, value size]
};

// q, k and v are [batch, heads, positions, size]; a key head serves a run of adjacent query heads.
// `bias` is absent, or broadcasts to the scores; -inf hides a key.
AttentionStages attention(Builder& b, const Value& q, const Value& k, const Value& v,
                          const Value& bias, double scale, double softcap);

// All are [batch, heads, positions, size]. A head of the state serves a run of adjacent query
// heads.
struct LinearAttentionOperands {
  Value q;
  Value k;
  Value v;
  Value decay;  // absent, or what the state's rows are multiplied by; it broadcasts to k
  Value rate;   // absent, or the delta rule's share of the error; it broadcasts to v
  Value state;  // [batch, heads, key size, value size], before the first position
};
struct LinearAttentionResults {
  Value output;               // [batch, query heads, positions, value size]
  std::vector<Value> states;  // after each position, or only the last unless `keeps_states`
};
// At each position the state decays, gains the outer product of k and v, and is read by q.
LinearAttentionResults linear_attention(Builder& b, const LinearAttentionOperands& in,
                                        bool keeps_states);

// Turns pairs of features on x's last axis by angles that broadcast to [..., pairs]. A pair is two
// neighbours if `interleaved`, and otherwise lies `pairs` apart. Further features stay as they are.
Value rotate_pairs(Builder& b, const Value& x, const Value& cosines, const Value& sines,
                   bool interleaved);

}  // namespace weft::ops
