// Hands the C program what the weft command's decoders give.
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include "tools/image/image.h"

extern "C" {
#include "images.h"
#include "picture.h"
}

namespace {

Picture to_picture(const weft::image::Image& image, size_t channels) {
  const size_t pixels = image.height * image.width;
  auto* samples = static_cast<unsigned char*>(resized_block(nullptr, pixels * channels));
  for (size_t i = 0; i < pixels; ++i) {
    const auto colour = [&](size_t c) {
      const int stored = image.samples[i * image.channels + (image.channels >= 3 ? c : 0)];
      return static_cast<unsigned char>((stored * 255 + image.white / 2) / image.white);
    };
    if (channels == 1) {
      const int luma = (299 * colour(0) + 587 * colour(1) + 114 * colour(2) + 500) / 1000;
      samples[i] = static_cast<unsigned char>(luma);
    } else {
      for (size_t c = 0; c < channels; ++c) samples[i * channels + c] = colour(c);
    }
  }
  return {samples, static_cast<unsigned>(image.height), static_cast<unsigned>(image.width)};
}

}  // namespace

Picture decode_picture(const char* path, size_t channels) {
  try {
    std::ifstream file(path, std::ios::binary);
    if (!file) die(path, std::strerror(errno));
    std::string bytes(4, '\0');
    file.read(bytes.data(), std::ssize(bytes));
    const bool is_png = weft::image::is_png(bytes);
    if (!is_png && !weft::image::is_jpeg(bytes)) return {};
    bytes.append(std::istreambuf_iterator<char>(file), {});
    return to_picture(is_png ? weft::image::decode_png(bytes) : weft::image::decode_jpeg(bytes),
                      channels);
  } catch (const std::exception& error) {
    die(path, error.what());
  }
  return {};
}
