// A camera's frame as a network's input: converted, cropped, resized and normalised at once.
#pragma once

#include "src/ops/resize.h"

namespace weft::ops {

// The values of all three are those of the C API.
enum class PixelFormat : uint8_t { kRgb, kBgr, kGray, kRgba, kBgra, kYuyv, kNv12, kNv21, kI420 };
enum class YuvStandard : uint8_t { kBt601, kBt601Full, kBt709, kBt709Full };
enum class Fit : uint8_t { kStretch, kLetterbox, kCrop };

struct Rectangle {
  int64_t left = 0;
  int64_t top = 0;
  int64_t width = 0;
  int64_t height = 0;
};

struct FrameOptions {
  PixelFormat format = PixelFormat::kRgb;
  YuvStandard yuv = YuvStandard::kBt601;
  Rectangle region;  // all zeros: the whole frame
  Fit fit = Fit::kStretch;
  ResizeOptions resize;
  float fill = 0;
  PixelFormat channels = PixelFormat::kRgb;  // one of the first three
  bool channels_first = true;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};
  DType dtype = DType::kF32;
  float scale = 1;
  int32_t zero_point = 0;
};

// Which part of the frame fills which part of the result.
struct Placement {
  Rectangle source;
  Rectangle target;
};
Placement place_frame(int64_t frame_height, int64_t frame_width, int64_t height, int64_t width,
                      const FrameOptions& options);

Value frame_to_input(Builder& b, Operands planes, int64_t height, int64_t width,
                     const FrameOptions& options);

// The primitive in plainer ones.
Value plain_frame(Builder& b, const Frame& op, std::span<const Value> planes,
                  const ValueType& type);

}  // namespace weft::ops
