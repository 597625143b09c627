#include "src/bind/wanted_orders.h"

namespace weft {

std::map<ValueId, Dims> find_wanted_orders(const Graph& graph) {
  std::map<ValueId, Dims> orders;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (is_in(node->op, Family<Conv, ConvBackpropInput, QuantizedConv, ConvChain, Pool>())) {
      orders.emplace(node->inputs[0], Dims::iota(4));
    }
    const auto found = orders.find(node->outputs[0]);
    if (found == orders.end()) continue;
    if (const auto* transpose = std::get_if<Transpose>(&node->op)) {
      orders.emplace(node->inputs[0], transpose->permutation.permuted(found->second));
    } else if (is_in(node->op, Family<Elementwise, ByteTable, Slice, Pad, Concat, Resize>())) {
      for (const ValueId id : node->inputs) {
        if (graph.values[id].type.rank() == 4) orders.emplace(id, found->second);
      }
    }
  }
  return orders;
}

}  // namespace weft
