// Writes ONNX files for tests, fuzzers and benchmarks, by the field numbers of onnx.proto.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/api/data.h"
#include "tests/api/temporary_folder.h"

namespace weft_test {

using Names = std::vector<std::string>;
using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

std::string varint(uint64_t value);
// One field of a protobuf message.
std::string field(int number, int64_t value);
std::string field(int number, const std::string& bytes);

int element_type_of(weft_dtype dtype);
// A TensorProto without its values, and with them.
std::string tensor_header(const std::string& name, weft_dtype dtype, const Shape& shape);
std::string tensor_proto(const std::string& name, const Data& data);

Data i64(const Ints& values);  // a vector
Data scalar(weft_dtype dtype, double value);

class Graph;

struct Attribute {
  Attribute(const std::string& name, int value);
  Attribute(const std::string& name, double value);
  Attribute(const std::string& name, const char* value);
  Attribute(const std::string& name, const Ints& values);
  Attribute(const std::string& name, const Floats& values);
  Attribute(const std::string& name, const Names& values);
  Attribute(const std::string& name, const Data& value);
  Attribute(const std::string& name, const Graph& value);
  // Inside a function: the value of one of its own attributes.
  static Attribute reference(const std::string& name, const std::string& outer_name);

  std::string bytes;
};
using Attributes = std::vector<Attribute>;

class Graph {
 public:
  // An extent of -1 is dynamic. Without a shape, the rank is open too.
  Graph& input(const std::string& name, weft_dtype dtype = WEFT_F32,
               const std::optional<Shape>& shape = {});
  // Without a dtype, nothing is declared.
  Graph& output(const std::string& name, weft_dtype dtype = 0,
                const std::optional<Shape>& shape = {});
  Graph& constant(const std::string& name, const Data& data);
  Graph& initializer(const std::string& tensor);
  // `op` may have a domain in front, as in "local.Scale".
  Graph& node(const std::string& op, const Names& inputs, const Names& outputs,
              const Attributes& attributes = {});

  std::string bytes() const;
  // As the model's field for a function of the domain "local".
  std::string function(const std::string& name, const Names& attributes = {},
                       const Attributes& defaults = {}) const;
  std::string model(int opset = 18) const;

 private:
  std::vector<std::string> nodes_;
  Names input_names_;
  Names output_names_;
  std::string fields_;
};

// A model of one node. Its first input is "x", the others are constants, and its output is "y".
std::string one_node(int opset, const std::string& op, const Attributes& attributes = {},
                     const std::vector<Data>& constants = {}, weft_dtype dtype = WEFT_F32);

}  // namespace weft_test
