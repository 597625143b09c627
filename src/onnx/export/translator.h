// Turns the steps of a net into ONNX nodes.
//
// Each value is stored with its axes in some order, and a transpose only changes that order. An op
// that takes any order keeps its input's, and one that needs a certain order asks for it. So the
// NHWC primitives of a convolutional net come out as plain NCHW nodes.
#pragma once

#include "src/core/error.h"
#include "src/onnx/export/extents.h"

namespace weft::onnx::exporting {

using WeightNames = std::map<const Constant*, std::string>;

// In an order, entry i is the value's axis that is stored as axis i.
inline Dims nchw_order() { return {0, 3, 1, 2}; }

class Translator {
 public:
  Translator(const Net& net, Writer& writer, const Engine& engine, const WeightNames& names);

  void translate(const Step& step);
  Ref output(ValueId id);
  void define(ValueId id, Ref tensor) { define(id, tensor, Dims::iota(value(id).rank())); }

  // For the rules. `input` counts the inputs of the step that is being translated.

  const Step& step() const { return *step_; }
  Writer& writer() { return writer_; }
  ExtentSolver& solver() { return solver_; }
  const Engine& engine() const { return engine_; }
  size_t probe_count() const { return step_->ops.size(); }
  template <class Op>
  const Op& op(size_t probe) const {
    return std::get<Op>(*step_->ops[probe]);
  }
  const NetValue& input(size_t input) const { return value(step_->inputs[input]); }
  const NetValue& result() const { return value(step_->outputs[0]); }

  // The order in which an input costs no Transpose.
  Dims order_of(size_t input) const;
  // That of the first computed input with the result's shape, or else of any computed one.
  Dims common_order() const;
  Ref read(size_t input, const Dims& order) { return in_order(step_->inputs[input], order); }
  Ref read(size_t input) { return read(input, Dims::iota(this->input(input).rank())); }
  // A weight without its leading axes of extent 1, down to `rank`.
  Ref read_with_rank(size_t input, int rank);
  // Of a convolution or a matmul.
  Ref read_bias();
  void give(Ref tensor, const Dims& order, size_t output = 0) {
    define(step_->outputs[output], tensor, order);
  }
  void give(Ref tensor) { define(step_->outputs[0], tensor); }
  // The result is the first input, with its axes in another order.
  void give_transposed(const Dims& permutation);

  // A vector of i64. `what` names the numbers if they follow no extent.
  Ref numbers(const char* what, const std::vector<Series>& entries);
  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  struct Form {
    Ref tensor;
    Dims order;
  };

  const NetValue& value(ValueId id) const { return net_.values[id]; }
  void define(ValueId id, Ref tensor, const Dims& order);
  Ref in_order(ValueId id, const Dims& order);
  std::string weight_name(const Constant& constant) const;
  Ref weight(const ConstantPtr& original, const Value& arranged);
  Ref compute_table(const NetValue& table);
  Ref compute_entries(const NetValue& table, const std::vector<std::vector<double>>& contents);
  Ref compute_range(const NetValue& table, const std::vector<std::vector<double>>& contents);

  const Net& net_;
  Writer& writer_;
  const Engine& engine_;
  const WeightNames& names_;
  ExtentSolver solver_;
  Graph unused_graph_;
  GraphBuilder constants_;                // arranges weights, which adds no nodes
  std::vector<std::vector<Form>> forms_;  // by value; the first is the one it was made in
  const Step* step_ = nullptr;
};

// rules_movement.cc
void translate(Translator& t, const Transpose& op);
void translate(Translator& t, const Reshape& op);
void translate(Translator& t, const Broadcast& op);
void translate(Translator& t, const Slice& op);
void translate(Translator& t, const Pad& op);
void translate(Translator& t, const Concat& op);
void translate(Translator& t, const Gather& op);
void translate(Translator& t, const Scatter& op);

// rules_resize.cc
void translate(Translator& t, const Resize& op);

// rules_math.cc
void translate(Translator& t, const Conv& op);
void translate(Translator& t, const ConvBackpropInput& op);
void translate(Translator& t, const MatMul& op);
void translate(Translator& t, const Pool& op);
void translate(Translator& t, const Lrn& op);
void translate(Translator& t, const Reduce& op);
void translate(Translator& t, const ArgReduce& op);
void translate(Translator& t, const Softmax& op);
void translate(Translator& t, const Scan& op);
void translate(Translator& t, const TopK& op);

// rules_elementwise.cc
void translate(Translator& t, const Elementwise& op);
// An op of one operand on f32 or f64.
Ref float_unary(Writer& writer, const Instruction& step, DType dtype, Ref x);

}  // namespace weft::onnx::exporting
