// What a quantised model does between a dequantisation and the next quantisation is often a
// function of one byte: an activation, or only a change of scale around a split or a concatenation.
// Each value that is such a function is followed as its bytes and a table of 256 results. The
// tables are constants that the graph's own ops work out, so no bit changes.
#include <map>
#include <numeric>

#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/quantized_values.h"

namespace weft {
namespace {

constexpr int64_t kByteValues = 256;

// table[bytes], where those are read without a sign. Both are in the new graph.
struct Tabled {
  Value bytes;
  Value table;
};

// The concatenation of the parts.
struct TabledParts {
  std::vector<Tabled> parts;
  int axis = 0;
};

class Tabulator {
 public:
  Value replacement(const Rewriter& p, const Node& node) {
    const ValueId y = node.outputs[0];
    // Bytes that are only moved need no table.
    const bool computes = std::holds_alternative<Elementwise>(node.op);
    if (!computes && is_8_bit(p.dtype(y))) return {};
    std::optional<TabledParts> found = computes ? through_function(p, node) : through_move(p, node);
    if (!found) return {};
    const TabledParts& kept = known_.emplace(y, *std::move(found)).first->second;
    if (!is_8_bit(p.dtype(y))) return {};
    std::vector<Value> results;
    results.reserve(kept.parts.size());
    for (const Tabled& part : kept.parts) results.push_back(look_up(p.builder(), part));
    return results.size() == 1 ? results[0] : ops::concat(p.builder(), results, kept.axis);
  }

 private:
  static Value look_up(GraphBuilder& b, const Tabled& part) {
    const Tensor table = b.host(part.table);
    bool changes_nothing = table.dtype() == part.bytes.dtype();
    for (int64_t i = 0; i < kByteValues; ++i) changes_nothing &= table.data<uint8_t>()[i] == i;
    if (changes_nothing) return part.bytes;
    const Value entries = b.constant(table);
    return b.emit(ByteTable{}, {&part.bytes, &entries}, table.dtype(), part.bytes.dims());
  }

  // Bytes that are no function of others are their own.
  const TabledParts* find(const Rewriter& p, ValueId id) {
    if (const auto found = known_.find(id); found != known_.end()) return &found->second;
    if (!is_8_bit(p.dtype(id)) || p.is_constant(id) || always_equal(p.dims(id).product(), 1)) {
      return nullptr;
    }
    const Tensor all = p.builder().allocate_host(p.dtype(id), {kByteValues});
    std::iota(all.data<uint8_t>(), all.data<uint8_t>() + kByteValues, 0);
    return &(known_[id] = {{{p.rebuilt(id), p.builder().constant(all)}}});
  }

  std::optional<TabledParts> through_function(const Rewriter& p, const Node& node) {
    const auto same_bytes = [](const Tabled& a, const Tabled& b) {
      return a.bytes.id == b.bytes.id;
    };
    const TabledParts* first = nullptr;
    for (const ValueId id : node.inputs) {
      if (p.is_constant(id) && always_equal(p.dims(id).product(), 1)) continue;
      const TabledParts* const operand = find(p, id);
      if (first == nullptr) first = operand;
      if (operand == nullptr || operand->axis != first->axis ||
          !std::ranges::equal(operand->parts, first->parts, same_bytes)) {
        return std::nullopt;
      }
    }
    if (first == nullptr) return std::nullopt;
    GraphBuilder& b = p.builder();
    TabledParts result = *first;
    for (size_t i = 0; i < result.parts.size(); ++i) {
      std::vector<Value> operands;
      operands.reserve(node.inputs.size());
      for (const ValueId id : node.inputs) {
        operands.push_back(p.is_constant(id) ? ops::reshape(b, p.rebuilt(id), {1})
                                             : known_.at(id).parts[i].table);
      }
      const Value table =
          b.emit(node.op, ops::pointers_to(operands), p.dtype(node.outputs[0]), {kByteValues});
      result.parts[i].table = b.constant(b.host(table));
    }
    return result;
  }

  std::optional<TabledParts> through_move(const Rewriter& p, const Node& node) {
    const auto* concat = std::get_if<Concat>(&node.op);
    const auto* resize = std::get_if<Resize>(&node.op);
    const bool picks = is_in(node.op, Family<Transpose, Reshape, Slice>()) ||
                       (resize != nullptr && resize->picks_only);
    if (concat == nullptr && !picks) return std::nullopt;
    TabledParts result{{}, concat != nullptr ? concat->axis : 0};
    for (const ValueId id : node.inputs) {
      const TabledParts* const operand = find(p, id);
      if (operand == nullptr || operand->parts.size() > 1) return std::nullopt;
      result.parts.push_back(operand->parts[0]);
    }
    if (picks) {
      Value& bytes = result.parts[0].bytes;
      bytes = p.builder().emit(node.op, {&bytes}, bytes.dtype(), p.dims(node.outputs[0]));
    }
    return result;
  }

  std::map<ValueId, TabledParts> known_;  // by the value of the source graph
};

}  // namespace

Graph tabulate_byte_functions(Graph graph, const Engine& engine) {
  const auto makes_bytes = [&](const Node& node) {
    return single_instruction(node) != nullptr &&
           is_8_bit(graph.values[node.outputs[0]].type.dtype);
  };
  if (!engine.device.supports(ByteTable{}, {DType::kU8}) ||
      std::ranges::none_of(graph.nodes, makes_bytes)) {
    return graph;
  }
  Tabulator tabulator;
  return rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    return tabulator.replacement(p, node);
  });
}

}  // namespace weft
