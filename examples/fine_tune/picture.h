/* Decodes a PNG or JPEG file as `weft run` does, so that a model trains on the pixels that it will
 * be given: it is turned upright, alpha is dropped, gamma is ignored, and grey is BT.601 luma. */
#ifndef WEFT_EXAMPLE_PICTURE_H_
#define WEFT_EXAMPLE_PICTURE_H_

#include <stddef.h>

typedef struct {
  unsigned char* samples; /* [height, width, channels], to free; NULL for any other format */
  unsigned height;
  unsigned width;
} Picture;

/* `channels` is 1 or 3. A damaged file ends the program. */
Picture decode_picture(const char* path, size_t channels);

#endif
