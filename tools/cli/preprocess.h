// From an image to a model's input: channels, resize, crop, normalise, arrange.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.h"
#include "host_array.h"
#include "tools/image/image.h"

namespace weft::cli {

using image::Image;

struct ImageSettings {
  Shape resize;  // nothing, the shorter side, or width and height
  Shape crop;    // nothing, both sides, or width and height
  std::string interpolation = "linear";
  bool no_antialias = false;
  std::optional<double> scale;
  std::vector<double> mean;
  std::vector<double> stddev;
  bool bgr = false;
  bool imagenet = false;
  std::string layout;

  void declare(Options& options);
};

HostArray preprocess(const Image& image, const ImageSettings& settings,
                     const weft_value_info& input);

}  // namespace weft::cli
