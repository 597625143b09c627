// The ops of ONNX Runtime's own domain that its quantiser writes between QLinearConv nodes. Most
// dequantise their operands, apply the default domain's rule, and quantise the result.
#include "src/onnx/rules/microsoft/shared.h"
#include "src/onnx/rules/window_attributes.h"
#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/quantize.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

// An operand's values, scale and zero point are the inputs from `first` on.
Value real_operand(Builder& b, Inputs in, size_t first) {
  return dequantize(b, in[first], one_number(b, in[first + 1]), one_number(b, in[first + 2]));
}

// The result's scale and zero point are the inputs from `first` on.
Value quantized_result(Builder& b, const Value& y, Inputs in, size_t first, DType dtype) {
  const Value scale = widen(b, one_number(b, require_tensor(in[first], "the result's scale")));
  return round_to_steps(b, div(b, y, scale), one_number(b, in[first + 1]), dtype);
}

ReplayFn replay_quantized_unary(Node& node, const ReplayFn& plain, bool channels_last = false) {
  node.mark_inputs(1);
  return [=](Builder& b, Inputs in, Outputs out) {
    const int last = in[0].rank() - 1;
    const bool turns = channels_last && last > 1;
    Value x = real_operand(b, in, 0);
    if (turns) x = move_axis(b, x, last, 1);
    const Value y = replayed(b, plain, {x});
    out[0] = quantized_result(b, turns ? move_axis(b, y, 1, last) : y, in, 3, in[0].dtype());
  };
}

ReplayFn qlinear_sigmoid_rule(Node& node) {
  return replay_quantized_unary(node, plain_rule("Sigmoid", node));
}
ReplayFn qlinear_leaky_relu_rule(Node& node) {
  return replay_quantized_unary(node, plain_rule("LeakyRelu", node));
}

// Unlike AveragePool, it rounds up with VALID too, and count_include_pad counts the taps that then
// pass the padding.
ReplayFn qlinear_pool_rule(Node& node) {
  SpatialWindow window = WindowAttributes(node).own_window();
  if (window.padding == Padding::kValid) window.padding = Padding::kExplicit;
  window.ceil_mode = node.flag("ceil_mode") && window.padding == Padding::kExplicit;
  const bool counts_pads = node.flag("count_include_pad");
  double taps = 1;
  for (const WindowAxis& axis : window.axes) taps *= static_cast<double>(axis.size);
  const auto average = [=](Builder& b, Inputs in, Outputs out) {
    out[0] = counts_pads && window.ceil_mode
                 ? div(b, sum_pool_nd(b, in[0], window), taps)
                 : pool_nd(b, PoolKind::kAverage, in[0], window, counts_pads);
  };
  return replay_quantized_unary(node, average, node.flag("channels_last"));
}

ReplayFn qlinear_global_pool_rule(Node& node) {
  return replay_quantized_unary(node, plain_rule("GlobalAveragePool", node),
                                node.flag("channels_last"));
}

ReplayFn qlinear_softmax_rule(Node& node) {
  const bool merges_axes = node.integer("opset") < 13;
  const int64_t given_axis = node.integer("axis", -1);
  return replay_quantized_unary(node, [=](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("softmax", given_axis, in[0].rank());
    const Value rows = merges_axes ? merge_axes(b, in[0], axis, in[0].rank()) : in[0];
    out[0] = reshape(b, softmax(b, rows, axis), in[0].dims());
  });
}

template <ElementOp op>
ReplayFn qlinear_binary_rule(Node& node) {
  require_inputs(node, {3, 4});
  node.mark_inputs(1);
  return [](Builder& b, Inputs in, Outputs out) {
    const Value y = binary(b, op, real_operand(b, in, 0), real_operand(b, in, 3));
    out[0] = quantized_result(b, y, in, 6, in[0].dtype());
  };
}

ReplayFn qlinear_where_rule(Node& node) {
  node.mark_inputs(1);
  return [](Builder& b, Inputs in, Outputs out) {
    const Value y = where(b, in[0], real_operand(b, in, 1), real_operand(b, in, 4));
    out[0] = quantized_result(b, y, in, 7, in[1].dtype());
  };
}

ReplayFn qlinear_concat_rule(Node& node) {
  if (node.inputs().size() % 3 != 2) bad_model("each part needs a scale and a zero point");
  node.mark_inputs(0);
  return [axis = node.integer("axis")](Builder& b, Inputs in, Outputs out) {
    Values parts;
    for (size_t first = 2; first < in.size(); first += 3)
      parts.push_back(real_operand(b, in, first));
    out[0] = quantized_result(b, concat(b, parts, axis), in, 0, in[1].dtype());
  };
}

// The bias is in the units of the sums. Without a scale for it, the result is a float.
ReplayFn qgemm_rule(Node& node) {
  node.mark_inputs(1);
  const double alpha = node.real("alpha", 1);
  const bool swaps_a = node.flag("transA");
  const bool swaps_b = node.flag("transB");
  return [=](Builder& b, Inputs in, Outputs out) {
    const auto matrix = [&](const Value& x, bool swaps) {
      return transpose(b, x, swaps ? Dims{1, 0} : Dims{0, 1});
    };
    Value sums = integer_matmul(b, {matrix(in[0], swaps_a), one_number(b, in[2])},
                                {matrix(in[3], swaps_b), in[5]});
    if (in[6]) sums = add(b, sums, in[6]);
    const Value y = dequantize(b, sums, mul(b, mul(b, one_number(b, in[1]), in[4]), alpha), {});
    out[0] = in[7] ? quantized_result(b, y, in, 7, (in[8] ? in[8] : in[0]).dtype()) : y;
  };
}

ReplayFn own_quantize_rule(Node& node) { return plain_rule("QuantizeLinear", node); }
ReplayFn own_dequantize_rule(Node& node) { return plain_rule("DequantizeLinear", node); }

}  // namespace

RuleFamily quantizer_output_rules() {
  static constexpr Rule kRules[] = {
      {"com.microsoft.DequantizeLinear", 1, 2, 3, 1, own_dequantize_rule},
      {"com.microsoft.QGemm", 1, 6, 9, 1, qgemm_rule},
      {"com.microsoft.QLinearAdd", 1, 2, 8, 1, qlinear_binary_rule<ElementOp::kAdd>},
      {"com.microsoft.QLinearAveragePool", 1, 2, 5, 1, qlinear_pool_rule},
      {"com.microsoft.QLinearConcat", 1, 5, kMany, 1, qlinear_concat_rule},
      {"com.microsoft.QLinearGlobalAveragePool", 1, 5, 5, 1, qlinear_global_pool_rule},
      {"com.microsoft.QLinearLeakyRelu", 1, 2, 5, 1, qlinear_leaky_relu_rule},
      {"com.microsoft.QLinearMul", 1, 2, 8, 1, qlinear_binary_rule<ElementOp::kMul>},
      {"com.microsoft.QLinearSigmoid", 1, 2, 5, 1, qlinear_sigmoid_rule},
      {"com.microsoft.QLinearSoftmax", 1, 2, 5, 1, qlinear_softmax_rule},
      {"com.microsoft.QLinearWhere", 1, 9, 9, 1, qlinear_where_rule},
      {"com.microsoft.QuantizeLinear", 1, 2, 3, 1, own_quantize_rule},
  };
  return {"What ONNX Runtime's quantiser writes", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
