#include "src/passes/pattern.h"

#include <algorithm>

namespace weft {

using namespace pattern;

// A term that has yet to match a value. With the rest of the list at hand, a choice can be undone
// when a later term fails.
struct Matcher::Goal {
  const Term* term = nullptr;
  ValueId id = kNoValue;
  const Goal* next = nullptr;
};

std::optional<Match> Matcher::match(ValueId id, const Pattern& pattern, Match known) const {
  const Goal goal{pattern.terms.data(), id};
  return id != kNoValue && solve(&goal, known) ? std::optional(known) : std::nullopt;
}

Match Matcher::peel(ValueId& id, const Pattern& pattern) const {
  const std::optional<Match> found = match(id, pattern);
  if (found) id = (*found)[kRest];
  return found.value_or(Match());
}

bool Matcher::solve(const Goal* goal, Match& match) const {
  if (goal == nullptr) return true;
  const Term& term = *goal->term;
  if (term.needs_one_user && !has_one_user(goal->id)) return false;
  if (term.name == Name::kCount) return solve_operands(*goal, match);
  ValueId& meaning = match.values[term.name];
  if (meaning != kNoValue) return is_same(meaning, goal->id) && solve_operands(*goal, match);
  meaning = goal->id;
  if (solve_operands(*goal, match)) return true;
  meaning = kNoValue;
  return false;
}

bool Matcher::solve_operands(const Goal& goal, Match& match) const {
  using enum Term::Kind;
  const Term& term = *goal.term;
  const Term* const first = &term + 1;
  const Node* node = graph_.producer(goal.id);
  const Instruction* step = node != nullptr ? single_instruction(*node) : nullptr;
  switch (term.kind) {
    case kAny: return solve(goal.next, match);
    case kConstant: return is_constant(goal.id) && solve(goal.next, match);
    case kScalar: return scalar(goal.id) && solve(goal.next, match);
    case kNumber: return scalar(goal.id) == term.number && solve(goal.next, match);
    case kEither: {
      const Goal one{first, goal.id, goal.next};
      const Goal other{first + first->size, goal.id, goal.next};
      return solve(&one, match) || solve(&other, match);
    }
    case kApply:
      if (step == nullptr || step->op != static_cast<ElementOp>(term.code)) return false;
      break;
    case kNode:
      if (node == nullptr || node->op.index() != term.code) return false;
      step = nullptr;
      break;
  }
  std::array<Goal, 3> goals;
  size_t count = 0;
  for (const Term* operand = first; operand != &term + term.size; operand += operand->size) {
    const size_t input = step != nullptr ? step->operands[count] : count;
    if (input >= node->inputs.size()) return false;
    if (count > 0) goals[count - 1].next = &goals[count];
    goals[count++] = {operand, node->inputs[input], goal.next};
  }
  if (solve(count > 0 ? goals.data() : goal.next, match)) return true;
  if (step == nullptr || (step->op != ElementOp::kAdd && step->op != ElementOp::kMul)) return false;
  std::swap(goals[0].id, goals[1].id);
  return solve(goals.data(), match);
}

// Each use of a constant has an id of its own, and exporters work some values out twice.
bool Matcher::is_same(ValueId a, ValueId b, int depth) const {
  constexpr int kMaxDepth = 2;
  if (a == b) return true;
  if (is_constant(a) && is_constant(b)) {
    return graph_.values[a].constant->key == graph_.values[b].constant->key;
  }
  const Node* one = graph_.producer(a);
  const Node* other = graph_.producer(b);
  const auto are_same = [&](ValueId x, ValueId y) { return is_same(x, y, depth + 1); };
  return depth < kMaxDepth && one != nullptr && other != nullptr && one->outputs.size() == 1 &&
         dtype(a) == dtype(b) && always_equal(dims(a), dims(b)) &&
         std::ranges::equal(one->inputs, other->inputs, are_same) &&
         hash_of(one->op) == hash_of(other->op);
}

std::optional<double> Matcher::scalar(ValueId id) const {
  if (id == kNoValue || !is_constant(id)) return std::nullopt;
  return scalar_constant(reader_, graph_.value(id));
}

Monomial Matcher::as_product(ValueId id) const {
  Monomial product;
  if (id != kNoValue) multiply_by(product, id, 0);
  return product;
}

void Matcher::multiply_by(Monomial& product, ValueId id, int depth) const {
  constexpr int kMaxDepth = 4;
  constexpr Name kFactor{0}, kOther{1}, kDivisor{2}, kPower{3};
  static constexpr Pattern kProduct =
      kFactor * kOther | kFactor / pattern::scalar(kDivisor) |
      apply(ElementOp::kPow, kFactor, named(kPower, Pattern(2) | 3));
  if (const auto value = scalar(id)) {
    product.coefficient *= *value;
    return;
  }
  const bool may_open = depth == 0 || (depth < kMaxDepth && has_one_user(id));
  if (!may_open) return product.factors.push_back(id);
  const std::optional<Match> found = match(id, kProduct);
  if (!found) return product.factors.push_back(id);
  if (const auto power = scalar((*found)[kPower])) {
    product.factors.insert(product.factors.end(), static_cast<size_t>(*power), (*found)[kFactor]);
    return;
  }
  product.coefficient /= scalar((*found)[kDivisor]).value_or(1);
  multiply_by(product, (*found)[kFactor], depth + 1);
  if ((*found)[kOther] != kNoValue) multiply_by(product, (*found)[kOther], depth + 1);
}

Graph rewrite_graph(const Graph& graph, const Engine& engine,
                    FunctionRef<Value(const Rewriter&, const Node&)> rule) {
  Graph result;
  GraphBuilder b(result, engine);
  Rewriter rewriter(graph, result, b);
  rewriter.run([&](Builder&, const Node& node, std::span<const Value>) {
    const Value replacement = rule(rewriter, node);
    return replacement ? std::vector{replacement} : std::vector<Value>();
  });
  return result;
}

}  // namespace weft
