// ONNX for a resize. The primitive holds only tables of taps, for fixed extents. The rule looks for
// the options of ONNX's Resize that give the same tables, or else writes the tables themselves,
// which any runtime follows exactly. A resize of a dynamic axis comes with its options.
#include <cmath>

#include "src/onnx/export/translator.h"
#include "src/ops/resize.h"

namespace weft::onnx::exporting {
namespace {

using ops::Coordinates;
using ops::Interpolation;
using ops::ResizeOptions;
using ops::Rounding;

using Scales = std::array<double, 2>;  // of the rows and the columns; 0: the ratio of the extents

const ResizeTaps& taps_of(const Resize& op, int i) { return i == 0 ? *op.rows : *op.columns; }

bool changes_nothing(const ResizeTaps& taps, int64_t extent) {
  if (std::ssize(taps.indices) != extent || std::ssize(taps.first) != extent + 1) return false;
  for (int32_t i = 0; i < extent; ++i) {
    if (taps.first[i] != i || taps.indices[i] != i || taps.weights[i] != 1) return false;
  }
  return true;
}

bool gives_taps(const Translator& t, int64_t extent, const ops::ResizeAxis& axis,
                const ResizeOptions& options, const ResizeTaps& wanted) {
  Graph graph;
  GraphBuilder b(graph, t.engine());
  ops::resize(b, b.add_input({DType::kF32, {extent}}), {&axis, 1}, options);
  for (const weft::Node& node : graph.nodes) {
    const auto* resize = std::get_if<Resize>(&node.op);
    if (resize == nullptr) continue;
    const ResizeTaps& taps = *resize->columns;
    const auto is_near = [](double x, double y) { return std::abs(x - y) < 1e-9; };
    return taps.first == wanted.first && taps.indices == wanted.indices &&
           std::ranges::equal(taps.weights, wanted.weights, is_near);
  }
  return changes_nothing(wanted, extent);
}

bool matches(const Translator& t, const ResizeOptions& options, const Scales& scales) {
  const auto& op = std::get<Resize>(*t.step().op);
  return std::ranges::all_of(std::array{0, 1}, [&](int i) {
    const ops::ResizeAxis axis{t.result().dims[op.axis + i], scales[i]};
    return gives_taps(t, t.input(0).dims[op.axis + i], axis, options, taps_of(op, i));
  });
}

// The commonest come first.
std::optional<ResizeOptions> find_options(const Translator& t, const Scales& scales) {
  for (const Coordinates coordinates :
       {Coordinates::kAsymmetric, Coordinates::kHalfPixel, Coordinates::kAlignCorners,
        Coordinates::kPytorchHalfPixel}) {
    for (const Rounding rounding :
         {Rounding::kFloor, Rounding::kHalfUp, Rounding::kHalfDown, Rounding::kCeil}) {
      const ResizeOptions options{Interpolation::kNearest, coordinates, rounding};
      if (matches(t, options, scales)) return options;
    }
    for (int variant = 0; variant < 12; ++variant) {
      const ResizeOptions options{
          .interpolation = variant < 4 ? Interpolation::kLinear : Interpolation::kCubic,
          .coordinates = coordinates,
          .antialias = (variant & 2) != 0,
          .exclude_outside = (variant & 1) != 0,
          .cubic_coefficient = variant < 8 ? -0.75 : -0.5};
      if (matches(t, options, scales)) return options;
    }
  }
  return std::nullopt;
}

// A multiple of 1/16 that gives the output's extent; or 0.
double scale_between(int64_t input, int64_t output) {
  const int64_t sixteenths = ceil_div(16 * output, input);
  return input * sixteenths / 16 == output ? static_cast<double>(sixteenths) / 16 : 0;
}

// `dims` are the result's as it is stored. `scales` are for its last two axes.
Ref write_resize(Translator& t, Ref x, Shape dims, const ResizeOptions& options,
                 const Scales& scales) {
  // In the orders of the enums.
  static constexpr const char* kModes[] = {"linear", "nearest", "cubic"};
  static constexpr const char* kCoordinates[] = {"half_pixel", "asymmetric", "align_corners",
                                                 "pytorch_half_pixel"};
  static constexpr const char* kRoundings[] = {"round_prefer_ceil", "round_prefer_floor", "floor",
                                               "ceil"};
  const std::vector<Attribute> attributes = {
      {"mode", kModes[static_cast<size_t>(options.interpolation)]},
      {"coordinate_transformation_mode", kCoordinates[static_cast<size_t>(options.coordinates)]},
      {"nearest_mode", kRoundings[static_cast<size_t>(options.rounding)]},
      {"antialias", options.antialias},
      {"exclude_outside", options.exclude_outside},
      {"cubic_coeff_a", static_cast<float>(options.cubic_coefficient)}};

  // Most runtimes expect four axes.
  Writer& w = t.writer();
  const Dims added = Dims::iota(std::max(4 - dims.size(), 0));
  while (dims.size() < 4) dims.insert(0, 1);
  if (!added.empty()) x = w.node("Unsqueeze", {x, w.integers(added)});
  std::vector<Ref> inputs = {x, Ref::kAbsent};
  if (scales[0] > 0) {
    std::vector<float> factors(static_cast<size_t>(dims.size()), 1);
    for (const int i : {0, 1}) factors[dims.size() - 2 + i] = static_cast<float>(scales[i]);
    inputs.push_back(w.literal(DType::kF32, {dims.size()}, factors.data()));
  } else {
    inputs.push_back(Ref::kAbsent);
    // Every extent: ONNX Runtime's optimiser breaks a Resize that lists its `axes`.
    inputs.push_back(t.sizes().vector_of(dims));
  }
  const Ref y = w.node("Resize", inputs, attributes);
  return added.empty() ? y : w.node("Squeeze", {y, w.integers(added)});
}

// Runtimes expect the resized axes last.
Dims resized_last(int rank, AxisMask resized) {
  Dims order;
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < rank; ++axis) {
      if (has_axis(resized, axis) == wanted) order.push_back(axis);
    }
  }
  return order;
}

// Gathers each output's taps, and sums them by weight. Short lists are filled with weights of 0.
Ref write_table(Writer& w, Ref x, const NetValue& type, int axis, const ResizeTaps& taps,
                bool picks_only) {
  const int64_t outputs = std::ssize(taps.first) - 1;
  if (picks_only) {
    const Ref indices = w.literal(DType::kI32, {outputs}, taps.indices.data());
    return w.node("Gather", {x, indices}, {{"axis", axis}});
  }
  int64_t longest = 1;
  for (int64_t i = 0; i < outputs; ++i) {
    longest = std::max<int64_t>(longest, taps.first[i + 1] - taps.first[i]);
  }
  std::vector<int32_t> indices(static_cast<size_t>(outputs * longest));
  std::vector<char> weights(indices.size() * static_cast<size_t>(size_of(type.dtype)));
  for (int64_t i = 0; i < outputs; ++i) {
    const int32_t count = taps.first[i + 1] - taps.first[i];
    for (int64_t tap = 0; tap < longest && count > 0; ++tap) {
      const int64_t source = taps.first[i] + (tap < count ? tap : 0);
      indices[i * longest + tap] = taps.indices[source];
      store_double(type.dtype, tap < count ? taps.weights[source] : 0,
                   &weights[(i * longest + tap) * size_of(type.dtype)]);
    }
  }
  Dims shape = {outputs, longest};
  const Ref gathered =
      w.node("Gather", {x, w.literal(DType::kI32, shape, indices.data())}, {{"axis", axis}});
  for (int inner = axis + 1; inner < type.rank(); ++inner) shape.push_back(1);
  const Ref terms = w.node("Mul", {gathered, w.literal(type.dtype, shape, weights.data())});
  return w.node("ReduceSum", {terms, w.integer(axis + 1)}, {{"keepdims", 0}});
}

void write_tables(Translator& t, const Resize& op) {
  const Dims order = t.order_of(0);
  Ref x = t.read(0, order);
  for (const int i : {0, 1}) {
    if (changes_nothing(taps_of(op, i), t.input(0).dims[op.axis + i])) continue;
    const auto stored = static_cast<int>(inverse_permutation(order)[op.axis + i]);
    x = write_table(t.writer(), x, t.result(), stored, taps_of(op, i), op.picks_only);
  }
  t.give(x, order);
}

}  // namespace

void translate(Translator& t, const Resize& op) {
  Scales scales{};
  for (const int i : {0, 1}) {
    const Extent extent = t.input(0).dims[op.axis + i];
    if (!extent.is_fixed())
      t.refuse("it resizes a dynamic axis, which is saved only without gradients");
    scales[i] = scale_between(extent, t.result().dims[op.axis + i]);
  }
  std::optional<ResizeOptions> options;
  if (scales[0] > 0 && scales[1] > 0) options = find_options(t, scales);
  if (!options) options = find_options(t, scales = {});

  // Runtimes lack the other forms, or differ on which neighbour is nearest at a tie.
  const bool whole_scales =
      scales[0] >= 1 && std::fmod(scales[0], 1) + std::fmod(scales[1], 1) == 0;
  const bool is_portable = options && t.result().dtype == DType::kF32 && t.result().rank() == 4 &&
                           !options->antialias &&
                           (options->interpolation != Interpolation::kNearest || whole_scales);
  if (!is_portable) return write_tables(t, op);
  const Dims order = resized_last(4, axis_bit(op.axis) | axis_bit(op.axis + 1));
  t.give(write_resize(t, t.read(0, order), t.result().dims.permuted(order), *options, scales),
         order);
}

// As ops::resize, it computes in f32, or in f64 for what that cannot hold.
void translate_resize(Translator& t, ValueId input, ValueId result, const ops::ResizeTo& resize) {
  const NetValue& type = t.value(result);
  AxisMask resized = 0;
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (!always_equal(type.dims[axis], t.value(input).dims[axis])) resized |= axis_bit(axis);
  }
  const Dims order = resized_last(type.rank(), resized);
  const Shape dims = type.dims.permuted(order);
  const Ref x = t.in_order(input, order);
  const bool picks = resize.options.interpolation == Interpolation::kNearest;
  const bool needs_f64 = size_of(type.dtype) >= (is_float(type.dtype) ? 8 : 4);
  const DType wide = needs_f64 ? DType::kF64 : DType::kF32;
  if (type.dtype == wide || (picks && type.dtype != DType::kBool)) {
    return t.define(result, write_resize(t, x, dims, resize.options, {}), order);
  }
  Writer& w = t.writer();
  Ref y = write_resize(t, w.cast(x, wide), dims, resize.options, {});
  if (is_integer(type.dtype)) y = w.node("Round", {y});
  t.define(result, write_cast(w, y, wide, type.dtype), order);
}

}  // namespace weft::onnx::exporting
