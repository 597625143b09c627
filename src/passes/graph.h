// A graph of primitives whose extents may have formulas, and the builder that makes one.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "src/exec/engine.h"
#include "src/ir/builder.h"

namespace weft {

using ValueId = int32_t;

struct GraphValue {
  ValueType type;
  ConstantPtr constant;
  int32_t producer = -1;    // a node's index; -1 for inputs and constants
  bool needs_data = false;  // false if it follows from constants and extents alone
};

struct Node {
  Primitive op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::string_view label;  // of the program's call that it came from
};

struct Graph {
  std::vector<GraphValue> values;
  std::vector<Node> nodes;  // each comes after the producers of its inputs
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  Value value(ValueId id) const;
  // Null for an input or a constant.
  const Node* producer(ValueId id) const {
    return values[id].producer >= 0 ? &nodes[values[id].producer] : nullptr;
  }
  // The value's position among the inputs, if it is one.
  std::optional<size_t> input_index(ValueId id) const;
};

// Drops the nodes that no output needs.
void remove_dead_nodes(Graph& graph);
// Drops the values that nothing uses. The others get new ids, in the same order.
void remove_unused_values(Graph& graph);
// For each value, the number of nodes that read it, plus one if it is an output.
std::vector<int> count_users(const Graph& graph);

// Appends to a graph. A primitive whose operands are all constants adds no node: it gives a
// constant, unless that would be much larger than its operands, or its shape is not fixed.
// Arithmetic on Sizes gives Sizes.
class GraphBuilder : public Builder {
 public:
  GraphBuilder(Graph& graph, const Engine& engine) : graph_(graph), engine_(engine.on_host()) {}

  using Builder::emit;
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override;
  Tensor allocate_host(DType dtype, const Dims& dims) override;
  Value constant(Tensor host) override { return Value::of(make_constant(std::move(host))); }
  Tensor host(const Value& value) override;
  std::vector<Extent> extents(const Value& value) override;
  void require_eager() override { throw NeedsRunTime{}; }
  std::vector<Value> call(const Program& program, std::span<const Value> inputs) override;
  std::vector<Value> gradients(const Value& y, std::span<const Value> xs) override;

  Value add_input(const ValueType& type);
  void add_output(const Value& value) { graph_.outputs.push_back(id_of(value)); }
  // A constant gets a new id for each use.
  ValueId id_of(const Value& value);
  // The text must outlive the graph.
  void set_label(std::string_view label) { label_ = label; }

  // Null unless a Sizes node gives the value.
  const Sizes* sizes_of(const Value& value) const;
  const Graph& graph() const { return graph_; }
  const Engine& engine() const { return engine_; }

 private:
  void count_work();
  ValueId add_value(GraphValue value);
  Tensor compute(ValueId id);
  Value fold(const Primitive& op, Operands inputs, const TensorDesc& output);
  ConstantPtr fold_operand(const ConstantPtr& operand, const TensorDesc& output);

  // A lazy constant that small parts are taken from.
  struct Quarry {
    int parts = 0;
    ConstantPtr evaluated;
  };

  Graph& graph_;
  Engine engine_;
  std::string_view label_;
  std::map<Hash, Quarry> quarries_;
  int64_t work_ = 0;  // primitives, folded or not, and inlined programs
};

// The one instruction of a node that is an unfused elementwise op; otherwise null.
const Instruction* single_instruction(const Node& node);
// The value of a constant that holds one element.
std::optional<double> scalar_constant(GraphBuilder& b, const Value& value);

}  // namespace weft
