#include "src/passes/fold_sizes.h"

#include <algorithm>
#include <numeric>

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/ops/common.h"

namespace weft {
namespace {

using ExtentList = std::vector<Extent>;

bool could_be_sizes(const ValueType& type) {
  constexpr int64_t kMaxCount = 64;
  const bool is_whole =
      type.dtype == DType::kI64 || type.dtype == DType::kI32 || type.dtype == DType::kBool;
  return is_whole && is_fixed(type.dims) && type.count() <= kMaxCount;
}

std::optional<Extent> apply_to_extents(const Instruction& step, Extent a, Extent b, Extent c) {
  using enum ElementOp;
  const bool is_logical = step.dtype == DType::kBool;
  const auto truth = [](Extent x) { return 1 - is_equal(x, 0); };
  switch (step.op) {
    case kCast: return is_logical ? truth(a) : a;
    case kNeg: return -a;
    case kAbs: return larger_of(a, -a);
    case kRelu: return larger_of(a, 0);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return b == 0 ? Extent(0) : a / b;
    case kFmod: return b == 0 ? Extent(0) : a % b;
    case kFloorDiv: return b == 0 ? Extent(0) : floor_div(a, b);
    case kMod: return b == 0 ? Extent(0) : a - floor_div(a, b) * b;
    case kMinimum: return smaller_of(a, b);
    case kMaximum: return larger_of(a, b);
    case kEqual: return is_equal(a, b);
    case kNotEqual: return 1 - is_equal(a, b);
    case kLess: return is_less(a, b);
    case kGreater: return is_less(b, a);
    case kLessEqual: return 1 - is_less(b, a);
    case kGreaterEqual: return 1 - is_less(a, b);
    case kSelect: return choose(a, b, c);
    case kNot: return is_logical ? 1 - a : -1 - a;
    case kAnd: return is_logical ? std::optional(smaller_of(a, b)) : std::nullopt;
    case kOr: return is_logical ? std::optional(larger_of(a, b)) : std::nullopt;
    case kXor: return is_logical ? std::optional(1 - is_equal(a, b)) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<ExtentList> fold_elementwise(GraphBuilder& b, const Instruction& step,
                                           Operands inputs, const Dims& dims) {
  std::vector<ExtentList> operands;
  for (const Value* input : inputs) operands.push_back(b.extents(*input));
  ExtentList results;
  Dims index = Dims::filled(dims.size(), 0);
  do {
    std::array<Extent, 3> at;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Dims extents = inputs[i]->dims();
      int64_t position = 0;
      for (int axis = 0; axis < dims.size(); ++axis) {
        position = position * extents[axis] + index[axis] % extents[axis];
      }
      at[i] = operands[i][static_cast<size_t>(position)];
    }
    const std::optional<Extent> result = apply_to_extents(step, at[0], at[1], at[2]);
    if (!result) return std::nullopt;
    results.push_back(*result);
  } while (next_index(index, dims));
  return results;
}

// Moves the operands' positions in one list, as the primitive would move their elements.
std::optional<ExtentList> fold_movement(GraphBuilder& b, const Primitive& op, Operands inputs,
                                        const Dims& dims) {
  const bool has_indices = !is_view(op) && !is_movement(op);
  if (has_indices && !inputs[1]->constant) return std::nullopt;
  EagerBuilder eager(b.engine());
  ExtentList all;
  std::vector<Value> operands;
  for (const Value* input : inputs) {
    if (has_indices && operands.size() == 1) {
      operands.push_back(*input);
      continue;
    }
    const Tensor positions = eager.allocate_host(DType::kI64, input->dims());
    std::iota(positions.data<int64_t>(), positions.data<int64_t>() + positions.count(),
              std::ssize(all));
    std::ranges::copy(b.extents(*input), std::back_inserter(all));
    operands.push_back(Value::of(positions));
  }
  ExtentList results;
  const Value moved = eager.emit(op, ops::pointers_to(operands), DType::kI64, dims);
  for (const int64_t position : to_int64s(eager.host(moved))) results.push_back(all[position]);
  return results;
}

std::optional<ExtentList> fold_total(ReduceOp op, const ExtentList& values) {
  Extent total = values[0];
  for (const Extent value : std::span(values).subspan(1)) {
    switch (op) {
      case ReduceOp::kSum: total += value; break;
      case ReduceOp::kProduct: total *= value; break;
      case ReduceOp::kMax: total = larger_of(total, value); break;
      case ReduceOp::kMin: total = smaller_of(total, value); break;
      case ReduceOp::kMean: return std::nullopt;
    }
  }
  return ExtentList{total};
}

std::optional<ExtentList> fold_any(GraphBuilder& b, const Primitive& op, Operands inputs,
                                   const Dims& dims) {
  const auto* program = std::get_if<Elementwise>(&op);
  const auto* reduce = std::get_if<Reduce>(&op);
  const auto* scatter = std::get_if<Scatter>(&op);
  if (program && program->length == 1) return fold_elementwise(b, program->code[0], inputs, dims);
  if (reduce && dims.product() == 1) return fold_total(reduce->op, b.extents(*inputs[0]));
  const bool only_moves = is_view(op) || is_movement(op) || std::holds_alternative<Gather>(op) ||
                          (scatter && scatter->op == ScatterOp::kReplace);
  return only_moves ? fold_movement(b, op, inputs, dims) : std::nullopt;
}

}  // namespace

std::optional<Sizes> fold_sizes(GraphBuilder& b, const Primitive& op, Operands inputs,
                                const ValueType& output) {
  bool has_sizes = false;
  for (const Value* input : inputs) {
    if ((!input->constant && !b.sizes_of(*input)) || !could_be_sizes(input->type())) return {};
    has_sizes |= !input->constant;
  }
  if (!has_sizes || !could_be_sizes(output)) return {};
  // Where a tensor's integers would wrap, a kernel does the work.
  try {
    std::optional<ExtentList> values = fold_any(b, op, inputs, output.dims);
    const auto fits = [&](Extent value) {
      return output.dtype != DType::kI32 || (value >= INT32_MIN && value <= INT32_MAX);
    };
    if (values && std::ranges::all_of(*values, fits)) return Sizes{*std::move(values)};
  } catch (const Error& error) {
    if (error.code() != Code::kLimit) throw;
  }
  return {};
}

}  // namespace weft
