// PGM and PPM: "P5" or "P6", then width, height and the value of white as text, then the samples.
// In "P2" and "P3" the samples are text too.
#include <algorithm>
#include <charconv>

#include "image.h"

namespace weft::image {
namespace {

void skip(std::string_view& rest, size_t count) {
  rest.remove_prefix(std::min(count, rest.size()));
}

void skip_comment(std::string_view& rest) {
  if (rest.starts_with('#')) skip(rest, rest.find_first_of("\r\n"));
}

size_t take_number(std::string_view& rest, const char* role, size_t maximum) {
  do {
    skip_comment(rest);
    skip(rest, rest.find_first_not_of(" \t\r\n\v\f"));
  } while (rest.starts_with('#'));
  if (rest.empty()) fail("the PPM or PGM image is cut short");
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n\v\f#"));
  size_t number = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || stop != end || number > maximum) {
    std::string shown(word.substr(0, 20));
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    fail("the PPM or PGM image has '" + shown + "' for " + role);
  }
  skip(rest, word.size());
  return number;
}

}  // namespace

Image decode_pnm(std::string_view bytes) {
  const char kind = bytes[1];
  const bool is_text = kind == '2' || kind == '3';
  if (!is_text && kind != '5' && kind != '6') {
    fail("it is a PBM or PAM image; convert it to PNG, JPEG, PPM or PGM");
  }
  const size_t channels = kind == '3' || kind == '6' ? 3 : 1;
  skip(bytes, 2);
  const size_t width = take_number(bytes, "its width", INT32_MAX);
  const size_t height = take_number(bytes, "its height", INT32_MAX);
  const auto white = static_cast<uint16_t>(take_number(bytes, "its largest value", UINT16_MAX));
  if (white == 0) fail("the PPM or PGM image has 0 for its largest value");
  skip_comment(bytes);

  const size_t pixel_bytes = channels * (white > 255 && !is_text ? 2 : 1);
  const uint64_t pixels = uint64_t{width} * height;
  if (bytes.empty() || (bytes.size() - 1) / pixel_bytes < pixels) {
    fail("the PPM or PGM image is cut short: it should be " + size_text(width, height));
  }
  // One space ends the header. It is CRLF only if the file's length says so: a sample may be LF.
  skip(bytes, bytes.starts_with("\r\n") && bytes.size() == pixels * pixel_bytes + 2 ? 2 : 1);

  Image image = blank_image(width, height, channels, white);
  if (is_text) {
    for (uint16_t& sample : image.samples) sample = take_number(bytes, "a sample", white);
    return image;
  }
  unpack_samples(reinterpret_cast<const unsigned char*>(bytes.data()), image);
  if (*std::max_element(image.samples.begin(), image.samples.end()) > white) {
    fail("the PPM or PGM image has a sample above its largest value, " + std::to_string(white));
  }
  return image;
}

}  // namespace weft::image
