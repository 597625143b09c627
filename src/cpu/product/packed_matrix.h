// A model's constant matrix [depth, columns], packed in panels in the narrowest form that holds it
// exactly. Every product with it shares that form, however many rows it has, and so does a lookup
// of its columns. Unlike a filter's, each panel has the whole depth.
#pragma once

#include "src/cpu/product/narrow.h"
#include "src/cpu/product/panels.h"

namespace weft::cpu::dense {

// Plain matrices that are smaller stay in a cache, where narrowing them would gain nothing.
inline constexpr int64_t kMinNarrowedBytes = int64_t{64} << 10;

class PackedMatrix {
 public:
  // Of a constant input, whose last axis is the depth if `is_table`, and otherwise the columns.
  // Nothing for a small plain matrix, or for an encoding whose blocks do not suit.
  static std::optional<PackedMatrix> of(const KernelSpec& spec, size_t input, bool is_table,
                                        const Target& target);

  const WeightForm& form() const { return *reinterpret_cast<const WeightForm*>(buffer_->host()); }
  const Panels& panels() const { return panels_; }
  int64_t depth() const { return depth_; }
  // For each column of a panel.
  int64_t bytes_of(int64_t channels) const {
    return ceil_div(channels, form().block) * form().block_bytes();
  }
  // A panel from this channel on, which starts a block.
  const std::byte* at(int64_t panel, int64_t channel = 0) const;

  // Writes these channels of the panels as f32 panels.
  void widen(Range panels, Range channels, float* target) const;
  // Writes the values of one column.
  void read_column(int64_t column, float* target) const;

 private:
  PackedMatrix(const Panels& panels, int64_t depth, const NarrowRoutines& routines,
               BufferPtr buffer)
      : panels_(panels), depth_(depth), routines_(&routines), buffer_(std::move(buffer)) {}

  Panels panels_;
  int64_t depth_;
  const NarrowRoutines* routines_;
  BufferPtr buffer_;  // the form, and then the panels
};

// The narrowest dtype that holds each value of a dense f32 tensor.
DType narrowest_dtype(const Tensor& values, const Machine& machine);

}  // namespace weft::cpu::dense
