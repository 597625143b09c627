// What the rules that recognise a layer are written with. A rule looks back from one value of the
// source graph, and if it finds its pattern it builds that value anew in the graph being made.
#pragma once

#include <optional>
#include <vector>

#include "src/passes/rebuild.h"

namespace weft {

inline constexpr ValueId kNoValue = -1;

// coefficient * factors[0] * factors[1] * ...
struct Monomial {
  double coefficient = 1;
  std::vector<ValueId> factors;
};

// Each question takes kNoValue too, and then finds nothing.
class Patterns : public Rebuilder {
 public:
  Patterns(const Graph& source, Graph& result, GraphBuilder& builder)
      : Rebuilder(source, result, builder), users_(count_users(source)) {}

  const Shape& dims(ValueId id) const { return source().values[id].type.dims; }
  DType dtype(ValueId id) const { return source().values[id].type.dtype; }
  bool is_constant(ValueId id) const { return source().values[id].constant != nullptr; }
  int user_count(ValueId id) const { return users_[id]; }
  bool has_one_user(ValueId id) const { return id != kNoValue && users_[id] == 1; }
  std::optional<double> scalar(ValueId id) const;

  // The node that computes a value, if it is of this kind.
  template <class Op>
  const Node* producer(ValueId id) const {
    const Node* node = id != kNoValue ? source().producer(id) : nullptr;
    return node != nullptr && std::holds_alternative<Op>(node->op) ? node : nullptr;
  }
  // An operand of the elementwise op that computes a value, if that is `op`.
  ValueId operand(ValueId id, ElementOp op, size_t index = 0) const;
  // The operand beside a scalar constant of an op that commutes, and that scalar.
  std::pair<ValueId, double> operand_and_scalar(ValueId id, ElementOp op) const;
  // Takes apart products, small powers and quotients by scalars, but no factor with other users.
  Monomial as_product(ValueId id) const;

 private:
  void multiply_by(Monomial& product, ValueId id, int depth) const;

  std::vector<int> users_;
};

// A new graph, in which what `rule` gives, unless that is absent, replaces a node's only output.
Graph rewrite_graph(const Graph& graph, const Engine& engine,
                    FunctionRef<Value(const Patterns&, const Node&)> rule);

}  // namespace weft
