#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

std::string float_field(int number, float value) {
  return varint(number << 3 | 5) + std::string(reinterpret_cast<const char*>(&value), 4);
}

template <class List>
std::string repeated(int number, const List& values) {
  std::string bytes;
  for (const auto& value : values) bytes += field(number, value);
  return bytes;
}

std::string header_of(const std::string& name, int type) {
  return field(1, name) + field(20, type);
}

std::string value_info(const std::string& name, weft_dtype dtype,
                       const std::optional<Shape>& shape) {
  if (dtype == 0) return field(1, name);
  std::string dims;
  for (const int64_t extent : shape.value_or(Shape())) {
    dims += field(1, extent < 0 ? field(2, "dynamic") : field(1, extent));
  }
  const std::string tensor = field(1, element_type_of(dtype)) + (shape ? field(2, dims) : "");
  return field(1, name) + field(2, field(1, tensor));
}

}  // namespace

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7) bytes += static_cast<char>((value & 127) | 128);
  return bytes + static_cast<char>(value);
}

std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }

std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

int element_type_of(weft_dtype dtype) {
  constexpr weft_dtype kByType[] = {0,        WEFT_F32, WEFT_U8, WEFT_I8,   WEFT_U16, WEFT_I16,
                                    WEFT_I32, WEFT_I64, 0,       WEFT_BOOL, WEFT_F16, WEFT_F64,
                                    WEFT_U32, WEFT_U64, 0,       0,         WEFT_BF16};
  int type = 0;
  while (kByType[type] != dtype) ++type;
  return type;
}

std::string tensor_header(const std::string& name, weft_dtype dtype, const Shape& shape) {
  return repeated(1, shape) + field(2, element_type_of(dtype)) + field(8, name);
}

std::string tensor_proto(const std::string& name, const Data& data) {
  return tensor_header(name, data.dtype, data.shape) +
         field(9, std::string(data.bytes.begin(), data.bytes.end()));
}

Data i64(const Ints& values) {
  Data data(WEFT_I64, {std::ssize(values)});
  for (int64_t i = 0; i < data.count(); ++i) data.set_bits(i, static_cast<uint64_t>(values[i]));
  return data;
}

Data scalar(weft_dtype dtype, double value) { return {dtype, {}, {value}}; }

Attribute::Attribute(const std::string& name, double value)
    : bytes(header_of(name, 1) + float_field(2, static_cast<float>(value))) {}
Attribute::Attribute(const std::string& name, int value)
    : bytes(header_of(name, 2) + field(3, value)) {}
Attribute::Attribute(const std::string& name, const char* value)
    : bytes(header_of(name, 3) + field(4, value)) {}
Attribute::Attribute(const std::string& name, const Data& value)
    : bytes(header_of(name, 4) + field(5, tensor_proto("", value))) {}
Attribute::Attribute(const std::string& name, const Graph& value)
    : bytes(header_of(name, 5) + field(6, value.bytes())) {}
Attribute::Attribute(const std::string& name, const Floats& values) : bytes(header_of(name, 6)) {
  for (const float value : values) bytes += float_field(7, value);
}
Attribute::Attribute(const std::string& name, const Ints& values)
    : bytes(header_of(name, 7) + repeated(8, values)) {}

Attribute::Attribute(const std::string& name, const Names& values)
    : bytes(header_of(name, 8) + repeated(9, values)) {}

Attribute Attribute::reference(const std::string& name, const std::string& outer_name) {
  Attribute attribute(name, 0);
  attribute.bytes = field(1, name) + field(21, outer_name);
  return attribute;
}

Graph& Graph::input(const std::string& name, weft_dtype dtype, const std::optional<Shape>& shape) {
  input_names_.push_back(name);
  fields_ += field(11, value_info(name, dtype, shape));
  return *this;
}

Graph& Graph::output(const std::string& name, weft_dtype dtype, const std::optional<Shape>& shape) {
  output_names_.push_back(name);
  fields_ += field(12, value_info(name, dtype, shape));
  return *this;
}

Graph& Graph::constant(const std::string& name, const Data& data) {
  return initializer(tensor_proto(name, data));
}

Graph& Graph::initializer(const std::string& tensor) {
  fields_ += field(5, tensor);
  return *this;
}

Graph& Graph::node(const std::string& op, const Names& inputs, const Names& outputs,
                   const Attributes& attributes) {
  const size_t dot = op.rfind('.');
  std::string bytes = repeated(1, inputs) + repeated(2, outputs) + field(4, op.substr(dot + 1));
  if (dot != std::string::npos) bytes += field(7, op.substr(0, dot));
  for (const Attribute& attribute : attributes) bytes += field(5, attribute.bytes);
  nodes_.push_back(bytes);
  return *this;
}

std::string Graph::bytes() const { return repeated(1, nodes_) + fields_; }

std::string Graph::function(const std::string& name, const Names& attributes,
                            const Attributes& defaults) const {
  std::string bytes = field(1, name) + field(10, "local") + repeated(4, input_names_) +
                      repeated(5, output_names_) + repeated(6, attributes) + repeated(7, nodes_);
  for (const Attribute& attribute : defaults) bytes += field(11, attribute.bytes);
  return field(25, bytes);
}

std::string Graph::model(int opset) const {
  return field(1, 8) + field(7, bytes()) + field(8, field(2, opset));
}

std::string one_node(int opset, const std::string& op, const Attributes& attributes,
                     const std::vector<Data>& constants, weft_dtype dtype) {
  Graph graph;
  Names inputs = {"x"};
  for (const Data& data : constants) {
    graph.constant(inputs.emplace_back("c" + std::to_string(inputs.size())), data);
  }
  return graph.input("x", dtype).node(op, inputs, {"y"}, attributes).output("y").model(opset);
}

}  // namespace weft_test
