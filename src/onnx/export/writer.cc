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

constexpr int64_t kOpset = 19;
constexpr int64_t kIrVersion = 9;
constexpr int64_t kMaxFileBytes = INT32_MAX;  // protobuf's

// Field numbers and constants of onnx.proto.
namespace model {
enum : uint8_t { kIr = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8, kMetadata = 14 };
enum : uint8_t { kOpsetVersion = 2, kKey = 1, kValue = 2 };
}  // namespace model
namespace graph {
enum : uint8_t { kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12 };
}
namespace node_proto {
enum : uint8_t { kInput = 1, kOutput = 2, kOpType = 4, kAttribute = 5 };
}
namespace attribute {
enum : uint8_t { kName = 1, kFloat = 2, kInt = 3, kString = 4, kInts = 8, kType = 20 };
enum : uint8_t { kFloatType = 1, kIntType = 2, kStringType = 3, kIntsType = 7 };
}  // namespace attribute
namespace tensor {
enum : uint8_t { kDims = 1, kDataType = 2, kName = 8, kRawData = 9 };
}
namespace value_info {
enum : uint8_t { kName = 1, kType = 2, kTensorType = 1, kElementType = 1, kShape = 2 };
enum : uint8_t { kDim = 1, kDimValue = 1, kDimParam = 2 };
}  // namespace value_info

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

std::string start_attribute(const char* name, int64_t type) {
  return message_of(attribute::kName, name) + message_of(attribute::kType, type);
}

std::string encode_port(const Port& port) {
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
  std::string type = message_of(value_info::kElementType, data_type_of(*port.dtype));
  put(type, value_info::kShape, shape);
  return message_of(value_info::kName, port.name) +
         message_of(value_info::kType, message_of(value_info::kTensorType, type));
}

}  // namespace

Attribute::Attribute(const char* name, int64_t value)
    : bytes(start_attribute(name, attribute::kIntType)) {
  put(bytes, attribute::kInt, value);
}

Attribute::Attribute(const char* name, float value)
    : bytes(start_attribute(name, attribute::kFloatType)) {
  pbf_writer(bytes).add_float(attribute::kFloat, value);
}

Attribute::Attribute(const char* name, const char* value)
    : bytes(start_attribute(name, attribute::kStringType)) {
  put(bytes, attribute::kString, value);
}

Attribute::Attribute(const char* name, const Dims& values)
    : bytes(start_attribute(name, attribute::kIntsType)) {
  for (const int64_t value : values) put(bytes, attribute::kInts, value);
}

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
  inputs_.push_back(port);
  return ref;
}

void Writer::add_output(const Port& port, Ref value) {
  outputs_.push_back(port);
  if (name(value).is_final && name(value).text == port.name) return;
  const bool is_constant = std::ranges::count(initializers_, value, &Initializer::ref) > 0;
  claim(name(value).is_final || is_constant ? node("Identity", {value}) : value, port);
}

Ref Writer::node(const char* op, std::span<const Ref> inputs, std::span<const Attribute> attributes,
                 int output_count) {
  const auto first = static_cast<Ref>(names_.size());
  for (int i = 0; i < output_count; ++i) new_tensor(cat(op, "_", nodes_.size()));
  nodes_.push_back({op,
                    {inputs.begin(), inputs.end()},
                    {attributes.begin(), attributes.end()},
                    first,
                    output_count});
  return first;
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

// All of it but the initializers.
std::string Writer::encode_graph() {
  std::string message = message_of(graph::kName, "main");
  for (const Node& step : nodes_) {
    std::string fields;
    for (const Ref input : step.inputs) {
      put(fields, node_proto::kInput, input == Ref::kAbsent ? "" : name(input).text);
    }
    for (int i = 0; i < step.output_count; ++i) {
      put(fields, node_proto::kOutput, name(later_output(step.first_output, i)).text);
    }
    put(fields, node_proto::kOpType, step.op);
    for (const Attribute& each : step.attributes) put(fields, node_proto::kAttribute, each.bytes);
    put(message, graph::kNode, fields);
  }
  for (const Port& port : inputs_) put(message, graph::kInput, encode_port(port));
  for (const Port& port : outputs_) put(message, graph::kOutput, encode_port(port));
  return message;
}

// All of it but the values.
std::string Writer::encode_start(const Initializer& initializer) {
  const TensorDesc& desc = initializer.desc;
  std::string fields;
  for (const int64_t extent : desc.dims) put(fields, tensor::kDims, extent);
  put(fields, tensor::kDataType, data_type_of(desc.dtype));
  put(fields, tensor::kName, name(initializer.ref).text);
  put_length(fields, tensor::kRawData, desc.bytes());
  std::string start;
  put_length(start, graph::kInitializer, std::ssize(fields) + desc.bytes());
  return start + fields;
}

void Writer::write(const char* op, const std::string& path, const Engine& engine) {
  make_names_unique();
  std::string start = message_of(model::kIr, kIrVersion);
  put(start, model::kProducer, "weft");
  put(start, model::kOpsetImport, message_of(model::kOpsetVersion, kOpset));
  for (const auto& [key, value] : metadata_) {
    put(start, model::kMetadata, message_of(model::kKey, key) + message_of(model::kValue, value));
  }
  const std::string nodes = encode_graph();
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
