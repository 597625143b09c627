// Camera frames.
#include "src/ops/frame.h"

#include "capi/scope.h"
#include "src/ops/window.h"

using namespace weft;
using namespace weft::capi;

namespace {

ops::FrameOptions to_frame_options(const char* op, const weft_frame_options* options) {
  using ops::PixelFormat;
  const weft_frame_options given = read_options(op, options, weft_frame_options_init);
  weft_resize_options resize;
  weft_resize_options_init(&resize, sizeof resize);
  resize.interpolation = given.interpolation;
  resize.antialias = given.antialias;
  const auto layout =
      to_enum<ops::DataFormat>(op, "data_format", given.data_format, WEFT_NHWC, WEFT_NCHW);
  return {to_enum<PixelFormat>(op, "format", given.format, WEFT_PIXELS_RGB, WEFT_PIXELS_I420),
          to_enum<ops::YuvStandard>(op, "yuv", given.yuv, WEFT_YUV_BT601, WEFT_YUV_BT709_FULL),
          {given.region[0], given.region[1], given.region[2], given.region[3]},
          to_enum<ops::Fit>(op, "fit", given.fit, WEFT_FIT_STRETCH, WEFT_FIT_CROP),
          to_resize_options(op, &resize),
          given.fill,
          to_enum<PixelFormat>(op, "channels", given.channels, WEFT_PIXELS_RGB, WEFT_PIXELS_GRAY),
          layout == ops::DataFormat::kNCHW,
          std::to_array(given.mean),
          std::to_array(given.deviation),
          to_dtype(op, given.dtype),
          given.scale,
          given.zero_point};
}

}  // namespace

void weft_frame_options_init(weft_frame_options* options, size_t struct_size) {
  init_options(options, struct_size,
               {.data_format = WEFT_NCHW,
                .deviation = {255, 255, 255},
                .dtype = WEFT_F32,
                .scale = 1.0F / 255});
}

weft_tensor* weft_frame_to_input(weft_scope* scope, weft_tensor* const* planes, size_t count,
                                 int64_t height, int64_t width, const weft_frame_options* options) {
  return in_scope(scope, [&] {
    require_part("camera");
    const char* op = "frame_to_input";
    const ops::FrameOptions chosen = to_frame_options(op, options);
    std::vector<Argument> arguments;
    for (const weft_tensor* plane : require_array(op, "planes", planes, count)) {
      arguments.push_back({"one of the planes", plane});
    }
    return apply(*scope, op, arguments, [=](Builder& b, Operands in) {
      return ops::frame_to_input(b, in, height, width, chosen);
    });
  });
}

weft_error* weft_frame_placement(int64_t frame_height, int64_t frame_width, int64_t height,
                                 int64_t width, const weft_frame_options* options,
                                 int32_t source[4], int32_t target[4]) {
  return guard([&] {
    require_part("camera");
    const char* op = "frame_placement";
    require(op, "source", source);
    require(op, "target", target);
    const ops::Placement found =
        ops::place_frame(frame_height, frame_width, height, width, to_frame_options(op, options));
    const auto write = [](const ops::Rectangle& rectangle, int32_t* next) {
      for (const int64_t value :
           {rectangle.left, rectangle.top, rectangle.width, rectangle.height}) {
        *next++ = static_cast<int32_t>(value);
      }
    };
    write(found.source, source);
    write(found.target, target);
  });
}
