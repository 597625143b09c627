// Whole layers. Ops emit them, and a pass finds them where an exporter spelled them out. They take
// f32 or f64, and src/ops/decompose.h gives each in plainer primitives.
#pragma once

#include "src/ir/primitives/elementwise.h"
#include "src/ir/primitives/facts.h"

namespace weft {

// x, perhaps a scale, and after that perhaps a bias -> d / sqrt(mean(d^2) + epsilon) * scale +
// bias, where d is x less its mean over the axes, or else x itself. All are row-major. Only a norm
// over the last axis has a scale or a bias, which are vectors along it.
struct Norm {
  static constexpr const char* kName = "layer_norm";
  AxisMask axes = 0;
  float epsilon = 0;
  bool centers = true;

  static constexpr bool is_optional = true;
  std::string name() const { return centers ? kName : "rms_norm"; }
};

// x [...,D], cosines, sines -> x with pairs of features turned. A pair is two neighbours if
// `interleaved`, and otherwise lies D / 2 apart. The angles have x's rank and broadcast to it, but
// end in D / 2, one for a pair, or both in D. Strides are free, but the last is 1.
struct Rotary {
  static constexpr const char* kName = "rotary";
  bool interleaved = false;

  static constexpr bool is_optional = true;
  static Dims order(Descs inputs);
  static Layout layout(const OperandSite& operand) {
    return any_layout_if(operand.desc.strides.back() == 1);
  }
};

// q [batch...,M,K], k [batch...,K,N], v [batch...,N,D], and any masks [batch...,M,N] ->
// softmax(adjust(q k * scale, masks...)) v, [batch...,M,D]. All have one rank and any strides, but
// the last axis of q and of the dense output has stride 1. Batch axes broadcast, which is how heads
// share keys and values. So does any axis of a mask: a causal one is two vectors of positions.
//
// With `has_ranges` the last input is i32 [batch...,M,2], which broadcasts like a mask: the first
// key that a query sees, and the end of those. Both are clamped to [0, N], and a query that sees
// none gives zeros. A kernel reads no key, value or mask past the highest end.
struct Attention {
  static constexpr const char* kName = "attention";
  static constexpr size_t kFirstMask = 3;

  // Which rows of the softmax give way to zeros.
  enum class Guard : uint8_t {
    kNone,
    kNanRows,
    kBlindRows,  // for an `adjust` that adds a bias last: those where that is -inf throughout
  };

  double scale = 1;
  // These multiply q and k before their product, which might overflow without them.
  double query_scale = 1;
  double key_scale = 1;
  Elementwise adjust;  // of the scores and the masks, which have any dtype; it may be empty
  Guard guard = Guard::kNone;
  bool has_ranges = false;

  static constexpr bool is_optional = true;
  static Dims order(Descs inputs) { return Rotary::order(inputs); }
  static Layout layout(const OperandSite& operand) {
    return any_layout_if(operand.index > 0 || operand.desc.strides.back() == 1);
  }
  static double flops(Descs inputs, const TensorDesc& output);
};

using LayerFamily = Family<Norm, Rotary, Attention>;

}  // namespace weft
