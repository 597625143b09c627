// Tells a decoder's inputs and outputs by the names that Optimum and ONNX Runtime's tools give
// them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/ir/program.h"

namespace weft {

// Positions among the inputs.
struct DecoderInputs {
  std::optional<size_t> tokens;  // [batch, new positions, ...]
  std::optional<size_t> mask;    // its own, and not its encoder's
  std::optional<size_t> position_ids;
  std::optional<size_t> cache_position;
  std::optional<size_t> use_cache_branch;
};
DecoderInputs find_decoder_inputs(std::span<const Port> inputs);

// Each `present` output with its `past` input, as positions among those.
std::vector<std::pair<size_t, size_t>> find_cache_pairs(std::span<const Port> inputs,
                                                        std::span<const Port> outputs);

struct CacheForm {
  int axis = 0;           // of the positions
  int batch_axis = -1;    // -1 if the batch is fixed
  bool is_cross = false;  // it holds the encoder's positions

  friend bool operator==(const CacheForm&, const CacheForm&) = default;
};
// Nothing unless the input declares a dtype, and a dynamic axis for the positions.
std::optional<CacheForm> cache_form_of(const Port& past);

}  // namespace weft
