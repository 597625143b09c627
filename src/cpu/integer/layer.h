// What the 8-bit kernels share: the packed weights, the image's zero point, and the outputs.
#pragma once

#include "src/cpu/integer/weights.h"
#include "src/cpu/product/tile_table.h"

namespace weft::cpu::integer {

class Layer {
 public:
  // Packs the weights. `layout` must outlive the layer.
  Layer(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
        const PackedWeights& layout);

  const BufferPtr& buffer() const { return packed_; }
  const std::byte* packed() const { return packed_->host(); }
  // Null unless the packed weights have had them taken off.
  const int32_t* shifts() const { return is_shifted_ ? weight_sums() + columns_ : nullptr; }
  bool gives_bytes() const { return size_of(output_dtype_) == 1; }
  // What gives the image's bytes the sign that the words need.
  uint8_t flip() const { return flip_; }
  // With that flip.
  uint8_t zero_point(const Launch& launch) const {
    return *launch.inputs[QuantizedConv::kZeroPointInput].as<uint8_t>() ^ flip_;
  }

  // For one panel of some output pixels, which are counted through all the images.
  Finishing finishing(const Launch& launch, const int32_t* sums, const Panel& panel,
                      int64_t first_pixel, int64_t pixels) const;

 private:
  const int32_t* weight_sums() const {
    return reinterpret_cast<const int32_t*>(packed() + layout_.panel_bytes);
  }

  QuantizedConv op_;
  const PackedWeights& layout_;
  BufferPtr packed_;
  uint8_t flip_;
  int64_t columns_;
  DType output_dtype_;
  bool residual_is_signed_;
  bool is_shifted_;
};

// Tests give these routines and a table for words that their machine has no instruction for.
KernelPtr prepare_for(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
                      const Routines& routines, const dense::TileTable& table);
// For a machine that runs the quads. Null unless the layer is one for Routines::patches.
KernelPtr prepare_patches(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
                          const Routines& routines);

}  // namespace weft::cpu::integer
