// One direction of a plain, GRU or LSTM layer, in f32 or f64: see `widen`.
//
// One matmul projects the input of all steps. The steps are then unrolled into the graph, so a run
// allocates nothing; a very long sequence runs as many calls of one compiled stretch instead.
#pragma once

#include <array>
#include <functional>

#include "src/ir/program.h"

namespace weft::ops {

enum class CellKind : uint8_t { kPlain, kGru, kLstm };
using Activation = std::function<Value(Builder& b, const Value& x)>;

struct CellOptions {
  CellKind kind = CellKind::kPlain;
  // For the gates, the candidate, and an LSTM's output. A plain cell has only the first.
  std::array<Activation, 3> activations;
  float clip = 0;         // if positive, bounds what the gates and the candidate are computed from
  int64_t direction = 0;  // which of the weights on their first axis are this layer's
  bool reverse = false;
  bool linear_before_reset = false;  // GRU: the reset gate scales the product, not the state
  bool couples_gates = false;        // LSTM: the forget gate is 1 less the input gate
};

// Gates lie one after the other: update, reset, candidate for a GRU, and input, output, forget,
// candidate for an LSTM. All but the first three may be absent. x and the states are widened.
struct RecurrentOperands {
  Value x;                  // [steps, batch, inputs]
  Value input_weights;      // [directions, gates * hidden, inputs]
  Value recurrent_weights;  // [directions, gates * hidden, hidden]
  Value bias;               // [directions, 2 * gates * hidden]: for the input, then for the state
  Value lengths;            // [batch] integers; later steps keep the state and give zeros
  Value hidden;             // [batch, hidden]
  Value cell;               // the same
  Value peepholes;          // [directions, 3 * hidden]

  // With scales, both weights are integers and have their last two axes swapped. Each of these is
  // [directions] or [directions, gates * hidden].
  Value input_scale;
  Value input_zero_point;
  Value recurrent_scale;
  Value recurrent_zero_point;
};

struct RecurrentResults {
  Value sequence;  // [steps, batch, hidden]
  Value hidden;
  Value cell;
};

// It must outlive the builders that it is applied in.
class RecurrentLayer {
 public:
  explicit RecurrentLayer(const CellOptions& options);
  RecurrentResults apply(Builder& b, const RecurrentOperands& operands) const;

 private:
  CellOptions options_;
  Program stretch_;
};

}  // namespace weft::ops
