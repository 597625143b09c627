// A node as its rule sees it while a model is imported. Reading an attribute consumes it, and one
// that is left over refuses the model: nothing that a file asks for is ignored.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/core/error.h"
#include "src/ir/custom_ops.h"
#include "src/ir/program.h"
#include "src/onnx/import/weights.h"

namespace weft::onnx {

struct AttributeProto;
struct GraphProto;
class TensorStore;

using Inputs = std::span<const Value>;
using Outputs = std::span<Value>;
using Values = std::vector<Value>;
using Ints = std::vector<int64_t>;
using Extents = std::vector<Extent>;

// A graph attribute. The outer values that it reads follow its declared inputs, and are extra
// inputs of the node.
struct Subgraph {
  std::shared_ptr<const Program> program;
  size_t first_capture = 0;  // among the node's inputs
  size_t capture_count = 0;

  size_t input_count() const { return program->inputs.size() - capture_count; }
  size_t output_count() const { return program->outputs.size(); }
  Inputs captures(Inputs node_inputs) const {
    return node_inputs.subspan(first_capture, capture_count);
  }
};

// A list of integers that is an attribute in old opsets and an input in new ones.
struct IntsArgument {
  const char* name;
  std::optional<Ints> attribute;
  size_t input;

  // Nothing if the node has neither.
  std::optional<Ints> find(Builder& b, Inputs in) const;
  Ints get(Builder& b, Inputs in) const;
  // The same for sizes, which keep their formulas.
  std::optional<Extents> find_extents(Builder& b, Inputs in) const;
  Extents get_extents(Builder& b, Inputs in) const;
};

// What a node needs from the graph around it.
class Surroundings {
 public:
  virtual ~Surroundings() = default;
  virtual TensorStore& tensors() = 0;
  // Appends the slots that the subgraph captures to `inputs`.
  virtual Subgraph import_subgraph(const GraphProto& graph, std::vector<Slot>& inputs) = 0;
  virtual void mark(Slot slot, Role role) = 0;
};

struct BoundAttribute {
  std::string_view name;
  const AttributeProto* value = nullptr;
  bool is_consumed = false;
};

class Node {
 public:
  // `wanted_outputs` has an entry for each output that the file lists.
  Node(Surroundings& surroundings, int64_t opset, std::vector<BoundAttribute> attributes,
       std::vector<Slot> inputs, std::vector<bool> wanted_outputs)
      : surroundings_(surroundings),
        opset_(opset),
        attributes_(std::move(attributes)),
        inputs_(std::move(inputs)),
        wanted_outputs_(std::move(wanted_outputs)) {}

  int64_t opset() const { return opset_; }
  // Includes the captures of the subgraphs that were read so far.
  const std::vector<Slot>& inputs() const { return inputs_; }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != kNoSlot; }
  size_t output_count() const { return wanted_outputs_.size(); }
  // False if nothing reads the output, which a rule may then leave unset.
  bool wants_output(size_t index) const { return index < output_count() && wanted_outputs_[index]; }

  bool has(std::string_view name) const;
  // For an attribute that cannot change a result.
  void ignore(std::string_view name);

  // Without a fallback, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  int64_t positive(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  bool flag(std::string_view name, bool fallback = false);
  float real(std::string_view name, std::optional<float> fallback = std::nullopt);
  std::string text(std::string_view name, const char* fallback = nullptr);
  // The position of the attribute's text among `words`, of which the first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> words);
  template <class Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> words,
              std::initializer_list<Enum> meanings) {
    return meanings.begin()[choice(name, words)];
  }
  Subgraph graph(std::string_view name);

  // These give nothing, or an empty list, for an attribute that is not there.
  std::optional<int64_t> optional_integer(std::string_view name);
  std::optional<float> optional_real(std::string_view name);
  std::optional<DType> dtype(std::string_view name);
  Ints ints(std::string_view name);
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  ConstantPtr tensor(std::string_view name);
  // From a list of floats or of integers, or from a tensor.
  std::vector<double> numbers(std::string_view name);
  // Fails on a graph.
  std::vector<HostAttribute> all_attributes();
  IntsArgument ints_or_input(const char* name, size_t input);

  ConstantPtr constant(DType dtype, const Dims& dims, const void* data);
  // For rules that need no call: the node's one output is this constant, or else its first input.
  void become_constant(ConstantPtr constant) { result_ = std::move(constant); }
  // Null if the output is the input.
  const ConstantPtr& constant_result() const { return result_; }

  // The inputs from `first` on are no weights to train.
  void mark_inputs(size_t first, Role role = Role::kSetting);
  // The outputs depend on the inputs' shapes, and not on their values.
  void mark_shape_only() { is_shape_only_ = true; }
  bool is_shape_only() const { return is_shape_only_; }

  void check_all_consumed() const;

 private:
  const AttributeProto* take(std::string_view name, AttributeType type, bool is_required = false);

  Surroundings& surroundings_;
  int64_t opset_;
  std::vector<BoundAttribute> attributes_;
  std::vector<Slot> inputs_;
  std::vector<bool> wanted_outputs_;
  ConstantPtr result_;
  bool is_shape_only_ = false;
};

template <class... Args>
[[noreturn]] void bad_model(const Args&... args) {
  fail(Code::kInvalidModel, args...);
}

// The contents of small inputs, during a replay. `name` is for messages.
Ints host_ints(Builder& b, const Value& value, const char* name);
Extents host_extents(Builder& b, const Value& value, const char* name);
Extent host_extent(Builder& b, const Value& value, const char* name);
int64_t host_int(Builder& b, const Value& value, const char* name);
double host_real(Builder& b, const Value& value, const char* name);
// An input of one element, with rank 0. An absent one stays absent.
Value one_number(Builder& b, const Value& x);
// A broadcast takes no memory, but one of terabytes would keep its reader busy for days. So it must
// fit the memory limit as if it were stored.
Value bounded_broadcast(Builder& b, const Value& x, const Shape& dims);
// A list of extents, none negative.
Shape to_shape(const Extents& extents, const char* name);
inline Dims to_shape(const Ints& extents, const char* name) {
  return to_shape(Extents(extents.begin(), extents.end()), name);
}

}  // namespace weft::onnx
