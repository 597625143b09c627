// The table of ONNX ops. Each file in rules/ holds one family's rules and its rows.
//
// A rule runs once, at import: it reads and checks the node's attributes, and returns the function
// that replays the node for each new set of shapes. That function gets `max_inputs` inputs and
// `max_outputs` outputs, with absent values where the file has none.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "src/core/parts.h"
#include "src/ir/sequence.h"
#include "src/onnx/import/node.h"

namespace weft::onnx {

inline constexpr int64_t kNewestOpset = 29;
// As `max_inputs` or `max_outputs`: as many as the node lists.
inline constexpr uint8_t kMany = 255;

struct Rule {
  std::string_view op;
  uint8_t first_opset;  // the rule holds from there to kNewestOpset
  uint8_t min_inputs;
  uint8_t max_inputs;
  uint8_t max_outputs;
  // Returns no function if the output is the first input, or after Node::become_constant.
  ReplayFn (*import)(Node& node);
  const char* note = "";  // for the manual; a small build has none
};

// What a family's rules can be given.
enum class Takes : uint8_t {
  kTensors,
  kElements,  // tensors, which broadcast; so the importer can merge the axes of a high rank
  kAnything,  // sequences, empty optionals and high ranks too: the rules check what they get
};

struct RuleFamily {
  const char* title;
  std::span<const Rule> rules;
  Takes takes = Takes::kTensors;
};

// Those of a family's rules that this build has.
template <const auto& kRules>
inline constexpr auto kBuiltRules = [] {
  constexpr auto kIsBuilt = [](const Rule& rule) { return is_listed(rule.op); };
  std::array<Rule, std::ranges::count_if(kRules, kIsBuilt)> built{};
  std::ranges::copy_if(kRules, built.begin(), kIsBuilt);
#ifdef WEFT_IS_SMALL
  for (Rule& rule : built) rule.note = nullptr;
#endif
  return built;
}();

RuleFamily elementwise_rules();
RuleFamily reshaping_rules();
RuleFamily movement_rules();
RuleFamily generator_rules();
RuleFamily indexing_rules();
RuleFamily reduction_rules();
RuleFamily linear_rules();
RuleFamily window_rules();
RuleFamily normalization_rules();
RuleFamily image_rules();
RuleFamily attention_rules();
RuleFamily recurrent_rules();
RuleFamily signal_rules();
RuleFamily quantization_rules();
RuleFamily quantizer_output_rules();
RuleFamily optimizer_output_rules();
RuleFamily narrow_weight_rules();
RuleFamily retired_rules();
RuleFamily control_rules();
RuleFamily sequence_rules();
RuleFamily ml_rules();

std::span<RuleFamily (*const)()> rule_families();

struct FoundRule {
  const Rule* rule = nullptr;
  Takes takes = Takes::kTensors;
};
// An op of another domain than the default one is named DOMAIN.OP.
FoundRule find_rule(std::string_view op);
// For a rule that is built on that of another op.
ReplayFn plain_rule(const char* op, Node& node);

// Fails if the value is a sequence or an empty optional, or has a high rank.
const Value& require_tensor(const Value& value, const char* name);
// Its items; fails if it is no sequence.
const Sequence& require_sequence(const Value& value);

}  // namespace weft::onnx
