// A constant that is much larger than what it is made from is opened up: its expression becomes
// steps like those of nodes. That keeps 8-bit and 16-bit weights as they are.
#include "src/onnx/export/net.h"

#include "src/onnx/export/decompose.h"

namespace weft::onnx::exporting {
namespace {

class NetMaker {
 public:
  explicit NetMaker(const Graph& graph) : graph_(graph) {}

  Net run() {
    for (const GraphValue& value : graph_.values) net_.values.push_back({value.type, nullptr});
    net_.inputs = graph_.inputs;
    for (const ValueId id : graph_.outputs) net_.outputs.push_back(id_of(id, "an output"));
    for (const weft::Node& node : graph_.nodes) {
      Step step{&node.op, {}, node.outputs, node.label};
      for (const ValueId id : node.inputs) step.inputs.push_back(id_of(id, node.label));
      net_.steps.push_back(std::move(step));
    }
    return std::move(net_);
  }

 private:
  ValueId id_of(ValueId id, std::string_view label) {
    return graph_.values[id].constant ? add_constant(graph_.values[id].constant, label) : id;
  }

  // Of the tensors that a constant is made from.
  int64_t stored_bytes(const Constant& constant) {
    const auto* expression = std::get_if<Constant::Expression>(&constant.source);
    if (expression == nullptr) return constant.desc.bytes();
    if (const auto known = stored_bytes_.find(constant.key); known != stored_bytes_.end()) {
      return known->second;
    }
    int64_t bytes = 0;
    for (const ConstantPtr& input : expression->inputs) bytes += stored_bytes(*input);
    return stored_bytes_[constant.key] = std::min(bytes, constant.desc.bytes());
  }

  ValueId add_constant(const ConstantPtr& constant, std::string_view label) {
    constexpr int64_t kSmallBytes = 1024;
    if (const auto known = ids_.find(constant->key); known != ids_.end()) return known->second;
    const ValueType type{constant->desc.dtype, constant->desc.dims};
    const int64_t bytes = constant->desc.bytes();
    const auto* expression = std::get_if<Constant::Expression>(&constant->source);
    const bool opens = expression != nullptr && !is_optional(expression->op) &&
                       !needs_decomposing(expression->op, type) && bytes > kSmallBytes &&
                       stored_bytes(*constant) < bytes / 3 * 2;
    const auto id = static_cast<ValueId>(net_.values.size());
    net_.values.push_back({type, opens ? nullptr : constant});
    if (opens) {
      Step step{&expression->op, {}, {id}, label};
      for (const ConstantPtr& input : expression->inputs) {
        step.inputs.push_back(add_constant(input, label));
      }
      net_.steps.push_back(std::move(step));
    }
    return ids_[constant->key] = id;
  }

  const Graph& graph_;
  Net net_;
  std::map<Hash, ValueId> ids_;
  std::map<Hash, int64_t> stored_bytes_;
};

}  // namespace

Net net_of(const Graph& graph) { return NetMaker(graph).run(); }

}  // namespace weft::onnx::exporting
