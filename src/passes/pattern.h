// The language in which passes say what they look for. A pattern reads like its formula:
//
//   constexpr Name kX{0};
//   static constexpr Pattern kSilu = kX * apply(ElementOp::kSigmoid, kX);
//   if (const auto found = matcher.match(y, kSilu)) use((*found)[kX]);
//
// A name stands for any value, and for the same one wherever it recurs. A number stands for a
// scalar constant. Sums and products match in either order, and `a | b` tries a first. Patterns are
// tables that the compiler makes, so matching allocates nothing.
#pragma once

#include <optional>
#include <vector>

#include "src/passes/rebuild.h"

namespace weft {

inline constexpr ValueId kNoValue = -1;

namespace pattern {

struct Name {
  static constexpr size_t kCount = 8;
  uint8_t index;
};
// Where Matcher::peel goes on.
inline constexpr Name kRest{Name::kCount - 1};

struct Term {
  enum class Kind : uint8_t { kAny, kConstant, kScalar, kNumber, kApply, kNode, kEither };

  Kind kind = Kind::kAny;
  uint8_t code = 0;             // an ElementOp, or an index into Primitive
  uint8_t size = 1;             // with the terms of its operands, which follow it
  uint8_t name = Name::kCount;  // that is, none
  bool needs_one_user = false;
  int8_t number = 0;
};

struct Pattern {
  constexpr Pattern() = default;
  constexpr Pattern(Name name) { terms[0].name = name.index; }
  constexpr Pattern(int number) {
    terms[0] = {.kind = Term::Kind::kNumber, .number = static_cast<int8_t>(number)};
  }
  constexpr Pattern(Term root, std::initializer_list<Pattern> operands) {
    for (const Pattern& operand : operands) {
      for (size_t i = 0; i < operand.terms[0].size; ++i) terms[root.size++] = operand.terms[i];
    }
    terms[0] = root;
  }

  std::array<Term, 32> terms{};
};

inline constexpr Pattern kAny;

template <class... Operands>
constexpr Pattern apply(ElementOp op, const Operands&... operands) {
  return {{Term::Kind::kApply, static_cast<uint8_t>(op)}, {Pattern(operands)...}};
}

template <class Op, class... Ops>
constexpr uint8_t index_among(const std::variant<Ops...>* /*all*/) {
  constexpr bool kMatches[] = {std::is_same_v<Op, Ops>...};
  uint8_t index = 0;
  while (!kMatches[index]) ++index;
  return index;
}

// The result of a primitive, whose first inputs match the operands.
template <class Op, class... Operands>
constexpr Pattern node(const Operands&... operands) {
  const uint8_t index = index_among<Op>(static_cast<const Primitive*>(nullptr));
  return {{Term::Kind::kNode, index}, {Pattern(operands)...}};
}

constexpr Pattern named(Name name, Pattern pattern) {
  pattern.terms[0].name = name.index;
  return pattern;
}
// A value that nothing else reads.
constexpr Pattern only(Pattern pattern) {
  pattern.terms[0].needs_one_user = true;
  return pattern;
}
constexpr Pattern constant(Name name) { return named(name, {{Term::Kind::kConstant}, {}}); }
// A constant of one element.
constexpr Pattern scalar(Name name) { return named(name, {{Term::Kind::kScalar}, {}}); }

constexpr Pattern operator|(const Pattern& a, const Pattern& b) {
  return {{Term::Kind::kEither}, {a, b}};
}
constexpr Pattern operator+(const Pattern& a, const Pattern& b) {
  return apply(ElementOp::kAdd, a, b);
}
constexpr Pattern operator-(const Pattern& a, const Pattern& b) {
  return apply(ElementOp::kSub, a, b);
}
constexpr Pattern operator*(const Pattern& a, const Pattern& b) {
  return apply(ElementOp::kMul, a, b);
}
constexpr Pattern operator/(const Pattern& a, const Pattern& b) {
  return apply(ElementOp::kDiv, a, b);
}
constexpr Pattern operator-(const Pattern& a) { return apply(ElementOp::kNeg, a); }
constexpr Pattern where(const Pattern& condition, const Pattern& a, const Pattern& b) {
  return apply(ElementOp::kSelect, condition, a, b);
}
constexpr Pattern cast(const Pattern& a) { return apply(ElementOp::kCast, a); }

// What each name stands for; kNoValue for one in an alternative that was not taken.
struct Match {
  Match() { values.fill(kNoValue); }
  ValueId operator[](Name name) const { return values[name.index]; }

  std::array<ValueId, Name::kCount> values;
};

}  // namespace pattern

// coefficient * factors[0] * factors[1] * ...
struct Monomial {
  double coefficient = 1;
  std::vector<ValueId> factors;
};

// Finds patterns in a graph, which may change meanwhile; but its users are counted only once. The
// builder serves to read constants. Nothing is found at kNoValue.
class Matcher {
 public:
  Matcher(const Graph& graph, GraphBuilder& builder)
      : graph_(graph), reader_(builder), users_(count_users(graph)) {}

  // Names keep the values that they have in `known`.
  std::optional<pattern::Match> match(ValueId id, const pattern::Pattern& pattern,
                                      pattern::Match known = {}) const;
  // The same for an optional part of a formula: if it is there, `id` moves on to its kRest.
  pattern::Match peel(ValueId& id, const pattern::Pattern& pattern) const;
  // Takes apart products, small powers and quotients by scalars, but no factor with other users.
  Monomial as_product(ValueId id) const;

  const Shape& dims(ValueId id) const { return graph_.values[id].type.dims; }
  DType dtype(ValueId id) const { return graph_.values[id].type.dtype; }
  bool is_constant(ValueId id) const { return graph_.values[id].constant != nullptr; }
  int user_count(ValueId id) const { return users_[id]; }
  bool has_one_user(ValueId id) const {
    return id != kNoValue && id < std::ssize(users_) && users_[id] == 1;
  }
  std::optional<double> scalar(ValueId id) const;
  // The attributes of what node<Op> has matched.
  template <class Op>
  const Op& op(ValueId id) const {
    return std::get<Op>(graph_.producer(id)->op);
  }

 private:
  struct Goal;

  bool solve(const Goal* goal, pattern::Match& match) const;
  bool solve_operands(const Goal& goal, pattern::Match& match) const;
  bool is_same(ValueId a, ValueId b, int depth = 0) const;
  void multiply_by(Monomial& product, ValueId id, int depth) const;

  const Graph& graph_;
  GraphBuilder& reader_;
  std::vector<int> users_;
};

// What a rule works with: it matches in the source graph, and builds in the new one.
class Rewriter : public Rebuilder, public Matcher {
 public:
  Rewriter(const Graph& source, Graph& result, GraphBuilder& builder)
      : Rebuilder(source, result, builder), Matcher(source, builder) {}
};

// A new graph, in which what `rule` gives, unless that is absent, replaces a node's only output.
Graph rewrite_graph(const Graph& graph, const Engine& engine,
                    FunctionRef<Value(const Rewriter&, const Node&)> rule);

}  // namespace weft
