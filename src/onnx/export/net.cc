// Walks all of the graphs together, from their outputs back. A constant that is the same in each is
// a weight. One that is not, such as zeros broadcast to the batch, is opened up: its expression
// becomes steps like those of nodes. So does one that is much larger than what it is made from,
// which keeps 8-bit and 16-bit weights as they are.
#include "src/onnx/export/net.h"

#include <cstring>
#include <map>

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/onnx/export/decompose.h"

namespace weft::onnx::exporting {
namespace {

// One probe's form of a value: a constant, or else a value that its graph computes.
struct Term {
  ConstantPtr constant;
  ValueId id = -1;
};
using Terms = std::vector<Term>;  // by probe

Term term_of(const Graph& graph, ValueId id) { return {graph.values[id].constant, id}; }

const Constant::Expression* expression_of(const Term& term) {
  return term.constant ? std::get_if<Constant::Expression>(&term.constant->source) : nullptr;
}

Hash key_of(const Terms& terms) {
  Hash key;
  for (const Term& term : terms) term.constant ? key.add(term.constant->key) : key.add(term.id);
  return key;
}

// Covers the attributes that Step says are the same in every probe.
Hash fixed_attributes(Primitive op) {
  if (const auto* resize = std::get_if<Resize>(&op)) return Hash().add(resize->axis);
  if (auto* slice = std::get_if<Slice>(&op)) slice->starts = {};
  if (auto* pad = std::get_if<Pad>(&op)) pad->before = pad->after = {};
  Window* window = nullptr;
  if (auto* conv = std::get_if<Conv>(&op)) window = &conv->window;
  if (auto* pool = std::get_if<Pool>(&op)) window = &pool->window;
  if (window != nullptr) {
    for (WindowAxis* axis : {&window->height, &window->width}) {
      axis->size = axis->pad_before = axis->pad_after = 0;
    }
  }
  return hash_of(op);
}

class Merger {
 public:
  Merger(const std::vector<Graph>& graphs, const Engine& engine)
      : graphs_(graphs), engine_(engine) {}

  Net run() {
    for (size_t i = 0; i < graphs_[0].inputs.size(); ++i) {
      Terms terms;
      for (const Graph& graph : graphs_) terms.push_back(term_of(graph, graph.inputs[i]));
      net_.inputs.push_back(add_value(terms));
    }
    for (size_t i = 0; i < graphs_[0].outputs.size(); ++i) {
      Terms terms;
      for (const Graph& graph : graphs_) terms.push_back(term_of(graph, graph.outputs[i]));
      visit(terms);
      net_.outputs.push_back(ids_.at(key_of(terms)));
    }
    restore_order();
    return std::move(net_);
  }

 private:
  struct Visit {
    Terms terms;
    Step step;  // its ops are set once its operands are on the stack
    std::vector<Terms> operands;
  };

  [[noreturn]] static void refuse(const Step& step) {
    fail(Code::kUnsupported, step.label,
         ": what it does changes with the extent of a dynamic dimension");
  }

  TensorDesc desc_of(const Terms& terms, size_t probe) const {
    const Term& term = terms[probe];
    return term.constant ? term.constant->desc : graphs_[probe].values[term.id].type.row_major();
  }
  const Node* node_of(const Terms& terms, size_t probe) const {
    return terms[probe].constant ? nullptr : graphs_[probe].producer(terms[probe].id);
  }

  ValueId add_value(const Terms& terms, std::vector<ConstantPtr> constants = {}) {
    NetValue value{desc_of(terms, 0).dtype, {}, std::move(constants)};
    for (size_t probe = 0; probe < terms.size(); ++probe) {
      value.dims.push_back(desc_of(terms, probe).dims);
    }
    net_.values.push_back(std::move(value));
    return ids_[key_of(terms)] = static_cast<ValueId>(net_.values.size() - 1);
  }

  // Depth first, on a stack of its own, since a graph may be very deep.
  void visit(const Terms& output) {
    std::vector<Visit> stack;
    stack.push_back({output, {.label = "an output", .position = graphs_[0].nodes.size()}});
    while (!stack.empty()) {
      Visit current = std::move(stack.back());
      stack.pop_back();
      if (!current.step.ops.empty()) {
        add_step(current);
        continue;
      }
      if (ids_.contains(key_of(current.terms))) continue;
      check_types(current);
      if (add_constant(current.terms)) continue;
      open(current);
      const size_t index = stack.size();
      stack.push_back(std::move(current));
      for (size_t i = stack[index].operands.size(); i-- > 0;) {
        const Step& user = stack[index].step;
        stack.push_back(
            {stack[index].operands[i], {.label = user.label, .position = user.position}});
      }
    }
  }

  void check_types(const Visit& current) const {
    const TensorDesc first = desc_of(current.terms, 0);
    for (size_t probe = 1; probe < graphs_.size(); ++probe) {
      const TensorDesc other = desc_of(current.terms, probe);
      if (other.dtype != first.dtype || other.rank() != first.rank()) refuse(current.step);
    }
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

  bool have_equal_contents(const Terms& terms) const {
    const auto contents = [&](const Term& term) {
      return row_major_on_host(engine_, evaluate(engine_, *term.constant));
    };
    const Tensor first = contents(terms[0]);
    const auto bytes = static_cast<size_t>(first.desc.bytes());
    return std::ranges::all_of(terms, [&](const Term& term) {
      return term.constant->desc.dims == first.dims() &&
             (bytes == 0 || std::memcmp(contents(term).data(), first.data(), bytes) == 0);
    });
  }

  // False if the terms have to be opened up.
  bool add_constant(const Terms& terms) {
    constexpr int64_t kSmallBytes = 1024;
    if (!std::ranges::all_of(terms, [](const Term& term) { return term.constant != nullptr; })) {
      return false;
    }
    const ConstantPtr& first = terms[0].constant;
    const bool same_key = std::ranges::all_of(
        terms, [&](const Term& term) { return term.constant->key == first->key; });
    const bool can_open = std::ranges::all_of(terms, expression_of) &&
                          !is_optional(expression_of(terms[0])->op) &&
                          !needs_decomposing(expression_of(terms[0])->op, first->desc);
    const int64_t bytes = first->desc.bytes();
    if (can_open && (!same_key || (bytes > kSmallBytes && stored_bytes(*first) < bytes / 3 * 2))) {
      return false;
    }
    std::vector<ConstantPtr> constants = {first};
    if (!same_key && !have_equal_contents(terms)) {
      for (size_t probe = 1; probe < terms.size(); ++probe)
        constants.push_back(terms[probe].constant);
    }
    add_value(terms, std::move(constants));
    return true;
  }

  // Finds the primitives that give the terms, and their operands.
  void open(Visit& current) const {
    Step& step = current.step;
    if (const Node* node = node_of(current.terms, 0)) {
      step.label = node->label;
      step.position = static_cast<size_t>(node - graphs_[0].nodes.data());
    }
    for (size_t probe = 0; probe < graphs_.size(); ++probe) {
      Terms operands;
      if (const Node* node = node_of(current.terms, probe)) {
        step.ops.push_back(&node->op);
        for (const ValueId id : node->inputs) operands.push_back(term_of(graphs_[probe], id));
      } else if (const Constant::Expression* expression = expression_of(current.terms[probe])) {
        step.ops.push_back(&expression->op);
        for (const ConstantPtr& input : expression->inputs) operands.push_back({input});
      } else {
        refuse(step);
      }
      if (probe == 0) current.operands.resize(operands.size());
      if (operands.size() != current.operands.size() ||
          fixed_attributes(*step.ops[probe]) != fixed_attributes(*step.ops[0])) {
        refuse(step);
      }
      for (size_t i = 0; i < operands.size(); ++i) current.operands[i].push_back(operands[i]);
    }
  }

  void add_step(Visit& current) {
    Step& step = current.step;
    for (const Terms& operand : current.operands) step.inputs.push_back(ids_.at(key_of(operand)));
    const Node* first = node_of(current.terms, 0);
    if (first == nullptr || first->outputs.size() == 1) {
      step.outputs.push_back(add_value(current.terms));
    } else {
      for (size_t i = 0; i < first->outputs.size(); ++i) {
        Terms terms;
        for (size_t probe = 0; probe < graphs_.size(); ++probe) {
          terms.push_back({nullptr, node_of(current.terms, probe)->outputs[i]});
        }
        step.outputs.push_back(add_value(terms));
      }
      if (!ids_.contains(key_of(current.terms))) refuse(step);
    }
    net_.steps.push_back(std::move(step));
  }

  // In the order of the calls, a value whose extent an op was given comes before that op.
  void restore_order() {
    std::vector<size_t> first_use(net_.values.size(), SIZE_MAX);
    std::multimap<size_t, Step*> ordered;
    for (size_t index = net_.steps.size(); index-- > 0;) {
      Step& step = net_.steps[index];
      for (const ValueId id : step.outputs) step.position = std::min(step.position, first_use[id]);
      for (const ValueId id : step.inputs) first_use[id] = std::min(first_use[id], step.position);
    }
    for (Step& step : net_.steps) ordered.emplace(step.position, &step);
    std::vector<Step> steps;
    for (const auto& [position, step] : ordered) steps.push_back(std::move(*step));
    net_.steps = std::move(steps);
  }

  const std::vector<Graph>& graphs_;
  const Engine& engine_;
  Net net_;
  std::map<Hash, ValueId> ids_;
  std::map<Hash, int64_t> stored_bytes_;
};

}  // namespace

Series NetValue::extents(int64_t axis) const {
  Series series;
  for (const Dims& shape : dims) series.push_back(shape[axis]);
  return series;
}

Net merge(const std::vector<Graph>& graphs, const Engine& engine) {
  return Merger(graphs, engine).run();
}

}  // namespace weft::onnx::exporting
