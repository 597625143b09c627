// What the optimiser makes of dynamically quantised layers. They are spelled out again, in the form
// that the compiler turns into 8-bit layers.
#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/elementwise.h"
#include "src/ops/quantize.h"
#include "src/ops/views.h"

namespace weft::onnx {

using namespace ops;

Value scaled_product(Builder& b, const ScaledIntegers& x, const ScaledIntegers& weights,
                     const Value& bias) {
  const auto shaped = [&](const Value& parameter) {
    return parameter && parameter.count() == 1 ? one_number(b, parameter) : parameter;
  };
  // A vector for the left operand could be meant for its rows or for its columns.
  for (const Value* parameter : {&x.scale, &x.zero_point}) {
    if (parameter->rank() == 1 && parameter->count() != 1) {
      invalid("the input's scale and zero point cannot be vectors, but one is ", parameter->dims());
    }
  }
  const Value sums = integer_matmul(b, {x.values, shaped(x.zero_point)},
                                    {weights.values, shaped(weights.zero_point)});
  const Value scale = mul(b, widen(b, shaped(x.scale)), widen(b, shaped(weights.scale)));
  const Value y = dequantize(b, sums, scale, {});
  require_shape("quantization", "the scaled result", y, sums.dims());
  return narrow(b, plus_bias(b, y, bias), weights.scale.dtype());
}

ReplayFn dynamic_quantize_matmul_rule(Node& node) {
  const ReplayFn quantize = plain_rule("DynamicQuantizeLinear", node);
  return [=](Builder& b, Inputs in, Outputs out) {
    Value x[3];
    quantize(b, in.first(1), x);
    out[0] = scaled_product(b, {x[0], x[1], x[2]}, {in[1], in[2], in[3]}, in[4]);
  };
}

ReplayFn matmul_integer_to_float_rule(Node& /*node*/) {
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = scaled_product(b, {in[0], in[2], in[4]}, {in[1], in[3], in[5]}, in[6]);
  };
}

// An LSTM whose weights are transposed integers. Their scales and zero points follow its inputs.
ReplayFn dynamic_quantize_lstm_rule(Node& node) {
  require_inputs(node, {8, 9, 10, 11});
  node.mark_inputs(8);
  return plain_rule("LSTM", node);
}

}  // namespace weft::onnx
