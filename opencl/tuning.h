// The build parameters that suit a device: defaults for each class, and their stored form.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/driver.h"

namespace weft::opencl {

// How a product is cut up. A work-item sums `rows` pixels by `vectors` vectors of columns.
struct Tile {
  int rows = 4;
  int vectors = 1;
  // Through local memory: the work-group's shape, and the summed values that it holds at a time.
  // With a slice of 0 the work-items are independent, and use registers only.
  int slice = 0;
  int group_rows = 1;
  int group_columns = 1;

  bool uses_local_memory() const { return slice > 0; }
  int group() const { return group_rows * group_columns; }
  int pixels() const { return rows * group_rows; }
  int panel(int vector_width) const { return vectors * group_columns * vector_width; }
  friend bool operator==(const Tile&, const Tile&) = default;
};

struct Tuning {
  // Work-items per group. With 1, as CPUs want it, each item takes a long run of neighbouring
  // tasks.
  int group = 1;
  int vector_width = 4;  // floats
  Tile large;            // for products that fill the device with it
  Tile small;
  Tile narrow;  // for those with no more columns than its panel
  int depthwise_pixels = 4;
  int winograd_channels = 0;  // the fewest for which it pays; 0 for never
  // An elementwise call of at most this many steps times elements is interpreted.
  int interpreted_work = 4096;
  // Each of these is 0 or 1, and counts only on a device that has the feature.
  int image_weights = 0;  // tiles from registers read constant weights through the texture cache
  int half_products = 0;  // under the fast precision they multiply in f16
  int byte_dots = 0;      // 8-bit layers use dot products

  bool is_contiguous() const { return group == 1; }
  friend bool operator==(const Tuning&, const Tuning&) = default;
};

Tuning cpu_tuning(int vector_width);
Tuning gpu_tuning(bool has_fast_local_memory);
Tuning default_tuning(const DeviceFacts& device);
// The tiles worth trying on a device of this tuning's class.
std::vector<Tile> candidate_tiles(const Tuning& tuning);

// Shrinks whatever needs a larger work-group or more local memory than this.
Tuning fit(Tuning tuning, int max_group, int64_t local_bytes);

// "tiled128x128" or "direct6x16": pixels by columns.
std::string name_of(const Tile& tile, int vector_width);
// A line for each parameter.
std::string format(const Tuning& tuning);
// Gives nothing unless the kernels can be built with these values. A 0 or 1 may be left out, and
// then stays as in `tuning`.
std::optional<Tuning> parse_tuning(std::string_view text, Tuning tuning = {});

}  // namespace weft::opencl
