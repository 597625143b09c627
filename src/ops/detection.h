// What object detectors do with boxes. These ops read the boxes on the host, so they run eagerly.
#pragma once

#include <optional>

#include "src/ops/common.h"

namespace weft::ops {

struct SuppressionOptions {
  int64_t max_per_class = 0;
  float max_overlap = 0;  // a box goes if its intersection over union with a better one is higher
  std::optional<float> min_score;  // scores must be higher
  bool centered = false;           // boxes are (centre, size) rather than two opposite corners
};

// boxes [batch, count, 4], scores [batch, classes, count] -> i64 [kept, 3]: batch, class and box,
// with the best box of a class first.
Value non_max_suppression(Builder& b, const Value& boxes, const Value& scores,
                          const SuppressionOptions& options);

struct RoiAlignOptions {
  int64_t height = 1;
  int64_t width = 1;
  int64_t samples = 0;  // per bin and axis; 0: about one per pixel
  float scale = 1;      // from the regions' units to pixels
  // Shifts regions by half a pixel. Without it, a region is at least one pixel wide and high.
  bool half_pixel = true;
  // The largest of a bin's weighted taps, in place of the mean of its samples.
  bool takes_max = false;
};

// x [N, C, H, W], regions [R, 4] as (x1, y1, x2, y2), image_indices [R] -> [R, C, height, width]
Value roi_align(Builder& b, const Value& x, const Value& regions, const Value& image_indices,
                const RoiAlignOptions& options);

// The maximum of each bin. `regions` [R, 5] holds (image, x1, y1, x2, y2), and `scale` takes their
// units to pixels. -> [R, C, bins[0], bins[1]]
Value max_roi_pool(Builder& b, const Value& x, const Value& regions, const Dims& bins, float scale);

}  // namespace weft::ops
