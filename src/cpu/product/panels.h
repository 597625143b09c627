// How the columns of a product are cut into panels, how B is packed into them, and how a product is
// run over them.
//
// A packed panel is a row-major matrix as wide as its tile. Panels follow each other without gaps.
// All are full but the last one or two, which never have a single vector unless that is all there
// is: the last vector can then step back to end at the last column, and needs no mask.
#pragma once

#include <string>

#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {

// Where the elements of B lie. Its row (u * tap_columns + v) * channels + m is channel m of a tap.
struct WeightLayout {
  int64_t tap_rows = 1;
  int64_t tap_columns = 1;
  int64_t tap_row_stride = 0;
  int64_t tap_column_stride = 0;
  int64_t channel_stride = 0;
  int64_t column_stride = 0;

  int64_t taps() const { return tap_rows * tap_columns; }
};

// Of a filter [KH,KW,C,O]. With `exchanged`, O gives the channels and C the columns.
WeightLayout filter_layout(const TensorDesc& filter, bool exchanged);

class Panels {
 public:
  Panels(const TileSet& tiles, int64_t columns);

  const TileSet& tiles() const { return *tiles_; }
  int64_t count() const { return count_; }
  Range all() const { return {0, count_}; }
  Range full() const { return {0, full_count_}; }
  int64_t padded_columns() const { return vectors_ * tiles_->lanes; }
  // The columns of a range of panels, without and with padding. Only their ends differ.
  Range columns_of(Range panels) const;
  Range padded_columns_of(Range panels) const;
  // The column in a lane of a panel, whose last vector may step back. A lone one has spare lanes.
  int64_t column_in(int64_t panel, int64_t lane) const;
  // The most columns, with padding, that `count` adjacent panels have.
  int64_t max_columns_of(int64_t count) const;
  // Names the layout, for ConstantInputs::packed.
  std::string format() const;

  // Runs `rows` rows of a product whose column 0 is the first of `panels`.
  void multiply(Product& product, int64_t rows, Range panels) const;
  // How many tiles a full panel of that has.
  int64_t tiles_for(int64_t rows) const;

  // Packs `channels` channels of each tap. `source` is the first of them, at column 0 of all.
  void pack(const Routines& f32, const std::byte* source, const WeightLayout& layout,
            int64_t channels, Range panels, std::byte* target) const;

 private:
  int64_t first_vector(int64_t panel) const;

  const TileSet* tiles_;
  int64_t columns_;
  int64_t vectors_;
  int64_t count_;
  int64_t full_count_;  // the leading panels that are full
  int64_t last_first_vector_;
};

// Packing throws this for weights whose values do not suit the kernel, and another is then chosen.
struct WeightsOutOfRange {};

// Memory for packed weights. The spare blocks that earlier weights were read into are freed first,
// or they would add to the peak of loading a model.
BufferPtr allocate_weights(const Machine& machine, int64_t bytes);

// Makes the product's prefetches cover `bytes` from `next` in the course of `steps` steps.
void plan_prefetch(Product& product, const void* next, int64_t bytes, int64_t steps);
// Where the weights stay in the cache: makes them run two tiles ahead of A's rows, which adjoin.
void prefetch_rows_ahead(const Panels& panels, const PixelBlock& block, int64_t channels,
                         Product& product);

}  // namespace weft::cpu::dense
