// EXIF orientation through libexif.
#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <string>

#include "image.h"

namespace weft::image {
namespace {

// From 1 (upright) to 8. A damaged block counts as upright, as it does for image viewers.
uint32_t exif_orientation(std::string_view tiff) {
  const std::string block = std::string(kExifPrefix).append(tiff);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()),
                              static_cast<unsigned>(block.size())),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->size < sizeof(ExifShort)) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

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

}  // namespace weft::image
