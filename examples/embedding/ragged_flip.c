/* Flips images of different sizes in one call, each in its own way, on OpenCL or another device.
 *   ragged_flip [DEVICE [CACHE_FOLDER]] */
#include "check.h"

enum { COUNT = 3 };

int main(int argc, char** argv) {
  weft_context_options options;
  weft_context_options_init(&options, sizeof options);
  options.device = argc > 1 ? argv[1] : "opencl";
  options.cache_folder = argc > 2 ? argv[2] : NULL;
  weft_context* context;
  check(weft_context_create(&options, &context));

  const uint8_t pixels[6] = {1, 2, 3, 4, 5, 6};
  const int64_t shapes[COUNT][3] = {{2, 3, 1}, {3, 1, 2}, {2, 2, 1}};
  weft_tensor* images[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    const size_t bytes = (size_t)(shapes[i][0] * shapes[i][1] * shapes[i][2]);
    check(weft_tensor_create(context, WEFT_U8, shapes[i], 3, pixels, bytes, &images[i]));
  }

  const int32_t horizontal[COUNT] = {1, 0, 1};
  const int32_t vertical[COUNT] = {0, 1, 1};
  weft_batch *batch, *flipped;
  check(weft_batch_create(context, images, COUNT, "HWC", &batch));
  check(weft_batch_flip(batch, horizontal, COUNT, vertical, COUNT, NULL, 0, &flipped));

  for (size_t i = 0; i < COUNT; ++i) {
    weft_string* text;
    check(weft_tensor_format(weft_batch_sample(flipped, i), 0, &text));
    puts(weft_string_data(text));
    weft_string_release(text);
    weft_tensor_release(images[i]);
  }
  weft_batch_release(flipped);
  weft_batch_release(batch);
  weft_context_release(context);
  return 0;
}
