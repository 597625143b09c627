#include "src/bind/concat_parts.h"

namespace weft {

Dims ConcatPart::whole_order(const Dims& order) const {
  return inverse_permutation(permutation).permuted(order);
}

TensorDesc ConcatPart::place_in(const TensorDesc& whole, const Dims& dims) const {
  return {whole.dtype, dims, whole.strides.permuted(inverse_permutation(permutation))};
}

std::map<ValueId, ConcatPart> find_concat_parts(const Graph& graph) {
  std::map<ValueId, ConcatPart> parts;
  for (const Node& node : graph.nodes) {
    const auto* concat = std::get_if<Concat>(&node.op);
    if (concat == nullptr) continue;
    int64_t position = 0;
    for (ValueId id : node.inputs) {
      const Dims dims = graph.values[id].type.dims;
      ConcatPart part{node.outputs[0], concat->axis, position, Dims::iota(dims.size())};
      position += dims[concat->axis];
      const Node* producer = graph.producer(id);
      if (const auto* transpose = producer ? std::get_if<Transpose>(&producer->op) : nullptr) {
        part.permutation = transpose->permutation;
        id = producer->inputs[0];
        producer = graph.producer(id);
      }
      if (producer && !is_view(producer->op) && !std::holds_alternative<Concat>(producer->op)) {
        parts.emplace(id, part);
      }
    }
  }
  return parts;
}

}  // namespace weft
