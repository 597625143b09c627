#include "src/onnx/import/labels.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

constexpr int64_t kFloatType = 1;
constexpr int64_t kInt64Type = 7;
// Each label's key repeats the name of its output.
constexpr uint64_t kMaxKeyBytes = uint64_t{32} << 20;
constexpr uint64_t kEntryBytes = 64;

bool is_ml(const NodeProto& node) { return node.domain == "ai.onnx.ml"; }

struct Usage {
  NodeProto* writer = nullptr;  // if the value is its first output
  int readers = 0;
};
using Usages = std::unordered_map<std::string_view, Usage>;

// The node whose first output reaches nothing but this output of the graph, or null.
NodeProto* sole_source(Usages& usages, std::string_view name) {
  while (true) {
    const auto [node, readers] = usages[name];
    if (node == nullptr || readers != 1) return nullptr;
    if (node->op_type != "Identity" || !node->domain.empty() || node->inputs.size() != 1) {
      return node;
    }
    name = node->inputs[0];
  }
}

AttributeProto* labels_of(NodeProto& node) {
  const auto found = std::ranges::find_if(node.attributes, [](const AttributeProto& attribute) {
    return attribute.name.starts_with("classlabels_") &&
           !(attribute.strings.empty() && attribute.ints.empty());
  });
  return found != node.attributes.end() ? &*found : nullptr;
}

}  // namespace

void move_labels_to_metadata(ModelProto& model) {
  GraphProto& graph = model.graph;
  if (std::ranges::none_of(graph.nodes, is_ml)) return;
  Usages usages;
  for (NodeProto& node : graph.nodes) {
    if (!node.outputs.empty() && !node.outputs[0].empty()) usages[node.outputs[0]].writer = &node;
    for_each_read(node, [&](const std::string& name) { ++usages[name].readers; });
  }
  for (const ValueInfoProto& output : graph.outputs) ++usages[output.name].readers;

  uint64_t key_bytes = 0;
  for (ValueInfoProto& output : graph.outputs) {
    NodeProto* node = sole_source(usages, output.name);
    AttributeProto* labels = node != nullptr && is_ml(*node) ? labels_of(*node) : nullptr;
    if (labels == nullptr) continue;
    const bool is_map = node->op_type == "ZipMap";
    const bool has_text = !labels->strings.empty();
    if (!is_map && !has_text) continue;
    const size_t count = has_text ? labels->strings.size() : labels->ints.size();
    key_bytes += uint64_t{count} * (kEntryBytes + output.name.size());
    if (key_bytes > kMaxKeyBytes) {
      fail(Code::kLimit, "its class labels take more metadata than the limit of ", kMaxKeyBytes,
           " bytes");
    }
    model.metadata.emplace_back(cat("labels.", output.name), !is_map    ? "string"
                                                             : has_text ? "map of string"
                                                                        : "map of int64");
    for (size_t i = 0; i < count; ++i) {
      model.metadata.emplace_back(cat("label.", i, ".", output.name),
                                  has_text ? labels->strings[i] : cat(labels->ints[i]));
    }
    if (is_map) {
      output.container = nullptr;
      output.data_type = kFloatType;
      output.dims = {-1, static_cast<int64_t>(count)};
      output.dim_names = {"", ""};
      node->op_type = "Identity";
      node->domain.clear();
      node->attributes.clear();
    } else {
      output.data_type = kInt64Type;
      const bool is_tree = node->op_type == "TreeEnsembleClassifier";
      *labels = {is_tree ? "classlabels_int64s" : "classlabels_ints", "", AttributeType::kInts};
      labels->ints.resize(count);
      std::iota(labels->ints.begin(), labels->ints.end(), 0);
    }
  }
}

}  // namespace weft::onnx
