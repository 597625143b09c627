// Products by constant weights whose rows are staged first: those of the fast precision, and
// convolutions with a prologue.
#pragma once

#include <optional>

#include "src/cpu/product/panels.h"
#include "src/cpu/product/tile_table.h"

namespace weft::cpu::dense {

// A matmul is a convolution of one row of pixels, by a window of one.
struct StagedProblem {
  Window window;
  Images input;
  Images output;
  Epilogue epilogue;
  std::optional<Prologue> prologue;

  int64_t depth() const { return window.height.size * window.width.size * input.dims[3]; }
};

// Its estimated cycles in 16 bits. Nothing if the target has no such tiles, or f32's would be as
// quick; that depends on the weights' shape alone, so all of a model's shapes share one packed
// form.
std::optional<double> scaled_cycles(const StagedProblem& problem, const Target& target,
                                    const TileTable& table);

// For a problem that has an estimate. Null if the weights, which are input 1, cannot be scaled.
KernelPtr prepare_scaled(const StagedProblem& problem,
                         FunctionRef<WeightLayout(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target, const TileTable& table);
// In f32, for a problem that has a prologue.
KernelPtr prepare_staged(const StagedProblem& problem,
                         FunctionRef<WeightLayout(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target);

}  // namespace weft::cpu::dense
