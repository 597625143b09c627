// GELU, norms and rotary embedding, in the ways that exporters spell them out. Each rule gives the
// replacement of an f32 value, or an absent value.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "src/core/parts.h"
#include "src/ops/batch_statistics.h"
#include "src/ops/elementwise.h"
#include "src/ops/standardize.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/recognize_attention.h"

namespace weft {
namespace {

using namespace pattern;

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

std::optional<Cubic> as_cubic_in(const Matcher& p, ValueId id, ValueId x, int depth = 0) {
  constexpr int kMaxDepth = 4;
  constexpr Name kFirst{0}, kSecond{1};
  static constexpr Pattern kSum = kFirst + kSecond;
  if (id == x) return Cubic{0, 1};
  if (id == kNoValue || depth > kMaxDepth) return std::nullopt;
  if (const auto terms = p.match(id, kSum)) {
    auto sum = as_cubic_in(p, (*terms)[kFirst], x, depth + 1);
    const auto term = sum ? as_cubic_in(p, (*terms)[kSecond], x, depth + 1) : std::nullopt;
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

// x / 2 * (1 + erf(x / sqrt(2))), or with tanh(sqrt(2 / pi) * (x + 0.044715 x^3)) for the erf.
Value match_gelu(const Rewriter& p, ValueId y) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr Name kOfErf{0}, kOfTanh{1};
  static constexpr Pattern kGate =
      1 + (apply(ElementOp::kErf, kOfErf) | apply(ElementOp::kTanh, kOfTanh));
  const Monomial product = p.as_product(y);
  if (product.factors.size() != 2 || product.coefficient != 0.5) return {};
  for (const size_t side : {0, 1}) {
    const ValueId x = product.factors[side];
    const Match gate = p.match(product.factors[1 - side], kGate).value_or(Match());
    if (is_odd_cubic(as_cubic_in(p, gate[kOfErf], x), std::numbers::sqrt2 / 2, 0)) {
      return ops::unary(p.builder(), ElementOp::kGelu, p.rebuilt(x));
    }
    if (is_odd_cubic(as_cubic_in(p, gate[kOfTanh], x), kSlope, kSlope * 0.044715)) {
      return ops::unary(p.builder(), ElementOp::kGeluTanh, p.rebuilt(x));
    }
  }
  return {};
}

// ---- Norms ----

// The axes of a mean; none for another reduction.
AxisMask mean_axes(const Matcher& p, ValueId reduced) {
  const auto& reduce = p.op<Reduce>(reduced);
  return reduce.op == ReduceOp::kMean ? reduce.axes : 0;
}

// d / sqrt(mean(d^2) + epsilon), where d is x - mean(x), or x itself. Gives x in place of `id`.
std::optional<Norm> as_norm(const Matcher& p, ValueId& id) {
  using enum ElementOp;
  constexpr Name kD{0}, kSum{1}, kVariance{2}, kSquares{3}, kEpsilon{4}, kX{5}, kMean{6};
  constexpr Pattern kRoot = apply(kSqrt, kSum);
  static constexpr Pattern kQuotient =
      kD / kRoot | kD * (apply(kRsqrt, kSum) | apply(kReciprocal, kRoot) | 1 / kRoot);
  static constexpr Pattern kUnderRoot = named(kVariance, node<Reduce>(kSquares)) + scalar(kEpsilon);
  static constexpr Pattern kCentered = kX - named(kMean, node<Reduce>(kX));
  static constexpr Pattern kSquare = kD * kD | apply(kPow, kD, 2);

  auto found = p.match(id, kQuotient);
  if (found) found = p.match((*found)[kSum], kUnderRoot, *found);
  if (!found) return std::nullopt;
  const AxisMask axes = mean_axes(p, (*found)[kVariance]);
  if (axes == 0 || !p.match((*found)[kSquares], kSquare, *found)) return std::nullopt;
  const auto centered = p.match((*found)[kD], kCentered);
  const bool centers = centered && mean_axes(p, (*centered)[kMean]) == axes;
  id = centers ? (*centered)[kX] : (*found)[kD];
  return Norm{axes, static_cast<float>(p.scalar((*found)[kEpsilon]).value_or(0)), centers};
}

Value match_norm(const Rewriter& p, ValueId y) {
  constexpr Name kVector{0};
  static constexpr Pattern kBiased = only(kRest) + constant(kVector);
  static constexpr Pattern kScaled = only(kRest) * constant(kVector);
  ValueId x = y;
  const ValueId bias = p.peel(x, kBiased)[kVector];
  const ValueId scale = p.peel(x, kScaled)[kVector];
  const std::optional<Norm> norm = as_norm(p, x);
  if (!norm || p.dims(x) != p.dims(y)) return {};
  const auto value_of = [&](ValueId id) { return id != kNoValue ? p.rebuilt(id) : Value(); };
  const Value input = p.rebuilt(x);
  if (!ops::normalizes_rows(input, norm->axes, value_of(scale))) return {};
  return ops::normalize(p.builder(), *norm, input, value_of(scale), value_of(bias));
}

// ---- Rotary embedding ----

// Is it the first (0) or the second (1) half of x's last axis?
bool is_half_of(const Matcher& p, ValueId part, ValueId x, int half) {
  const int last = p.dims(x).size() - 1;
  const Slice& slice = p.op<Slice>(part);
  Shape dims = p.dims(part);
  Shape starts = Shape::filled(last + 1, 0);
  starts[last] = dims[last] * half;
  dims[last] *= 2;
  return slice.steps == Dims::filled(last + 1, 1) && always_equal(slice.starts, starts) &&
         always_equal(dims, p.dims(x));
}

Value match_rotary(const Rewriter& p, ValueId y) {
  constexpr Name kX{0}, kLow{1}, kHigh{2}, kCos{3}, kSin{4}, kJoined{5};
  static constexpr Pattern kPart = node<Slice>(kX);
  static constexpr Pattern kByFeatures =
      kX * kCos + named(kJoined, node<Concat>(-named(kHigh, kPart), named(kLow, kPart))) * kSin;
  static constexpr Pattern kByPairs =
      named(kJoined, node<Concat>(named(kLow, kPart) * kCos - named(kHigh, kPart) * kSin,
                                  kHigh * kCos + kLow * kSin));
  auto found = p.match(y, kByFeatures);
  if (!found) found = p.match(y, kByPairs);
  if (!found) return {};
  const Match& m = *found;
  const Shape& dims = p.dims(m[kX]);
  const Extent angles = p.dims(m[kJoined] == y ? m[kLow] : m[kX]).back();
  if (!is_half_of(p, m[kLow], m[kX], 0) || !is_half_of(p, m[kHigh], m[kX], 1) ||
      p.source().producer(m[kJoined])->inputs.size() != 2 ||
      p.op<Concat>(m[kJoined]).axis != dims.size() - 1 || p.dims(y) != dims ||
      !always_equal(p.dims(m[kCos]).back(), angles) ||
      !always_equal(p.dims(m[kSin]).back(), angles)) {
    return {};
  }
  const Value operands[] = {p.rebuilt(m[kX]), p.rebuilt(m[kCos]), p.rebuilt(m[kSin])};
  return p.builder().emit(Rotary{}, ops::pointers_to(operands), DType::kF32, dims);
}

// ---- Instance norm ----

// That of one image is batch norm as in training, whose kernels keep the channels last.
Value match_instance_norm(const Rewriter& p, ValueId y) {
  constexpr Name kNorm{0}, kImage{1}, kScale{2}, kBias{3};
  static constexpr Pattern kFormula =
      only(only(named(kNorm, node<Norm>(kImage))) * constant(kScale)) + constant(kBias);
  const auto found = p.match(y, kFormula);
  if (!found) return {};
  const Norm norm = p.op<Norm>((*found)[kNorm]);
  const Shape& dims = p.dims((*found)[kImage]);
  if (dims.size() != 4 || norm.axes != (axis_bit(2) | axis_bit(3)) || !norm.centers) return {};
  const Shape vector = {1, dims[1], 1, 1};
  if (!always_equal(p.dims((*found)[kScale]), vector) ||
      !always_equal(p.dims((*found)[kBias]), vector) || dims[0] != 1 || dims.product() == 0) {
    return {};
  }
  GraphBuilder& b = p.builder();
  const auto channels_last = [&](Name name) {
    return ops::transpose(b, p.rebuilt((*found)[name]), {0, 2, 3, 1});
  };
  const ops::NormalizedBatch result = ops::normalize_batch(
      b, channels_last(kImage), channels_last(kScale), channels_last(kBias), norm.epsilon);
  return ops::transpose(b, result.y, {0, 3, 1, 2});
}

}  // namespace

// A rule may match part of a layer before a later node completes it; that work is then dead.
Graph recognize_layers(const Graph& graph, const Engine& engine) {
  // Even decomposed, attention gains by not repeating its keys and values.
  std::vector rules = {match_gelu};
  if (builds("attention")) rules.push_back(match_attention);
  const ValueType row{DType::kF32, {2}};
  if (engine.device.supports(Norm{axis_bit(0)}, row)) rules.push_back(match_norm);
  if (builds("moments") && engine.device.supports(Moments{}, row))
    rules.push_back(match_instance_norm);
  if (engine.device.supports(Rotary{}, row)) rules.push_back(match_rotary);
  return rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    if (p.dtype(node.outputs[0]) != DType::kF32) return Value();
    for (const auto rule : rules) {
      if (Value replacement = rule(p, node.outputs[0])) return replacement;
    }
    return Value();
  });
}

}  // namespace weft
