// Scaled dot-product attention and rotary position embedding, in f32 or f64: see `widen`.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// q, k and v are [batch, heads, positions, size]; a key head serves a run of adjacent query heads.
struct AttentionOperands {
  Value q;
  Value k;
  Value v;
  Value bias;  // absent, or it broadcasts to the scores; -inf hides a key
  double scale = 1;
  double softcap = 0;
  // Absent, or integers that broadcast to [batch, 1, queries, 2]: the first key that each query
  // sees, and the end of those. Unlike a bias, they save the work on the others.
  Value ranges;
};
// [batch, query heads, queries, keys]: scale * q . k, then softcap * tanh(that / softcap) if the
// softcap is positive, plus the bias. Or the weights: their softmax, with zeros where the bias
// hides every key.
Value attention_scores(Builder& b, const AttentionOperands& in, bool as_weights);
// The weights times v: [batch, query heads, queries, value size].
Value attention(Builder& b, const AttentionOperands& in);

// Writes what an Attention does to its scores. The last term that it makes is the result.
class ScoreProgram {
 public:
  using Term = int;
  static constexpr Term kScores = 0;

  Term mask(const Value& value);
  // The step's operands are indices into `terms`.
  Term apply(const Instruction& step, std::span<const Term> terms);
  bool fits() const;

  // Gives `op` this program, and gives its inputs. The ranges may be absent.
  std::vector<Value> complete(Attention& op, const Value& q, const Value& k, const Value& v,
                              const Value& ranges) const;
  // Emits that, for operands whose batch axes broadcast to `batch`.
  Value attend(Builder& b, Attention op, const Value& q, const Value& k, const Value& v,
               const Shape& batch, const Value& ranges = {}) const;

 private:
  // Masks are the terms from 1 up, and the results of steps those from -1 down.
  std::vector<Value> masks_;
  std::vector<std::pair<Instruction, std::array<Term, 3>>> steps_;
};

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

// For `decompose`.
Value plain_attention(Builder& b, const Attention& op, std::span<const Value> inputs);
Value plain_rotary(Builder& b, const Rotary& op, std::span<const Value> inputs);

}  // namespace weft::ops
