#include "src/onnx/import/expansion.h"

#include <algorithm>
#include <unordered_map>

#include "src/core/error.h"
#include "src/ir/program.h"

namespace weft::onnx {
namespace {

// Of the names and attributes in all inlined copies. Stored tensors are shared, and so are free.
constexpr uint64_t kMaxInlinedBytes = uint64_t{256} << 20;
// What it costs to have one, beside its text.
constexpr uint64_t kNameBytes = 16;
constexpr uint64_t kAttributeBytes = 128;

class ExpansionMeter {
 public:
  explicit ExpansionMeter(const ModelProto& model) : model_(model) {}

  void walk_model() { walk_nodes(model_.graph.nodes, nullptr, 0); }

 private:
  // The attributes of the enclosing function call; null outside any.
  using Given = std::unordered_map<std::string_view, const AttributeProto*>;

  static const AttributeProto* value_of(const AttributeProto& attribute, const Given* given) {
    if (attribute.reference.empty()) return &attribute;
    if (given == nullptr) return nullptr;
    const auto found = given->find(attribute.reference);
    return found == given->end() ? nullptr : found->second;
  }

  void add_bytes(uint64_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= kMaxInlinedBytes) return;
    fail(Code::kLimit, "its functions expand to more bytes than the limit of ", kMaxInlinedBytes);
  }

  void add_names(std::span<const std::string> names, uint64_t bytes_each = kNameBytes) {
    for (const std::string& name : names) add_bytes(bytes_each + name.size());
  }

  // Trees and encoders make tables of their tensors.
  void add_numbers(std::span<const int64_t> dims) {
    double bytes = sizeof(double);
    for (const int64_t extent : dims) bytes *= static_cast<double>(std::max<int64_t>(extent, 1));
    add_bytes(static_cast<uint64_t>(std::min(bytes, 2.0 * kMaxInlinedBytes)));
  }

  void add_copy(const NodeProto& node, const Given& given) {
    add_bytes(node.name.size() + node.op_type.size() + node.domain.size() + node.overload.size());
    add_names(node.inputs);
    add_names(node.outputs);
    for (const AttributeProto& attribute : node.attributes) {
      add_bytes(kAttributeBytes + attribute.name.size() + attribute.reference.size());
      const AttributeProto* value = value_of(attribute, &given);
      if (value == nullptr) continue;
      add_bytes(std::span(value->ints).size_bytes() + std::span(value->floats).size_bytes());
      add_names(value->strings);
      if (value->graph) add_copy(*value->graph);
      if (value->tensor && node.domain == "ai.onnx.ml") add_numbers(value->tensor->dims);
    }
  }

  void add_copy(const GraphProto& graph) {
    add_names(graph.outer_names);
    for (const TensorProto& tensor : graph.initializers) add_names({&tensor.name, 1});
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const ValueInfoProto& port : *ports) {
        add_bytes(sizeof(Port) + port.name.size());
        add_names(port.dim_names);
      }
    }
  }

  void walk_nodes(std::span<const NodeProto> nodes, const Given* given, int depth) {
    if (depth > kMaxNesting) {
      fail(Code::kLimit, "subgraphs and functions nest deeper than the limit of ", kMaxNesting);
    }
    node_count_ += nodes.size();
    if (node_count_ > kMaxCalls) {
      fail(Code::kLimit, "its functions expand to more nodes than the limit of ", kMaxCalls);
    }
    for (const NodeProto& node : nodes) {
      if (given != nullptr) add_copy(node, *given);
      if (const FunctionProto* function = model_.function_of(node)) {
        walk_call(*function, node, given, depth + 1);
        continue;
      }
      for (const AttributeProto& attribute : node.attributes) {
        const AttributeProto* value = value_of(attribute, given);
        if (value != nullptr && value->graph) walk_nodes(value->graph->nodes, given, depth + 1);
      }
    }
  }

  void walk_call(const FunctionProto& function, const NodeProto& call, const Given* outer,
                 int depth) {
    add_names(function.inputs);
    add_names(function.outputs);
    add_names(function.attribute_names, kAttributeBytes);
    Given given;
    for (const AttributeProto& fallback : function.default_attributes) {
      add_bytes(kAttributeBytes + fallback.name.size());
      given[fallback.name] = &fallback;
    }
    for (const AttributeProto& attribute : call.attributes) {
      if (const AttributeProto* value = value_of(attribute, outer)) given[attribute.name] = value;
    }
    walk_nodes(function.nodes, &given, depth);
  }

  const ModelProto& model_;
  size_t node_count_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace

void check_expansion(const ModelProto& model) {
  // Without functions, the reader has counted all that there is.
  if (!model.functions.empty()) ExpansionMeter(model).walk_model();
}

}  // namespace weft::onnx
