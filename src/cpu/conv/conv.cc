// Chooses the algorithm for a convolution and for its gradient for the input.
//
// The gradient is a convolution of dy whose filter has its channels and columns exchanged, and
// whose spans follow the phases of the stride.
#include <cmath>

#include "src/core/parts.h"
#include "src/cpu/conv/depthwise3x3.h"
#include "src/cpu/conv/narrow_backprop.h"
#include "src/cpu/conv/winograd.h"
#include "src/cpu/product/direct.h"
#include "src/cpu/product/scaled.h"
#include "src/cpu/product/staged_product.h"

namespace weft::cpu::dense {
namespace {

// Cycles for a tile of 6 pixels decide between vectors of columns and vectors along the depth.
bool suits_dots(const DirectProblem& problem, int64_t taps, int64_t depth, const Target& target) {
  constexpr int64_t kCyclesPerStep = 4;
  constexpr int64_t kCyclesToAddLanes = 36;
  const int64_t lanes = target.f32.dense.lanes;
  if (problem.is_depthwise || problem.tiles == nullptr || problem.columns >= lanes) return false;
  const int64_t steps = taps * (ceil_div(depth, lanes) + 1);
  return depth >= lanes && problem.columns * (steps * kCyclesPerStep + kCyclesToAddLanes) <
                               taps * depth * kCyclesPerStep;
}

// The direct product from images in input 0 to images in the output, without its spans.
DirectProblem image_problem(const ConvGeometry& op, const KernelSpec& spec, const Target& target) {
  const TensorDesc& input = spec.inputs[0];
  const TensorDesc& output = spec.outputs[0];
  DirectProblem problem;
  problem.is_depthwise = builds("depthwise") && is_depthwise(op, input, output);
  const int64_t groups = problem.is_depthwise ? 1 : op.groups;
  problem.channels = input.dims[3] / op.groups;
  problem.columns = output.dims[3] / groups;
  problem.tiles = problem.is_depthwise ? target.depthwise_tiles(input.dtype, problem.columns)
                                       : target.dense_tiles(input.dtype, problem.columns);
  // The taps of a row make one deep tap if they lie side by side, in the order of the filter.
  const bool joins_taps = std::holds_alternative<Conv>(spec.op) && op.window.width.dilation == 1 &&
                          pixel_strides(input).column == problem.channels;
  const int64_t joined = joins_taps ? op.window.width.size : 1;
  const int64_t taps = op.window.height.size * op.window.width.size / joined;
  const int64_t phases = std::holds_alternative<Conv>(spec.op)
                             ? 1
                             : std::min(op.window.height.stride, op.window.height.size) *
                                   std::min(op.window.width.stride, op.window.width.size);
  if (input.dtype == DType::kF32 &&
      suits_dots(problem, ceil_div(taps, phases), joined * problem.channels, target)) {
    problem.tiles = &target.f32.dots;
  }
  problem.pixels = {input.dims[0], {}, {}, pixel_strides(input), pixel_strides(output)};
  problem.groups = {{groups}, {problem.channels}, {problem.columns}, {groups}, problem.columns};
  return problem;
}

}  // namespace

KernelPtr prepare_for(const Conv& op, const KernelSpec& spec, const Target& target) {
  const TileTable table(target.machine.simd);
  const StagedProblem staged{op.window, Images(spec.inputs[0]), Images(spec.outputs[0]),
                             op.epilogue, op.prologue};
  const auto locate_filter = [](const TensorDesc& w) { return filter_layout(w, false); };
  const bool may_scale = kHasScaledTiles && op.is_fast && op.groups == 1 && spec.is_constant(1) &&
                         spec.inputs[0].dtype == DType::kF32;
  const auto cycles = may_scale ? scaled_cycles(staged, target, table) : std::nullopt;
  if (KernelPtr winograd = builds("winograd")
                               ? prepare_winograd(op, spec, target, cycles.value_or(INFINITY))
                               : nullptr) {
    return winograd;
  }
  KernelPtr scaled = cycles ? prepare_scaled(staged, locate_filter, spec, target, table) : nullptr;
  if (scaled) return scaled;
  if (op.prologue) {
    require_part("prologues");
    return prepare_staged(staged, locate_filter, spec, target);
  }
  KernelPtr patches = builds("depthwise3x3") ? prepare_depthwise3x3(op, spec, target) : nullptr;
  if (patches) return patches;
  const Dims& x = spec.inputs[0].dims;
  const Dims& y = spec.outputs[0].dims;
  DirectProblem problem = image_problem(op, spec, target);
  problem.epilogue = op.epilogue;
  problem.pixels.rows = forward_spans(op.window.height, x[1], y[1]);
  problem.pixels.columns = forward_spans(op.window.width, x[2], y[2]);
  const auto locate = [&](const TensorDesc& w) {
    return WeightPlaces{filter_layout(w, false), {y[3] / op.groups * w.strides[3]}};
  };
  return prepare_direct(std::move(problem), "conv", locate, spec, target);
}

KernelPtr prepare_for(const ConvBackpropInput& op, const KernelSpec& spec, const Target& target) {
  if (KernelPtr winograd = prepare_winograd(op, spec, target)) return winograd;
  if (KernelPtr patches = prepare_depthwise3x3(op, spec, target)) return patches;
  const Dims& y = spec.inputs[0].dims;
  const Dims& x = spec.outputs[0].dims;
  DirectProblem problem = image_problem(op, spec, target);
  problem.epilogue = op.epilogue;
  // With few taps per phase, the narrow kernel's sums are too short to pay for adding them up.
  if (problem.tiles != &target.f32.dots || op.window.width.size > op.window.width.stride) {
    if (KernelPtr narrow = prepare_narrow_backprop(op, spec, target)) return narrow;
  }
  problem.pixels.rows = backward_spans(op.window.height, x[1], y[1]);
  problem.pixels.columns = backward_spans(op.window.width, x[2], y[2]);
  const bool exchanged = !problem.is_depthwise;
  const auto locate = [&](const TensorDesc& w) {
    return WeightPlaces{filter_layout(w, exchanged), {y[3] / op.groups * w.strides[3]}};
  };
  return prepare_direct(std::move(problem), exchanged ? "conv transposed" : "conv", locate, spec,
                        target);
}

}  // namespace weft::cpu::dense
