// Reorders a graph's nodes so that those which cost no working memory run as early as they can.
#include <algorithm>
#include <map>

#include "src/passes/passes.h"

namespace weft {
namespace {

// By node: may it run as soon as its operands exist, at no cost in working memory? Outputs lie
// outside it, and single numbers take none. The views that lead to those go along with them.
std::vector<bool> find_free_nodes(const Graph& graph) {
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId output : graph.outputs) is_output[output] = true;
  std::vector<bool> is_wanted_early = is_output;
  std::vector<bool> is_free(graph.nodes.size());
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    const ValueId result = node.outputs[0];
    if (is_view(node.op) && is_output[result]) is_output[node.inputs[0]] = true;
    const bool takes_no_room =
        is_output[result] || always_equal(graph.values[result].type.count(), 1);
    is_free[index] = is_view(node.op)
                         ? static_cast<bool>(is_wanted_early[result])
                         : std::holds_alternative<Elementwise>(node.op) && takes_no_room;
    if (!is_free[index]) continue;
    for (const ValueId input : node.inputs) is_wanted_early[input] = true;
  }
  return is_free;
}

}  // namespace

// A node that stays keeps its rank, and a free one takes the highest of its producers'.
void hoist_updates(Graph& graph) {
  const std::vector<bool> is_free = find_free_nodes(graph);
  std::vector<size_t> ranks(graph.values.size());
  std::multimap<size_t, Node> ranked;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    size_t rank = is_free[index] ? 0 : index + 1;
    for (const ValueId input : node.inputs) rank = std::max(rank, ranks[input]);
    for (const ValueId output : node.outputs) ranks[output] = rank;
    ranked.emplace(rank, std::move(node));
  }
  graph.nodes.clear();
  for (auto& [rank, node] : ranked) graph.nodes.push_back(std::move(node));
  remove_dead_nodes(graph);
}

}  // namespace weft
