#include "src/passes/score_masks.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft {
namespace {

bool is_one(Extent extent) { return always_equal(extent, 1); }

bool has_rows_and_columns(const Shape& dims) {
  return dims.size() >= 2 && !is_one(dims[dims.size() - 2]) && !is_one(dims.back());
}

// The kernel repeats the program for every head of every layer.
bool is_cheap(ElementOp op) {
  using enum ElementOp;
  constexpr ElementOp kCheap[] = {kNeg, kAbs,  kNot,     kAdd,     kSub,    kMul, kAnd,
                                  kOr,  kCast, kMaximum, kMinimum, kSelect, kXor};
  return info_of(op).gives_bool || std::ranges::find(kCheap, op) != std::end(kCheap);
}

// The starts of the shortest runs of axes that end at these places and always have equal products.
// A run may be empty, but not both.
std::pair<int, int> shortest_equal_runs(const Shape& a, int a_end, const Shape& b, int b_end) {
  for (int length = 1; length < a_end + b_end; ++length) {
    for (int i = std::max(a_end - length, 0); i <= a_end; ++i) {
      const int j = b_end - (length - (a_end - i));
      if (j >= 0 && always_equal(a.product(i, a_end), b.product(j, b_end))) return {i, j};
    }
  }
  return {0, 0};
}

}  // namespace

bool has_same_matrices(const Shape& a, const Shape& b) {
  return a.size() >= 2 && b.size() >= 2 &&
         always_equal(a.slice(a.size() - 2, a.size()), b.slice(b.size() - 2, b.size()));
}

// From the last axis on, runs of axes with equal products stand for each other. Where x does not
// vary within a run, it keeps broadcasting.
Value regroup(Builder& b, const Value& x, const Shape& from, const Shape& to) {
  if (always_equal(from, to)) return x;
  Shape spread = x.dims();
  Shape result = to;
  result.push_back(x.dim(from.size()));
  result.push_back(x.dims().back());
  for (int i = from.size(), j = to.size(); i > 0 || j > 0;) {
    const int from_end = i;
    const int to_end = j;
    std::tie(i, j) = shortest_equal_runs(from, from_end, to, to_end);
    if (std::all_of(spread.begin() + i, spread.begin() + from_end, is_one)) {
      std::fill(result.begin() + j, result.begin() + to_end, 1);
    } else {
      std::copy(from.begin() + i, from.begin() + from_end, spread.begin() + i);
    }
  }
  return ops::reshape(b, ops::broadcast(b, x, spread), result);
}

ops::ScoreProgram::Term ScoreMasks::add(ValueId id, const Shape& batch) {
  batch_ = batch;
  visits_ = 0;
  return term_of(take_apart(id));
}

// A value comes as a stand-in that broadcasts to it.
ScoreMasks::Part ScoreMasks::take_apart(ValueId id) {
  constexpr int kMaxVisits = 64;
  const Node* node = p_.source().producer(id);
  const Part whole{p_.rebuilt(id)};
  if (!absorbs_ || node == nullptr || !has_rows_and_columns(p_.dims(id)) ||
      ++visits_ > kMaxVisits) {
    return whole;
  }
  if (const Instruction* step = single_instruction(*node)) {
    return is_cheap(step->op) ? combine(*node, *step) : whole;
  }
  if (!is_view(node->op) || (std::holds_alternative<Reshape>(node->op) &&
                             !has_same_matrices(p_.dims(node->inputs[0]), p_.dims(id)))) {
    return whole;
  }
  views_.push_back(node);
  Part part = take_apart(node->inputs[0]);
  views_.pop_back();
  if (part.value) part.value = seen_through(*node, part.value);
  return part;
}

ScoreMasks::Part ScoreMasks::combine(const Node& node, const Instruction& step) {
  std::vector<Part> parts;
  std::vector<Value> values;
  Shape dims;
  for (const ValueId input : node.inputs) {
    const Value& value = parts.emplace_back(take_apart(input)).value;
    if (!value) continue;
    values.push_back(value);
    dims = ops::broadcast_shapes("attention", dims, value.dims());
  }
  if (values.size() == parts.size() && !has_rows_and_columns(dims)) {
    return {p_.builder().emit(node.op, ops::pointers_to(values), step.dtype, dims)};
  }
  std::vector<ops::ScoreProgram::Term> terms;
  for (const Part& part : parts) terms.push_back(term_of(part));
  return {{}, program_.apply(step, terms)};
}

// Applies a view to a stand-in for its operand.
Value ScoreMasks::seen_through(const Node& view, const Value& x) const {
  Builder& b = p_.builder();
  Shape dims = p_.dims(view.outputs[0]);
  if (std::holds_alternative<Broadcast>(view.op)) return x;
  if (const auto* transpose = std::get_if<Transpose>(&view.op)) {
    return ops::transpose(b, x, transpose->permutation);
  }
  if (std::holds_alternative<Reshape>(view.op)) {
    return regroup(b, x, batch_of(p_.dims(view.inputs[0])), batch_of(dims));
  }
  Slice slice = std::get<Slice>(view.op);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!is_one(x.dim(axis))) continue;
    slice.starts[axis] = 0;
    slice.steps[axis] = 1;
    dims[axis] = 1;
  }
  return b.emit(slice, {&x}, x.dtype(), dims);
}

ops::ScoreProgram::Term ScoreMasks::term_of(const Part& part) {
  if (!part.value) return part.term;
  Value value = part.value;
  for (const Node* view : std::views::reverse(views_)) value = seen_through(*view, value);
  return program_.mask(regroup(p_.builder(), value, batch_, frame_));
}

std::optional<ops::ScoreProgram> make_score_program(const Rewriter& p, const Shape& frame,
                                                    FunctionRef<void(ScoreMasks&)> write) {
  for (const bool absorbs : {true, false}) {
    ScoreMasks masks(p, frame, absorbs);
    write(masks);
    if (masks.program().fits()) return std::move(masks.program());
  }
  return std::nullopt;
}

}  // namespace weft
