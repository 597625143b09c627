// How the weights of an 8-bit convolution are cut into panels of columns, and packed as words.
#pragma once

#include <string>
#include <vector>

#include "src/cpu/integer/routines.h"

namespace weft::cpu::integer {

// Some output channels of one group. Its words are [runs][words][vectors * lanes], padded with 0.
struct Panel {
  int64_t first_column = 0;
  int64_t columns = 0;
  int64_t vectors = 0;
  int64_t first_channel = 0;  // of the image
  int64_t offset_bytes = 0;
  int64_t bytes = 0;
};

// Only a depthwise filter is packed by columns.
enum class TapOrder : uint8_t { kByRow, kByColumn };

// The packed form is the panels, an i32 for each column with the sum of its weights, and one with
// its shift. Bytes hold an i16 weight less that shift, which brings all of a column within i8.
struct PackedWeights {
  // A run is `run_taps` taps of the filter [KH,KW,C/groups,O] whose values lie together in an
  // image, or are one column of the window.
  PackedWeights(const Dims& filter, int64_t group_count, int64_t run_taps, const Tiles& tiles,
                int64_t lane_count, TapOrder tap_order = TapOrder::kByRow);

  int64_t bytes() const;
  std::string format() const;
  BufferPtr pack(const Tensor& filter, const Machine& machine) const;

  Word word;
  TapOrder order;
  int64_t lanes;
  int64_t groups;
  int64_t value_bytes;
  int64_t runs;
  int64_t run_values;
  int64_t words;  // of each run
  std::vector<Panel> panels;
  int64_t panel_bytes = 0;  // of them all
};

}  // namespace weft::cpu::integer
