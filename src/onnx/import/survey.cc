#include "src/onnx/import/survey.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "src/core/error.h"
#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {
namespace {

constexpr int64_t kInt8AccuracyLevel = 4;  // of MatMulNBits

bool quantizes(std::string_view op) {
  return op.starts_with("QLinear") || op.starts_with("DynamicQuantize") ||
         op.ends_with("QuantizeLinear") || op == "QGemm" || op == "QAttention" ||
         op == "QEmbedLayerNormalization";
}

bool is_16_bit_integer(int64_t data_type) {
  const std::optional<DType> dtype = find_dtype(data_type);
  return dtype == DType::kI16 || dtype == DType::kU16;
}

// The part with the special kernels that a convolution may take; null if its attributes rule all
// out.
const char* part_for_conv(const NodeProto& conv) {
  using Ints = std::vector<int64_t>;
  const auto ints = [&](std::string_view name, const Ints& fallback) {
    const auto found = std::ranges::find(conv.attributes, name, &AttributeProto::name);
    return found == conv.attributes.end() || found->ints.empty() ? fallback : found->ints;
  };
  const Ints ones = {1, 1};
  const Ints kernel = ints("kernel_shape", {});
  const Ints strides = ints("strides", ones);
  const int64_t groups = ints("group", ones)[0];
  if (groups == 1) return kernel == ones || strides == Ints{2, 2} ? nullptr : "winograd";
  const bool is_usual = kernel == Ints{3, 3} && ints("dilations", ones) == ones &&
                        (strides == ones || strides == Ints{2, 2}) && groups >= 4;
  return is_usual ? "depthwise3x3" : "depthwise";
}

class TypeSurvey {
 public:
  explicit TypeSurvey(const ModelProto& model) : model_(model) {
    if (model.graph.outputs.size() > 1) needs_.insert("state");  // which might be tied
  }

  void add_graph(const GraphProto& graph) {
    for (const ValueInfoProto& input : graph.inputs) add_value(input.name, input.data_type);
    for (const TensorProto& tensor : graph.initializers) add_tensor(tensor.name, tensor);
    for (const NodeProto& node : graph.nodes) add_node(node);
  }

  void add_node(const NodeProto& node) {
    if (node.outputs.empty()) return;
    needs_.insert(model_.function_of(node) != nullptr ? "local_functions" : node.full_op());
    if (const char* part = node.op_type == "Conv" ? part_for_conv(node) : nullptr)
      needs_.insert(part);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) add_graph(*attribute.graph);
      if (attribute.tensor) add_tensor(node.outputs[0], *attribute.tensor);
      const std::string& name = attribute.name;
      if (attribute.ints.empty()) continue;
      if (name == "to" || name == "dtype" || name == "output_dtype") {
        add_value(node.outputs[0], attribute.ints[0]);
      }
      if (name == "bits" && attribute.ints[0] != 4) needs_.insert("other_bits");
      if (name == "training_mode" && attribute.ints[0] != 0) needs_.insert("gradients");
      has_int8_ |= name == "accuracy_level" && attribute.ints[0] == kInt8AccuracyLevel;
    }
    if (!quantizes(node.op_type)) return;
    const auto is_wide = [&](const std::string& name) { return wide_integers_.contains(name); };
    // Its zero point or its output_dtype tells.
    const bool has_16_bits = std::ranges::any_of(node.inputs, is_wide) || is_wide(node.outputs[0]);
    (has_16_bits ? has_int16_ : has_int8_) = true;
  }

  std::string needs() const {
    std::string lines;
    for (const std::string& word : needs_) lines += printable(word) + '\n';
    return lines;
  }

  const char* narrowest() const {
    if (has_int8_) return "int8";
    if (has_bf16_) return "bf16";
    if (has_f16_) return "f16";
    return has_int16_ ? "int16" : nullptr;
  }

 private:
  void add_tensor(std::string_view name, const TensorProto& tensor) {
    add_value(name, tensor.data_type);
    if (tensor.sparse) needs_.insert("sparse");
    if ((tensor.sparse ? tensor.sparse->values : tensor).is_external)
      needs_.insert("external_data");
  }

  void add_value(std::string_view name, int64_t data_type) {
    if (const std::optional<DType> dtype = find_dtype(data_type)) needs_.insert(cat(*dtype));
    has_f16_ |= find_dtype(data_type) == DType::kF16;
    has_bf16_ |= find_dtype(data_type) == DType::kBF16;
    if (is_16_bit_integer(data_type)) wide_integers_.insert(name);
  }

  const ModelProto& model_;
  std::set<std::string> needs_;
  std::unordered_set<std::string_view> wide_integers_;
  bool has_int8_ = false;
  bool has_bf16_ = false;
  bool has_f16_ = false;
  bool has_int16_ = false;
};

}  // namespace

Survey survey_of(const ModelProto& model) {
  TypeSurvey survey(model);
  survey.add_graph(model.graph);
  for (const auto& [key, function] : model.functions) {
    for (const NodeProto& node : function.nodes) survey.add_node(node);
  }
  return {survey.narrowest(), survey.needs()};
}

}  // namespace weft::onnx
