// Convolutions and matmuls of the fast precision, by constant weights.
#pragma once

#include <optional>

#include "src/cpu/product/panels.h"
#include "src/cpu/product/tile_table.h"

namespace weft::cpu::dense {

// A matmul is a convolution of one row of pixels, by a window of one.
struct ScaledProblem {
  Window window;
  Images input;
  Images output;
  Epilogue epilogue;

  int64_t depth() const { return window.height.size * window.width.size * input.dims[3]; }
};

// Its estimated cycles. Nothing if the target has no such tiles, or f32's would be as quick; that
// depends on the weights' shape alone, so all of a model's shapes share one packed form.
std::optional<double> scaled_cycles(const ScaledProblem& problem, const Target& target,
                                    const TileTable& table);

// For a problem that has an estimate. Null if the weights, which are input 1, cannot be scaled.
KernelPtr prepare_scaled(const ScaledProblem& problem,
                         FunctionRef<WeightLayout(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target, const TileTable& table);

}  // namespace weft::cpu::dense
