// What the rules that recognise a layer are written with. A rule looks back from one value of the
// source graph, and if it finds its pattern it builds that value anew in the graph being made.
#pragma once

#include <optional>
#include <vector>

#include "src/compiler/graph.h"

namespace weft {

inline constexpr ValueId kNoValue = -1;

// coefficient * factors[0] * factors[1] * ...
struct Monomial {
  double coefficient = 1;
  std::vector<ValueId> factors;
};

// Each question takes kNoValue too, and then finds nothing.
class Patterns {
 public:
  Patterns(const Graph& source, GraphBuilder& builder)
      : source_(source),
        builder_(builder),
        users_(count_users(source)),
        rebuilt_(source.values.size()) {}

  GraphBuilder& builder() const { return builder_; }
  // What stands for a value of the source in the new graph.
  Value rebuilt(ValueId id) const;
  void set_rebuilt(ValueId id, Value value) { rebuilt_[id] = std::move(value); }

  const Dims& dims(ValueId id) const { return source_.values[id].desc.dims; }
  DType dtype(ValueId id) const { return source_.values[id].desc.dtype; }
  bool is_constant(ValueId id) const { return source_.values[id].constant != nullptr; }
  bool has_one_user(ValueId id) const { return id != kNoValue && users_[id] == 1; }
  std::optional<double> scalar(ValueId id) const;

  // The node that computes a value, if it is of this kind.
  template <class Op>
  const Node* producer(ValueId id) const {
    if (id == kNoValue || source_.values[id].producer < 0) return nullptr;
    const Node& node = source_.nodes[source_.values[id].producer];
    return std::holds_alternative<Op>(node.op) ? &node : nullptr;
  }
  // An operand of the elementwise op that computes a value, if that is `op`.
  ValueId operand(ValueId id, ElementOp op, size_t index = 0) const;
  // The operand beside a scalar constant of an op that commutes, and that scalar.
  std::pair<ValueId, double> operand_and_scalar(ValueId id, ElementOp op) const;
  // Takes apart products, small powers and quotients by scalars, but no factor with other users.
  Monomial as_product(ValueId id) const;

 private:
  void multiply_by(Monomial& product, ValueId id, int depth) const;

  const Graph& source_;
  GraphBuilder& builder_;
  std::vector<int> users_;
  std::vector<Value> rebuilt_;
};

// A new graph, in which what `rule` gives, unless that is absent, replaces a node's only output.
Graph rewrite_graph(const Graph& graph, const Engine& engine,
                    FunctionRef<Value(const Patterns&, const Node&)> rule);

// The rules. Each gives the replacement of an f32 value, or an absent value.
Value match_gelu(const Patterns& p, ValueId y);
Value match_layer_norm(const Patterns& p, ValueId y);
Value match_attention(const Patterns& p, ValueId y);

}  // namespace weft
