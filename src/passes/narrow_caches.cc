#include "src/passes/narrow_caches.h"

#include <algorithm>
#include <map>

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/reduce.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

constexpr double kLargestHalf = 65504;
// It also tells the check from any of the model's own.
constexpr const char* kCacheCheck = "half_cache: the size of a key or a value";

// The f16 value that a node widens; otherwise kNoValue.
ValueId widened_by(const Graph& graph, const Node* node) {
  const Instruction* step = node != nullptr ? single_instruction(*node) : nullptr;
  if (step == nullptr || step->op != ElementOp::kCast || step->dtype != DType::kF32) {
    return kNoValue;
  }
  return graph.values[node->inputs[0]].type.dtype == DType::kF16 ? node->inputs[0] : kNoValue;
}

// The operand of the `store_in_half_cache` that gives a value; otherwise kNoValue.
ValueId stored_in(const Matcher& p, ValueId id) {
  constexpr Name kCheck{0};
  static constexpr Pattern kStored =
      cast(where(apply(ElementOp::kLessEqual, named(kCheck, node<CheckRange>()), kAny), kRest, 0));
  const auto found = p.match(id, kStored);
  const bool is_stored = found && p.op<CheckRange>((*found)[kCheck]).what == kCacheCheck;
  return is_stored ? (*found)[kRest] : kNoValue;
}

// A value of the source graph, as f16 in the new one.
Value narrowed(const Rewriter& p, ValueId id) {
  const ValueId half = widened_by(p.source(), p.source().producer(id));
  return half != kNoValue ? p.rebuilt(half) : store_in_half_cache(p.builder(), p.rebuilt(id));
}

// What a node gives, as f16.
Value narrowed_result(const Rewriter& p, const Node& node) {
  if (const ValueId half = widened_by(p.source(), &node); half != kNoValue) return p.rebuilt(half);
  const bool appends = is_in(node.op, Family<Concat, WriteRows>());
  std::vector<Value> inputs;
  for (const ValueId id : node.inputs) {
    inputs.push_back(appends && p.dtype(id) == DType::kF32 ? narrowed(p, id) : p.rebuilt(id));
  }
  const Value result =
      p.builder().emit(node.op, ops::pointers_to(inputs), appends ? DType::kF16 : DType::kF32,
                       p.dims(node.outputs[0]));
  return appends ? result : store_in_half_cache(p.builder(), result);
}

// The views that lead from a widening cast to a value, last first, and then that cast. Empty if
// there is none.
std::vector<const Node*> path_from_widening(const Graph& graph, ValueId id) {
  constexpr size_t kMaxViews = 16;
  std::vector path = {graph.producer(id)};
  while (path.back() != nullptr && is_view(path.back()->op) && path.size() <= kMaxViews) {
    path.push_back(graph.producer(path.back()->inputs[0]));
  }
  if (widened_by(graph, path.back()) == kNoValue) path.clear();
  return path;
}

Value before_widening(const Rewriter& p, ValueId id) {
  const std::vector<const Node*> path = path_from_widening(p.source(), id);
  if (path.empty()) return p.rebuilt(id);
  Value value = p.rebuilt(path.back()->inputs[0]);
  for (auto view = path.rbegin() + 1; view != path.rend(); ++view) {
    value = p.builder().emit((*view)->op, {&value}, DType::kF16, p.dims((*view)->outputs[0]));
  }
  return value;
}

}  // namespace

Value store_in_half_cache(Builder& b, const Value& x) {
  if (x.count() == 0) return ops::cast(b, x, DType::kF16);
  const Value zero = ops::scalar(b, DType::kF32, 0);
  const Value sizes = ops::unary(b, ElementOp::kAbs, x);
  // A NaN is kept in the cache, and must not stand for the other elements here.
  const Value excess =
      ops::where(b, ops::binary(b, ElementOp::kGreater, sizes, kLargestHalf), sizes, zero);
  const Value largest =
      ops::check_range(b, ops::reduce(b, ReduceOp::kMax, excess, axis_bit(x.rank()) - 1, true),
                       zero, ops::scalar(b, DType::kI64, kLargestHalf), kCacheCheck);
  // This always holds. It makes the result depend on the check, which would otherwise be dead.
  const Value fits = ops::binary(b, ElementOp::kLessEqual, largest, kLargestHalf);
  return ops::cast(b, ops::where(b, fits, x, zero), DType::kF16);
}

void narrow_caches(Graph& graph, const Engine& engine) {
  const auto checks_cache = [](const Node& node) {
    const auto* check = std::get_if<CheckRange>(&node.op);
    return check != nullptr && check->what == kCacheCheck;
  };
  if (std::ranges::none_of(graph.nodes, checks_cache)) return;
  std::map<ValueId, Value> halves;  // of the values that are stored
  GraphBuilder reader(graph, engine);
  const Matcher matcher(graph, reader);
  for (const Node& node : graph.nodes) halves[stored_in(matcher, node.outputs[0])];
  graph = rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    if (const ValueId stored = stored_in(p, node.outputs[0]); stored != kNoValue) {
      return halves[stored];
    }
    const auto entry = halves.find(node.outputs[0]);
    if (entry == halves.end() || node.outputs.size() != 1) return Value();
    entry->second = narrowed_result(p, node);
    return ops::cast(p.builder(), entry->second, DType::kF32);
  });
}

void absorb_widening(Graph& graph, const Engine& engine) {
  const auto can_absorb = [&](const Node& node) {
    return std::holds_alternative<Attention>(node.op) &&
           (!path_from_widening(graph, node.inputs[1]).empty() ||
            !path_from_widening(graph, node.inputs[2]).empty());
  };
  if (std::ranges::none_of(graph.nodes, can_absorb)) return;
  graph = rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    if (!can_absorb(node)) return Value();
    std::vector<Value> inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      inputs.push_back(i == 1 || i == 2 ? before_widening(p, id) : p.rebuilt(id));
    }
    return p.builder().emit(node.op, ops::pointers_to(inputs), DType::kF32,
                            p.dims(node.outputs[0]));
  });
}

}  // namespace weft
