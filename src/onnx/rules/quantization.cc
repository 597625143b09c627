// The three forms of quantised models: QDQ, the QLinear ops, and dynamic quantisation.
#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/onnx/rules/narrow_weights.h"
#include "src/onnx/rules/window_attributes.h"
#include "src/ops/elementwise.h"
#include "src/ops/quantize.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// Shapes a scale or a zero point to broadcast to x: one value, or one per position on `axis`.
Value per_axis(Builder& b, const Value& parameter, const Shape& x, int64_t axis) {
  if (!parameter || parameter.count() == 1) return one_number(b, parameter);
  const int resolved = resolve_axis("quantization", axis, x.size());
  require_shape("quantization", "a scale or zero point", parameter, {x[resolved]});
  return along_axis(b, parameter, resolved, x.size());
}

class Granularity {
 public:
  explicit Granularity(Node& node)
      : axis_(node.integer("axis", 1)), block_size_(node.integer("block_size", 0)) {
    if (block_size_ < 0) bad_model("block_size ", block_size_, " is negative");
  }

  Value spread(Builder& b, const Value& parameter, const Shape& x) const {
    if (block_size_ == 0 || !parameter || parameter.count() == 1) {
      return per_axis(b, parameter, x, axis_);
    }
    const int axis = resolve_axis("quantization", axis_, x.size());
    Shape blocks = x;
    blocks[axis] = ceil_div(x[axis], block_size_);
    require_shape("quantization", "a scale or zero point", parameter, blocks);
    return take(b, repeat(b, parameter, axis, smaller_of(block_size_, x[axis])), axis, 0, x[axis]);
  }

  Value dequantized(Builder& b, Inputs in) const {
    const Value& x = in[0];
    // Matrices of weights stay encoded. With 8 bits and no blocks they may yet meet 8-bit inputs,
    // so that is left to the passes.
    const bool is_matrix = x.constant && x.rank() == 2 && x.count() > 0 &&
                           size_of(x.dtype()) == 1 && is_integer(x.dtype()) && in[1].count() > 1 &&
                           in[1].dtype() != DType::kF64;
    if (!is_matrix || (block_size_ == 0 && narrow_integers_of(x.constant) == nullptr)) {
      return dequantize(b, x, spread(b, in[1], x.dims()), spread(b, in[2], x.dims()));
    }
    const int axis = resolve_axis("quantization", axis_, 2);
    if (block_size_ > 0) return decode_blocks(b, x, in[1], in[2], axis, block_size_);
    return decode_blocks(b, x, per_axis(b, in[1], x.dims(), axis),
                         per_axis(b, in[2], x.dims(), axis), 1 - axis, x.dim(1 - axis));
  }

 private:
  int64_t axis_;
  int64_t block_size_;
};

ReplayFn quantize_rule(Node& node) {
  node.mark_inputs(1);
  const Granularity granularity(node);
  const std::optional<DType> given_dtype = node.dtype("output_dtype");
  const std::optional<DType> precision = node.dtype("precision");
  node.ignore("saturate");  // only matters for 8-bit floats
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    const DType dtype = in[2] ? in[2].dtype() : given_dtype.value_or(DType::kU8);
    if (given_dtype.value_or(dtype) != dtype) invalid("output_dtype is not the zero point's");
    const DType quotient =
        precision.value_or(is_float(in[1].dtype()) ? in[1].dtype() : DType::kF64);
    const Value scale = widen(b, cast(b, granularity.spread(b, in[1], x.dims()), quotient));
    // A real cast: the rounding of a 16-bit quotient can decide the step.
    const Value steps = cast(b, div(b, widen(b, cast(b, x, quotient)), scale), quotient);
    out[0] = round_to_steps(b, steps, granularity.spread(b, in[2], x.dims()), dtype);
  };
}

ReplayFn dequantize_rule(Node& node) {
  node.mark_inputs(1);
  const Granularity granularity(node);
  return [granularity, dtype = node.dtype("output_dtype")](Builder& b, Inputs in, Outputs out) {
    out[0] = narrow(b, granularity.dequantized(b, in), dtype.value_or(in[1].dtype()));
  };
}

ReplayFn dynamic_quantize_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    std::ranges::copy(dynamic_quantize(b, in[0]), out.begin());
  };
}

// A vector has a value per row of the left operand; anything else broadcasts as it is.
Value per_row(Builder& b, const Value& parameter) {
  if (!parameter || parameter.count() == 1) return one_number(b, parameter);
  return parameter.rank() == 1 ? unsqueeze(b, parameter, 1) : parameter;
}

Value per_column(Builder& b, const Value& parameter) {
  return !parameter || parameter.count() == 1 ? one_number(b, parameter) : parameter;
}

// `scales` are those of the two operands and of the result.
Value requantize(Builder& b, const Value& sums, const std::array<Value, 3>& scales,
                 const Value& zero_point) {
  const Value factor =
      div(b, mul(b, widen(b, scales[0]), widen(b, scales[1])), widen(b, one_number(b, scales[2])));
  const Value steps = mul(b, cast(b, sums, factor.dtype()), factor);
  require_shape("quantization", "the scaled result", steps, sums.dims());
  return round_to_steps(b, steps, one_number(b, zero_point), zero_point.dtype());
}

ReplayFn matmul_integer_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = integer_matmul(b, {in[0], per_row(b, in[2])}, {in[1], per_column(b, in[3])});
  };
}

// Both QLinear ops take the values, scale and zero point of each operand, then the result's.
ReplayFn qlinear_matmul_rule(Node& node) {
  node.mark_inputs(1);
  return [](Builder& b, Inputs in, Outputs out) {
    const Value sums = integer_matmul(b, {in[0], per_row(b, in[2])}, {in[3], per_column(b, in[5])});
    out[0] = requantize(b, sums, {per_row(b, in[1]), per_column(b, in[4]), in[6]}, in[7]);
  };
}

class IntegerConv {
 public:
  explicit IntegerConv(Node& node) : attributes_(node), groups_(node.positive("group", 1)) {}

  Value apply(Builder& b, const Quantized& x, const Quantized& filter) const {
    return integer_conv(b, {x.values, one_number(b, x.zero_point)},
                        {filter.values, per_axis(b, filter.zero_point, filter.values.dims(), 0)},
                        attributes_.filter_window(filter.values), groups_);
  }

 private:
  WindowAttributes attributes_;
  int64_t groups_;
};

ReplayFn conv_integer_rule(Node& node) {
  return [conv = IntegerConv(node)](Builder& b, Inputs in, Outputs out) {
    out[0] = conv.apply(b, {in[0], in[2]}, {in[1], in[3]});
  };
}

ReplayFn qlinear_conv_rule(Node& node) {
  node.mark_inputs(1);
  return [conv = IntegerConv(node)](Builder& b, Inputs in, Outputs out) {
    Value sums = conv.apply(b, {in[0], in[2]}, {in[3], in[5]});
    if (in[8]) sums = add(b, sums, per_axis(b, in[8], sums.dims(), 1));
    const Value filter_scale = per_axis(b, in[4], sums.dims(), 1);
    out[0] = requantize(b, sums, {one_number(b, in[1]), filter_scale, in[6]}, in[7]);
  };
}

}  // namespace

RuleFamily quantization_rules() {
  static constexpr Rule kRules[] = {
      {"ConvInteger", 10, 2, 4, 1, conv_integer_rule},
      {"DequantizeLinear", 10, 2, 3, 1, dequantize_rule,
       "From 8-, 16- and 32-bit integers, and initializers of 4 or 2 bits."},
      {"DynamicQuantizeLinear", 11, 1, 1, 3, dynamic_quantize_rule},
      {"MatMulInteger", 10, 2, 4, 1, matmul_integer_rule},
      {"QLinearConv", 10, 8, 9, 1, qlinear_conv_rule},
      {"QLinearMatMul", 10, 8, 8, 1, qlinear_matmul_rule},
      {"QuantizeLinear", 10, 2, 3, 1, quantize_rule, "To 8- and 16-bit integers."},
  };
  return {"Quantisation", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
