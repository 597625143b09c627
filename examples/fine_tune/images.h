/* Reads a folder of PNG and JPEG images, with one subfolder for each class. */
#ifndef WEFT_EXAMPLE_IMAGES_H_
#define WEFT_EXAMPLE_IMAGES_H_

#include <weft/weft.h>

typedef struct {
  weft_tensor* pixels; /* u8 [height, width, channels] */
  int32_t label;
} Sample;

/* Classes, and the samples of each, are in the order of their names. */
typedef struct {
  char** class_names;
  int class_count;
  Sample* samples;
  int sample_count;
} Images;

/* Each image is resized to `shape`: height, width, and 1 or 3 channels. Hidden files are passed
 * over, and so, with a note, are those of other formats. */
Images read_images(weft_context* context, const char* folder, const int64_t shape[3]);
void free_images(Images* images);

/* On a failure these print a message and end the program. */
void die(const char* subject, const char* problem);
void check(weft_error* error);
void* resized_block(void* block, size_t bytes);

#endif
