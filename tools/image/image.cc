#include "image.h"

#include <stdexcept>
#include <string>

namespace weft::image {
namespace {

constexpr size_t kMaxPixels = size_t{1} << 27;

bool is_pnm(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '7' &&
         std::string_view(" \t\r\n#").find(bytes[2]) != std::string_view::npos;
}

}  // namespace

bool is_png(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }

bool is_jpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8\xFF"); }

std::optional<Image> decode_image(std::string_view bytes) {
  if (is_png(bytes)) return decode_png(bytes);
  if (is_jpeg(bytes)) return decode_jpeg(bytes);
  if (is_pnm(bytes)) return decode_pnm(bytes);
  return std::nullopt;
}

void fail(const std::string& message) { throw std::runtime_error(message); }

std::string size_text(size_t width, size_t height) {
  return std::to_string(width) + "x" + std::to_string(height);
}

Image blank_image(size_t width, size_t height, size_t channels, uint16_t white) {
  if (width == 0 || height == 0 || width > kMaxPixels / height) {
    fail("the image is " + size_text(width, height) + ", and must have between 1 and " +
         std::to_string(kMaxPixels) + " pixels");
  }
  return {width, height, channels, white, std::vector<uint16_t>(width * height * channels)};
}

void unpack_samples(const unsigned char* packed, Image& image) {
  for (uint16_t& sample : image.samples) {
    sample = *packed++;
    if (image.white > 255) sample = sample << 8 | *packed++;
  }
}

}  // namespace weft::image
