#include "picture.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
/* libjpeg's header needs <stdio.h> before it. */
#include <jpeglib.h>
#include <png.h>

#include "images.h"

enum { MAX_PIXELS = 1 << 27, EXIF_MARKER = JPEG_APP0 + 1, ORIENTATION_TAG = 0x112 };

static Picture new_picture(const char* path, unsigned height, unsigned width, size_t channels) {
  if ((uint64_t)height * width > MAX_PIXELS) die(path, "the image is too large");
  return (Picture){resized_block(NULL, channels * height * width), height, width, 1};
}

/* A number in a TIFF structure, or 0 past its end. */
static uint32_t number_at(const unsigned char* tiff, size_t size, uint64_t offset, size_t bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < bytes && offset + bytes <= size; ++i) {
    value = value << 8 | tiff[offset + (tiff[0] == 'M' ? i : bytes - 1 - i)];
  }
  return value;
}

static unsigned exif_orientation(const unsigned char* tiff, size_t size) {
  const uint64_t directory = number_at(tiff, size, 4, 4);
  for (uint64_t i = 0; i < number_at(tiff, size, directory, 2); ++i) {
    const uint64_t tag = directory + 2 + 12 * i;
    if (number_at(tiff, size, tag, 2) == ORIENTATION_TAG) return number_at(tiff, size, tag + 8, 2);
  }
  return 1;
}

static void die_of_png(png_structp png, const char* message) {
  die(png_get_error_ptr(png), message);
}

static Picture decode_png(char* path, FILE* file) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, path, die_of_png, NULL);
  png_infop info = png_create_info_struct(png);
  if (!info) die(path, "out of memory");
  png_init_io(png, file);
  png_read_info(png, info);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  Picture picture =
      new_picture(path, png_get_image_height(png, info), png_get_image_width(png, info), 3);
  for (int passes = png_set_interlace_handling(png); passes > 0; --passes) {
    for (size_t y = 0; y < picture.height; ++y) {
      png_read_row(png, picture.samples + y * picture.width * 3, NULL);
    }
  }
  png_read_end(png, info);
  png_uint_32 size = 0;
  png_bytep tiff = NULL;
  if (png_get_eXIf_1(png, info, &size, &tiff)) picture.orientation = exif_orientation(tiff, size);
  png_destroy_read_struct(&png, &info, NULL);
  return picture;
}

static void die_of_jpeg(j_common_ptr decoder) {
  char message[JMSG_LENGTH_MAX];
  decoder->err->format_message(decoder, message);
  die(decoder->client_data, message);
}

/* Files with Adobe's marker store 255 for no ink, and others store 0. */
static void cmyk_to_rgb(const Picture* picture, int is_adobe) {
  const int flip = is_adobe ? 0 : 255;
  unsigned char* samples = picture->samples;
  for (size_t i = 0; i < (size_t)picture->height * picture->width * 3; ++i) {
    const unsigned char* inks = samples + i / 3 * 4;
    samples[i] = (unsigned char)(((inks[i % 3] ^ flip) * (inks[3] ^ flip) + 127) / 255);
  }
}

static Picture decode_jpeg(char* path, FILE* file) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = path};
  /* The second is called for warnings, such as that of a file that ends early. */
  errors.error_exit = errors.output_message = die_of_jpeg;
  jpeg_create_decompress(&decoder);
  jpeg_stdio_src(&decoder, file);
  jpeg_save_markers(&decoder, EXIF_MARKER, 0xffff);
  jpeg_read_header(&decoder, TRUE);
  const size_t channels = decoder.out_color_space == JCS_CMYK ? 4 : 3;
  if (channels == 3) decoder.out_color_space = JCS_RGB;
  Picture picture = new_picture(path, decoder.image_height, decoder.image_width, channels);
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height) {
    unsigned char* row = picture.samples + channels * decoder.output_scanline * picture.width;
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  if (channels == 4) cmyk_to_rgb(&picture, decoder.saw_Adobe_marker);
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next) {
    if (marker->data_length < 6 || memcmp(marker->data, "Exif\0", 6) != 0) continue;
    picture.orientation = exif_orientation(marker->data + 6, marker->data_length - 6);
    break;
  }
  jpeg_destroy_decompress(&decoder);
  return picture;
}

Picture decode_picture(char* path, int channels) {
  FILE* file = fopen(path, "rb");
  if (!file) die(path, strerror(errno));
  unsigned char start[3] = {0};
  const int is_long = fread(start, 1, sizeof start, file) == sizeof start;
  if (fseek(file, 0, SEEK_SET) != 0) die(path, strerror(errno));
  Picture picture = {0};
  if (is_long && memcmp(start, "\x89PN", 3) == 0) picture = decode_png(path, file);
  if (is_long && memcmp(start, "\xff\xd8\xff", 3) == 0) picture = decode_jpeg(path, file);
  fclose(file);
  for (size_t i = 0; channels == 1 && i < (size_t)picture.height * picture.width; ++i) {
    const unsigned char* rgb = picture.samples + 3 * i;
    picture.samples[i] = (unsigned char)((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
  }
  return picture;
}
