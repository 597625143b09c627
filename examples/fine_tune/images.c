#define _POSIX_C_SOURCE 200809L
#include "images.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
/* libjpeg's header needs <stdio.h> before it. */
#include <jpeglib.h>
#include <png.h>

enum { MAX_PIXELS = 1 << 27 };

void die(const char* subject, const char* problem) {
  fprintf(stderr, "%s: %s\n", subject, problem);
  exit(1);
}

void check(weft_error* error) {
  if (error) die("fine_tune", weft_error_message(error));
}

static void* resized_block(void* block, size_t bytes) {
  void* result = realloc(block, bytes);
  if (!result) die("fine_tune", "out of memory");
  return result;
}

/* Sets the height and the width in `shape`, whose channels are given. */
static unsigned char* new_pixels(const char* path, unsigned height, unsigned width,
                                 int64_t* shape) {
  if ((uint64_t)height * width > MAX_PIXELS) die(path, "the image is too large");
  shape[0] = height;
  shape[1] = width;
  return resized_block(NULL, (size_t)(shape[0] * shape[1] * shape[2]));
}

static unsigned char* decode_png(const char* path, FILE* file, int64_t* shape) {
  png_image image = {.version = PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_stdio(&image, file)) die(path, image.message);
  image.format = shape[2] == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  unsigned char* pixels = new_pixels(path, image.height, image.width, shape);
  const png_color white = {255, 255, 255};
  if (!png_image_finish_read(&image, &white, pixels, 0, NULL)) die(path, image.message);
  return pixels;
}

static void die_of_jpeg(j_common_ptr decoder) {
  char message[JMSG_LENGTH_MAX];
  decoder->err->format_message(decoder, message);
  die(decoder->client_data, message);
}

static unsigned char* decode_jpeg(char* path, FILE* file, int64_t* shape) {
  struct jpeg_error_mgr errors;
  struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors), .client_data = path};
  /* The second is called for warnings, such as that of a file that ends early. */
  errors.error_exit = errors.output_message = die_of_jpeg;
  jpeg_create_decompress(&decoder);
  jpeg_stdio_src(&decoder, file);
  jpeg_read_header(&decoder, TRUE);
  decoder.out_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
  unsigned char* pixels = new_pixels(path, decoder.image_height, decoder.image_width, shape);
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height) {
    unsigned char* row = pixels + decoder.output_scanline * shape[1] * shape[2];
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  jpeg_destroy_decompress(&decoder);
  return pixels;
}

/* NULL for a file in neither format. */
static weft_tensor* read_image(weft_scope* s, char* path, const int64_t* wanted) {
  FILE* file = fopen(path, "rb");
  if (!file) die(path, strerror(errno));
  unsigned char start[3] = {0};
  const int is_long = fread(start, 1, sizeof start, file) == sizeof start;
  if (fseek(file, 0, SEEK_SET) != 0) die(path, strerror(errno));
  int64_t shape[] = {0, 0, wanted[2]};
  unsigned char* pixels = NULL;
  if (is_long && memcmp(start, "\x89PN", 3) == 0) pixels = decode_png(path, file, shape);
  if (is_long && memcmp(start, "\xff\xd8\xff", 3) == 0) pixels = decode_jpeg(path, file, shape);
  fclose(file);
  if (!pixels) return NULL;

  weft_resize_options options;
  weft_resize_options_init(&options, sizeof options);
  options.antialias = 1;
  const size_t bytes = (size_t)(shape[0] * shape[1] * shape[2]);
  weft_tensor* whole = weft_constant(s, WEFT_U8, shape, 3, NULL, pixels, bytes);
  weft_tensor* image = weft_tensor_retain(weft_resize(s, whole, wanted, 3, &options));
  check(weft_scope_error(s));
  weft_scope_reset(s);
  free(pixels);
  return image;
}

/* The paths of the visible subfolders, or else files, in order and with NULL after the last. */
static char** list_folder(const char* folder, int wants_folders) {
  struct dirent** entries;
  const int count = scandir(folder, &entries, NULL, alphasort);
  if (count < 0) die(folder, strerror(errno));
  char** paths = resized_block(NULL, (size_t)(count + 1) * sizeof *paths);
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const size_t bytes = strlen(folder) + strlen(entries[i]->d_name) + 2;
    char* path = resized_block(NULL, bytes);
    snprintf(path, bytes, "%s/%s", folder, entries[i]->d_name);
    struct stat status;
    if (entries[i]->d_name[0] != '.' && stat(path, &status) == 0 &&
        (wants_folders ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode))) {
      paths[kept++] = path;
    } else {
      free(path);
    }
    free(entries[i]);
  }
  free(entries);
  paths[kept] = NULL;
  return paths;
}

Images read_images(weft_context* context, const char* folder, const int64_t shape[3]) {
  weft_scope* s;
  check(weft_scope_create(context, &s));
  Images images = {.class_names = list_folder(folder, 1)};
  for (char** name = images.class_names; *name; ++name, ++images.class_count) {
    const int first = images.sample_count;
    char** paths = list_folder(*name, 0);
    for (char** path = paths; *path; free(*path++)) {
      const Sample sample = {read_image(s, *path, shape), images.class_count};
      if (!sample.pixels) continue;
      images.samples =
          resized_block(images.samples, (size_t)(images.sample_count + 1) * sizeof sample);
      images.samples[images.sample_count++] = sample;
    }
    free(paths);
    if (images.sample_count == first) die(*name, "it holds no PNG or JPEG image");
    const char* last_part = strrchr(*name, '/') + 1;
    memmove(*name, last_part, strlen(last_part) + 1);
  }
  if (images.class_count < 2) die(folder, "it needs a subfolder for each of two or more classes");
  weft_scope_release(s);
  return images;
}

void free_images(Images* images) {
  for (int i = 0; i < images->sample_count; ++i) weft_tensor_release(images->samples[i].pixels);
  for (int i = 0; i < images->class_count; ++i) free(images->class_names[i]);
  free(images->samples);
  free(images->class_names);
}
