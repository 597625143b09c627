// What the rules of ONNX Runtime's own domain share. Its ContribOperators.md defines the ops; where
// that leaves a case open, they do what its CPU kernels do.
#pragma once

#include "src/onnx/import/rules.h"

namespace weft::onnx {

// The first output of a replay.
Value replayed(Builder& b, const ReplayFn& replay, std::initializer_list<Value> inputs);

// For inputs that are needed although earlier ones are optional.
void require_inputs(const Node& node, std::initializer_list<size_t> inputs);
// The node must have all of these inputs, or none.
void require_together(const Node& node, std::initializer_list<size_t> inputs, const char* names);

// x plus a vector along its last axis, if there is one.
Value plus_bias(Builder& b, const Value& x, const Value& bias);
// The rows of a matrix. Unlike in a Gather, a negative index fails the run, which names it `what`.
Value rows_at(Builder& b, const Value& table, const Value& indices, const char* what);
// Integers as i64. A run fails unless each lies in [0, highest].
Value checked_up_to(Builder& b, const Value& x, Extent highest, const char* what);

// [batch, positions, heads * size] to [batch, heads, positions, size], and back.
Value to_heads(Builder& b, const Value& x, Extent heads, const char* name);
Value from_heads(Builder& b, const Value& x);
// What q . k is multiplied by, given a `scale` attribute, where 0 asks for the usual factor.
double score_scale(double scale, const Value& q);
// For AttentionOperands::ranges, of the first keys and the ends, which are [batch, queries].
Value key_ranges(Builder& b, const Value& first, const Value& end);
// A past that holds nothing may claim any head size. It gets the shape and dtype of `rows`, and so
// does an absent one.
Value past_for(Builder& b, const Value& past, const Value& rows);

// The cosines and sines for x [batch, heads, positions, size] at positions [batch, positions].
class Angles {
 public:
  Angles(Builder& b, const Value& cosines, const Value& sines, const Value& places);
  Value turn(Builder& b, const Value& x, bool interleaved) const;

 private:
  Value cosines_;
  Value sines_;
};

struct ScaledIntegers {
  Value values;
  Value scale;
  Value zero_point;
};
// The real product, plus a bias if there is one, as the steps that a file would spell out. The
// weights may have a scale and a zero point for each column.
Value scaled_product(Builder& b, const ScaledIntegers& x, const ScaledIntegers& weights,
                     const Value& bias);

}  // namespace weft::onnx
