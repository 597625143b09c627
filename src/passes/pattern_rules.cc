// GELU, layer norm and attention, in the ways that exporters and src/ops spell them out.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

// ---- GELU ----

// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

// Allows for constants that were rounded to f32, or written with seven digits.
bool is_near(double value, double exact) { return std::abs(value - exact) <= 3e-7 * exact; }

std::optional<Cubic> times(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (i + j < product.size()) {
        product[i + j] += a[i] * b[j];
      } else if (a[i] * b[j] != 0) {
        return std::nullopt;
      }
    }
  }
  return product;
}

std::optional<Cubic> as_cubic_in(const Patterns& p, ValueId id, ValueId x, int depth = 0) {
  constexpr int kMaxDepth = 4;
  if (id == x) return Cubic{0, 1};
  if (id == kNoValue || depth > kMaxDepth) return std::nullopt;
  if (p.operand(id, ElementOp::kAdd) != kNoValue) {
    auto sum = as_cubic_in(p, p.operand(id, ElementOp::kAdd, 0), x, depth + 1);
    const auto term =
        sum ? as_cubic_in(p, p.operand(id, ElementOp::kAdd, 1), x, depth + 1) : std::nullopt;
    if (!term) return std::nullopt;
    std::ranges::transform(*sum, *term, sum->begin(), std::plus());
    return sum;
  }
  const Monomial product = p.as_product(id);
  std::optional<Cubic> result = Cubic{product.coefficient};
  for (const ValueId factor : product.factors) {
    const auto next = factor != id ? as_cubic_in(p, factor, x, depth + 1) : std::nullopt;
    result = next ? times(*result, *next) : std::nullopt;
    if (!result) break;
  }
  return result;
}

bool is_odd_cubic(const std::optional<Cubic>& cubic, double linear, double cubed) {
  return cubic && std::ranges::equal(*cubic, Cubic{0, linear, 0, cubed}, is_near);
}

// ---- Layer norm ----

struct Standardized {
  ValueId x;
  AxisMask axes;
  float epsilon;
};

// The operand and axes of a mean.
std::pair<ValueId, AxisMask> as_mean(const Patterns& p, ValueId id) {
  const Node* node = p.producer<Reduce>(id);
  if (node == nullptr || std::get<Reduce>(node->op).op != ReduceOp::kMean) return {kNoValue, 0};
  return {node->inputs[0], std::get<Reduce>(node->op).axes};
}

// (x - mean) / sqrt(mean((x - mean)^2) + epsilon), given the numerator and what is under the root.
std::optional<Standardized> as_quotient(const Patterns& p, ValueId centered, ValueId radicand) {
  const ValueId x = p.operand(centered, ElementOp::kSub, 0);
  const ValueId mean = p.operand(centered, ElementOp::kSub, 1);
  const auto [variance, epsilon] = p.operand_and_scalar(radicand, ElementOp::kAdd);
  const auto [squares, axes] = as_mean(p, variance);
  if (x == kNoValue || axes == 0 || as_mean(p, mean) != std::pair(x, axes)) return std::nullopt;
  const auto is_centered = [&](ValueId id) {
    return p.operand(id, ElementOp::kSub, 0) == x &&
           as_mean(p, p.operand(id, ElementOp::kSub, 1)) == as_mean(p, mean);
  };
  const Monomial product = p.as_product(squares);
  const bool is_square = product.coefficient == 1 && product.factors.size() == 2 &&
                         std::ranges::all_of(product.factors, is_centered);
  if (!is_square) return std::nullopt;
  return Standardized{x, axes, static_cast<float>(epsilon)};
}

std::optional<Standardized> as_standardized(const Patterns& p, ValueId y) {
  if (const ValueId centered = p.operand(y, ElementOp::kDiv); centered != kNoValue) {
    return as_quotient(p, centered, p.operand(p.operand(y, ElementOp::kDiv, 1), ElementOp::kSqrt));
  }
  for (const size_t side : {1, 0}) {
    const ValueId factor = p.operand(y, ElementOp::kMul, side);
    const ValueId radicand =
        std::max(p.operand(factor, ElementOp::kRsqrt),
                 p.operand(p.operand(factor, ElementOp::kReciprocal), ElementOp::kSqrt));
    if (radicand != kNoValue)
      return as_quotient(p, p.operand(y, ElementOp::kMul, 1 - side), radicand);
  }
  return std::nullopt;
}

// Steps from a value to the operand beside a constant, and gives that constant.
ValueId peel_constant(const Patterns& p, ValueId& id, ElementOp op) {
  for (const size_t side : {1, 0}) {
    const ValueId constant = p.operand(id, op, side);
    const ValueId other = p.operand(id, op, 1 - side);
    if (constant == kNoValue || !p.is_constant(constant) || !p.has_one_user(other)) continue;
    id = other;
    return constant;
  }
  return kNoValue;
}

bool varies_only_along(const Shape& dims, AxisMask axes) {
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1 && !has_axis(axes, axis)) return false;
  }
  return true;
}

// `scale` and `bias` have the rank of x, or are scalars.
Value emit_layer_norm(Builder& b, const Standardized& norm, const Value& x, const Value& scale,
                      const Value& bias) {
  Dims order;
  Shape along = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(norm.axes, axis)) continue;
    order.push_back(axis);
    along[axis] = 1;
  }
  const int kept = order.size();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(norm.axes, axis)) order.push_back(axis);
  }
  const Value rows = ops::merge_axes(b, ops::transpose(b, x, order), kept, x.rank());
  const Value scales = ops::reshape(b, ops::broadcast(b, scale, along), {along.product()});
  const Value biases = ops::reshape(b, ops::broadcast(b, bias, along), {along.product()});
  const Value y =
      b.emit(LayerNorm{norm.epsilon}, {&rows, &scales, &biases}, x.dtype(), rows.dims());
  return ops::transpose(b, ops::reshape(b, y, x.dims().permuted(order)),
                        inverse_permutation(order));
}

// ---- Attention ----

// Steps from a value past its scalar factors, and gives their product. A huge or tiny one stays
// where it is, since the kernel flushes subnormals.
float peel_scale(const Patterns& p, ValueId& id) {
  if (!p.has_one_user(id)) return 1;
  const Monomial product = p.as_product(id);
  const double magnitude = std::abs(product.coefficient);
  if (product.factors.size() != 1 || !(magnitude > 0x1p-16 && magnitude < 0x1p16)) return 1;
  id = product.factors[0];
  return static_cast<float>(product.coefficient);
}

struct Scores {
  ValueId q = kNoValue;
  ValueId k = kNoValue;
  ValueId mask = kNoValue;
  Attention op;
};

std::optional<Scores> as_scores(const Patterns& p, ValueId id, ValueId mask) {
  Scores scores{.mask = mask};
  scores.op.scale = peel_scale(p, id);
  const Node* product = p.has_one_user(id) ? p.producer<MatMul>(id) : nullptr;
  if (product == nullptr || product->inputs.size() != 2) return std::nullopt;
  scores.q = product->inputs[0];
  scores.k = product->inputs[1];
  scores.op.query_scale = peel_scale(p, scores.q);
  scores.op.key_scale = peel_scale(p, scores.k);
  return scores;
}

std::optional<Scores> as_masked_scores(const Patterns& p, ValueId id) {
  if (p.operand(id, ElementOp::kAdd) == kNoValue) return as_scores(p, id, kNoValue);
  for (const size_t side : {0, 1}) {
    const ValueId term = p.operand(id, ElementOp::kAdd, side);
    if (!p.has_one_user(id) || p.dims(term) != p.dims(id)) continue;
    if (const auto scores = as_scores(p, term, p.operand(id, ElementOp::kAdd, 1 - side)))
      return scores;
  }
  return std::nullopt;
}

// Keys or values whose heads are each repeated for a group of query heads.
struct RepeatedHeads {
  Value once;  // [batch..., heads, 1, rows, columns]
  int64_t group = 0;
};

std::optional<RepeatedHeads> as_repeated_heads(const Patterns& p, ValueId id) {
  const int rank = p.dims(id).size();
  if (rank < 3) return std::nullopt;
  const Node* turn = p.producer<Transpose>(id);
  Dims swap = Dims::iota(rank);
  std::swap(swap[rank - 2], swap[rank - 1]);
  if (turn != nullptr && std::get<Transpose>(turn->op).permutation != swap) return std::nullopt;
  const ValueId merged = turn != nullptr ? turn->inputs[0] : id;
  const Node* merge = p.producer<Reshape>(merged);
  const Node* repeat = merge != nullptr ? p.producer<Broadcast>(merge->inputs[0]) : nullptr;
  if (repeat == nullptr || p.dims(repeat->outputs[0]).size() != rank + 1) return std::nullopt;

  const int heads = rank - 3;
  Shape dims = p.dims(repeat->outputs[0]);
  const int64_t group = dims[heads + 1];
  dims[heads + 1] = 1;
  if (p.dims(repeat->inputs[0]) != dims) return std::nullopt;
  dims.erase(heads + 1);
  dims[heads] *= group;
  if (p.dims(merged) != dims) return std::nullopt;
  const Value once = p.rebuilt(repeat->inputs[0]);
  return RepeatedHeads{turn ? ops::move_axis(p.builder(), once, rank, rank - 1) : once, group};
}

Value emit_attention(const Patterns& p, const Scores& scores, ValueId values, const Shape& dims) {
  Builder& b = p.builder();
  Value q = p.rebuilt(scores.q);
  Value k = p.rebuilt(scores.k);
  Value v = p.rebuilt(values);
  Value mask = scores.mask != kNoValue ? p.rebuilt(scores.mask) : Value();
  Shape result = dims;
  const int heads = dims.size() - 3;
  const auto keys_once = as_repeated_heads(p, scores.k);
  const auto values_once = keys_once ? as_repeated_heads(p, values) : std::nullopt;
  if (keys_once && values_once && keys_once->group == values_once->group &&
      k.dim(heads) == dims[heads] && v.dim(heads) == dims[heads]) {
    // A group gets an axis of its own, along which the keys and values broadcast.
    const Shape groups = {keys_once->once.dim(heads), keys_once->group};
    const auto grouped = [&](const Value& x) {
      return ops::split_axis(b, x, heads, x.dim(heads) == 1 ? Shape{1, 1} : groups);
    };
    q = grouped(q);
    k = keys_once->once;
    v = values_once->once;
    if (mask) mask = grouped(mask);
    result[heads] = groups[1];
    result.insert(heads, groups[0]);
  }
  const std::array<const Value*, 4> operands = {&q, &k, &v, &mask};
  const Value y = b.emit(scores.op, std::span(operands).first(mask ? 4 : 3), DType::kF32, result);
  return ops::reshape(b, y, dims);
}

// PyTorch's where(is_nan(weights), 0, weights), for queries that may see no key.
bool is_nan_guard(const Patterns& p, ValueId id) {
  const ValueId is_nan = p.operand(id, ElementOp::kSelect, 0);
  const ValueId weights = p.operand(id, ElementOp::kSelect, 2);
  return p.has_one_user(is_nan) && p.operand(is_nan, ElementOp::kIsNan) == weights &&
         p.user_count(weights) == 2 && p.scalar(p.operand(id, ElementOp::kSelect, 1)) == 0.0;
}

// ---- The rules. Each gives the replacement of an f32 value, or an absent value. ----

// x / 2 * (1 + erf(x / sqrt(2))), or with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) for the erf.
Value match_gelu(const Patterns& p, ValueId y) {
  const Monomial product = p.as_product(y);
  if (product.factors.size() != 2 || product.coefficient != 0.5) return {};
  for (const size_t side : {0, 1}) {
    const ValueId x = product.factors[side];
    const auto [curve, offset] = p.operand_and_scalar(product.factors[1 - side], ElementOp::kAdd);
    if (offset != 1) continue;
    if (is_odd_cubic(as_cubic_in(p, p.operand(curve, ElementOp::kErf), x), std::numbers::sqrt2 / 2,
                     0)) {
      return ops::unary(p.builder(), ElementOp::kGelu, p.rebuilt(x));
    }
    const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    if (is_odd_cubic(as_cubic_in(p, p.operand(curve, ElementOp::kTanh), x), slope,
                     slope * 0.044715)) {
      return ops::unary(p.builder(), ElementOp::kGeluTanh, p.rebuilt(x));
    }
  }
  return {};
}

Value match_layer_norm(const Patterns& p, ValueId y) {
  ValueId standard = y;
  const ValueId bias = peel_constant(p, standard, ElementOp::kAdd);
  const ValueId scale = peel_constant(p, standard, ElementOp::kMul);
  const auto norm = as_standardized(p, standard);
  if (!norm || p.dims(norm->x) != p.dims(y)) return {};
  for (const ValueId vector : {scale, bias}) {
    if (vector != kNoValue && !varies_only_along(p.dims(vector), norm->axes)) return {};
  }
  // Without a scale along them, these may be the axes of an instance or group norm, which do not
  // come last in a convolution's layout.
  const bool has_scales = scale != kNoValue && p.dims(scale).product() > 1;
  if (!has_scales && norm->axes != axis_bit(p.dims(y).size() - 1)) return {};
  const auto value_or = [&](ValueId id, double neutral) {
    return id != kNoValue ? p.rebuilt(id) : ops::scalar(p.builder(), DType::kF32, neutral);
  };
  return emit_layer_norm(p.builder(), *norm, p.rebuilt(norm->x), value_or(scale, 1),
                         value_or(bias, -0.0));
}

// softmax(q k * scale + mask) v, where some rows of weights may be replaced by zeros.
Value match_attention(const Patterns& p, ValueId y) {
  const Node* product = p.producer<MatMul>(y);
  if (product == nullptr || product->inputs.size() != 2) return {};
  const Shape& dims = p.dims(y);
  const int last = dims.size() - 1;
  ValueId weights = product->inputs[0];
  if (!p.has_one_user(weights)) return {};
  const bool zeroes_nan = is_nan_guard(p, weights);
  const ValueId is_blind = zeroes_nan ? kNoValue : p.operand(weights, ElementOp::kSelect, 0);
  if (is_blind != kNoValue && (p.dims(is_blind).back() != 1 ||
                               p.scalar(p.operand(weights, ElementOp::kSelect, 1)) != 0.0)) {
    return {};
  }
  if (zeroes_nan || is_blind != kNoValue) weights = p.operand(weights, ElementOp::kSelect, 2);
  const Node* node = zeroes_nan || p.has_one_user(weights) ? p.producer<Softmax>(weights) : nullptr;
  if (node == nullptr || p.dims(weights).slice(0, last) != dims.slice(0, last)) return {};
  const auto& softmax = std::get<Softmax>(node->op);
  auto scores = as_masked_scores(p, node->inputs[0]);
  if (softmax.log || softmax.axis != last || !scores) return {};

  Builder& b = p.builder();
  scores->op.zeroes_nan = zeroes_nan;
  const Value result = emit_attention(p, *scores, product->inputs[1], dims);
  if (is_blind == kNoValue) return result;
  const Value v = p.rebuilt(product->inputs[1]);
  // Weights of zero still give NaN where v is not finite.
  const Value nothing =
      ops::reduce(b, ReduceOp::kSum, ops::mul(b, v, 0.0), axis_bit(last - 1), true);
  return ops::where(b, p.rebuilt(is_blind), nothing, result);
}

// A rule may match part of a pattern before a later node completes it; that work is then dead.
Value first_match(const Patterns& p, const Node& node) {
  const ValueId y = node.outputs[0];
  if (p.dtype(y) != DType::kF32) return {};
  for (const auto rule : {match_gelu, match_layer_norm, match_attention}) {
    if (Value replacement = rule(p, y)) return replacement;
  }
  return {};
}

}  // namespace

Graph recognize_layers(const Graph& graph, const Engine& engine) {
  return rewrite_graph(graph, engine,
                       [](const Patterns& p, const Node& node) { return first_match(p, node); });
}

}  // namespace weft
