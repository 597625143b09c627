#include "src/onnx/rules.h"

namespace weft::onnx {

std::array<RuleFamily, 16> rule_families() {
  return std::to_array({elementwise_rules(), shape_rules(), generator_rules(), indexing_rules(),
                        reduction_rules(), linear_rules(), window_rules(), normalization_rules(),
                        image_rules(), attention_rules(), recurrent_rules(), signal_rules(),
                        quantization_rules(), quantizer_output_rules(), control_rules(),
                        sequence_rules()});
}

FoundRule find_rule(std::string_view op) {
  for (const RuleFamily& family : rule_families()) {
    for (const Rule& rule : family.rules) {
      if (rule.op == op) return {&rule, family.takes_containers};
    }
  }
  return {};
}

const Value& require_tensor(const Value& value, const char* name) {
  if (!value || value.items) {
    invalid(name, " must be a tensor, but is ", value ? "a sequence" : "absent");
  }
  return value;
}

const std::vector<Value>& require_sequence(const Value& value) {
  if (!value.items) invalid("the first input must be a sequence");
  return *value.items;
}

}  // namespace weft::onnx
