// Depthwise 3x3 convolutions of stride 1 or 2 and their gradients, in f32.
//
// They do so little arithmetic that the order of their loads decides their speed. A tile is 2x2
// outputs, and runs through all channels before the next one starts, so memory is read and written
// in long ascending runs. Each pixel of the tile's patch of inputs is loaded once. Padding is a
// pixel of zeros, and a tile that overhangs the image is done one output at a time. Wherever
// it can, a convolution takes two tiles at once as a wide tile, which needs a third fewer loads.
#pragma once

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

// Each is null for any other convolution.
KernelPtr prepare_depthwise3x3(const Conv& op, const KernelSpec& spec, const Target& target);
KernelPtr prepare_depthwise3x3(const ConvBackpropInput& op, const KernelSpec& spec,
                               const Target& target);
KernelPtr prepare_depthwise3x3(const ConvBackpropFilter& op, const KernelSpec& spec,
                               const Target& target);

// How a tile's outputs use its patch along either axis.
enum class PatchKind : uint8_t {
  kStride1,     // output i meets input i + tap
  kStride2,     // output i meets input 2 * i + tap
  kTransposed,  // of stride 2: output i meets input j through tap i + 2 - 2 * j
};
constexpr int patch_side(PatchKind kind) {
  return kind == PatchKind::kStride1 ? 4 : kind == PatchKind::kStride2 ? 5 : 2;
}
// The inputs from one tile to the next.
constexpr int patch_step(PatchKind kind) {
  return kind == PatchKind::kStride1 ? 2 : kind == PatchKind::kStride2 ? 4 : 1;
}

// A row of a wide tile's patch. Only its first and last pixels may be padding, unless all are.
struct WideRow {
  const float* first;
  const float* second;  // the others follow it
  const float* last;
};
inline constexpr int kWideColumns = 4;

// Tiles side by side. The tables describe the first, in row-major order.
struct PatchRun {
  const float* inputs[25];
  WideRow wide_rows[5];
  int64_t outputs[4];  // offsets from `output`
  int64_t tiles = 1;
  int64_t channels = 0;      // at least a vector
  int64_t input_stride = 0;  // from one pixel to the next
  int64_t output_stride = 0;
  // As [vector, tap, lane]; the last vector ends at the last channel. The filter's gradient adds to
  // them, and reads `output`, which is dy.
  float* weights = nullptr;
  float* output = nullptr;
  const float* bias = nullptr;      // may be null
  const float* residual = nullptr;  // may be null
  Clamp clamp;
  bool prefetches = false;
};

struct PatchFunctions {
  using Function = void (*)(const PatchRun&);

  int64_t lanes;
  Function whole_tiles;
  Function one_output[4];
  Function wide_tiles[2];  // by rows - 1; may be null
};

const PatchFunctions& patch_functions(Simd simd, PatchKind kind, bool for_filter);

}  // namespace weft::cpu::dense
