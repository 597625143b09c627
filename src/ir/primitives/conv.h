// Convolutions, their gradients, and their fused forms.
#pragma once

#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "src/ir/primitives/epilogue.h"
#include "src/ir/primitives/facts.h"
#include "src/ir/primitives/pool.h"

namespace weft {

inline double conv_flops(const TensorDesc& y, const TensorDesc& filter) {
  return 2 * real_count(y) * static_cast<double>(filter.dims.product(0, 3));
}

// The three convolutions take f32 or f64, and Conv also i32. Images x and dx [N,H,W,C], and y and
// dy [N,OH,OW,O], are row-major. The filter w [KH,KW,C/groups,O] has any strides; dw is row-major.
struct ConvGeometry {
  Window window;
  int64_t groups = 1;
  bool direct_only = false;  // no Winograd
};
// What an extended pointwise convolution by constant weights does to x first, with the bits of the
// plain ops: clamp((x - center) * factor + offset). Those three follow the epilogue's operands.
// Each is row-major [N,1,1,C] or [1,1,1,C].
struct Prologue {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};
// x, w, the epilogue's operands -> y. On the CPU, x may also be adjacent channels of wider
// row-major images, or what converts_in_bands allows; and so may y be such channels, if there is no
// residual.
struct Conv : ConvGeometry {
  static constexpr const char* kName = "conv";
  Epilogue epilogue;
  bool is_fast = false;  // a kernel may round x and w to 16 bits
  std::optional<Prologue> prologue;

  Epilogue fused() const { return epilogue; }
  Layout layout(const OperandSite& operand) const;
  bool writes_with_gaps(const TensorDesc& place, bool is_on_host) const;
  static double flops(Descs inputs, const TensorDesc& output) {
    return conv_flops(output, inputs[1]);
  }
  // True if the CPU takes x with any strides, because a whole copy in the right layout would be
  // huge.
  bool converts_in_bands(const TensorDesc& x) const;
};
// dy, w -> dx. An extended one of one group, by constant weights, may have an epilogue. With a
// bias it writes with gaps as Conv does.
struct ConvBackpropInput : ConvGeometry {
  static constexpr const char* kName = "conv_backprop_input";
  Epilogue epilogue;

  Epilogue fused() const { return epilogue; }
  bool writes_with_gaps(const TensorDesc& place, bool is_on_host) const;
  static Layout layout(const OperandSite& operand) { return any_layout_if(operand.index == 1); }
  static double flops(Descs inputs, const TensorDesc& /*output*/) {
    return conv_flops(inputs[0], inputs[1]);
  }
};
// x, dy -> dw
struct ConvBackpropFilter : ConvGeometry {
  static constexpr const char* kName = "conv_backprop_filter";

  static double flops(Descs inputs, const TensorDesc& output) {
    return conv_flops(inputs[1], output);
  }
};

// A convolution of 8-bit integers, with exact sums. A pass makes it of the plain ops, for a device
// that supports it. Inputs: x of u8 or i8; a constant w of i8 or i16, which is 8-bit integers less
// a zero point for each output channel; the zero point of x, in its dtype; i32 offset, f32 scale
// and f32 bias, each [O]; and perhaps an 8-bit residual shaped like y. The dtype of y says how far
// the work goes:
//   i32:   s = offset + sum of (x - zero point) * w
//   f32:   t = clamp(s * scale + bias)
//   8-bit: round(t) + zero_point; or, with a residual r,
//          round(clamp(round(t) * own_scale + (r - its zero_point) * other_scale)) + zero_point
// With `has_factor`, the last input is one f32 that first multiplies each scale.
struct QuantizedConv : ConvGeometry {
  static constexpr const char* kName = "quantized_conv";
  static constexpr bool is_optional = true;
  static constexpr size_t kZeroPointInput = 2;
  static constexpr size_t kOffsetInput = 3;
  static constexpr size_t kScaleInput = 4;
  static constexpr size_t kBiasInput = 5;
  static constexpr size_t kResidualInput = 6;

  // Before a rounding it keeps the result within its dtype.
  struct Range {
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
  };
  struct Residual {
    float own_scale = 1;
    float other_scale = 1;
    int32_t zero_point = 0;
    Range range;
  };

  Range range;
  std::optional<Residual> residual;
  int32_t zero_point = 0;
  bool has_factor = false;

  Epilogue fused() const { return {.has_residual = residual.has_value()}; }
  static Layout layout(const OperandSite& operand) { return any_layout_if(operand.index == 1); }
  static double flops(Descs inputs, const TensorDesc& output) {
    return conv_flops(output, inputs[1]);
  }
};

// Convolutions and pools of f32, each applied to the result of the one before. Inputs: x, and then
// each convolution's other inputs in turn. Only a device with band_cache_bytes sees it.
struct ConvChain {
  static constexpr const char* kName = "chain";
  struct Link {
    std::variant<Conv, Pool> op;
    Dims output;
  };
  std::vector<Link> links;

  double flops(Descs inputs, const TensorDesc& output) const;
};

using ConvFamily = Family<Conv, ConvBackpropInput, ConvBackpropFilter, QuantizedConv, ConvChain>;

}  // namespace weft
