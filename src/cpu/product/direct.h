// Direct sums of plain elements: convolution, its gradient for the input, and matmul.
//
// Constant weights are packed once, in a layout that does not depend on the pixels; others are
// packed chunk by chunk into scratch, or read in place if too few rows would use them.
#pragma once

#include "src/cpu/product/panels.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {

// Independent products of one shape: a convolution's groups, or a matmul's batch.
struct Groups {
  Dims extents;
  Dims input_strides;
  Dims output_strides;
  Dims weight_extents;  // 1 where the groups share weights
  int64_t bias_stride = 0;
};

// The offset of group `index`, counted in row-major order of `extents`.
int64_t offset_at(int64_t index, const Dims& extents, const Dims& strides);

// Where the weights lie in the kernel's input 1, given that operand's strides.
struct WeightPlaces {
  WeightLayout layout;
  Dims group_strides;
};

struct DirectProblem {
  const TileSet* tiles = nullptr;
  bool is_depthwise = false;
  PixelGrid pixels;
  Groups groups;
  int64_t channels = 1;  // summed over at each tap, per group
  int64_t columns = 1;   // per group
  Epilogue epilogue;
};

// `role` says how `locate` reads the weights, and so tells their packed forms apart.
KernelPtr prepare_direct(DirectProblem problem, std::string_view role,
                         FunctionRef<WeightPlaces(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target);

}  // namespace weft::cpu::dense
