#define _POSIX_C_SOURCE 200809L
#include "images.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "picture.h"

void die(const char* subject, const char* problem) {
  fprintf(stderr, "%s: %s\n", subject, problem);
  exit(1);
}

void check(weft_error* error) {
  if (error) die("fine_tune", weft_error_message(error));
}

void* resized_block(void* block, size_t bytes) {
  void* result = realloc(block, bytes);
  if (!result) die("fine_tune", "out of memory");
  return result;
}

/* NULL for a file in neither format. */
static weft_tensor* read_image(weft_scope* s, const char* path, const int64_t* wanted) {
  const Picture picture = decode_picture(path, (size_t)wanted[2]);
  if (!picture.samples) {
    fprintf(stderr, "%s: passed over, since it is neither PNG nor JPEG\n", path);
    return NULL;
  }
  weft_resize_options options;
  weft_resize_options_init(&options, sizeof options);
  options.antialias = 1;
  const int64_t shape[] = {picture.height, picture.width, wanted[2]};
  const size_t bytes = (size_t)(shape[0] * shape[1] * shape[2]);
  weft_tensor* whole = weft_constant(s, WEFT_U8, shape, 3, NULL, picture.samples, bytes);
  weft_tensor* image = weft_tensor_retain(weft_resize(s, whole, wanted, 3, &options));
  check(weft_scope_error(s));
  weft_scope_reset(s);
  free(picture.samples);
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
