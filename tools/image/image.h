// Images from PNG, JPEG, PPM and PGM files, which are told apart by their content. The weft command
// and examples/fine_tune share these decoders. A damaged image throws std::runtime_error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::image {

// Upright, with samples as they are stored: no gamma or colour profile is applied.
struct Image {
  size_t width = 0;
  size_t height = 0;
  size_t channels = 0;  // grey, grey and alpha, RGB, or RGB and alpha
  uint16_t white = 255;
  std::vector<uint16_t> samples;  // [height, width, channels]
};

// Nothing if the bytes are in none of the formats.
std::optional<Image> decode_image(std::string_view bytes);

// The first four bytes suffice.
bool is_png(std::string_view bytes);
bool is_jpeg(std::string_view bytes);

Image decode_png(std::string_view bytes);
Image decode_jpeg(std::string_view bytes);
Image decode_pnm(std::string_view bytes);

// For the decoders:

// What precedes the TIFF structure of an EXIF block in a JPEG file.
inline constexpr std::string_view kExifPrefix("Exif\0\0", 6);

[[noreturn]] void fail(const std::string& message);
// "640x480"
std::string size_text(size_t width, size_t height);
// Fails if there are no pixels, or too many.
Image blank_image(size_t width, size_t height, size_t channels, uint16_t white);
// Fills the image from samples of one byte, or of two big-endian ones if white is above 255.
void unpack_samples(const unsigned char* packed, Image& image);
// Turns and mirrors the image as the TIFF structure in an EXIF block says, if it says so.
Image apply_exif_orientation(Image image, std::string_view tiff);

}  // namespace weft::image
