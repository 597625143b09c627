// Experimental ops that ONNX dropped in opset 10. Old Core ML and CNTK converters wrote them, and
// ONNX Runtime still runs them.
#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

Value float_input(Builder& b, const Value& x) {
  require_dtype("scale", "the input", x, DTypeSet::kFloats);
  return widen(b, x);
}

ReplayFn affine_rule(Node& node) {
  const double alpha = node.real("alpha", 1);
  return [alpha, beta = node.real("beta", 0)](Builder& b, Inputs in, Outputs out) {
    out[0] = narrow(b, add(b, mul(b, float_input(b, in[0]), alpha), beta), in[0].dtype());
  };
}

ReplayFn scale_rule(Node& node) {
  return [scale = node.real("scale", 1)](Builder& b, Inputs in, Outputs out) {
    out[0] = narrow(b, mul(b, float_input(b, in[0]), scale), in[0].dtype());
  };
}

// alpha * op(beta * x)
template <ElementOp op>
ReplayFn scaled_activation_rule(Node& node) {
  const double alpha = node.real("alpha");
  return [alpha, beta = node.real("beta")](Builder& b, Inputs in, Outputs out) {
    const Value y = unary(b, op, mul(b, float_input(b, in[0]), beta));
    out[0] = narrow(b, mul(b, y, alpha), in[0].dtype());
  };
}

ReplayFn image_scaler_rule(Node& node) {
  const double scale = node.real("scale", 1);
  return [scale, biases = node.reals("bias")](Builder& b, Inputs in, Outputs out) {
    require_rank("image_scaler", "the input", in[0].dims(), 4);
    Value y = mul(b, float_input(b, in[0]), scale);
    if (!biases.empty()) {
      const Value bias = cast(b, vector_constant<float>(b, biases), y.dtype());
      require_shape("image_scaler", "bias", bias, {y.dim(1)});
      y = add(b, y, along_axis(b, bias, 1, 4));
    }
    out[0] = narrow(b, y, in[0].dtype());
  };
}

// The border is left, top, right and bottom. A scale is a height and a width, and replaces the
// last two.
ReplayFn crop_rule(Node& node) {
  const Dims border = to_shape(node.ints("border"), "border");
  const Dims scale = to_shape(node.ints("scale"), "scale");
  if (border.size() != 4 || (!scale.empty() && scale.size() != 2)) {
    bad_model("it needs a border of 4 and a scale of 2 or none, but has ", border, " and ", scale);
  }
  return [=](Builder& b, Inputs in, Outputs out) {
    require_rank("crop", "the input", in[0].dims(), 4);
    out[0] = in[0];
    for (int i = 0; i < 2; ++i) {
      const int64_t start = border[1 - i];
      const int64_t room = in[0].dim(2 + i) - start;
      if ((scale.empty() ? border[3 - i] : scale[i]) > room) {
        invalid("the border ", border, " and the scale ", scale, " do not fit ", in[0].dims());
      }
      out[0] = take(b, out[0], 2 + i, start, scale.empty() ? room - border[3 - i] : scale[i]);
    }
  };
}

ReplayFn dynamic_slice_rule(Node& node) { return plain_rule("Slice", node); }

}  // namespace

RuleFamily retired_rules() {
  static constexpr Rule kRules[] = {
      {"Affine", 1, 1, 1, 1, affine_rule},
      {"Crop", 1, 1, 1, 1, crop_rule},
      {"DynamicSlice", 1, 3, 5, 1, dynamic_slice_rule},
      {"ImageScaler", 1, 1, 1, 1, image_scaler_rule},
      {"ParametricSoftplus", 1, 1, 1, 1, scaled_activation_rule<kSoftplus>},
      {"Scale", 1, 1, 1, 1, scale_rule},
      {"ScaledTanh", 1, 1, 1, 1, scaled_activation_rule<kTanh>},
  };
  return {"What old converters write", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
