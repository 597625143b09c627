// Collects the nodes, weights and ports of an ONNX graph, and writes them as a file of opset 19,
// or of a later one that a node needs.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "src/exec/engine.h"
#include "src/ir/program.h"
#include "src/onnx/proto/model_proto.h"

namespace weft::onnx::exporting {

// A tensor of the graph. It gets its name when the file is written, once all ports are known.
enum class Ref : int32_t { kAbsent = -1 };

// The outputs of a node are numbered in a row.
inline Ref later_output(Ref first, int index) {
  return static_cast<Ref>(static_cast<int32_t>(first) + index);
}

struct Body;

// An encoded AttributeProto.
struct Attribute {
  Attribute(const char* name, int64_t value);
  Attribute(const char* name, int value) : Attribute(name, int64_t{value}) {}
  Attribute(const char* name, float value);
  Attribute(const char* name, const char* value);
  Attribute(const char* name, const Dims& values);
  Attribute(const std::string& name, const Tensor& row_major);
  // One of numbers or texts.
  explicit Attribute(const AttributeProto& proto);
  Attribute(const std::string& name, std::shared_ptr<const Body> graph);

  std::string bytes;
  std::shared_ptr<const Body> body;  // encoded last, once its tensors have names
};

// The model's graph or a subgraph, without initializers: all of those are the model's.
struct Body {
  struct Node {
    std::string op;
    std::string domain;
    std::vector<Ref> inputs;
    std::vector<Attribute> attributes;
    Ref first_output;
    int output_count;
  };

  std::vector<std::pair<Ref, Port>> inputs;
  std::vector<std::pair<Ref, Port>> outputs;
  std::vector<Node> nodes;
};

class Writer {
 public:
  Ref add_input(const Port& port);
  void add_output(const Port& port, Ref value);
  void add_metadata(const std::string& key, const std::string& value) {
    metadata_.emplace(key, value);
  }

  // The file's opset must lie in [first, last] for the sake of the node with this label.
  void require_opset(std::string_view label, int64_t first, int64_t last);
  void import_domain(const std::string& domain, int64_t version) {
    domains_[domain] = std::max(domains_[domain], version);
  }

  // Gives the first output.
  Ref node(std::string_view op, std::span<const Ref> inputs,
           std::span<const Attribute> attributes = {}, int output_count = 1,
           std::string_view domain = "");
  Ref node(const char* op, std::initializer_list<Ref> inputs,
           std::initializer_list<Attribute> attributes = {}, int output_count = 1) {
    return node(op, std::span(inputs.begin(), inputs.size()),
                std::span(attributes.begin(), attributes.size()), output_count);
  }
  // Makes a gap of a node's optional output.
  void leave_out(Ref output) { name(output) = {"", true}; }
  // The nodes that `fill` adds go into the subgraph. It takes the inputs and gives the outputs.
  Attribute subgraph(const std::string& name, std::span<const Port> inputs,
                     std::span<const Port> outputs,
                     FunctionRef<std::vector<Ref>(std::vector<Ref>)> fill);
  Ref cast(Ref x, DType dtype);

  // It is evaluated only when the file is written. A number is added to a name that is taken.
  Ref weight(const ConstantPtr& constant, std::string_view name);
  // The same, but integers of 4 or 2 bits get their own type back.
  Ref stored_weight(const ConstantPtr& constant, std::string_view name);
  Ref literal(DType dtype, const Dims& dims, const void* data);
  // Rank 0; `value` is converted as by a cast.
  Ref scalar(DType dtype, double value);
  // A vector of i64.
  Ref integers(std::span<const int64_t> values);
  Ref integer(int64_t value) { return integers({&value, 1}); }

  // Replaces the file atomically. `op` starts the message of a failure.
  void write(const char* op, const std::string& path, const Engine& engine);

 private:
  struct Name {
    std::string text;
    bool is_final = false;  // a port's; any other is only a wish
  };
  struct Initializer {
    Ref ref;
    TensorDesc desc;
    ConstantPtr constant;
    std::string bytes;  // where there is no constant
    std::string type;   // if `desc` is only that of its bytes
  };

  Ref new_tensor(std::string_view name);
  Name& name(Ref ref) { return names_[static_cast<size_t>(ref)]; }
  void claim(Ref ref, const Port& port);
  void make_names_unique();
  std::string encode_graph(const Body& body, std::string_view title);
  std::string encode_node(const Body::Node& step);
  std::string encode_start(const Initializer& initializer);

  std::vector<Name> names_;
  std::set<std::string> taken_;
  Body body_;  // that nodes are added to
  std::vector<Initializer> initializers_;
  std::map<Hash, Ref> known_constants_;
  int64_t opset_ = 19;
  int64_t last_opset_ = INT64_MAX;
  std::map<std::string, int64_t> domains_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace weft::onnx::exporting
