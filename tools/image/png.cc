// PNG through libpng. It reports errors by longjmp, so the functions that call setjmp keep all that
// has a destructor in the decoder, outside their own frames.
#include <png.h>

#include <cstdio>
#include <new>

#include "image.h"

namespace weft::image {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {}
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Image decode() {
    if (!info_) throw std::bad_alloc();
    if (!try_to_decode()) fail(std::string("the PNG image is damaged: ") + message_);
    unpack_samples(packed_.data(), image_);
    return apply_exif_orientation(std::move(image_), exif());
  }

 private:
  static void on_error(png_structp png, const char* message) {
    auto* self = static_cast<PngDecoder*>(png_get_error_ptr(png));
    std::snprintf(self->message_, sizeof self->message_, "%s", message);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp, const char*) {}

  static void on_read(png_structp png, png_bytep data, size_t count) {
    std::string_view& rest = static_cast<PngDecoder*>(png_get_io_ptr(png))->rest_;
    if (rest.size() < count) png_error(png, "the file is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(data), count));
  }

  bool try_to_decode() {
    if (setjmp(png_jmpbuf(png_))) return false;
    png_set_read_fn(png_, this, on_read);
    png_read_info(png_, info_);
    png_set_expand(png_);  // palettes to RGB, few bits to 8, a transparent colour to alpha
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    allocate();
    png_read_image(png_, rows_.data());
    png_read_end(png_, info_);
    return true;
  }

  void allocate() {
    image_ = blank_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_),
                         png_get_channels(png_, info_),
                         png_get_bit_depth(png_, info_) == 16 ? 65535 : 255);
    const size_t row_bytes = png_get_rowbytes(png_, info_);
    packed_.resize(image_.height * row_bytes);
    for (size_t row = 0; row < image_.height; ++row) rows_.push_back(&packed_[row * row_bytes]);
  }

  std::string_view exif() const {
    png_uint_32 bytes = 0;
    png_bytep tiff = nullptr;
    png_get_eXIf_1(png_, info_, &bytes, &tiff);
    return {reinterpret_cast<const char*>(tiff), bytes};
  }

  std::string_view rest_;
  char message_[200] = "";
  png_structp png_;
  png_infop info_;
  Image image_;
  std::vector<png_byte> packed_;
  std::vector<png_bytep> rows_;
};

}  // namespace

Image decode_png(std::string_view bytes) { return PngDecoder(bytes).decode(); }

}  // namespace weft::image
