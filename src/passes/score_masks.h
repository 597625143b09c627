// Moves the making of attention's masks into its program, so that none is stored at [queries,
// keys]. A causal mask is a comparison of two ranges, and a padding mask one row repeated: only
// those vectors are kept, and the kernel combines them for the few rows of scores at hand.
#pragma once

#include "src/ops/attention.h"
#include "src/passes/pattern.h"

namespace weft {

// All but the last two axes.
inline Shape batch_of(const Shape& dims) { return dims.slice(0, dims.size() - 2); }
// Do both always end in the same two extents?
bool has_same_matrices(const Shape& a, const Shape& b);
// For an x whose batch axes broadcast to `from`: the same matrices, broadcasting to `to`.
Value regroup(Builder& b, const Value& x, const Shape& from, const Shape& to);

class ScoreMasks {
 public:
  ScoreMasks(const Rewriter& p, const Shape& frame, bool absorbs)
      : p_(p), frame_(frame), absorbs_(absorbs) {}

  // The term for a value of the source graph, whose batch axes broadcast to `batch`.
  ops::ScoreProgram::Term add(ValueId id, const Shape& batch);
  ops::ScoreProgram& program() { return program_; }

 private:
  // A value that may be stored, or else a term of the program.
  struct Part {
    Value value;
    ops::ScoreProgram::Term term = 0;
  };

  Part take_apart(ValueId id);
  Part combine(const Node& node, const Instruction& step);
  Value seen_through(const Node& view, const Value& x) const;
  ops::ScoreProgram::Term term_of(const Part& part);

  const Rewriter& p_;
  const Shape& frame_;
  const bool absorbs_;
  ops::ScoreProgram program_;
  // Of the mask at hand.
  Shape batch_;
  std::vector<const Node*> views_;  // between it and the part at hand, the last to apply first
  int visits_ = 0;
};

// What `write` makes, for the batch axes `frame`: with the masks absorbed or, if they do not fit a
// program, stored. Nothing if it is too long even so.
std::optional<ops::ScoreProgram> make_score_program(const Rewriter& p, const Shape& frame,
                                                    FunctionRef<void(ScoreMasks&)> write);

}  // namespace weft
