// Builds a graph anew, node by node, for the passes that replace some nodes by others.
#pragma once

#include <vector>

#include "src/core/function_ref.h"
#include "src/passes/graph.h"

namespace weft {

// Gives the values that replace a node's outputs, or none for a node that is to stay. `inputs` are
// the node's, in the new graph.
using NodeRule =
    FunctionRef<std::vector<Value>(Builder& b, const Node& node, std::span<const Value> inputs)>;

class Rebuilder {
 public:
  // The builder appends to `result`, which starts empty.
  Rebuilder(const Graph& source, Graph& result, GraphBuilder& builder)
      : source_(source), result_(result), builder_(builder), rebuilt_(source.values.size(), -1) {}

  // A node that stays goes through the builder too. It leaves no dead nodes.
  void run(NodeRule rule);

  const Graph& source() const { return source_; }
  GraphBuilder& builder() const { return builder_; }
  // What stands for a value of the source in the new graph.
  Value rebuilt(ValueId id) const;

 private:
  std::vector<Value> copy(const Node& node, std::span<const Value> inputs) const;

  const Graph& source_;
  Graph& result_;
  GraphBuilder& builder_;
  std::vector<ValueId> rebuilt_;  // ids in the result, which are far smaller than values
};

// The same with a plain builder.
Graph replace_nodes(const Graph& graph, const Engine& engine, NodeRule rule);

}  // namespace weft
