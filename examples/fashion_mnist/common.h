/* What the two Fashion-MNIST programs share. */
#ifndef WEFT_EXAMPLE_COMMON_H_
#define WEFT_EXAMPLE_COMMON_H_

#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <weft/weft.h>
#include <zlib.h>

enum { TRAIN_IMAGES = 60000, TEST_IMAGES = 10000, SIDE = 28, PIXELS = SIDE * SIDE, CLASSES = 10 };

static void check(weft_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", weft_error_message(error));
  exit(1);
}

/* An IDX file is a header of `header_bytes`, then one byte for each pixel or label. */
static void read_idx(const char* path, int header_bytes, unsigned char* data, int bytes) {
  unsigned char header[16];
  gzFile file = gzopen(path, "rb");
  if (!file || gzread(file, header, header_bytes) != header_bytes ||
      gzread(file, data, bytes) != bytes || gzgetc(file) != -1 || gzclose(file) != Z_OK) {
    fprintf(stderr, "cannot read Fashion-MNIST's data from %s\n", path);
    exit(1);
  }
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int best_class(const float* scores) {
  int best = 0;
  for (int i = 1; i < CLASSES; ++i) best = scores[i] > scores[best] ? i : best;
  return best;
}

#endif
