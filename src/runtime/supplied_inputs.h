// The usual values of a decoder's mask, positions and branch flag, for a caller who leaves them
// out.
#pragma once

#include "src/exec/engine.h"
#include "src/runtime/decoder_ports.h"

namespace weft {

class SuppliedInputs {
 public:
  explicit SuppliedInputs(std::span<const Port> ports)
      : ports_(ports), roles_(find_decoder_inputs(ports)) {}

  const DecoderInputs& roles() const { return roles_; }
  // The batch size and the number of new positions.
  std::pair<int64_t, int64_t> step_shape(std::span<const Tensor* const> inputs) const;
  // Replaces those that are null, for a step after `length` positions. It allocates only for a
  // larger input than any before.
  void fill(const Engine& engine, std::span<const Tensor*> inputs, int64_t length, bool has_past);

 private:
  // True if the memory is new.
  bool reshape(Device& host, size_t input, Tensor& tensor, DType usual, const Dims& dims) const;
  void count_positions(const Engine& engine, const Tensor* mask, int64_t length) const;

  std::span<const Port> ports_;
  DecoderInputs roles_;
  Tensor mask_;  // its whole buffer holds ones
  Tensor position_ids_;
  Tensor cache_position_;
  Tensor use_cache_branch_;
};

}  // namespace weft
