// Field numbers are those of onnx.proto; a comment names each one that its line does not.
#include "src/onnx/proto/model_proto.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "src/core/error.h"
#include "src/ir/program.h"

namespace weft::onnx {
namespace {

std::string read_domain(const Message& message) {
  const std::string domain = message.text();
  return domain == "ai.onnx" ? "" : domain;
}

void read_opset(Message message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    if (message.field() == 1) domain = read_domain(message);
    if (message.field() == 2) version = message.integer();
  }
  // Merged models list a domain twice, and the highest version binds.
  opsets[domain] = std::max(opsets[domain], version);
}

std::pair<std::string, std::string> read_key_and_value(Message message) {
  std::pair<std::string, std::string> entry;
  while (message.next()) {
    if (message.field() == 1) entry.first = message.text();
    if (message.field() == 2) entry.second = message.text();
  }
  return entry;
}

void read_shape(Message shape, ValueInfoProto& info) {
  if (!info.dims) info.dims.emplace();
  while (shape.next()) {
    if (shape.field() != 1) continue;  // dim
    int64_t& extent = info.dims->emplace_back(-1);
    std::string& name = info.dim_names.emplace_back();
    for (Message dim = shape.message(); dim.next();) {
      if (dim.field() == 1) extent = std::max<int64_t>(dim.integer(), -1);
      if (dim.field() == 2) name = dim.text();
    }
  }
}

void read_type(Message type, ValueInfoProto& info) {
  while (type.next()) {
    switch (type.field()) {
      case 1:  // tensor_type
        for (Message tensor = type.message(); tensor.next();) {
          if (tensor.field() == 1) info.data_type = tensor.integer();
          if (tensor.field() == 2) read_shape(tensor.message(), info);
        }
        break;
      case 4: info.container = "a sequence"; break;
      case 5: info.container = "a map"; break;
      case 8: info.container = "a sparse tensor"; break;
      case 9: info.container = "an optional"; break;
      default: break;
    }
  }
}

ValueInfoProto read_value_info(Message message) {
  ValueInfoProto info;
  while (message.next()) {
    if (message.field() == 1) info.name = message.text();
    if (message.field() == 2) read_type(message.message(), info);
  }
  return info;
}

void find_outer_names(GraphProto& graph) {
  std::unordered_set<std::string_view> known;
  for (const ValueInfoProto& input : graph.inputs) known.insert(input.name);
  for (const TensorProto& initializer : graph.initializers) known.insert(initializer.name);
  for (const NodeProto& node : graph.nodes) known.insert(node.outputs.begin(), node.outputs.end());
  const auto note = [&](const std::string& name) {
    if (known.insert(name).second) graph.outer_names.push_back(name);
  };
  for (const NodeProto& node : graph.nodes) for_each_read(node, note);
  for (const ValueInfoProto& output : graph.outputs) note(output.name);
}

// Holds what the limits need while it descends.
class ModelReader {
 public:
  explicit ModelReader(const Source& source) : window_(source) {}
  ModelProto read();

 private:
  void read_function(Message message, ModelProto& model);
  GraphProto read_graph(Message message);
  std::shared_ptr<const GraphProto> read_subgraph(Message message);
  size_t count_nodes(Message message, uint32_t field);
  NodeProto read_node(Message message);
  TensorProto read_sparse_tensor(Message message);
  AttributeProto read_attribute(Message message);
  AttributeType read_attribute_value(const Message& message, AttributeProto& attribute);

  ReadWindow window_;
  size_t node_count_ = 0;
  int depth_ = 0;
};

TensorProto ModelReader::read_sparse_tensor(Message message) {
  Parts values;
  Parts indices;
  TensorProto proto;
  while (message.next()) {
    if (message.field() == 1) values.push_back(message.bytes());
    if (message.field() == 2) indices.push_back(message.bytes());
    if (message.field() == 3) message.for_each_integer([&](int64_t n) { proto.dims.push_back(n); });
  }
  proto.sparse = std::make_shared<const SparseData>(
      SparseData{read_tensor_header({window_, values}), read_tensor_header({window_, indices})});
  proto.name = proto.sparse->values.name;
  proto.data_type = proto.sparse->values.data_type;
  return proto;
}

// Gives the type that the field implies, or kOther if it holds no number or text.
AttributeType ModelReader::read_attribute_value(const Message& message, AttributeProto& attribute) {
  switch (message.field()) {
    case 2: attribute.floats = {message.real()}; return AttributeType::kFloat;
    case 3: attribute.ints = {message.integer()}; return AttributeType::kInt;
    case 4: attribute.strings = {message.text()}; return AttributeType::kString;
    case 7: {
      const ByteRange values = message.fixed_values(sizeof(float));
      const size_t first = attribute.floats.size();
      attribute.floats.resize(first + static_cast<size_t>(values.bytes) / sizeof(float));
      // Unpacked lists have a field for each value, which must not cost a read of the file.
      if (values.bytes == sizeof(float)) {
        std::memcpy(&attribute.floats[first], window_.view(values).data(), sizeof(float));
      } else {
        window_.source().read(values, attribute.floats.data() + first);
      }
      return AttributeType::kFloats;
    }
    case 8:
      message.for_each_integer([&](int64_t value) { attribute.ints.push_back(value); });
      return AttributeType::kInts;
    case 9: attribute.strings.push_back(message.text()); return AttributeType::kStrings;
    default: return AttributeType::kOther;
  }
}

AttributeProto ModelReader::read_attribute(Message message) {
  AttributeProto attribute;
  int64_t declared_type = 0;
  Parts tensor;
  Parts graph;
  Parts sparse_tensor;
  while (message.next()) {
    if (message.field() == 5) tensor.push_back(message.bytes());
    if (message.field() == 6) graph.push_back(message.bytes());
    if (message.field() == 22) sparse_tensor.push_back(message.bytes());
    if (message.field() == 1) attribute.name = message.text();
    if (message.field() == 20) declared_type = message.integer();
    if (message.field() == 21) attribute.reference = message.text();
    const AttributeType implied = read_attribute_value(message, attribute);
    if (implied != AttributeType::kOther) attribute.type = implied;
  }
  if (attribute.name.empty()) fail(Code::kInvalidModel, "an attribute has no name");
  if (!tensor.empty() || !sparse_tensor.empty()) {
    attribute.tensor =
        std::make_shared<TensorProto>(tensor.empty() ? read_sparse_tensor({window_, sparse_tensor})
                                                     : read_tensor_header({window_, tensor}));
    attribute.type = AttributeType::kTensor;
  }
  if (!graph.empty()) {
    attribute.graph = read_subgraph({window_, graph});
    attribute.type = AttributeType::kGraph;
  }
  // The oldest files declare no type, and a sparse tensor counts as a tensor.
  constexpr int64_t kSparseTensorType = 11;
  if (declared_type != 0 && declared_type != kSparseTensorType) {
    attribute.type = declared_type > 0 && declared_type <= 8
                         ? static_cast<AttributeType>(declared_type)
                         : AttributeType::kOther;
  }
  return attribute;
}

// Counting first refuses too many nodes before they take any memory.
size_t ModelReader::count_nodes(Message message, uint32_t field) {
  const size_t before = node_count_;
  while (message.next()) {
    if (message.field() != field || ++node_count_ <= kMaxCalls) continue;
    fail(Code::kLimit, "the model has more nodes than the limit of ", kMaxCalls);
  }
  return node_count_ - before;
}

NodeProto ModelReader::read_node(Message message) {
  NodeProto node;
  while (message.next()) {
    switch (message.field()) {
      case 1: node.inputs.push_back(message.text()); break;
      case 2: node.outputs.push_back(message.text()); break;
      case 3: node.name = message.text(); break;
      case 4: node.op_type = message.text(); break;
      case 5: node.attributes.push_back(read_attribute(message.message())); break;
      case 7: node.domain = read_domain(message); break;
      case 8: node.overload = message.text(); break;
      default: break;
    }
  }
  // Tools keep their own notes under such names, and ONNX's checker passes over them.
  std::erase_if(node.attributes,
                [](const AttributeProto& attribute) { return attribute.name.starts_with("__"); });
  return node;
}

GraphProto ModelReader::read_graph(Message message) {
  GraphProto graph;
  graph.nodes.reserve(count_nodes(message, 1));
  while (message.next()) {
    switch (message.field()) {
      case 1: graph.nodes.push_back(read_node(message.message())); break;
      case 2: graph.name = message.text(); break;
      case 5: graph.initializers.push_back(read_tensor_header(message.message())); break;
      case 10: graph.description = message.text(); break;
      case 11: graph.inputs.push_back(read_value_info(message.message())); break;
      case 12: graph.outputs.push_back(read_value_info(message.message())); break;
      case 15: graph.initializers.push_back(read_sparse_tensor(message.message())); break;
      default: break;
    }
  }
  return graph;
}

std::shared_ptr<const GraphProto> ModelReader::read_subgraph(Message message) {
  if (++depth_ > kMaxNesting) {
    fail(Code::kLimit, "subgraphs nest deeper than the limit of ", kMaxNesting);
  }
  auto graph = std::make_shared<GraphProto>(read_graph(message));
  --depth_;
  find_outer_names(*graph);
  return graph;
}

void ModelReader::read_function(Message message, ModelProto& model) {
  FunctionProto function;
  function.nodes.reserve(count_nodes(message, 7));
  std::string domain;
  std::string name;
  std::string overload;
  while (message.next()) {
    switch (message.field()) {
      case 1: name = message.text(); break;
      case 4: function.inputs.push_back(message.text()); break;
      case 5: function.outputs.push_back(message.text()); break;
      case 6: function.attribute_names.push_back(message.text()); break;
      case 7: function.nodes.push_back(read_node(message.message())); break;
      case 9: read_opset(message.message(), function.opsets); break;
      case 10: domain = read_domain(message); break;
      case 11: function.default_attributes.push_back(read_attribute(message.message())); break;
      case 13: overload = message.text(); break;
      default: break;
    }
  }
  if (!model.functions.try_emplace({domain, name, overload}, std::move(function)).second) {
    fail(Code::kInvalidModel, "the function ", Quoted{name}, " is defined twice");
  }
}

ModelProto ModelReader::read() {
  ModelProto model;
  Parts graph;
  int64_t ir_version = 0;
  std::string producer;
  std::string producer_version;
  std::vector<std::pair<std::string, std::string>> facts;
  const auto note = [&](const char* key, std::string value) {
    if (!value.empty()) facts.emplace_back(key, std::move(value));
  };
  for (Message message(window_, ByteRange{0, window_.source().bytes()}); message.next();) {
    switch (message.field()) {
      case 1: ir_version = message.integer(); break;
      case 2: producer = message.text(); break;
      case 3: producer_version = message.text(); break;
      case 4: note("onnx.domain", message.text()); break;
      case 5: note("onnx.model_version", cat(message.integer())); break;
      case 6: note("onnx.description", message.text()); break;
      case 7: graph.push_back(message.bytes()); break;
      case 8: read_opset(message.message(), model.opsets); break;
      case 14: model.metadata.push_back(read_key_and_value(message.message())); break;
      case 25: read_function(message.message(), model); break;
      default: break;
    }
  }
  if (graph.empty()) fail(Code::kInvalidModel, "truncated or not an ONNX model: it holds no graph");
  model.graph = read_graph({window_, graph});
  if (model.opsets.empty()) {
    if (ir_version >= 3) fail(Code::kInvalidModel, "truncated or damaged: it names no opset");
    model.opsets[""] = 1;
  }

  note("onnx.graph_name", model.graph.name);
  note("onnx.graph_description", model.graph.description);
  note("onnx.producer_version", producer_version);
  note("producer", producer_version.empty() ? producer : cat(producer, " ", producer_version));
  facts.emplace_back("ir_version", cat(ir_version));
  if (model.opsets.contains("")) facts.emplace_back("opset", cat(model.opsets[""]));
  model.metadata.insert(model.metadata.begin(), facts.begin(), facts.end());
  return model;
}

}  // namespace

ModelProto read_model(const Source& source) {
  if (source.bytes() == 0) fail(Code::kInvalidModel, "it is empty");
  try {
    return ModelReader(source).read();
  } catch (const Error& error) {
    const auto kind = error.code() == Code::kInvalidModel ? source.kind() : std::nullopt;
    if (!kind) throw;
    fail(Code::kInvalidModel, "not an ONNX model, but ", kind->text,
         kind->is_foreign_model ? "; export or convert the model to ONNX first" : "");
  }
}

const FunctionProto* ModelProto::function_of(const NodeProto& node) const {
  const auto found = functions.find(std::tie(node.domain, node.op_type, node.overload));
  return found == functions.end() ? nullptr : &found->second;
}

void for_each_read(const NodeProto& node, FunctionRef<void(const std::string&)> visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const std::string& name : attribute.graph->outer_names) visit(name);
  }
}

}  // namespace weft::onnx
