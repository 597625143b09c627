#include "src/ops/frame.h"

#include <algorithm>
#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/quantize.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

constexpr const char* kFrameOp = "frame_to_input";

struct FormatLayout {
  struct Component {
    uint8_t plane;
    uint8_t first;
    uint8_t step;
  };

  const char* name;
  uint8_t plane_count;
  std::array<uint8_t, 3> pixel_bytes;   // in each plane
  std::array<Component, 3> components;  // red, green and blue, or Y, U and V
};

// Indexed by PixelFormat. The planes after the first have half its height and width.
constexpr FormatLayout kFormatLayouts[] = {
    {"RGB", 1, {3}, {{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}}},
    {"BGR", 1, {3}, {{{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}}},
    {"GRAY", 1, {1}, {{{0, 0, 1}}}},
    {"RGBA", 1, {4}, {{{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}}},
    {"BGRA", 1, {4}, {{{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}}},
    {"YUYV", 1, {2}, {{{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}}},
    {"NV12", 2, {1, 2}, {{{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}}},
    {"NV21", 2, {1, 2}, {{{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}}},
    {"I420", 3, {1, 1, 1}, {{{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}}},
};

// Each as [rows, bytes].
std::vector<Value> planes_of(Builder& b, Operands given, const FormatLayout& layout) {
  std::vector<Value> planes;
  for (const Value* plane : given) {
    if (plane->dtype() != DType::kU8 || plane->rank() < 2 || plane->count() == 0) {
      invalid(kFrameOp, ": a plane must be u8, with rows and columns, but is ", plane->type());
    }
    planes.push_back(*plane);
  }
  if (layout.plane_count == 2 && planes.size() == 1) {
    const Value& both = planes[0];
    if (both.rank() != 2 || both.dim(0) % 3 != 0 || both.dim(1) % 2 != 0) {
      invalid(kFrameOp, ": ", layout.name,
              " in one tensor must be [height * 3 / 2, width] with an ",
              "even height and width, but is ", both.dims());
    }
    const Extent half = both.dim(0) / 3;
    return {take(b, both, 0, 0, 2 * half), take(b, both, 0, 2 * half, half)};
  }
  if (planes.size() != layout.plane_count) {
    invalid(kFrameOp, ": ", layout.name, " has ", int{layout.plane_count}, " plane(s), but ",
            planes.size(), " are given");
  }
  const Extent height = planes[0].dim(0);
  const Extent width = planes[0].dim(1);
  for (size_t i = 0; i < planes.size(); ++i) {
    const Extent step = i > 0 ? 2 : 1;
    const int64_t bytes = layout.pixel_bytes[i];
    Shape dims = {ceil_div(height, step), ceil_div(width, step)};
    if (bytes > 1 || planes[i].rank() > 2) dims.push_back(bytes);
    if (planes[i].dims() != dims) {
      invalid(kFrameOp, ": plane ", i, " of ", layout.name, " should be ", dims, ", but is ",
              planes[i].dims());
    }
    planes[i] = reshape(b, planes[i], {dims[0], dims[1] * bytes});
  }
  return planes;
}

// Of `count` pixels from `first` on, where each sample serves `share` pixels.
std::shared_ptr<const ResizeTaps> sample_taps(Builder& b, int64_t first, int64_t count,
                                              int32_t share, int64_t outputs,
                                              const ResizeOptions& options) {
  return resize_taps(b, count, outputs, options, [&](ResizeTaps& taps) {
    size_t kept = 0;
    for (size_t output = 0, tap = 0; output + 1 < taps.first.size(); ++output) {
      const size_t own = kept;
      for (; tap < static_cast<size_t>(taps.first[output + 1]); ++tap) {
        const auto sample = static_cast<int32_t>((first + taps.indices[tap]) / share);
        if (kept > own && taps.indices[kept - 1] == sample) {
          taps.weights[kept - 1] += taps.weights[tap];
        } else {
          taps.indices[kept] = sample;
          taps.weights[kept++] = taps.weights[tap];
        }
      }
      taps.first[output + 1] = static_cast<int32_t>(kept);
    }
    taps.indices.resize(kept);
    taps.weights.resize(kept);
  });
}

// Red, green, blue and grey, of the format's components.
std::array<Frame::Channel, 4> colours_of(const FrameOptions& options) {
  if (options.format == PixelFormat::kGray) return {{{{1}}, {{1}}, {{1}}, {{1}}}};
  if (options.format < PixelFormat::kYuyv) {
    return {{{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}, {{0.299F, 0.587F, 0.114F}}}};
  }
  const bool is_709 = options.yuv >= YuvStandard::kBt709;
  const bool is_full =
      options.yuv == YuvStandard::kBt601Full || options.yuv == YuvStandard::kBt709Full;
  // The shares of red and blue in the luma.
  const double red = is_709 ? 0.2126 : 0.299;
  const double blue = is_709 ? 0.0722 : 0.114;
  const double luma = is_full ? 1 : 255.0 / 219;
  const double chroma = is_full ? 2 : 2 * 255.0 / 224;
  const auto colour = [&](double u, double v) {
    return Frame::Channel{
        {static_cast<float>(luma), static_cast<float>(u * chroma), static_cast<float>(v * chroma)},
        static_cast<float>((is_full ? 0 : -16 * luma) - 128 * (u + v) * chroma)};
  };
  const double green = 1 - red - blue;
  return {colour(0, 1 - red), colour(-(1 - blue) * blue / green, -(1 - red) * red / green),
          colour(1 - blue, 0), colour(0, 0)};
}

std::vector<Frame::Channel> channels_of(const FrameOptions& options) {
  const std::array<Frame::Channel, 4> colours = colours_of(options);
  std::vector<Frame::Channel> channels(colours.begin(), colours.end() - 1);
  if (options.channels == PixelFormat::kBgr) std::ranges::reverse(channels);
  if (options.channels == PixelFormat::kGray) channels = {colours.back()};
  for (size_t i = 0; i < channels.size(); ++i) {
    channels[i].mean = options.mean[i];
    channels[i].factor = 1 / options.deviation[i];
    if (!std::isfinite(options.mean[i]) || !std::isnormal(channels[i].factor)) {
      invalid(kFrameOp, ": channel ", i, " has the mean ", options.mean[i], " and the deviation ",
              options.deviation[i], ", but both must be finite, and the second not zero");
    }
  }
  return channels;
}

void check_output_type(const FrameOptions& options) {
  if (!(options.fill >= 0 && options.fill <= 255)) {
    invalid(kFrameOp, ": fill is ", options.fill, ", but must be from 0 to 255");
  }
  if (options.dtype == DType::kF32) return;
  if (options.dtype != DType::kU8 && options.dtype != DType::kI8) {
    invalid(kFrameOp, ": dtype must be f32, u8 or i8, but is ", options.dtype);
  }
  const int32_t lowest = options.dtype == DType::kI8 ? -128 : 0;
  if (!(options.scale > 0 && std::isnormal(options.scale)) || options.zero_point < lowest ||
      options.zero_point > lowest + 255) {
    invalid(kFrameOp, ": the scale ", options.scale, " must be positive, and the zero point ",
            options.zero_point, " a value of ", options.dtype);
  }
}

// The largest rectangle of this shape in the middle of `room`.
Rectangle centered_in(const Rectangle& room, int64_t width, int64_t height) {
  Rectangle inner = room;
  if (room.width * height > room.height * width) {
    inner.width = std::max<int64_t>((room.height * width + height / 2) / height, 1);
  } else {
    inner.height = std::max<int64_t>((room.width * height + width / 2) / width, 1);
  }
  inner.left += (room.width - inner.width) / 2;
  inner.top += (room.height - inner.height) / 2;
  return inner;
}

}  // namespace

Placement place_frame(int64_t frame_height, int64_t frame_width, int64_t height, int64_t width,
                      const FrameOptions& options) {
  constexpr int64_t kMaxSide = 1 << 16;
  const auto [shortest, longest] = std::minmax({frame_height, frame_width, height, width});
  if (shortest < 1 || longest > kMaxSide) {
    fail(shortest < 1 ? Code::kInvalidArgument : Code::kLimit, kFrameOp, ": the frame is ",
         frame_width, " x ", frame_height, " and the result ", width, " x ", height,
         ", but each side must be from 1 to ", kMaxSide);
  }
  Rectangle region = options.region;
  if (region.left == 0 && region.top == 0 && region.width == 0 && region.height == 0) {
    region = {0, 0, frame_width, frame_height};
  }
  if (region.left < 0 || region.top < 0 || region.width < 1 || region.height < 1 ||
      region.left + region.width > frame_width || region.top + region.height > frame_height) {
    invalid(kFrameOp, ": the region of ", region.width, " x ", region.height, " at (", region.left,
            ", ", region.top, ") is empty, or not within the frame of ", frame_width, " x ",
            frame_height);
  }
  const Rectangle whole{0, 0, width, height};
  return {options.fit == Fit::kCrop ? centered_in(region, width, height) : region,
          options.fit == Fit::kLetterbox ? centered_in(whole, region.width, region.height) : whole};
}

Value frame_to_input(Builder& b, Operands given, int64_t height, int64_t width,
                     const FrameOptions& options) {
  const FormatLayout& layout = kFormatLayouts[static_cast<size_t>(options.format)];
  check_output_type(options);
  std::vector<Value> planes = planes_of(b, given, layout);
  const int64_t frame_width = planes[0].dim(1) / layout.pixel_bytes[0];
  if (options.format == PixelFormat::kYuyv && frame_width % 2 != 0) {
    invalid(kFrameOp, ": a YUYV frame must have an even width, but has ", frame_width);
  }
  const auto [source, target] = place_frame(planes[0].dim(0), frame_width, height, width, options);
  Frame op{.channels = channels_of(options),
           .top = target.top,
           .left = target.left,
           .fill = options.fill,
           .steps = {options.scale, static_cast<float>(options.zero_point)}};
  const bool is_yuv = options.format >= PixelFormat::kYuyv;
  const bool has_one =
      options.format == PixelFormat::kGray || (is_yuv && options.channels == PixelFormat::kGray);
  if (has_one) planes.resize(1);
  for (size_t i = 0; i < planes.size(); ++i) {
    op.rows.push_back(
        sample_taps(b, source.top, source.height, i > 0 ? 2 : 1, target.height, options.resize));
  }
  for (const auto [plane, first, step] : std::span(layout.components).first(has_one ? 1 : 3)) {
    const int32_t share = is_yuv && !op.components.empty() ? 2 : 1;
    op.components.push_back(
        {plane, first, step,
         sample_taps(b, source.left, source.width, share, target.width, options.resize)});
  }
  const Value y =
      b.emit(op, pointers_to(planes), options.dtype, {1, height, width, std::ssize(op.channels)});
  return options.channels_first ? transpose(b, y, {0, 3, 1, 2}) : y;
}

Value plain_frame(Builder& b, const Frame& op, std::span<const Value> planes,
                  const ValueType& type) {
  const Shape filled = {op.filled_rows(), op.filled_columns()};
  std::vector<Value> components;
  components.reserve(op.components.size());
  for (const auto& [plane, first, step, columns] : op.components) {
    const Value samples =
        cast(b, slice(b, planes[plane], {1, first, INT64_MAX, step}), DType::kF32);
    components.push_back(
        b.emit(Resize{0, false, op.rows[plane], columns}, {&samples}, DType::kF32, filled));
  }
  const Shape after = {type.dims[1] - filled[0] - op.top, type.dims[2] - filled[1] - op.left};
  std::vector<Value> channels;
  channels.reserve(op.channels.size());
  for (const Frame::Channel& channel : op.channels) {
    Value sum = scalar(b, DType::kF32, channel.offset);
    for (size_t i = 0; i < components.size(); ++i) {
      if (channel.weights[i] != 0) sum = add(b, mul(b, components[i], channel.weights[i]), sum);
    }
    const Value whole = pad(b, unary(b, ElementOp::kClamp, sum, 0, 255), {op.top, op.left}, after,
                            PadMode::kConstant, scalar(b, DType::kF32, op.fill));
    channels.push_back(mul(b, sub(b, whole, channel.mean), channel.factor));
  }
  const Value y = reshape(b, stack(b, channels, 2), type.dims);
  if (type.dtype == DType::kF32) return y;
  return round_to_steps(b, div(b, y, op.steps.scale), scalar(b, type.dtype, op.steps.zero_point),
                        type.dtype);
}

}  // namespace weft::ops
