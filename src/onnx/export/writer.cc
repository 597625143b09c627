// The weights end the graph, and the graph ends the file. So every length is known beforehand, and
// the weights go out one at a time.
#include "src/onnx/export/writer.h"

#include <protozero/pbf_writer.hpp>

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/os/atomic_file.h"

namespace weft::onnx::exporting {
namespace {

using protozero::pbf_writer;

constexpr int64_t kMaxFileBytes = INT32_MAX;  // protobuf's

// Field numbers and constants of onnx.proto.
namespace model {
enum : uint8_t { kIr = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8, kMetadata = 14 };
enum : uint8_t { kOpsetDomain = 1, kOpsetVersion = 2, kKey = 1, kValue = 2 };
}  // namespace model
namespace graph {
enum : uint8_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
}
namespace node_proto {
enum : uint8_t { kInput = 1, kOutput = 2, kOpType = 4, kAttribute = 5, kDomain = 7 };
}
namespace attribute {
enum : uint8_t { kName = 1, kTensor = 5, kGraph = 6, kType = 20 };
enum : uint8_t { kFloat = 2, kInt = 3, kString = 4, kFloats = 7, kInts = 8, kStrings = 9 };
}  // namespace attribute
namespace tensor {
enum : uint8_t { kDims = 1, kDataType = 2, kName = 8, kRawData = 9 };
}
namespace value_info {
enum : uint8_t { kName = 1, kType = 2, kTensorType = 1, kElementType = 1, kShape = 2 };
enum : uint8_t { kDim = 1, kDimValue = 1, kDimParam = 2 };
}  // namespace value_info

// The first that knows the opset.
int64_t ir_version_of(int64_t opset) {
  if (opset <= 20) return 9;
  if (opset <= 22) return 10;
  return std::min<int64_t>(opset - 12, 13);
}

int64_t data_type_of(DType dtype) {
  int64_t data_type = 1;
  while (find_dtype(data_type) != dtype) ++data_type;
  return data_type;
}

// Out of line, because protozero's inline code would otherwise be repeated at every field.
[[gnu::noinline]] void put(std::string& message, uint32_t field, int64_t value) {
  pbf_writer(message).add_int64(field, value);
}
// The start of a field whose `bytes` follow.
[[gnu::noinline]] void put_length(std::string& message, uint32_t field, int64_t bytes) {
  const auto wire_type = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
  protozero::add_varint_to_buffer(&message, (field << 3) | wire_type);
  protozero::add_varint_to_buffer(&message, static_cast<uint64_t>(bytes));
}
void put(std::string& message, uint32_t field, std::string_view bytes) {
  put_length(message, field, std::ssize(bytes));
  message += bytes;
}

template <class Value>
std::string message_of(uint32_t field, const Value& value) {
  std::string message;
  put(message, field, value);
  return message;
}

std::string start_attribute(std::string_view name, AttributeType type) {
  return message_of(attribute::kName, name) +
         message_of(attribute::kType, static_cast<int64_t>(type));
}

std::string encode_shape(const Port& port) {
  std::string shape;
  for (int axis = 0; axis < port.dims->size(); ++axis) {
    std::string dim;
    if ((*port.dims)[axis] >= 0) {
      put(dim, value_info::kDimValue, (*port.dims)[axis]);
    } else if (!port.dim_names.empty() && !port.dim_names[axis].empty()) {
      put(dim, value_info::kDimParam, port.dim_names[axis]);
    }
    put(shape, value_info::kDim, dim);
  }
  return shape;
}

std::string encode_port(std::string_view name, const Port& port) {
  if (!port.dtype) return message_of(value_info::kName, name);
  std::string type = message_of(value_info::kElementType, data_type_of(*port.dtype));
  if (port.dims) put(type, value_info::kShape, encode_shape(port));
  return message_of(value_info::kName, name) +
         message_of(value_info::kType, message_of(value_info::kTensorType, type));
}

// All of a TensorProto but its name and its values.
std::string encode_type(const Dims& dims, int64_t data_type) {
  std::string fields;
  for (const int64_t extent : dims) put(fields, tensor::kDims, extent);
  put(fields, tensor::kDataType, data_type);
  return fields;
}

std::string encode_type(const TensorDesc& desc) {
  return encode_type(desc.dims, data_type_of(desc.dtype));
}

}  // namespace

Attribute::Attribute(const char* name, int64_t value)
    : bytes(start_attribute(name, AttributeType::kInt)) {
  put(bytes, attribute::kInt, value);
}

Attribute::Attribute(const char* name, float value)
    : bytes(start_attribute(name, AttributeType::kFloat)) {
  pbf_writer(bytes).add_float(attribute::kFloat, value);
}

Attribute::Attribute(const char* name, const char* value)
    : bytes(start_attribute(name, AttributeType::kString)) {
  put(bytes, attribute::kString, value);
}

Attribute::Attribute(const char* name, const Dims& values)
    : bytes(start_attribute(name, AttributeType::kInts)) {
  for (const int64_t value : values) put(bytes, attribute::kInts, value);
}

Attribute::Attribute(const std::string& name, const Tensor& row_major)
    : bytes(start_attribute(name, AttributeType::kTensor)) {
  const std::string_view values(row_major.data<char>(),
                                static_cast<size_t>(row_major.desc.bytes()));
  put(bytes, attribute::kTensor,
      encode_type(row_major.desc) + message_of(tensor::kRawData, values));
}

Attribute::Attribute(const AttributeProto& proto) : bytes(start_attribute(proto.name, proto.type)) {
  const bool is_list = proto.type >= AttributeType::kFloats;
  for (const int64_t value : proto.ints)
    put(bytes, is_list ? attribute::kInts : attribute::kInt, value);
  for (const float value : proto.floats) {
    pbf_writer(bytes).add_float(is_list ? attribute::kFloats : attribute::kFloat, value);
  }
  for (const std::string& value : proto.strings) {
    put(bytes, is_list ? attribute::kStrings : attribute::kString, value);
  }
}

Attribute::Attribute(const std::string& name, std::shared_ptr<const Body> graph)
    : bytes(start_attribute(name, AttributeType::kGraph)), body(std::move(graph)) {}

Ref Writer::new_tensor(std::string_view name) {
  names_.push_back({std::string(name)});
  return static_cast<Ref>(names_.size() - 1);
}

void Writer::claim(Ref ref, const Port& port) {
  if (port.name.empty() || !taken_.insert(port.name).second) {
    invalid("in ONNX each input and output needs a name of its own, so one cannot be called ",
            Quoted{port.name});
  }
  name(ref) = {port.name, true};
}

Ref Writer::add_input(const Port& port) {
  const Ref ref = new_tensor("");
  claim(ref, port);
  body_.inputs.emplace_back(ref, port);
  return ref;
}

void Writer::add_output(const Port& port, Ref value) {
  if (!name(value).is_final || name(value).text != port.name) {
    const bool is_constant = std::ranges::count(initializers_, value, &Initializer::ref) > 0;
    if (name(value).is_final || is_constant) value = node("Identity", {value});
    claim(value, port);
  }
  body_.outputs.emplace_back(value, port);
}

void Writer::require_opset(std::string_view label, int64_t first, int64_t last) {
  opset_ = std::max(opset_, first);
  last_opset_ = std::min(last_opset_, last);
  if (opset_ <= last_opset_) return;
  fail(Code::kUnsupported, label, ": a file has one opset, but one node needs at least ", opset_,
       " and another at most ", last_opset_);
}

Ref Writer::node(std::string_view op, std::span<const Ref> inputs,
                 std::span<const Attribute> attributes, int output_count, std::string_view domain) {
  const auto first = static_cast<Ref>(names_.size());
  for (int i = 0; i < output_count; ++i) new_tensor(cat(op, "_", body_.nodes.size()));
  body_.nodes.push_back({std::string(op),
                         std::string(domain),
                         {inputs.begin(), inputs.end()},
                         {attributes.begin(), attributes.end()},
                         first,
                         output_count});
  return first;
}

Attribute Writer::subgraph(const std::string& name, std::span<const Port> inputs,
                           std::span<const Port> outputs,
                           FunctionRef<std::vector<Ref>(std::vector<Ref>)> fill) {
  Body outer = std::exchange(body_, {});
  std::vector<Ref> arguments;
  for (const Port& port : inputs) {
    body_.inputs.emplace_back(arguments.emplace_back(new_tensor(port.name)), port);
  }
  const std::vector<Ref> results = fill(arguments);
  // Each output has to be a tensor of its own, from a node of the subgraph.
  for (size_t i = 0; i < results.size(); ++i) {
    body_.outputs.emplace_back(node("Identity", {results[i]}), outputs[i]);
  }
  return {name, std::make_shared<const Body>(std::exchange(body_, std::move(outer)))};
}

Ref Writer::cast(Ref x, DType dtype) { return node("Cast", {x}, {{"to", data_type_of(dtype)}}); }

Ref Writer::weight(const ConstantPtr& constant, std::string_view name) {
  const Hash key = Hash(constant->key).add(name);
  if (const auto known = known_constants_.find(key); known != known_constants_.end()) {
    return known->second;
  }
  initializers_.push_back({new_tensor(name), constant->desc, constant});
  return known_constants_[key] = initializers_.back().ref;
}

Ref Writer::stored_weight(const ConstantPtr& constant, std::string_view name) {
  const NarrowIntegers* const narrow = narrow_integers_of(constant);
  if (narrow == nullptr) return weight(constant, name);
  const auto [entry, is_new] = known_constants_.try_emplace(Hash(constant->key).add("stored"));
  if (is_new) {
    entry->second = new_tensor(name);
    initializers_.push_back({entry->second,
                             narrow->bytes->desc,
                             narrow->bytes,
                             {},
                             encode_type(narrow->desc.dims, narrow->data_type)});
  }
  return entry->second;
}

Ref Writer::literal(DType dtype, const Dims& dims, const void* data) {
  const TensorDesc desc = TensorDesc::row_major(dtype, dims);
  std::string bytes(static_cast<size_t>(desc.bytes()), '\0');
  std::copy_n(static_cast<const char*>(data), bytes.size(), bytes.data());
  const Hash key = Hash().add(name_of(dtype)).add(dims).add(bytes);
  if (const auto known = known_constants_.find(key); known != known_constants_.end()) {
    return known->second;
  }
  initializers_.push_back({new_tensor("constant"), desc, nullptr, std::move(bytes)});
  return known_constants_[key] = initializers_.back().ref;
}

Ref Writer::scalar(DType dtype, double value) {
  uint64_t element = 0;
  store_double(dtype, value, &element);
  return literal(dtype, {}, &element);
}

Ref Writer::integers(std::span<const int64_t> values) {
  return literal(DType::kI64, {std::ssize(values)}, values.data());
}

void Writer::make_names_unique() {
  for (size_t index = 0; index < names_.size(); ++index) {
    Name& wish = names_[index];
    if (wish.is_final) continue;
    while (wish.text.empty() || !taken_.insert(wish.text).second) wish.text += cat("_", index);
  }
}

std::string Writer::encode_node(const Body::Node& step) {
  std::string fields;
  for (const Ref input : step.inputs) {
    put(fields, node_proto::kInput, input == Ref::kAbsent ? "" : name(input).text);
  }
  for (int i = 0; i < step.output_count; ++i) {
    put(fields, node_proto::kOutput, name(later_output(step.first_output, i)).text);
  }
  put(fields, node_proto::kOpType, step.op);
  if (!step.domain.empty()) put(fields, node_proto::kDomain, step.domain);
  for (const Attribute& each : step.attributes) {
    std::string bytes = each.bytes;
    if (each.body) put(bytes, attribute::kGraph, encode_graph(*each.body, "body"));
    put(fields, node_proto::kAttribute, bytes);
  }
  return fields;
}

// All of it but the initializers.
std::string Writer::encode_graph(const Body& body, std::string_view title) {
  std::string message = message_of(graph::kName, title);
  for (const Body::Node& step : body.nodes) put(message, graph::kNode, encode_node(step));
  for (const auto& [ref, port] : body.inputs)
    put(message, graph::kInput, encode_port(name(ref).text, port));
  for (const auto& [ref, port] : body.outputs)
    put(message, graph::kOutput, encode_port(name(ref).text, port));
  return message;
}

// All of it but the values.
std::string Writer::encode_start(const Initializer& initializer) {
  const TensorDesc& desc = initializer.desc;
  std::string fields = initializer.type.empty() ? encode_type(desc) : initializer.type;
  put(fields, tensor::kName, name(initializer.ref).text);
  put_length(fields, tensor::kRawData, desc.bytes());
  std::string start;
  put_length(start, graph::kInitializer, std::ssize(fields) + desc.bytes());
  return start + fields;
}

void Writer::write(const char* op, const std::string& path, const Engine& engine) {
  make_names_unique();
  std::string start = message_of(model::kIr, ir_version_of(opset_));
  put(start, model::kProducer, "weft");
  put(start, model::kOpsetImport, message_of(model::kOpsetVersion, opset_));
  for (const auto& [domain, version] : domains_) {
    put(start, model::kOpsetImport,
        message_of(model::kOpsetDomain, domain) + message_of(model::kOpsetVersion, version));
  }
  for (const auto& [key, value] : metadata_) {
    put(start, model::kMetadata, message_of(model::kKey, key) + message_of(model::kValue, value));
  }
  const std::string nodes = encode_graph(body_, "main");
  int64_t graph_bytes = std::ssize(nodes);
  for (const Initializer& initializer : initializers_) {
    graph_bytes = checked_add(graph_bytes + std::ssize(encode_start(initializer)),
                              initializer.desc.bytes(), op);
  }
  put_length(start, model::kGraph, graph_bytes);
  if (graph_bytes > kMaxFileBytes - std::ssize(start)) {
    fail(Code::kLimit, op, ": the model takes ", graph_bytes, " bytes, above the limit of ",
         kMaxFileBytes, " for one ONNX file");
  }

  AtomicFile file(op, path);
  file.write(start);
  file.write(nodes);
  for (const Initializer& initializer : initializers_) {
    file.write(encode_start(initializer) + initializer.bytes);
    if (!initializer.constant) continue;
    const Tensor values = row_major_on_host(engine, evaluate(engine, *initializer.constant));
    file.write(values.data(), static_cast<size_t>(values.desc.bytes()));
  }
  file.commit();
}

}  // namespace weft::onnx::exporting
