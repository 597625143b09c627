// A host's call of an op by name, as a model of one node.
#include <charconv>

#include "src/onnx/import/graph_importer.h"
#include "src/onnx/import/rules.h"

namespace weft::onnx {
namespace {

// weft.h promises it.
constexpr int64_t kCallOpset = 23;
constexpr size_t kMaxCallOutputs = 1 << 16;

// Takes "-N" off the end of a name that has it.
std::optional<int64_t> take_opset(std::string& op) {
  const size_t dash = op.rfind('-');
  if (dash == std::string::npos) return std::nullopt;
  int64_t opset = 0;
  const char* const last = op.data() + op.size();
  const auto [end, error] = std::from_chars(op.data() + dash + 1, last, opset);
  if (error != std::errc() || end != last) return std::nullopt;
  op.resize(dash);
  return opset;
}

}  // namespace

Program import_call(OpCall&& call, const ImportOptions& options) {
  if (call.output_count == 0 || call.output_count > kMaxCallOutputs) {
    invalid("call: output_count is ", call.output_count, ", but must be from 1 to ",
            kMaxCallOutputs);
  }
  ModelProto model;
  const bool is_custom = options.custom_ops->find(call.op) != nullptr;
  const std::optional<int64_t> opset = is_custom ? std::nullopt : take_opset(call.op);
  const Rule* rule = is_custom ? nullptr : find_rule(call.op).rule;
  model.opsets[""] = opset.value_or(std::max<int64_t>(kCallOpset, rule ? rule->first_opset : 0));
  NodeProto& node = model.graph.nodes.emplace_back();
  node.is_anonymous = true;
  const size_t dot = call.op.rfind('.');
  node.op_type = call.op.substr(dot + 1);
  if (dot != std::string::npos) node.domain = call.op.substr(0, dot);
  // The newest version with the op, which a saved file must name.
  if (node.domain == "ai.onnx.ml")
    model.opsets[node.domain] = node.op_type == "TreeEnsemble" ? 5 : 4;
  for (const bool is_given : call.has_input) {
    if (!is_given && rule != nullptr && node.inputs.size() < rule->min_inputs) {
      invalid(call.op, ": input ", node.inputs.size(), " is NULL");
    }
    node.inputs.push_back(is_given ? cat("input ", node.inputs.size()) : "");
    if (is_given) model.graph.inputs.push_back({node.inputs.back()});
  }
  while (node.outputs.size() < call.output_count) {
    node.outputs.push_back(cat("output ", node.outputs.size()));
    model.graph.outputs.push_back({node.outputs.back()});
  }
  TensorStore tensors(nullptr, {}, options.allocator);
  for (auto& [name, type, ints, floats, strings, tensor] : call.attributes) {
    node.attributes.push_back({name, "", type, ints, floats, strings});
    if (type != AttributeType::kTensor) continue;
    node.attributes.back().tensor = tensors.adopt(tensor);
  }
  try {
    Program program = import_graph(model, tensors, options);
    program.is_one_op = true;
    return program;
  } catch (const Error& error) {
    fail(error.code() == Code::kInvalidModel ? Code::kInvalidArgument : error.code(), error.what());
  }
}

}  // namespace weft::onnx
