// From camera frames to inputs, against a plain conversion pixel by pixel.
#include <algorithm>
#include <array>
#include <cmath>

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {
namespace {

// Red, green and blue, or Y, U and V, of each pixel; and the planes that store them.
struct Picture {
  Picture(Random& random, weft_pixel_format format, int64_t rows, int64_t columns)
      : height(rows), width(columns), samples(WEFT_F32, {rows, columns, 3}) {
    const Shape half = {(rows + 1) / 2, (columns + 1) / 2};
    const std::vector<Shape> shapes[] = {{{rows, columns, 3}},
                                         {{rows, columns, 3}},
                                         {{rows, columns}},
                                         {{rows, columns, 4}},
                                         {{rows, columns, 4}},
                                         {{rows, columns, 2}},
                                         {{rows, columns}, {half[0], half[1], 2}},
                                         {{rows, columns}, {half[0], half[1], 2}},
                                         {{rows, columns}, half, half}};
    for (const Shape& shape : shapes[format]) planes.push_back(random.bits(WEFT_U8, shape));
    for (int64_t i = 0; i < samples.count(); ++i) {
      samples.set(i, stored(format, i / 3 / width, i / 3 % width, i % 3));
    }
  }

  double stored(weft_pixel_format format, int64_t y, int64_t x, int64_t c) const {
    const int64_t pixel = y * width + x;
    const int64_t shared = y / 2 * ((width + 1) / 2) + x / 2;
    switch (format) {
      case WEFT_PIXELS_RGB: return planes[0].at(3 * pixel + c);
      case WEFT_PIXELS_BGR: return planes[0].at(3 * pixel + 2 - c);
      case WEFT_PIXELS_GRAY: return planes[0].at(pixel);
      case WEFT_PIXELS_RGBA: return planes[0].at(4 * pixel + c);
      case WEFT_PIXELS_BGRA: return planes[0].at(4 * pixel + 2 - c);
      case WEFT_PIXELS_YUYV: return planes[0].at(c == 0 ? 2 * pixel : pixel / 2 * 4 + 2 * c - 1);
      default: break;
    }
    if (c == 0) return planes[0].at(pixel);
    if (format == WEFT_PIXELS_I420) return planes[static_cast<size_t>(c)].at(shared);
    return planes[1].at(2 * shared + (format == WEFT_PIXELS_NV12 ? c - 1 : 2 - c));
  }

  int64_t height;
  int64_t width;
  Data samples;
  std::vector<Data> planes;
};

// Red, green, blue and grey, with the constants that the standards publish.
std::array<double, 4> colours_of(const weft_frame_options& options, double a, double b, double c) {
  if (options.format < WEFT_PIXELS_YUYV) return {a, b, c, 0.299 * a + 0.587 * b + 0.114 * c};
  const bool is_full = options.yuv == WEFT_YUV_BT601_FULL || options.yuv == WEFT_YUV_BT709_FULL;
  const double y = is_full ? a : (a - 16) * 255 / 219;
  const double u = (b - 128) * (is_full ? 1 : 255.0 / 224);
  const double v = (c - 128) * (is_full ? 1 : 255.0 / 224);
  if (options.yuv >= WEFT_YUV_BT709) {
    return {y + 1.5748 * v, y - 0.187324 * u - 0.468124 * v, y + 1.8556 * u, y};
  }
  return {y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u, y};
}

// The part of the samples in `source`, as weft_resize brings it to the size of `target`.
Data resized_samples(const Picture& picture, const weft_frame_options& options,
                     const int32_t* source, const int32_t* target) {
  Data part(WEFT_F32, {source[3], source[2], 3});
  for (int64_t i = 0; i < part.count(); ++i) {
    const Index at = index_at(part.shape, i);
    part.set(i, picture.samples.at(position_of(picture.samples.shape,
                                               {source[1] + at[0], source[0] + at[1], at[2]})));
  }
  weft_resize_options resize = weft::resize_options();
  resize.interpolation = options.interpolation;
  resize.antialias = options.antialias;
  return run(backends()[0].context, Mode::kEager, {part}, [&](Scope s, In in) {
    return weft_resize(s, in[0], Shape{target[3], target[2], 3}.data(), 3, &resize);
  });
}

// In f32, and in steps for a quantised result.
Data plain_input(const Picture& picture, int64_t height, int64_t width,
                 const weft_frame_options& options) {
  int32_t source[4];
  int32_t target[4];
  weft::check(
      weft_frame_placement(picture.height, picture.width, height, width, &options, source, target));
  const Data resized = resized_samples(picture, options, source, target);
  Data result(WEFT_F32, {1, height, width, options.channels == WEFT_PIXELS_GRAY ? 1 : 3});
  for (int64_t i = 0; i < result.count(); ++i) {
    const Index at = index_at(result.shape, i);
    const int64_t y = at[1] - target[1];
    const int64_t x = at[2] - target[0];
    double value = options.fill;
    if (y >= 0 && y < target[3] && x >= 0 && x < target[2]) {
      const int64_t first = 3 * (y * target[2] + x);
      const int64_t colour[] = {at[3], 2 - at[3], 3};
      value = colours_of(options, resized.at(first), resized.at(first + 1),
                         resized.at(first + 2))[static_cast<size_t>(colour[options.channels])];
    }
    value = (std::clamp(value, 0.0, 255.0) - options.mean[at[3]]) / options.deviation[at[3]];
    const double lowest = options.dtype == WEFT_I8 ? -128 : 0;
    const double steps =
        std::clamp(value / options.scale + options.zero_point, lowest, lowest + 255);
    result.set(i, options.dtype == WEFT_F32 ? value : steps);
  }
  return options.data_format == WEFT_NCHW ? transposed(result, {0, 3, 1, 2}) : result;
}

weft_frame_options random_frame_options(Random& random, const Picture& picture) {
  const auto integer = [&](int64_t low, int64_t high) {
    return static_cast<int32_t>(random.integer(low, high));
  };
  weft_frame_options options = weft::frame_options();
  options.yuv = integer(0, 3);
  options.fit = integer(0, 2);
  options.interpolation = random.coin() ? WEFT_LINEAR : integer(0, 2);
  options.antialias = integer(0, 2) == 0;
  options.fill = 114;
  options.channels = integer(0, 2);
  options.data_format = integer(0, 1);
  options.dtype = random.pick<weft_dtype>({WEFT_F32, WEFT_F32, WEFT_U8, WEFT_I8});
  options.scale = 0.015F;
  options.zero_point = integer(90, 127);
  for (int c = 0; c < 3; ++c) {
    options.mean[c] = static_cast<float>(random.real(100, 130));
    options.deviation[c] = static_cast<float>(random.real(50, 60));
  }
  if (random.coin()) return options;
  options.region[0] = integer(0, picture.width - 1);
  options.region[1] = integer(0, picture.height - 1);
  options.region[2] = integer(1, picture.width - options.region[0]);
  options.region[3] = integer(1, picture.height - options.region[1]);
  return options;
}

TEST_CASE("frames of each format, with any region, fit, filter and result") {
  Random random(1);
  for (int round = 0; round < 9 + scaled_rounds(36); ++round) {
    CAPTURE(round);
    const weft_pixel_format format = round % 9;
    const int64_t columns = random.integer(1, round % 4 == 0 ? 700 : 40);
    const Picture picture(random, format, random.integer(1, 40),
                          format == WEFT_PIXELS_YUYV ? columns + columns % 2 : columns);
    weft_frame_options options = random_frame_options(random, picture);
    options.format = format;
    const int64_t height = random.integer(1, 36);
    const int64_t width = random.integer(1, round % 4 < 2 ? 130 : 20);
    const Op op = [&](Scope s, In in) {
      return weft_cast(
          s, weft_frame_to_input(s, in, picture.planes.size(), height, width, &options), WEFT_F32);
    };
    check_op(picture.planes, op, plain_input(picture, height, width, options),
             {options.dtype == WEFT_F32 ? 2e-5 : 0.502, 0, false});
  }
}

TEST_CASE("a frame is read where it lies, with a pitch and both planes in one buffer") {
  constexpr int64_t kPitch = 64;
  Random random(2);
  const Picture picture(random, WEFT_PIXELS_NV12, 20, 36);
  std::vector<uint8_t> buffer(30 * kPitch, 0xEE);
  for (int64_t i = 0; i < int64_t{30} * 36; ++i) {
    const int64_t luma = picture.planes[0].count();
    buffer[static_cast<size_t>(i / 36 * kPitch + i % 36)] =
        static_cast<uint8_t>(i < luma ? picture.planes[0].at(i) : picture.planes[1].at(i - luma));
  }
  weft_frame_options options = weft::frame_options();
  options.format = WEFT_PIXELS_NV12;
  options.data_format = WEFT_NHWC;
  const weft::Context& context = backends()[0].context;
  const Op op = [&](Scope s, In in) { return weft_frame_to_input(s, in, 1, 9, 17, &options); };
  weft_wrap_options wrap = weft::wrap_options();
  const int64_t strides[] = {kPitch, 1};
  wrap.byte_strides = strides;
  const weft::Tensor frame =
      weft::Tensor::wrap(context, WEFT_U8, {30, 36}, buffer.data(), buffer.size(), wrap);
  weft::Session session(compile(context, Mode::kOptimized, {Data(WEFT_U8, {30, 36})}, op));
  const Data got = download(session.run({frame})[0]);
  CHECK_EQ(mismatch(got, plain_input(picture, 9, 17, options), {1e-5, 0, false}), "");
  CHECK(session.info().step_count == 1);
}

TEST_CASE("a letterbox and a crop lie in the middle") {
  const auto placed = [](weft_fit fit, int64_t rows, int64_t columns) {
    weft_frame_options options = weft::frame_options();
    options.fit = fit;
    std::vector<int32_t> both(8);
    weft::check(weft_frame_placement(rows, columns, 640, 640, &options, both.data(), &both[4]));
    return both;
  };
  using Rectangles = std::vector<int32_t>;
  CHECK(placed(WEFT_FIT_LETTERBOX, 1080, 1920) == Rectangles{0, 0, 1920, 1080, 0, 140, 640, 360});
  CHECK(placed(WEFT_FIT_LETTERBOX, 5000, 1) == Rectangles{0, 0, 1, 5000, 319, 0, 1, 640});
  CHECK(placed(WEFT_FIT_CROP, 1080, 1920) == Rectangles{420, 0, 1080, 1080, 0, 0, 640, 640});
}

TEST_CASE("a model that starts with a frame is saved and loaded") {
  if ((weft_features() & WEFT_FEATURE_ONNX) == 0) return;
  Random random(3);
  const Picture picture(random, WEFT_PIXELS_I420, 14, 22);
  weft_frame_options options = weft::frame_options();
  options.format = WEFT_PIXELS_I420;
  options.fit = WEFT_FIT_LETTERBOX;
  const weft::Context& context = backends()[0].context;
  const weft::Model model = compile(context, Mode::kOptimized, picture.planes, [&](Scope s, In in) {
    return weft_frame_to_input(s, in, 3, 8, 8, &options);
  });
  const TemporaryFolder folder;
  weft::check(weft_model_save(model, folder.path("frame.onnx").c_str()));
  std::vector<weft::Tensor> planes;
  planes.reserve(picture.planes.size());
  for (const Data& plane : picture.planes) planes.push_back(upload(context, plane));
  const Data got = download(weft::Model::load(context, folder.path("frame.onnx")).run(planes)[0]);
  CHECK_EQ(mismatch(got, plain_input(picture, 8, 8, options), {1e-5, 0, false}), "");
}

TEST_CASE("a frame that its options do not describe is refused") {
  const auto refuses = [](const std::vector<Shape>& shapes, const auto& change,
                          const std::vector<std::string>& words) {
    weft_frame_options options = weft::frame_options();
    change(options);
    std::vector<Data> planes;
    planes.reserve(shapes.size());
    for (const Shape& shape : shapes) planes.emplace_back(WEFT_U8, shape);
    check_throws(
        [&] {
          run(backends()[0].context, Mode::kEager, planes, [&](Scope s, In in) {
            return weft_frame_to_input(s, in, planes.size(), 4, 4, &options);
          });
        },
        words);
  };
  const auto as = [](weft_pixel_format format) {
    return [format](weft_frame_options& options) { options.format = format; };
  };
  refuses({{4, 6, 4}}, as(WEFT_PIXELS_RGB), {"frame_to_input", "[4,6,3]", "[4,6,4]"});
  refuses({{4, 6}, {2, 3}}, as(WEFT_PIXELS_I420), {"I420 has 3", "2 are given"});
  refuses({{4, 6}, {2, 6}}, as(WEFT_PIXELS_NV12), {"plane 1 of NV12", "[2,3,2]"});
  refuses({{4, 6}}, as(WEFT_PIXELS_NV21), {"NV21 in one tensor", "[4,6]"});
  refuses({{4, 5, 2}}, as(WEFT_PIXELS_YUYV), {"even width", "5"});
  refuses({{4, 6, 3}}, [](auto& o) { o.region[2] = o.region[3] = 5; }, {"5 x 5", "6 x 4"});
  refuses({{4, 6, 3}}, [](auto& o) { o.deviation[2] = 0; }, {"channel 2", "deviation 0"});
  refuses({{4, 6, 3}}, [](auto& o) { o.dtype = WEFT_F16; }, {"dtype", "f16"});
}

}  // namespace
}  // namespace weft_test
