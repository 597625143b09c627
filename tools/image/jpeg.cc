// JPEG through libjpeg-turbo. Errors leave it by longjmp, so the function that calls setjmp keeps
// all that has a destructor in the decoder, outside its own frame.
#include <csetjmp>
#include <cstdio>
#include <string>

// jpeglib.h needs <cstdio> before it, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "image.h"

namespace weft::image {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  Image decode() {
    if (!try_to_decode()) fail(std::string("cannot decode the JPEG image: ") + message_);
    return apply_exif_orientation(std::move(image_), exif());
  }

 private:
  static void on_error(j_common_ptr jpeg) {
    auto* self = static_cast<JpegDecoder*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, self->message_);
    std::longjmp(self->jump_, 1);
  }

  // After most warnings libjpeg makes up the pixels that it could not read.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                             code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !is_harmless) on_error(jpeg);
  }

  bool try_to_decode() {
    if (setjmp(jump_)) return false;
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
    jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
    jpeg_read_header(&jpeg_, TRUE);
    if (jpeg_.out_color_space != JCS_GRAYSCALE && jpeg_.out_color_space != JCS_CMYK) {
      jpeg_.out_color_space = JCS_RGB;
    }
    allocate();
    jpeg_start_decompress(&jpeg_);
    for (size_t y = 0; y < image_.height; ++y) {
      JSAMPROW row = row_.data();
      jpeg_read_scanlines(&jpeg_, &row, 1);
      store_row(&image_.samples[y * image_.width * image_.channels]);
    }
    return true;
  }

  void allocate() {
    const size_t channels = jpeg_.out_color_space == JCS_GRAYSCALE ? 1 : 3;
    image_ = blank_image(jpeg_.image_width, jpeg_.image_height, channels, 255);
    row_.resize(image_.width * (jpeg_.out_color_space == JCS_CMYK ? 4 : channels));
  }

  void store_row(uint16_t* samples) const {
    if (jpeg_.out_color_space != JCS_CMYK) {
      std::copy(row_.begin(), row_.end(), samples);
      return;
    }
    // Files with Adobe's marker store 255 for no ink, and others store 0.
    const auto light = [&](size_t i) { return jpeg_.saw_Adobe_marker ? row_[i] : 255 - row_[i]; };
    for (size_t pixel = 0; pixel < row_.size(); pixel += 4) {
      for (size_t c = 0; c < 3; ++c) *samples++ = (light(pixel + c) * light(pixel + 3) + 127) / 255;
    }
  }

  std::string_view exif() const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(kExifPrefix)) return data.substr(kExifPrefix.size());
    }
    return {};
  }

  std::string_view bytes_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_;
  char message_[JMSG_LENGTH_MAX] = "";
  Image image_;
  std::vector<JSAMPLE> row_;
};

}  // namespace

Image decode_jpeg(std::string_view bytes) { return JpegDecoder(bytes).decode(); }

}  // namespace weft::image
