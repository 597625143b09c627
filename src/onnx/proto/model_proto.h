// The parts of an ONNX file that the importer uses, as plain structs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "src/ir/custom_ops.h"
#include "src/onnx/proto/tensor_proto.h"

namespace weft::onnx {

struct GraphProto;

// A single value is a list of one, or of none if the file leaves out a zero.
struct AttributeProto {
  std::string name;
  std::string reference;  // in a function: the caller's attribute that gives the value
  AttributeType type = AttributeType::kOther;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::shared_ptr<const TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
};

// Throughout, the default domain is "".
struct NodeProto {
  std::string name;
  std::string op_type;
  std::string domain;
  std::string overload;
  std::vector<std::string> inputs;  // "" where one is left out
  std::vector<std::string> outputs;
  std::vector<AttributeProto> attributes;
  bool is_anonymous = false;  // it comes from a call, so its names would tell a user nothing

  // DOMAIN.OP outside the default domain.
  std::string full_op() const { return domain.empty() ? op_type : domain + '.' + op_type; }
};

struct ValueInfoProto {
  std::string name;
  const char* container = nullptr;  // "a sequence", say, if it is no tensor
  int64_t data_type = 0;
  std::optional<std::vector<int64_t>> dims;  // -1 on a dynamic axis
  std::vector<std::string> dim_names;
};

struct GraphProto {
  std::string name;
  std::string description;
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::vector<std::string> outer_names;  // that a subgraph reads from the graphs around it
};

using Opsets = std::map<std::string, int64_t>;

struct FunctionProto {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> attribute_names;
  std::vector<AttributeProto> default_attributes;
  std::vector<NodeProto> nodes;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  Opsets opsets;
  // By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, FunctionProto, std::less<>> functions;
  std::vector<std::pair<std::string, std::string>> metadata;

  // Null if the node calls none.
  const FunctionProto* function_of(const NodeProto& node) const;
};

// If the source is some other well-known kind of file, the error says which.
ModelProto read_model(const Source& source);

// Visits each name that a node reads, in its subgraphs too.
void for_each_read(const NodeProto& node, FunctionRef<void(const std::string&)> visit);

}  // namespace weft::onnx
