// Turns the steps of a net into ONNX nodes.
//
// Each value is stored with its axes in some order, and a transpose only changes that order. An op
// that takes any order keeps its input's, and one that needs a certain order asks for it. So the
// NHWC primitives of a convolutional net come out as plain NCHW nodes.
#pragma once

#include "src/core/error.h"
#include "src/onnx/export/net.h"
#include "src/onnx/export/sizes.h"
#include "src/onnx/export/trace.h"
#include "src/ops/views.h"
#include "src/ops/window.h"

namespace weft::onnx::exporting {

using WeightNames = std::map<const Constant*, std::string>;

// In an order, entry i is the value's axis that is stored as axis i.
inline Dims nchw_order() { return {0, 3, 1, 2}; }

class Translator {
 public:
  Translator(const Net& net, const Origins& origins, Writer& writer, const Engine& engine,
             const WeightNames& names);

  void translate(const Step& step);
  Ref output(ValueId id);
  void define(ValueId id, Ref tensor) { define(id, tensor, Dims::iota(value(id).rank())); }
  void define(ValueId id, Ref tensor, const Dims& order) { forms_[id].push_back({tensor, order}); }
  bool is_defined(ValueId id) const { return value(id).constant || !forms_[id].empty(); }
  Ref in_order(ValueId id, const Dims& order);
  const NetValue& value(ValueId id) const { return net_.values[id]; }

  // For the rules. `input` counts the inputs of the step that is being translated.

  const Step& step() const { return *step_; }
  Writer& writer() { return writer_; }
  SizeWriter& sizes() { return sizes_; }
  const Origins& origins() const { return origins_; }
  const Engine& engine() const { return engine_; }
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

  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  struct Form {
    Ref tensor;
    Dims order;
  };

  std::string weight_name(const Constant& constant) const;
  Ref weight(const ConstantPtr& original, const Value& arranged);

  const Net& net_;
  const Origins& origins_;
  Writer& writer_;
  const Engine& engine_;
  const WeightNames& names_;
  SizeWriter sizes_;
  Graph unused_graph_;
  GraphBuilder constants_;                // arranges weights, which adds no nodes
  std::vector<std::vector<Form>> forms_;  // by value; the first is the one it was made in
  const Step* step_ = nullptr;
};

// rules_movement.cc
// One axis of a slice that takes `count` elements there, as ONNX and ops::slice read it.
ops::SliceRange range_of(const Slice& op, int axis, Extent count);
void translate(Translator& t, const Sizes& op);
void translate(Translator& t, const Iota& op);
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
// A resize that was cut out of the graph.
void translate_resize(Translator& t, ValueId input, ValueId result, const ops::ResizeTo& resize);

// rules_math.cc
// Those that the call with this label was recorded with; null if it is no convolution or pool.
const ops::WindowOptions* window_options_of(const Origins& origins, std::string_view label);
// True if they are "same" pads that change with the extents of these NHWC images.
bool has_varying_pads(const ops::WindowOptions* options, const Shape& images);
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
Ref write_cast(Writer& w, Ref x, DType source, DType target);
// An op of one operand on f32 or f64.
Ref float_unary(Writer& writer, const Instruction& step, DType dtype, Ref x);

}  // namespace weft::onnx::exporting
