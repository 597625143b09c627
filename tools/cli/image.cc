#include "image.h"

#include <algorithm>

#include "errors.h"
#include "text.h"

namespace weft::cli {
namespace {

constexpr size_t kMaxPixels = size_t{1} << 27;

bool is_pnm(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '7' &&
         std::string_view(" \t\r\n#").find(bytes[2]) != std::string_view::npos;
}

// From 1 (upright) to 8. A damaged block counts as upright, as it does for image viewers.
uint32_t exif_orientation(std::string_view tiff) {
  const bool big_endian = tiff.starts_with("MM");
  const auto number_at = [&](uint64_t offset, size_t bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= tiff.size(); ++i) {
      value = value << 8 | (tiff[offset + (big_endian ? i : bytes - 1 - i)] & 0xFF);
    }
    return value;
  };
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint64_t kEntryBytes = 12;
  const uint64_t directory = number_at(4, 4);
  for (uint32_t i = 0; i < number_at(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (number_at(entry, 2) == kOrientationTag) return number_at(entry + 8, 2);
  }
  return 1;
}

}  // namespace

std::optional<Image> decode_image(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes);
  if (bytes.starts_with("\xFF\xD8\xFF")) return decode_jpeg(bytes);
  if (is_pnm(bytes)) return decode_pnm(bytes);
  return std::nullopt;
}

Image blank_image(size_t width, size_t height, size_t channels, uint16_t white) {
  if (width == 0 || height == 0 || width > kMaxPixels / height) {
    throw Failure(format("the image is %zux%zu, and must have between 1 and %zu pixels", width,
                         height, kMaxPixels));
  }
  return {width, height, channels, white, std::vector<uint16_t>(width * height * channels)};
}

void unpack_samples(const unsigned char* packed, Image& image) {
  for (uint16_t& sample : image.samples) {
    sample = *packed++;
    if (image.white > 255) sample = sample << 8 | *packed++;
  }
}

Image apply_exif_orientation(Image image, std::string_view tiff) {
  const uint32_t orientation = exif_orientation(tiff);
  if (orientation < 2 || orientation > 8) return image;
  // The stored image is mirrored as these say, and then transposed.
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool transpose = orientation >= 5;

  Image upright = image;
  if (transpose) std::swap(upright.width, upright.height);
  for (size_t row = 0; row < image.height; ++row) {
    for (size_t column = 0; column < image.width; ++column) {
      const size_t y = mirror_y ? image.height - 1 - row : row;
      const size_t x = mirror_x ? image.width - 1 - column : column;
      const size_t pixel = transpose ? x * upright.width + y : y * upright.width + x;
      std::copy_n(&image.samples[(row * image.width + column) * image.channels], image.channels,
                  &upright.samples[pixel * image.channels]);
    }
  }
  return upright;
}

}  // namespace weft::cli
