// From a camera's planes to a network's input.
#pragma once

#include <array>

#include "src/ir/primitives/resize.h"

namespace weft {

// u8 planes [rows, bytes] whose last stride is 1 -> row-major [1,H,W,C] of f32, u8 or i8.
//
// Each component is resampled. A channel is a sum of those, kept within [0, 255], less its mean and
// times its factor. That fills a rectangle of the output, whose other pixels have the fill.
struct Frame {
  static constexpr const char* kName = "frame";

  // Every `step`-th byte of a plane's rows, from `first` on.
  struct Component {
    int plane = 0;
    int64_t first = 0;
    int64_t step = 1;
    std::shared_ptr<const ResizeTaps> columns;
  };
  struct Channel {
    std::array<float, 3> weights{};  // of the components
    float offset = 0;
    float mean = 0;
    float factor = 1;

    float normalized(float value) const { return (value - mean) * factor; }
  };
  // Bytes are round(value / scale) + zero_point, saturated.
  struct Steps {
    float scale = 1;
    float zero_point = 0;
  };

  std::vector<std::shared_ptr<const ResizeTaps>> rows;  // of each plane
  std::vector<Component> components;
  std::vector<Channel> channels;
  int64_t top = 0;
  int64_t left = 0;
  float fill = 0;  // as a channel is before its mean
  Steps steps;

  int64_t filled_rows() const { return std::ssize(rows[0]->first) - 1; }
  int64_t filled_columns() const { return std::ssize(components[0].columns->first) - 1; }

  static constexpr bool is_optional = true;
  static constexpr bool stops_gradient = true;
  static Layout layout(const OperandSite& operand) {
    return any_layout_if(operand.desc.strides.back() == 1);
  }
};

using FrameFamily = Family<Frame>;

}  // namespace weft
