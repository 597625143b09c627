// Chooses the algorithm for a convolution and for its gradient for the input.
//
// The gradient is a convolution of dy whose filter has its channels and columns exchanged, and
// whose spans follow the phases of the stride.
#include "src/cpu/dense/depthwise3x3.h"
#include "src/cpu/dense/direct.h"
#include "src/cpu/dense/narrow_backprop.h"
#include "src/cpu/dense/winograd.h"

namespace weft::cpu::dense {
namespace {

// The direct product from images in input 0 to images in the output, without its spans.
DirectProblem image_problem(const ConvGeometry& op, const KernelSpec& spec, const Target& target) {
  const TensorDesc& input = spec.inputs[0];
  const TensorDesc& output = spec.outputs[0];
  DirectProblem problem;
  problem.is_depthwise = is_depthwise(op, input, output);
  const int64_t groups = problem.is_depthwise ? 1 : op.groups;
  problem.channels = input.dims[3] / op.groups;
  problem.columns = output.dims[3] / groups;
  problem.tiles = problem.is_depthwise ? target.depthwise_tiles(input.dtype, problem.columns)
                                       : target.dense_tiles(input.dtype, problem.columns);
  problem.pixels = {input.dims[0], {}, {}, pixel_strides(input), pixel_strides(output)};
  problem.groups = {{groups}, {problem.channels}, {problem.columns}, {groups}, problem.columns};
  return problem;
}

}  // namespace

KernelPtr prepare_for(const Conv& op, const KernelSpec& spec, const Target& target) {
  if (KernelPtr winograd = prepare_winograd(op, spec, target)) return winograd;
  if (KernelPtr patches = prepare_depthwise3x3(op, spec, target)) return patches;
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
  if (KernelPtr narrow = prepare_narrow_backprop(op, spec, target)) return narrow;
  const Dims& y = spec.inputs[0].dims;
  const Dims& x = spec.outputs[0].dims;
  DirectProblem problem = image_problem(op, spec, target);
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
