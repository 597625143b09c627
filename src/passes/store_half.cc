// Stores the activations around convolutions and matmuls, and their constant weights, as f16.
//
// Views and moves keep their dtype, so the values that they join form a family, which is narrowed
// as a whole or not at all. A family is narrowed if a product or a pool touches it, and if every
// kernel that touches it can load or store f16. Other values, such as a norm's variance, stay f32.
#include <numeric>

#include "src/passes/passes.h"

namespace weft {
namespace {

Instruction cast_of(size_t operand, DType dtype) {
  return {ElementOp::kCast, dtype, {static_cast<uint8_t>(operand)}};
}

bool is_product(const Primitive& op) {
  return std::holds_alternative<Conv>(op) || std::holds_alternative<MatMul>(op);
}

bool is_bias(const Primitive& op, size_t input) {
  const auto* conv = std::get_if<Conv>(&op);
  const auto* matmul = std::get_if<MatMul>(&op);
  return input == Epilogue::kBiasInput &&
         ((conv && conv->epilogue.has_bias) || (matmul && matmul->epilogue.has_bias));
}

bool takes_half(const Node& node) {
  if (const auto* program = std::get_if<Elementwise>(&node.op)) {
    // Each operand may need a cast.
    return program->length + node.inputs.size() < Elementwise::kMaxInstructions;
  }
  return is_product(node.op) || std::holds_alternative<Pool>(node.op) ||
         std::holds_alternative<Reduce>(node.op) || std::holds_alternative<Resize>(node.op);
}

class Narrower {
 public:
  explicit Narrower(Graph& graph)
      : graph_(graph),
        parents_(graph.values.size()),
        is_wanted_(graph.values.size()),
        is_barred_(graph.values.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  void run() {
    for (const Node& node : graph_.nodes) {
      if (!keeps_dtype(node)) continue;
      for (const ValueId input : node.inputs) parents_[family(input)] = family(node.outputs[0]);
    }
    for (const ValueId id : graph_.inputs) is_barred_[family(id)] = true;
    for (const ValueId id : graph_.outputs) is_barred_[family(id)] = true;
    for (const Node& node : graph_.nodes) {
      if (!keeps_dtype(node)) judge(node);
    }
    for (Node& node : graph_.nodes) {
      if (auto* program = std::get_if<Elementwise>(&node.op)) *program = with_casts(*program, node);
    }
    for (ValueId id = 0; id < static_cast<ValueId>(graph_.values.size()); ++id) {
      if (narrows(id)) narrow(graph_.values[id]);
    }
  }

 private:
  static bool keeps_dtype(const Node& node) { return is_view(node.op) || is_movement(node.op); }

  ValueId family(ValueId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  bool narrows(ValueId id) {
    return graph_.values[id].type.dtype == DType::kF32 && is_wanted_[family(id)] &&
           !is_barred_[family(id)];
  }

  void judge(const Node& node) {
    const bool allows = takes_half(node);
    const bool wants = is_product(node.op) || std::holds_alternative<Pool>(node.op);
    const auto mark = [&](ValueId id, bool allowed) {
      if (wants) is_wanted_[family(id)] = true;
      if (!allowed) is_barred_[family(id)] = true;
    };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      mark(node.inputs[i], allows && !is_bias(node.op, i));
    }
    for (const ValueId output : node.outputs) mark(output, allows);
  }

  Elementwise with_casts(const Elementwise& program, const Node& node) {
    Elementwise result;
    const auto append = [&](const Instruction& step) {
      result.append(step);
      return static_cast<uint8_t>(node.inputs.size() + result.length - 1);
    };
    std::vector<uint8_t> registers;  // the new number of each old one
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_narrow = narrows(node.inputs[i]);
      registers.push_back(is_narrow ? append(cast_of(i, DType::kF32)) : static_cast<uint8_t>(i));
    }
    for (Instruction step : program.instructions()) {
      for (int i = 0; i < info_of(step.op).arity; ++i)
        step.operands[i] = registers[step.operands[i]];
      registers.push_back(append(step));
    }
    if (narrows(node.outputs[0])) append(cast_of(registers.back(), DType::kF16));
    return result;
  }

  static void narrow(GraphValue& value) {
    value.type.dtype = DType::kF16;
    if (!value.constant) return;
    Elementwise cast;
    cast.append(cast_of(0, DType::kF16));
    value.constant =
        make_constant(value.type.row_major(), Constant::Expression{cast, {value.constant}});
  }

  Graph& graph_;
  std::vector<ValueId> parents_;
  std::vector<bool> is_wanted_;  // both by family
  std::vector<bool> is_barred_;
};

}  // namespace

void store_half(Graph& graph) { Narrower(graph).run(); }

}  // namespace weft
