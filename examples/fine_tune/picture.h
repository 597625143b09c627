/* Decodes a PNG or JPEG file as `weft run` does, so that a model trains on the pixels that it will
 * be given: alpha is dropped, gamma is ignored, and grey is BT.601 luma. */
#ifndef WEFT_EXAMPLE_PICTURE_H_
#define WEFT_EXAMPLE_PICTURE_H_

typedef struct {
  unsigned char* samples; /* [height, width, channels], to free; NULL for any other format */
  unsigned height;
  unsigned width;
  unsigned orientation; /* EXIF's, from 1 to 8; any other value means upright */
} Picture;

/* `channels` is 1 or 3. A damaged file ends the program. */
Picture decode_picture(char* path, int channels);

#endif
