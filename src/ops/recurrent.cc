#include "src/ops/recurrent.h"

#include <algorithm>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/memory_charge.h"
#include "src/ops/movement.h"
#include "src/ops/quantize.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Unrolling costs compile time in proportion to the length, for every new length.
constexpr int64_t kMaxUnrolledSteps = 256;
constexpr int64_t kStepsPerStretch = 32;

// The inputs of a stretch of steps. Its weights are the operands as they came, since the result of
// an eager op on them would be no constant, and could not be packed.
enum StretchInput : uint8_t {
  kSteps,   // [steps, batch, input]
  kIsLive,  // bool [steps, batch, 1], or absent
  kInputWeights,
  kRecurrentWeights,
  kBiases,
  kPeepholes,
  kInputScale,
  kInputZeroPoint,
  kRecurrentScale,
  kRecurrentZeroPoint,
  kHidden,
  kCell,
  kStretchInputs
};

int64_t gate_count(CellKind kind) {
  return kind == CellKind::kPlain ? 1 : kind == CellKind::kGru ? 3 : 4;
}

struct State {
  Value hidden;
  Value cell;
};

class Cell {
 public:
  Cell(Builder& b, const CellOptions& options, std::span<const Value> in)
      : b_(b), options_(options), size_(in[kHidden].dim(1)) {
    const auto stored = [&](StretchInput input) {
      return in[input] ? pick(b, in[input], 0, options.direction) : Value();
    };
    const auto own = [&](StretchInput input) { return widen(b, stored(input)); };
    const auto factor = [&](StretchInput weights, StretchInput scale, StretchInput zero_point) {
      return in[scale] ? dequantize(b, stored(weights), stored(scale), stored(zero_point))
                       : transpose(b, own(weights), {1, 0});
    };
    input_weights_ = factor(kInputWeights, kInputScale, kInputZeroPoint);
    weights_ = factor(kRecurrentWeights, kRecurrentScale, kRecurrentZeroPoint);
    peepholes_ = own(kPeepholes);
    const Value biases = own(kBiases);
    if (!biases) return;
    const int64_t count = gate_count(options.kind);
    Value state_bias = gates(biases, count, count);
    if (options.kind == CellKind::kGru && options.linear_before_reset) {
      candidate_bias_ = gates(state_bias, 2);
      state_bias = pad_axis(b, gates(state_bias, 0, 2), 0, 0, size_);
    }
    bias_ = add(b, gates(biases, 0, count), state_bias);
  }

  // What x adds to the gates, for all steps at once.
  Value project(const Value& x) const {
    const Value sums = matmul(b_, merge_axes(b_, x, 0, 2), input_weights_);
    return split_axis(b_, bias_ ? add(b_, sums, bias_) : sums, 0, {x.dim(0), x.dim(1)});
  }

  State step(const Value& projected, const State& state) const {
    if (options_.kind == CellKind::kGru) return {gru_step(projected, state.hidden), {}};
    const Value sums = add(b_, matmul(b_, state.hidden, weights_), projected);
    if (options_.kind == CellKind::kLstm) return lstm_step(sums, state.cell);
    return {activate(0, sums), {}};
  }

 private:
  Value gates(const Value& x, int64_t first, int64_t count = 1) const {
    return take(b_, x, x.rank() - 1, first * size_, count * size_);
  }

  Value activate(size_t which, const Value& x) const {
    const float clip = options_.clip;
    return options_.activations[which](b_,
                                       clip > 0 ? unary(b_, ElementOp::kClamp, x, -clip, clip) : x);
  }

  Value gru_step(const Value& projected, const Value& hidden) const {
    const bool linear = options_.linear_before_reset;
    const Value products = matmul(b_, hidden, gates(weights_, 0, linear ? 3 : 2));
    const Value update = activate(0, add(b_, gates(products, 0), gates(projected, 0)));
    const Value reset = activate(0, add(b_, gates(products, 1), gates(projected, 1)));
    Value recalled;
    if (linear) {
      recalled = gates(products, 2);
      if (candidate_bias_) recalled = add(b_, recalled, candidate_bias_);
      recalled = mul(b_, recalled, reset);
    } else {
      recalled = matmul(b_, mul(b_, reset, hidden), gates(weights_, 2));
    }
    const Value candidate = activate(1, add(b_, recalled, gates(projected, 2)));
    return add(b_, candidate, mul(b_, update, sub(b_, hidden, candidate)));
  }

  State lstm_step(const Value& sums, const Value& old_cell) const {
    const auto gate = [&](int64_t index, const Value& cell) {
      const Value sum = gates(sums, index);
      if (!peepholes_) return activate(0, sum);
      return activate(0, add(b_, sum, mul(b_, cell, gates(peepholes_, index))));
    };
    const Value input = gate(0, old_cell);
    const Value forget =
        options_.couples_gates ? sub(b_, scalar(b_, input.dtype(), 1), input) : gate(2, old_cell);
    const Value cell =
        add(b_, mul(b_, forget, old_cell), mul(b_, input, activate(1, gates(sums, 3))));
    return {mul(b_, gate(1, cell), options_.activations[2](b_, cell)), cell};
  }

  Builder& b_;
  const CellOptions& options_;
  int64_t size_;
  Value input_weights_;  // [input, gates * hidden]
  Value weights_;        // [hidden, gates * hidden]
  Value bias_;
  Value candidate_bias_;  // what a GRU adds before its reset gate
  Value peepholes_;
};

// Gives the outputs of all steps, the hidden state and the cell state.
void run_stretch(Builder& b, const CellOptions& options, std::span<const Value> in,
                 std::span<Value> out) {
  const Cell cell(b, options, in);
  const Value projected = cell.project(in[kSteps]);
  const int64_t steps = projected.dim(0);
  State state{in[kHidden], in[kCell]};
  std::vector<Value> sequence(static_cast<size_t>(steps));
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = options.reverse ? steps - 1 - i : i;
    State next = cell.step(pick(b, projected, 0, time), state);
    sequence[time] = next.hidden;
    if (in[kIsLive]) {
      const Value is_live = pick(b, in[kIsLive], 0, time);
      sequence[time] = where(b, is_live, next.hidden, scalar(b, next.hidden.dtype(), 0));
      next.hidden = where(b, is_live, next.hidden, state.hidden);
      if (next.cell) next.cell = where(b, is_live, next.cell, state.cell);
    }
    state = std::move(next);
  }
  out[0] = stack(b, sequence, 0);
  out[1] = state.hidden;
  out[2] = state.cell;
}

int64_t hidden_size(const RecurrentOperands& operands) {
  return operands.recurrent_weights.dim(operands.recurrent_scale ? 1 : 2);
}

void check_operands(const RecurrentOperands& operands, CellKind kind) {
  const char* op = "recurrent";
  require_dtype(op, "x", operands.x, DTypeSet::kFloats);
  require_rank(op, "x", operands.x.dims(), 3);
  require_rank(op, "recurrent weights", operands.recurrent_weights.dims(), 3);
  const Extent batch = operands.x.dim(1);
  const int64_t directions = operands.recurrent_weights.dim(0);
  const int64_t size = hidden_size(operands);
  const int64_t width = checked_mul(size, 2 * gate_count(kind), op) / 2;
  const auto check = [&](const char* name, const Value& value, const Shape& dims) {
    if (value) require_shape(op, name, value, dims);
  };
  const auto weights = [&](Extent depth) {
    return operands.recurrent_scale ? Shape{directions, depth, width}
                                    : Shape{directions, width, depth};
  };
  check("recurrent weights", operands.recurrent_weights, weights(size));
  check("input weights", operands.input_weights, weights(operands.x.dim(2)));
  for (const Value* parameter : {&operands.input_scale, &operands.input_zero_point,
                                 &operands.recurrent_scale, &operands.recurrent_zero_point}) {
    if (parameter->rank() != 1) check("each scale and zero point", *parameter, {directions, width});
  }
  check("bias", operands.bias, {directions, 2 * width});
  check("lengths", operands.lengths, {batch});
  check("initial hidden state", operands.hidden, {batch, size});
  check("initial cell state", operands.cell, {batch, size});
  if (operands.peepholes) check("peepholes", operands.peepholes, {directions, 3 * size});
}

std::vector<Value> stretch_inputs(Builder& b, const CellOptions& options,
                                  const RecurrentOperands& operands) {
  const Value& x = operands.x;
  const int64_t size = hidden_size(operands);
  std::vector<Value> in(kStretchInputs);
  if (operands.lengths) {
    const Value lengths = along_axis(b, cast(b, operands.lengths, DType::kI64), 1, 3);
    in[kIsLive] = binary(b, ElementOp::kLess, positions(b, x.dim(0), 0, 3), lengths);
  }
  in[kInputWeights] = operands.input_weights;
  in[kRecurrentWeights] = operands.recurrent_weights;
  in[kBiases] = operands.bias;
  in[kPeepholes] = operands.peepholes;
  in[kInputScale] = operands.input_scale;
  in[kInputZeroPoint] = operands.input_zero_point;
  in[kRecurrentScale] = operands.recurrent_scale;
  in[kRecurrentZeroPoint] = operands.recurrent_zero_point;
  const Value zeros = full(b, x.dtype(), {x.dim(1), size}, 0);
  in[kHidden] = operands.hidden ? operands.hidden : zeros;
  if (options.kind == CellKind::kLstm) in[kCell] = operands.cell ? operands.cell : zeros;
  return in;
}

}  // namespace

RecurrentLayer::RecurrentLayer(const CellOptions& options) : options_(options) {
  Call call{"recurrent steps"};
  call.replay = [options](Builder& b, std::span<const Value> in, std::span<Value> out) {
    run_stretch(b, options, in, out);
  };
  for (int i = 0; i < kStretchInputs; ++i) {
    stretch_.inputs.push_back({.slot = call.inputs.emplace_back(stretch_.new_slot())});
  }
  for (int i = 0; i < 3; ++i) {
    stretch_.outputs.push_back({.slot = call.outputs.emplace_back(stretch_.new_slot())});
  }
  stretch_.calls.push_back(std::move(call));
}

RecurrentResults RecurrentLayer::apply(Builder& b, const RecurrentOperands& operands) const {
  check_operands(operands, options_.kind);
  const int64_t steps = operands.x.dim(0);
  if (steps > kMaxUnrolledSteps) b.require_eager();
  std::vector<Value> in = stretch_inputs(b, options_, operands);
  const Shape sequence_dims = {steps, in[kHidden].dim(0), in[kHidden].dim(1)};
  if (steps == 0 || in[kHidden].count() == 0) {
    return {full(b, operands.x.dtype(), sequence_dims, 0), in[kHidden], in[kCell]};
  }

  const Value is_live = in[kIsLive];
  const int64_t length = steps > kMaxUnrolledSteps ? kStepsPerStretch : steps;
  const int64_t stretches = ceil_div(steps, length);
  charge_memory(b, stretches, sizeof(Value), "recurrent: the sequence");
  std::vector<Value> parts(static_cast<size_t>(stretches));
  for (int64_t i = 0; i < stretches; ++i) {
    const int64_t index = options_.reverse ? stretches - 1 - i : i;
    in[kSteps] = take(b, operands.x, 0, index * length, length);
    if (is_live) in[kIsLive] = take(b, is_live, 0, index * length, length);
    const std::vector<Value> out = b.call(stretch_, in);
    parts[index] = out[0];
    in[kHidden] = out[1];
    in[kCell] = out[2];
  }
  return {concat(b, parts, 0), in[kHidden], in[kCell]};
}

}  // namespace weft::ops
