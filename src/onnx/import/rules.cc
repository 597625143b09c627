#include "src/onnx/import/rules.h"

namespace weft::onnx {

std::span<RuleFamily (*const)()> rule_families() {
  static constexpr RuleFamily (*kFamilies[])() = {
      elementwise_rules,
      reshaping_rules,
      movement_rules,
      generator_rules,
      indexing_rules,
      reduction_rules,
      linear_rules,
      window_rules,
      normalization_rules,
      image_rules,
      attention_rules,
      recurrent_rules,
      signal_rules,
      quantization_rules,
      quantizer_output_rules,
      optimizer_output_rules,
      narrow_weight_rules,
      retired_rules,
      control_rules,
      sequence_rules,
      ml_rules,
  };
  return kFamilies;
}

FoundRule find_rule(std::string_view op) {
  for (const auto make_family : rule_families()) {
    const RuleFamily family = make_family();
    for (const Rule& rule : family.rules) {
      // CastLike's second input gives only a dtype, and does not broadcast.
      if (rule.op == op) return {&rule, op == "CastLike" ? Takes::kTensors : family.takes};
    }
  }
  return {};
}

ReplayFn plain_rule(const char* op, Node& node) {
  const Rule* rule = find_rule(op).rule;
  if (rule == nullptr || !WEFT_ALLOWS_PART(op)) fail_left_out("op", op);
  return rule->import(node);
}

const Value& require_tensor(const Value& value, const char* name) {
  refuse_high_rank(value, name);
  if (!value || value.items) {
    invalid(name, " must be a tensor, but is ", value ? "a sequence" : "absent");
  }
  return value;
}

const Sequence& require_sequence(const Value& value) {
  if (!value.items || has_high_rank(value)) invalid("the first input must be a sequence");
  return value.items->list;
}

}  // namespace weft::onnx
