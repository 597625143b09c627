// A convolution or matmul of quantised operands starts a layer, which then grows by each op that is
// its only user, for as long as QuantizedConv can say what they do together. Each longer layer
// replaces its last node, and leaves the shorter ones dead. All three forms of quantised models
// arrive here as the same plain ops.
#include <algorithm>
#include <cmath>
#include <map>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/quantized_values.h"

namespace weft {
namespace {

using namespace pattern;

using ValueRange = QuantizedConv::Range;

// What each of these does to values that were kept within `range`.
void bound_below(ValueRange& range, double low) {
  const auto bound = static_cast<float>(low);
  range = {std::max(range.low, bound), std::max(range.high, bound)};
}
void bound_above(ValueRange& range, double high) {
  const auto bound = static_cast<float>(high);
  range = {std::min(range.low, bound), std::min(range.high, bound)};
}
void scale_range(ValueRange& range, double factor) {
  range = {static_cast<float>(range.low * factor), static_cast<float>(range.high * factor)};
}

// Beyond this, regrouping a product could overflow or flush to zero where the plain ops do not.
bool is_moderate(double factor) {
  return factor == 0 || (std::abs(factor) > 0x1p-60 && std::abs(factor) < 0x1p60);
}
bool is_moderate_scale(double factor) { return factor > 0 && is_moderate(factor); }

struct QuantizedLayer {
  QuantizedConv op;
  Value x;
  Value weights;
  Value x_zero_point;
  std::vector<int32_t> offsets;
  std::vector<double> scales;
  std::vector<double> biases;
  Value computed_scales;  // of dynamic quantisation, in place of `scales`; one, or one a channel
  Value factor;           // of those
  Value residual;
  Shape image_dims;  // of the primitive's output
  DType dtype = DType::kF32;
  std::string_view label;  // of the product

  // The range that the next bound or factor applies to.
  ValueRange& last_range() { return op.residual ? op.residual->range : op.range; }
  bool is_linear() const {
    return !op.residual && std::isinf(op.range.low) && op.range.low < 0 &&
           std::isinf(op.range.high) && op.range.high > 0;
  }
  // Only 8-bit results have a residual, so the ops on the way there cannot be replaced yet.
  bool is_complete() const { return !op.residual || is_8_bit(dtype); }
};

Value float_vector(Builder& b, const std::vector<double>& values) {
  const std::vector<float> narrow(values.begin(), values.end());
  return ops::vector_constant<float>(b, narrow);
}

Value emit_layer(GraphBuilder& b, const QuantizedLayer& layer, const Shape& dims) {
  b.set_label(layer.label);
  const Value offsets = ops::vector_constant<int32_t>(b, layer.offsets);
  const Value scales =
      layer.computed_scales
          ? ops::broadcast(b, ops::reshape(b, layer.computed_scales, {ops::kInferDim}),
                           offsets.dims())
          : float_vector(b, layer.scales);
  const Value biases = float_vector(b, layer.biases);
  const Value residual =
      layer.residual ? ops::reshape(b, layer.residual, layer.image_dims) : Value();
  std::vector inputs = {&layer.x, &layer.weights, &layer.x_zero_point, &offsets, &scales, &biases};
  if (residual) inputs.push_back(&residual);
  if (layer.factor) inputs.push_back(&layer.factor);
  return ops::reshape(b, b.emit(layer.op, inputs, layer.dtype, layer.image_dims), dims);
}

// The kernel writes out padding, sums in 32 bits, and gives each group whole vectors.
bool suits_kernel(const ConvGeometry& op, const Shape& x, const Shape& filter) {
  constexpr int64_t kMaxDepth = INT32_MAX / (255 * 255);
  constexpr int64_t kFreePadding = 16;
  constexpr int64_t kMinGroupColumns = 4;
  const auto is_modest = [](const WindowAxis& axis, Extent extent) {
    return std::max({axis.pad_before, axis.pad_after, axis.stride, axis.dilation}) <=
           extent + kFreePadding;
  };
  const bool is_depthwise = filter[2] == 1 && filter[3] == op.groups;
  return filter.product(0, 3) <= kMaxDepth && is_modest(op.window.height, x[1]) &&
         is_modest(op.window.width, x[2]) &&
         (op.groups == 1 || is_depthwise || filter[3] / op.groups >= kMinGroupColumns);
}

// Dequantising keeps the order of values, so their maximum can be taken while they are bytes.
Value pool_steps(const Rewriter& p, const Node& node, const Pool& op) {
  const ValueId y = node.outputs[0];
  if (op.kind != PoolKind::kMax || p.dtype(y) != DType::kF32) return {};
  const auto x = find_quantized_activation(p, node.inputs[0]);
  if (!x || !is_moderate_scale(x->scale)) return {};
  GraphBuilder& b = p.builder();
  const Value steps =
      ops::cast(b, b.emit(op, {&x->steps}, x->steps.dtype(), p.dims(y)), DType::kF32);
  const Value centered = ops::sub(b, steps, ops::cast(b, x->zero_point, DType::kF32));
  return ops::mul(b, centered, ops::scalar(b, DType::kF32, x->scale));
}

class LayerFinder {
 public:
  explicit LayerFinder(bool takes_factor) : takes_factor_(takes_factor) {}

  Value replacement(const Rewriter& p, const Node& node) {
    if (const auto* pool = std::get_if<Pool>(&node.op)) return pool_steps(p, node, *pool);
    const ValueId y = node.outputs[0];
    const Instruction* step = single_instruction(node);
    std::optional<QuantizedLayer> layer = step != nullptr ? grow(p, node, *step) : start(p, node);
    if (!layer) return {};
    const QuantizedLayer& kept = layers_.emplace(y, std::move(*layer)).first->second;
    return kept.is_complete() ? emit_layer(p.builder(), kept, p.dims(y)) : Value();
  }

 private:
  std::optional<QuantizedLayer> start(const Rewriter& p, const Node& node) const {
    const auto* conv = std::get_if<Conv>(&node.op);
    const DType dtype = p.dtype(node.outputs[0]);
    if (!conv && !std::holds_alternative<MatMul>(node.op)) return std::nullopt;
    if (dtype != DType::kF32 && dtype != DType::kI32) return std::nullopt;
    const auto x = find_quantized_activation(p, node.inputs[0]);
    const auto weights = x ? find_quantized_weights(p, node.inputs[1]) : std::nullopt;
    if (!x || !weights) return std::nullopt;

    QuantizedLayer layer{.x = x->steps,
                         .weights = weights->steps,
                         .x_zero_point = x->zero_point,
                         .offsets = std::vector<int32_t>(weights->scales.size()),
                         .scales = weights->scales,
                         .biases = std::vector<double>(weights->scales.size()),
                         .image_dims = p.dims(node.outputs[0]),
                         .dtype = dtype,
                         .label = node.label};
    if (conv != nullptr) {
      static_cast<ConvGeometry&>(layer.op) = *conv;
    } else {
      const int64_t depth = layer.x.dims().back();
      const int64_t columns = layer.image_dims.back();
      if (layer.weights.count() != depth * columns) return std::nullopt;
      layer.x = ops::reshape(p.builder(), layer.x, {1, ops::kInferDim, 1, depth});
      layer.weights = ops::reshape(p.builder(), layer.weights, {1, 1, depth, columns});
      layer.image_dims = {1, layer.x.dim(1), 1, columns};
    }
    for (double& scale : layer.scales) {
      if (!is_moderate(scale) || !is_moderate(x->scale)) return std::nullopt;
      if (dtype == DType::kI32 && (scale != 1 || x->scale != 1)) return std::nullopt;
      scale *= x->scale;
    }
    if (!suits_kernel(layer.op, layer.x.dims(), layer.weights.dims())) return std::nullopt;
    const bool has_bias = node.inputs.size() > Epilogue::kBiasInput;
    if (has_bias && !apply(p, layer, ElementOp::kAdd, node.inputs[Epilogue::kBiasInput])) {
      return std::nullopt;
    }
    return layer;
  }

  // The layer that ends at a value which has no other user.
  std::optional<QuantizedLayer> layer_at(const Rewriter& p, ValueId id) const {
    const auto found = p.has_one_user(id) ? layers_.find(id) : layers_.end();
    return found != layers_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::optional<QuantizedLayer> grow(const Rewriter& p, const Node& node,
                                     const Instruction& step) const {
    if (step.op == ElementOp::kCast && is_8_bit(step.dtype)) return requantize(p, node);
    if (node.inputs.size() > 2) return std::nullopt;
    const bool commutes = step.op == ElementOp::kAdd || step.op == ElementOp::kMul;
    const size_t side = commutes && !layers_.contains(node.inputs[0]) ? 1 : 0;
    std::optional<QuantizedLayer> layer = layer_at(p, node.inputs[side]);
    if (!layer) return step.op == ElementOp::kAdd ? add_residual(p, node) : std::nullopt;
    if (is_8_bit(layer->dtype) || p.dims(node.inputs[side]) != p.dims(node.outputs[0])) {
      return std::nullopt;
    }
    if (node.inputs.size() == 2) {
      return apply(p, *layer, step.op, node.inputs[1 - side]) ? layer : std::nullopt;
    }
    if (step.dtype != DType::kF32) return std::nullopt;
    if (step.op == ElementOp::kCast) {
      layer->dtype = DType::kF32;
    } else if (step.op == ElementOp::kRelu) {
      bound_below(layer->last_range(), 0);
    } else if (step.op == ElementOp::kClamp && step.alpha <= step.beta) {
      bound_below(layer->last_range(), step.alpha);
      bound_above(layer->last_range(), step.beta);
    } else {
      return std::nullopt;
    }
    return layer;
  }

  // Nothing bounds such a factor, so it is regrouped with no other.
  bool apply_computed(const Rewriter& p, QuantizedLayer& layer, ElementOp op,
                      ValueId operand) const {
    const bool is_plain_sum =
        layer.dtype == DType::kF32 && layer.is_linear() && !layer.computed_scales &&
        std::ranges::all_of(layer.scales, [](double scale) { return scale == 1; }) &&
        std::ranges::all_of(layer.biases, [](double bias) { return bias == 0; });
    if (op != ElementOp::kMul || !is_plain_sum) return false;
    layer.computed_scales = p.rebuilt(operand);
    split_off_factor(p, layer, operand);
    return true;
  }

  // The input's scale times those of the weights need not be a step of its own.
  void split_off_factor(const Rewriter& p, QuantizedLayer& layer, ValueId scales) const {
    constexpr Name kScales{0};
    static constexpr Pattern kReshaped = node<Reshape>(kRest);
    static constexpr Pattern kProduct = kRest * constant(kScales);
    p.peel(scales, kReshaped);
    const ValueId constants = p.peel(scales, kProduct)[kScales];
    if (!takes_factor_ || constants == kNoValue || !always_equal(p.dims(scales).product(), 1)) {
      return;
    }
    layer.computed_scales = p.rebuilt(constants);
    layer.factor = p.rebuilt(scales);
    layer.op.has_factor = true;
  }

  // Applies a binary op whose second operand has one value, or one for each channel.
  bool apply(const Rewriter& p, QuantizedLayer& layer, ElementOp op, ValueId operand) const {
    const Shape& dims = p.dims(operand);
    if (!always_equal(dims.product(), dims.back())) return false;
    if (!p.is_constant(operand)) return apply_computed(p, layer, op, operand);
    const std::vector<double> values = to_doubles(p.builder().host(p.rebuilt(operand)));
    const auto value_at = [&](size_t column) { return values[values.size() == 1 ? 0 : column]; };
    if (layer.dtype == DType::kI32) {
      if (op != ElementOp::kAdd) return false;
      for (size_t i = 0; i < layer.offsets.size(); ++i) {
        layer.offsets[i] =
            static_cast<int32_t>(layer.offsets[i] + static_cast<int64_t>(value_at(i)));
      }
      return true;
    }
    if (!std::ranges::all_of(values, is_moderate)) return false;
    const bool is_scalar = values.size() == 1;
    if (is_scalar && op == ElementOp::kMaximum) bound_below(layer.last_range(), values[0]);
    if (is_scalar && op == ElementOp::kMinimum) bound_above(layer.last_range(), values[0]);
    if (op == ElementOp::kMaximum || op == ElementOp::kMinimum) return is_scalar;
    if (op == ElementOp::kAdd && layer.is_linear()) {
      for (size_t i = 0; i < layer.biases.size(); ++i) layer.biases[i] += value_at(i);
      return true;
    }
    if ((op != ElementOp::kMul && op != ElementOp::kDiv) || layer.computed_scales) return false;

    const auto factor = [&](size_t i) {
      return op == ElementOp::kMul ? value_at(i) : 1 / value_at(i);
    };
    if (!layer.is_linear()) {
      if (!is_scalar || !is_moderate_scale(factor(0))) return false;
      scale_range(layer.last_range(), factor(0));
    }
    if (auto& sum = layer.op.residual) {
      sum->own_scale = static_cast<float>(sum->own_scale * factor(0));
      sum->other_scale = static_cast<float>(sum->other_scale * factor(0));
      return is_moderate_scale(sum->own_scale) && is_moderate_scale(sum->other_scale);
    }
    for (size_t i = 0; i < layer.scales.size(); ++i) {
      layer.scales[i] *= factor(i);
      layer.biases[i] *= factor(i);
      if (!is_moderate(layer.scales[i]) || !is_moderate(layer.biases[i])) return false;
    }
    return true;
  }

  // cast(round(layer) [+ zero point])
  std::optional<QuantizedLayer> requantize(const Rewriter& p, const Node& cast) const {
    const DType dtype = p.dtype(cast.outputs[0]);
    constexpr Name kZeroPoint{0};
    constexpr Pattern kRounded = only(pattern::apply(ElementOp::kRound, kRest));
    static constexpr Pattern kSteps = kRounded | only(kRounded + scalar(kZeroPoint));
    const Match found = p.match(cast.inputs[0], kSteps).value_or(Match());
    const double zero_point = p.scalar(found[kZeroPoint]).value_or(0);
    std::optional<QuantizedLayer> layer = layer_at(p, found[kRest]);
    if (!layer || layer->computed_scales || !fits_8_bit(zero_point, dtype)) return std::nullopt;
    bound_below(layer->last_range(), lowest_8_bit(dtype) - zero_point);
    bound_above(layer->last_range(), lowest_8_bit(dtype) + 255 - zero_point);
    layer->op.zero_point = static_cast<int32_t>(zero_point);
    layer->dtype = dtype;
    return layer;
  }

  // The sum of two dequantised values, of which one is a layer's.
  std::optional<QuantizedLayer> add_residual(const Rewriter& p, const Node& add) const {
    const bool broadcasts = p.dims(add.inputs[0]) != p.dims(add.inputs[1]);
    if (broadcasts || add.inputs[0] == add.inputs[1] || p.dtype(add.inputs[0]) != DType::kF32) {
      return std::nullopt;
    }
    for (const size_t side : {0, 1}) {
      const auto own = find_quantized_activation(p, add.inputs[side]);
      const auto other = own ? find_quantized_activation(p, add.inputs[1 - side]) : std::nullopt;
      if (!own || !other) break;
      auto layer = own->is_only_user ? layer_at(p, own->source) : std::nullopt;
      const std::optional<double> other_zero = scalar_constant(p.builder(), other->zero_point);
      if (!layer || layer->op.residual || !other_zero || !is_moderate_scale(own->scale) ||
          !is_moderate_scale(other->scale) ||
          scalar_constant(p.builder(), own->zero_point) != layer->op.zero_point) {
        continue;
      }
      layer->op.residual = {static_cast<float>(own->scale), static_cast<float>(other->scale),
                            static_cast<int32_t>(*other_zero)};
      layer->residual = other->steps;
      layer->dtype = DType::kF32;
      return layer;
    }
    return std::nullopt;
  }

  const bool takes_factor_;
  std::map<ValueId, QuantizedLayer> layers_;  // by the value of the source graph that each ends at
};

}  // namespace

Graph recognize_quantized_layers(Graph graph, const Engine& engine) {
  const auto is_quantized = [](const GraphValue& value) { return is_8_bit(value.type.dtype); };
  if (!engine.device.supports(QuantizedConv{}, {DType::kU8}) ||
      std::ranges::none_of(graph.values, is_quantized))
    return graph;
  LayerFinder finder(engine.device.supports(QuantizedConv{.has_factor = true}, {DType::kU8}));
  return rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    return finder.replacement(p, node);
  });
}

}  // namespace weft
