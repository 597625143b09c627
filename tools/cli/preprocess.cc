// Every step works on f32 [height, width, channels], with 255 for white whatever the file's depth.
#include "preprocess.h"

#include <algorithm>
#include <cinttypes>
#include <cmath>

#include "text.h"
#include "value_info.h"

namespace weft::cli {
namespace {

const std::vector<std::string> kLayouts = {"nchw", "nhwc", "chw", "hwc", "nhw", "hw"};
constexpr int64_t kDynamic = -1;
constexpr int64_t kMaxSide = 1 << 20;

struct Size {
  int64_t width;
  int64_t height;

  bool operator==(const Size&) const = default;
  std::string text() const { return format("%" PRId64 "x%" PRId64, width, height); }
};

Size size_of(const HostArray& pixels) { return {pixels.shape[1], pixels.shape[0]}; }

// ---- Options ----

auto size_parser(Shape& target) {
  return [&target](const std::string& text) {
    target = parse_extents(text).value_or(Shape());
    const auto is_side = [](int64_t side) { return side > 0 && side <= kMaxSide; };
    return (target.size() == 1 || target.size() == 2) &&
           std::all_of(target.begin(), target.end(), is_side);
  };
}

auto numbers_parser(std::vector<double>& target, bool allow_zero) {
  return [&target, allow_zero](const std::string& text) {
    target.clear();
    for (const std::string_view part : split(text, ",")) {
      const std::optional<double> number = parse_number(part);
      if (!number || (*number == 0 && !allow_zero)) return false;
      target.push_back(*number);
    }
    return true;
  };
}

// ---- The layout ----

// What the model declares for one letter of a layout; 1 if the layout lacks that letter.
int64_t extent_of(char letter, const std::string& layout, const weft_value_info& input) {
  const size_t axis = layout.find(letter);
  if (axis == std::string::npos) return 1;
  return input.rank < 0 ? kDynamic : input.shape[axis];
}

// How well a layout explains the input's shape; 0 if it cannot be right.
int plausibility(const std::string& layout, const weft_value_info& input) {
  if (input.rank >= 0 && layout.size() != static_cast<size_t>(input.rank)) return 0;
  if (std::abs(extent_of('n', layout, input)) != 1) return 0;
  const int64_t channels = extent_of('c', layout, input);
  if (channels == kDynamic) return 1;
  if (channels != 1 && channels != 3 && channels != 4) return 0;
  if (layout.find('c') != std::string::npos) return 3;
  const bool has_size = extent_of('h', layout, input) > 1 && extent_of('w', layout, input) > 1;
  return has_size ? 2 : 1;
}

std::string choose_layout(const std::string& asked, const weft_value_info& input) {
  std::vector<std::string> best;
  int best_score = 1;
  for (const std::string& layout : asked.empty() ? kLayouts : std::vector{asked}) {
    const int score = plausibility(layout, input);
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(layout);
    best_score = std::max(best_score, score);
  }
  if (best.empty()) {
    throw Failure(input_text(input) + " does not have the shape of one image" +
                  (asked.empty() ? "" : " in the layout " + asked));
  }
  if (best.size() > 1) {
    throw Failure(input_text(input) + " could be " + best[0] + " or " + best[1] +
                  "; say which with --layout");
  }
  return best[0];
}

// ---- The steps ----

HostArray to_pixels(const Image& image, int64_t channels, bool bgr) {
  const bool has_colour = image.channels >= 3;
  const bool has_alpha = image.channels % 2 == 0;
  if (channels == kDynamic) channels = has_colour ? 3 : 1;
  HostArray pixels = zeros(
      WEFT_F32, {static_cast<int64_t>(image.height), static_cast<int64_t>(image.width), channels});
  size_t next = 0;
  const auto put = [&](double sample) { pixels.set<float>(next++, sample * 255 / image.white); };
  for (size_t i = 0; i < image.samples.size(); i += image.channels) {
    const uint16_t* pixel = &image.samples[i];
    const int red = pixel[0];
    const int green = pixel[has_colour ? 1 : 0];
    const int blue = pixel[has_colour ? 2 : 0];
    if (channels == 1) {
      put((299 * red + 587 * green + 114 * blue) / 1000.0);  // the luma of ITU-R BT.601
      continue;
    }
    put(bgr ? blue : red);
    put(green);
    put(bgr ? red : blue);
    if (channels == 4) put(has_alpha ? pixel[image.channels - 1] : image.white);
  }
  return pixels;
}

HostArray resize(HostArray pixels, Size size, const ImageSettings& settings) {
  if (size == size_of(pixels)) return pixels;
  weft_resize_options options = resize_options();
  options.coordinates = WEFT_HALF_PIXEL;
  options.interpolation = settings.interpolation == "nearest" ? WEFT_NEAREST
                          : settings.interpolation == "cubic" ? WEFT_CUBIC
                                                              : WEFT_LINEAR;
  options.antialias = !settings.no_antialias && options.interpolation != WEFT_NEAREST;
  if (options.antialias) options.cubic_coefficient = -0.5F;  // Pillow's; OpenCV's is the default
  const int64_t shape[] = {size.height, size.width, pixels.shape[2]};
  HostOps ops;
  return ops.read(weft_resize(ops.scope(), ops.constant(pixels), shape, 3, &options));
}

HostArray crop_centre(const HostArray& pixels, Size size) {
  const Size whole = size_of(pixels);
  if (size.width > whole.width || size.height > whole.height) {
    throw Failure("cannot crop " + size.text() + " from an image of " + whole.text());
  }
  const int64_t starts[] = {(whole.height - size.height) / 2, (whole.width - size.width) / 2};
  const int64_t stops[] = {starts[0] + size.height, starts[1] + size.width};
  HostOps ops;
  return ops.read(
      weft_slice(ops.scope(), ops.constant(pixels), nullptr, starts, stops, nullptr, 2));
}

// The smallest size with the proportions of `size` that covers `box`.
Size covering(Size size, Size box) {
  const int64_t width = size.width * box.height / size.height;
  if (width >= box.width) return {width, box.height};
  return {box.width, std::max(box.height, size.height * box.width / size.width)};
}

// `wanted` has kDynamic for a side that the model leaves open.
HostArray fit(HostArray pixels, Size wanted, const ImageSettings& settings) {
  const auto wanted_or = [&wanted](Size other) {
    return Size{wanted.width == kDynamic ? other.width : wanted.width,
                wanted.height == kDynamic ? other.height : wanted.height};
  };
  std::optional<Size> crop;
  if (!settings.crop.empty()) crop = {settings.crop.front(), settings.crop.back()};
  if (!crop && settings.imagenet) crop = wanted_or({224, 224});

  Size size = size_of(pixels);
  if (!settings.resize.empty()) {
    const Size box{settings.resize.front(), settings.resize.back()};
    size = settings.resize.size() == 1 ? covering(size, box) : box;
  } else if (settings.imagenet) {
    size = covering(size, {crop->width * 256 / 224, crop->height * 256 / 224});
  }
  pixels = resize(std::move(pixels), size, settings);
  if (crop) pixels = crop_centre(pixels, *crop);

  const Size final_size = wanted_or(size_of(pixels));
  if (!settings.resize.empty() && final_size != size_of(pixels)) {
    throw Failure("the options make the image " + size_of(pixels).text() +
                  ", but the model takes " + final_size.text() +
                  "; pass that to --crop or --resize");
  }
  return resize(std::move(pixels), final_size, settings);
}

std::vector<double> per_channel(std::vector<double> values, const char* option, size_t channels) {
  if (values.size() == 1) return std::vector<double>(channels, values[0]);
  if (values.size() != channels) {
    throw Failure(format("%s has %zu values, but the input has %s", option, values.size(),
                         counted(channels, "channel").c_str()));
  }
  return values;
}

void normalize(HostArray& pixels, const ImageSettings& settings, bool for_floats) {
  std::vector<double> mean = {0};
  std::vector<double> stddev = {1};
  if (settings.imagenet) {
    mean = {0.485, 0.456, 0.406};
    stddev = {0.229, 0.224, 0.225};
    if (settings.bgr) std::swap(mean[0], mean[2]);
    if (settings.bgr) std::swap(stddev[0], stddev[2]);
  }
  const size_t channels = pixels.shape[2];
  mean = per_channel(settings.mean.empty() ? mean : settings.mean, "--mean", channels);
  stddev = per_channel(settings.stddev.empty() ? stddev : settings.stddev, "--std", channels);
  const double largest_mean = *std::max_element(mean.begin(), mean.end());
  if (for_floats && !settings.scale && largest_mean > 1) {
    throw Failure(
        format("--mean has %g, but pixels are scaled to 0..1 first; add --scale 1 to "
               "keep them at 0..255",
               largest_mean));
  }
  const double scale = settings.scale.value_or(for_floats ? 1.0 / 255 : 1.0);
  const size_t count = pixels.size();
  for (size_t i = 0; i < count; ++i) {
    const float pixel = std::clamp(pixels.get<float>(i), 0.0F, 255.0F);  // Cubics overshoot.
    const double value = (pixel * scale - mean[i % channels]) / stddev[i % channels];
    pixels.set<float>(i, for_floats ? value : std::nearbyint(value));
  }
}

HostArray arrange(HostArray pixels, const std::string& layout) {
  const std::string_view axes = "hwc";
  Shape shape;
  for (const char letter : layout)
    shape.push_back(letter == 'n' ? 1 : pixels.shape[axes.find(letter)]);
  if (layout.ends_with("chw")) {
    const int32_t channels_first[] = {2, 0, 1};
    HostOps ops;
    pixels = ops.read(weft_transpose(ops.scope(), ops.constant(pixels), channels_first, 3));
  }
  pixels.shape = shape;
  return pixels;
}

}  // namespace

void ImageSettings::declare(Options& options) {
  const char* const sizes = "a size such as 256 or 320x240";
  options.group("Image options, in the order that they apply");
  options.flag("--bgr", bgr, "Give the model blue, green, red");
  options.parsed("--resize", "N|WxH", sizes, size_parser(resize),
                 "Resize the shorter side to N, or both sides. Without it, an image is stretched "
                 "to the size that the model fixes");
  options.choice("--interpolation", {"linear", "cubic", "nearest"}, interpolation,
                 "How to resize (default: linear)");
  options.flag("--no-antialias", no_antialias, "Shrink as OpenCV does, not as Pillow does");
  options.parsed("--crop", "N|WxH", sizes, size_parser(crop), "Keep this much of the centre");
  const auto parse_scale = [this](const std::string& text) {
    scale = parse_number(text);
    return scale.has_value();
  };
  options.parsed("--scale", "X", "a number such as 0.5 or 1/255", parse_scale,
                 "Multiply the pixels, which run from 0 to 255 (default: 1/255, or 1 for an "
                 "integer input)");
  options.parsed("--mean", "M[,M,M]", "numbers such as 0.485,0.456,0.406",
                 numbers_parser(mean, true), "Subtract this, in the model's channel order");
  options.parsed("--std", "S[,S,S]", "non-zero numbers such as 0.229,0.224,0.225",
                 numbers_parser(stddev, false), "Divide by this");
  options.choice("--layout", kLayouts, layout, "The input's axes, if its shape leaves them open");
  options.flag("--imagenet", imagenet,
               "ImageNet's usual --resize, --crop, --mean and --std, for those not given");
}

HostArray preprocess(const Image& image, const ImageSettings& settings,
                     const weft_value_info& input) {
  const std::string layout = choose_layout(settings.layout, input);
  const weft_dtype dtype = input.dtype ? input.dtype : WEFT_F32;
  const Size wanted{extent_of('w', layout, input), extent_of('h', layout, input)};
  HostArray pixels =
      fit(to_pixels(image, extent_of('c', layout, input), settings.bgr), wanted, settings);
  normalize(pixels, settings, is_float(dtype));
  pixels = arrange(std::move(pixels), layout);
  // Integers pass through i64, so that convert() refuses those that do not fit.
  return convert(cast(std::move(pixels), is_float(dtype) ? WEFT_F32 : WEFT_I64), dtype);
}

}  // namespace weft::cli
