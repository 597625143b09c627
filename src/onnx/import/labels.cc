#include "src/onnx/import/labels.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "src/core/error.h"

namespace weft::onnx {
namespace {

using Labels = std::vector<std::string>;

constexpr std::string_view kLookUp = "ArrayFeatureExtractor";
constexpr int64_t kFloatType = 1;
constexpr int64_t kInt64Type = 7;
// Each label's key repeats the name of its output, and outputs may share one list.
constexpr uint64_t kMaxLabelBytes = uint64_t{32} << 20;
constexpr uint64_t kEntryBytes = 64;

bool is_ml(const NodeProto& node) { return node.domain == "ai.onnx.ml"; }

// Null if it has none.
template <class Node>
auto* labels_of(Node& node) {
  const auto found = std::ranges::find_if(node.attributes, [](const AttributeProto& attribute) {
    return attribute.name.starts_with("classlabels_") &&
           !(attribute.strings.empty() && attribute.ints.empty());
  });
  return found != node.attributes.end() ? &*found : nullptr;
}

bool is_text_classifier(const NodeProto& node) {
  const AttributeProto* labels = labels_of(node);
  return is_ml(node) && node.op_type.ends_with("Classifier") && labels != nullptr &&
         !labels->strings.empty();
}

// Makes a classifier or a lookup give the indices of its text labels.
void give_indices(NodeProto& node) {
  if (node.op_type == kLookUp) {
    node.op_type = "Flatten";  // which also gives one row
    node.domain.clear();
    node.inputs.erase(node.inputs.begin());
    node.attributes = {{"axis", "", AttributeType::kInt, {0}}};
    return;
  }
  AttributeProto& labels = *labels_of(node);
  labels.name =
      node.op_type == "TreeEnsembleClassifier" ? "classlabels_int64s" : "classlabels_ints";
  labels.type = AttributeType::kInts;
  labels.ints.resize(std::exchange(labels.strings, {}).size());
  std::iota(labels.ints.begin(), labels.ints.end(), 0);
}

class LabelMover {
 public:
  LabelMover(ModelProto& model, const Source& source) : model_(model), source_(source) {
    for (const TensorProto& tensor : model.graph.initializers)
      usages_[tensor.name].stored = &tensor;
    for (NodeProto& node : model.graph.nodes) {
      if (!node.outputs.empty() && !node.outputs[0].empty())
        usages_[node.outputs[0]].writer = &node;
      for_each_read(node, [&](const std::string& name) { ++usages_[name].readers; });
    }
    for (const ValueInfoProto& output : model.graph.outputs) {
      ++usages_[output.name].readers;
      usages_[output.name].is_output = true;
    }
  }

  void run(std::span<const std::string> chosen_outputs) {
    for (const std::string& name : chosen_outputs) {
      const NodeProto* node = usages_[name].is_output ? nullptr : sole_source(name);
      if (node != nullptr) store("string", text_labels(*node), name);
    }
    for (ValueInfoProto& output : model_.graph.outputs) {
      NodeProto* node = sole_source(output.name);
      if (node == nullptr) continue;
      if (node->op_type == "ZipMap") {
        unzip(*node, output);
      } else if (store("string", text_labels(*node), output.name)) {
        output.data_type = kInt64Type;
        give_indices(*node);
      }
    }
    // The members of an ensemble, whose labels nothing reads.
    for (NodeProto& node : model_.graph.nodes) {
      const bool is_unread = !node.outputs.empty() && usages_[node.outputs[0]].readers == 0;
      if (is_unread && is_text_classifier(node)) give_indices(node);
    }
  }

 private:
  struct Usage {
    NodeProto* writer = nullptr;  // if the value is its first output
    const TensorProto* stored = nullptr;
    int readers = 0;
    bool is_output = false;
  };

  // The node of ai.onnx.ml whose first output reaches nothing but this value, or null.
  NodeProto* sole_source(const std::string& value) {
    for (const std::string* name = &value;;) {
      const Usage& usage = usages_[*name];
      NodeProto* node = usage.writer;
      if (node == nullptr || usage.readers > 1) return nullptr;
      if (is_ml(*node)) return node;
      const bool keeps_values = node->op_type == "Identity" || node->op_type == "Reshape";
      if (!keeps_values || !node->domain.empty() || node->inputs.empty()) return nullptr;
      name = node->inputs.data();
      if (*name == value) return nullptr;
    }
  }

  // What a classifier, or a lookup in a stored list, chooses from. Empty unless that is text.
  Labels text_labels(const NodeProto& node) {
    if (is_text_classifier(node)) return labels_of(node)->strings;
    if (node.op_type != kLookUp || node.inputs.size() != 2) return {};
    const TensorProto* list = usages_[node.inputs[0]].stored;
    return list != nullptr && list->dims.size() == 1 ? read_strings(*list, source_) : Labels();
  }

  void unzip(NodeProto& map, ValueInfoProto& output) {
    const AttributeProto* labels = labels_of(map);
    if (labels == nullptr) return;
    Labels keys = labels->strings;
    for (const int64_t label : labels->ints) keys.push_back(cat(label));
    store(labels->ints.empty() ? "map of string" : "map of int64", keys, output.name);
    output.container = nullptr;
    output.data_type = kFloatType;
    output.dims = {-1, std::ssize(keys)};
    output.dim_names = {"", ""};
    map.attributes = {{kLabelCount, "", AttributeType::kInt, {std::ssize(keys)}}};
  }

  // False if there are none.
  bool store(const char* form, const Labels& labels, const std::string& output) {
    if (labels.empty()) return false;
    for (const std::string& label : labels) bytes_ += kEntryBytes + output.size() + label.size();
    if (bytes_ > kMaxLabelBytes) {
      fail(Code::kLimit, "its class labels take more metadata than the limit of ", kMaxLabelBytes,
           " bytes");
    }
    model_.metadata.emplace_back(cat("labels.", output), form);
    for (size_t i = 0; i < labels.size(); ++i) {
      model_.metadata.emplace_back(cat("label.", i, ".", output), labels[i]);
    }
    return true;
  }

  ModelProto& model_;
  const Source& source_;
  std::unordered_map<std::string, Usage> usages_;
  uint64_t bytes_ = 0;
};

}  // namespace

void move_labels_to_metadata(ModelProto& model, const Source& source,
                             std::span<const std::string> chosen_outputs) {
  if (std::ranges::any_of(model.graph.nodes, is_ml)) LabelMover(model, source).run(chosen_outputs);
}

}  // namespace weft::onnx
