#include "src/bind/concat_parts.h"

namespace weft {
namespace {

// Where a concatenation lies in a later one: as one of its parts, or as several in a row.
std::optional<ConcatPart> place_of(const Graph& graph, const Node& node,
                                   const std::map<ValueId, ConcatPart>& places) {
  const int axis = std::get<Concat>(node.op).axis;
  const auto find = [&](ValueId id) {
    const auto found = places.find(id);
    return found != places.end() && found->second.axis == axis ? &found->second : nullptr;
  };
  if (const ConcatPart* own = find(node.outputs[0])) return *own;
  const ConcatPart* const first = find(node.inputs[0]);
  if (first == nullptr) return std::nullopt;
  int64_t position = first->position;
  for (const ValueId id : node.inputs) {
    const ConcatPart* const part = find(id);
    if (part == nullptr || part->whole != first->whole || part->position != position) {
      return std::nullopt;
    }
    position += graph.values[id].type.dims[axis];
  }
  return *first;
}

}  // namespace

Dims ConcatPart::whole_order(const Dims& order) const {
  return inverse_permutation(permutation).permuted(order);
}

TensorDesc ConcatPart::place_in(const TensorDesc& whole, const Dims& dims) const {
  return {whole.dtype, dims, whole.strides.permuted(inverse_permutation(permutation))};
}

std::map<ValueId, ConcatPart> find_concat_parts(const Graph& graph,
                                                FunctionRef<bool(ValueId)> has_home) {
  std::map<ValueId, ConcatPart> places;  // by the inputs of concatenations
  std::map<ValueId, ConcatPart> parts;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto* concat = std::get_if<Concat>(&node->op);
    if (concat == nullptr) continue;
    const ValueId result = node->outputs[0];
    const std::optional<ConcatPart> outer =
        has_home(result) ? std::nullopt : place_of(graph, *node, places);
    if (outer) parts.emplace(result, *outer);
    ConcatPart next = outer.value_or(
        ConcatPart{result, concat->axis, 0, Dims::iota(graph.values[result].type.rank())});
    for (ValueId id : node->inputs) {
      ConcatPart part = next;
      next.position += graph.values[id].type.dims[concat->axis];
      if (!has_home(part.whole)) places.emplace(id, part);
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
