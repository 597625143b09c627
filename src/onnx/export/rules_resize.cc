// ONNX for a resize. The primitive holds only tables of taps, so the rule looks for the options of
// ONNX's Resize that give the same tables in every probe. For fixed extents it can also write the
// tables themselves, which any runtime follows exactly.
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
  for (const Node& node : graph.nodes) {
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
  for (size_t probe = 0; probe < t.probe_count(); ++probe) {
    const auto& op = t.op<Resize>(probe);
    for (const int i : {0, 1}) {
      const int64_t extent = t.input(0).dims[probe][op.axis + i];
      const ops::ResizeAxis axis{t.result().dims[probe][op.axis + i], scales[i]};
      if (!gives_taps(t, extent, axis, options, taps_of(op, i))) return false;
    }
  }
  return true;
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

// A multiple of 1/16 that gives the output's extent in every probe; or 0.
double common_scale(const Series& inputs, const Series& outputs) {
  const size_t largest = std::ranges::max_element(inputs) - inputs.begin();
  const int64_t sixteenths = ceil_div(16 * outputs[largest], inputs[largest]);
  for (size_t probe = 0; probe < inputs.size(); ++probe) {
    if (inputs[probe] * sixteenths / 16 != outputs[probe]) return 0;
  }
  return static_cast<double>(sixteenths) / 16;
}

void write_resize(Translator& t, int axis, const ResizeOptions& options, const Scales& scales) {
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

  // Runtimes expect the resized axes last, and most of them four axes.
  Writer& w = t.writer();
  Dims order = Dims::iota(t.result().rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 2, order.end());
  const bool adds_axis = order.size() == 3;
  const int rank = adds_axis ? 4 : order.size();
  const Ref x = t.read(0, order);
  std::vector<Ref> inputs = {adds_axis ? w.node("Unsqueeze", {x, w.integer(0)}) : x, Ref::kAbsent};
  if (scales[0] > 0) {
    std::vector<float> factors(static_cast<size_t>(rank), 1);
    for (const int i : {0, 1}) factors[rank - 2 + i] = static_cast<float>(scales[i]);
    inputs.push_back(w.literal(DType::kF32, {rank}, factors.data()));
  } else {
    inputs.push_back(Ref::kAbsent);
    // Every extent: ONNX Runtime's optimiser breaks a Resize that lists its `axes`.
    std::vector<Series> sizes(adds_axis ? 1 : 0, Series(t.probe_count(), 1));
    for (const int64_t each : order) sizes.push_back(t.result().extents(each));
    inputs.push_back(t.numbers("its size", sizes));
  }
  const Ref y = w.node("Resize", inputs, attributes);
  t.give(adds_axis ? w.node("Squeeze", {y, w.integer(0)}) : y, order);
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
    if (changes_nothing(taps_of(op, i), t.input(0).dims[0][op.axis + i])) continue;
    const auto stored = static_cast<int>(inverse_permutation(order)[op.axis + i]);
    x = write_table(t.writer(), x, t.result(), stored, taps_of(op, i), op.picks_only);
  }
  t.give(x, order);
}

}  // namespace

void translate(Translator& t, const Resize& op) {
  const bool has_fixed_taps = std::ranges::all_of(t.step().ops, [&](const Primitive* other) {
    return hash_of(*other) == hash_of(*t.step().ops[0]);
  });
  Scales scales{};
  bool is_static = has_fixed_taps;
  for (const int i : {0, 1}) {
    const Series inputs = t.input(0).extents(op.axis + i);
    scales[i] = common_scale(inputs, t.result().extents(op.axis + i));
    is_static = is_static && is_fixed(inputs);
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
  if (is_static && !is_portable) return write_tables(t, op);
  if (!options) t.refuse("ONNX's Resize has no such mode for a dynamic dimension");
  write_resize(t, op.axis, *options, scales);
}

}  // namespace weft::onnx::exporting
