// A convolution or matmul takes over the elementwise op that is its only user, one op at a time, as
// long as the result is still activation(sum + bias + residual). Batch norm needs no rule of its
// own: it is a subtraction, a product and a sum with per-channel constants.
//
// An op stays apart if folding it would take a weight or a bias near either end of f32's range,
// or would spoil a matrix that can stay narrow.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>

#include "src/core/float_mode.h"
#include "src/ir/stored_matrix.h"
#include "src/ops/elementwise.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Epilogue* epilogue_of(Primitive& op) {
  if (auto* conv = std::get_if<Conv>(&op)) return &conv->epilogue;
  if (auto* matmul = std::get_if<MatMul>(&op)) return &matmul->epilogue;
  return &std::get<ConvBackpropInput>(op).epilogue;
}

bool is_epilogue_activation(ElementOp op) {
  constexpr ElementOp kActivations[] = {
      ElementOp::kRelu,        ElementOp::kClamp,     ElementOp::kLeakyRelu,
      ElementOp::kHardSigmoid, ElementOp::kHardSwish, ElementOp::kSigmoid,
      ElementOp::kSilu,        ElementOp::kTanh,      ElementOp::kGelu};
  return std::ranges::find(kActivations, op) != std::end(kActivations);
}

// True if the number can be a term of a sum that flushes subnormals, and no partial sum overflows
// on its account.
bool is_safe_term(double value) {
  return value == 0 ||
         (std::abs(value) >= kSafeFromFlushing && std::abs(value) <= 1 / kSafeFromFlushing);
}

// Weights that were trained in f32 hardly ever have two extremes of so few digits.
bool seem_narrow(const Magnitudes& weights) {
  const auto is_short = [](double value) {
    int exponent = 0;
    const double digits = std::ldexp(std::frexp(value, &exponent), 11);
    return digits == std::floor(digits);
  };
  return is_short(weights.smallest) && is_short(weights.largest);
}

bool is_subnormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL; }

// A convolution or matmul, taken apart so that it can grow. It only ever does arithmetic on
// constants, so the builder adds no nodes.
class Product {
 public:
  Product(GraphBuilder& b, const Node& node, WeightCache& cache, bool extended)
      : b_(b),
        extended_(extended),
        cache_(cache),
        node_(node),
        epilogue_(*epilogue_of(node_.op)),
        dims_(b.graph().values[node.outputs[0]].type.dims),
        weights_(b.graph().value(node.inputs[1])) {
    if (epilogue_.has_bias) bias_ = b.graph().value(node.inputs[Epilogue::kBiasInput]);
    if (epilogue_.has_residual)
      residual_ = b.graph().value(node.inputs[epilogue_.residual_input()]);
  }

  // Tries to apply `step` to the result. `other` is its second operand, if it has one.
  bool absorb(const Instruction& step, const Value& other, bool result_is_first) {
    const auto* transposed = std::get_if<ConvBackpropInput>(&node_.op);
    // One to a few channels has a kernel without an epilogue, which is worth more.
    constexpr int64_t kMinTransposedChannels = 16;
    if (transposed != nullptr && (!extended_ || transposed->groups != 1 || !weights_.constant ||
                                  weights_.dim(2) < kMinTransposedChannels)) {
      return false;
    }
    if (step.op == ElementOp::kMaximum || step.op == ElementOp::kMinimum) {
      return add_bound(step.op, other);
    }
    if (epilogue_.activation != ElementOp::kNone) return false;
    switch (step.op) {
      case ElementOp::kAdd: return add_bias(ElementOp::kAdd, other) || add_residual(other);
      case ElementOp::kSub: return result_is_first && add_bias(ElementOp::kSub, other);
      case ElementOp::kMul: return scale(ElementOp::kMul, other);
      case ElementOp::kDiv: return result_is_first && scale(ElementOp::kDiv, other);
      case ElementOp::kPrelu: return result_is_first && add_slopes(other);
      default: return is_epilogue_activation(step.op) && activate(step.op, step.alpha, step.beta);
    }
  }

  Node finish(ValueId output) {
    epilogue_.has_bias = static_cast<bool>(bias_);
    epilogue_.has_residual = static_cast<bool>(residual_);
    node_.inputs = {node_.inputs[0], b_.id_of(weights_)};
    if (bias_) node_.inputs.push_back(b_.id_of(bias_));
    if (residual_) node_.inputs.push_back(b_.id_of(residual_));
    if (slopes_) node_.inputs.push_back(b_.id_of(slopes_));
    node_.outputs = {output};
    return node_;
  }

 private:
  bool is_channel_constant(const Value& value) const {
    return value.constant && value.count() == value.dims().back();
  }
  bool has_constant_bias() const { return !bias_ || bias_.constant; }
  Value as_vector(const Value& value) { return ops::reshape(b_, value, {value.count()}); }

  bool activate(ElementOp op, float alpha, float beta) {
    if (is_subnormal(alpha) || is_subnormal(beta)) return false;
    epilogue_.activation = op;
    epilogue_.alpha = alpha;
    epilogue_.beta = beta;
    return true;
  }

  bool add_slopes(const Value& slopes) {
    if (const std::optional<double> slope = scalar_constant(b_, slopes)) {
      return activate(ElementOp::kLeakyRelu, static_cast<float>(*slope), 0);
    }
    if (!extended_ || std::holds_alternative<MatMul>(node_.op) || !is_channel_constant(slopes)) {
      return false;
    }
    slopes_ = as_vector(slopes);
    return activate(ElementOp::kPrelu, 0, 0);
  }

  // A lower bound, an upper bound, or the first followed by the second, is a clamp.
  bool add_bound(ElementOp op, const Value& other) {
    const auto bound = static_cast<float>(scalar_constant(b_, other).value_or(NAN));
    if (std::isnan(bound)) return false;
    const ElementOp current = epilogue_.activation;
    if (op == ElementOp::kMaximum) {
      return current == ElementOp::kNone && activate(ElementOp::kClamp, bound, kInfinity);
    }
    if (current == ElementOp::kNone) return activate(ElementOp::kClamp, -kInfinity, bound);
    if (current == ElementOp::kRelu) return activate(ElementOp::kClamp, 0, bound);
    return current == ElementOp::kClamp &&
           activate(ElementOp::kClamp, epilogue_.alpha, std::min(epilogue_.beta, bound));
  }

  bool set_bias(const Value& bias) {
    if (!std::ranges::all_of(to_doubles(b_.host(bias)), is_safe_term)) return false;
    bias_ = bias;
    return true;
  }

  bool add_bias(ElementOp op, const Value& other) {
    // A wider bias would not fold, and so would add a node.
    constexpr int64_t kMaxChannels = int64_t{1} << 18;
    if (!is_channel_constant(other) || !has_constant_bias() || !dims_.back().is_fixed() ||
        dims_.back() > kMaxChannels) {
      return false;
    }
    const Value before = bias_ ? bias_ : ops::full(b_, DType::kF32, {dims_.back()}, 0);
    return set_bias(ops::binary(b_, op, before, as_vector(other)));
  }

  bool add_residual(const Value& other) {
    if (residual_ || other.dims() != dims_) return false;
    residual_ = other;
    return true;
  }

  bool scale(ElementOp op, const Value& other) {
    if (!is_channel_constant(other) || !weights_.constant || !has_constant_bias() || residual_) {
      return false;
    }
    const std::optional<StoredMatrix> stored = std::holds_alternative<MatMul>(node_.op)
                                                   ? find_stored_matrix(*weights_.constant)
                                                   : std::nullopt;
    if (stored && stored->encoding) return false;
    const Magnitudes weights = cache_.magnitudes(b_.engine(), *weights_.constant);
    if (stored && weights_.count() >= kMinNarrowCount && seem_narrow(weights)) return false;
    const auto keeps_range = [&](double operand) {
      // Once it is spread over the terms, a huge factor could overflow those that would cancel.
      constexpr double kLargestFactor = 0x1p32;
      const double factor = op == ElementOp::kMul ? std::abs(operand) : 1 / std::abs(operand);
      return factor < kLargestFactor && weights.largest * factor <= 1 / kSafeFromFlushing &&
             (factor == 0 || weights.smallest * factor >= FLT_MIN);
    };
    if (!std::ranges::all_of(to_doubles(b_.host(other)), keeps_range)) return false;
    if (bias_ && !set_bias(ops::binary(b_, op, bias_, as_vector(other)))) return false;
    // A transposed convolution's outputs are its filter's input channels.
    const bool is_transposed = std::holds_alternative<ConvBackpropInput>(node_.op);
    weights_ =
        ops::binary(b_, op, weights_,
                    is_transposed ? ops::reshape(b_, other, {other.count(), 1}) : as_vector(other));
    return true;
  }

  GraphBuilder& b_;
  const bool extended_;
  WeightCache& cache_;
  Node node_;
  Epilogue& epilogue_;
  Shape dims_;
  Value weights_;
  Value bias_;
  Value residual_;
  Value slopes_;
};

}  // namespace

void fuse_epilogues(Graph& graph, const Engine& engine, WeightCache& weights, bool extended) {
  static constexpr Pattern kProduct =
      only(node<Conv>() | node<MatMul>() | node<ConvBackpropInput>());
  GraphBuilder b(graph, engine);
  const Matcher p(graph, b);
  for (Node& node : graph.nodes) {
    const Instruction* step = single_instruction(node);
    const ValueType output = graph.values[node.outputs[0]].type;
    if (step == nullptr || output.dtype != DType::kF32 || node.inputs.size() > 2) continue;

    // Of two candidates the later goes first: its inputs are the ones still in the cache.
    const size_t last = node.inputs.size() - 1;
    const auto producer_of = [&](size_t side) { return graph.values[node.inputs[side]].producer; };
    const size_t later = producer_of(last) > producer_of(0) ? last : 0;
    for (const size_t side : {later, last - later}) {
      const ValueId sum = node.inputs[side];
      const ValueId other = node.inputs[last - side];
      if (!p.match(sum, kProduct) || (last == 1 && other == sum)) continue;
      if (p.dims(sum) != output.dims || p.dtype(sum) != output.dtype) continue;
      Product product(b, *graph.producer(sum), weights, extended);
      if (!product.absorb(*step, last == 1 ? graph.value(other) : Value(), side == 0)) continue;
      // The fused node takes the user's place, where a residual is sure to exist.
      node = product.finish(node.outputs[0]);
      break;
    }
  }
  remove_dead_nodes(graph);
}

}  // namespace weft
