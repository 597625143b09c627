/* A face detector as one model, from a camera's frame to boxes. The network is UltraFace's
 * version-RFB-320.onnx, which gives scores [1,N,2] and corners [1,N,4] from 0 to 1. Prints a line
 * for each raw RGB frame on standard input, with each face's left, top, right and bottom.
 *   ffmpeg -i /dev/video0 -s 640x480 -pix_fmt rgb24 -f rawvideo - | detect model.onnx 640 480 */
#include "check.h"

static weft_tensor* slice(weft_scope* s, const weft_tensor* x, int32_t axis, int64_t index) {
  return weft_slice(s, x, &axis, &index, (int64_t[]){index + 1}, NULL, 1);
}

static weft_model* make_detector(weft_context* context, weft_model* network, const int64_t* frame) {
  weft_scope* s;
  check(weft_scope_create(context, &s));
  weft_frame_options options;
  weft_frame_options_init(&options, sizeof options);
  for (int i = 0; i < 3; ++i) {
    options.mean[i] = 127;
    options.deviation[i] = 128;
  }
  weft_tensor* x = weft_input(s, "frame", WEFT_U8, frame, NULL, 3);
  x = weft_frame_to_input(s, &x, 1, 240, 320, &options);
  weft_tensor* found[2];
  weft_model_apply(s, network, &x, 1, found, 2);

  /* At most 100 faces, which overlap by less than 0.3 and score more than 0.7. */
  weft_tensor* faces = weft_transpose(s, slice(s, found[0], 2, 1), (int32_t[]){0, 2, 1}, 3);
  weft_tensor* inputs[] = {found[1], faces, weft_scalar(s, WEFT_I64, 100),
                           weft_scalar(s, WEFT_F32, 0.3), weft_scalar(s, WEFT_F32, 0.7)};
  weft_tensor* kept; /* a row of (image, class, box) for each */
  weft_call(s, "NonMaxSuppression", inputs, 5, NULL, 0, &kept, 1);

  const float size[] = {(float)frame[1], (float)frame[0], (float)frame[1], (float)frame[0]};
  weft_tensor* boxes = weft_binary(s, WEFT_MUL, weft_gather(s, found[1], slice(s, kept, 1, 2), 1),
                                   weft_constant(s, WEFT_F32, (int64_t[]){4}, 1, NULL, size, 16));
  weft_model* detector;
  check(weft_model_compile(s, &boxes, NULL, 1, NULL, &detector));
  weft_scope_release(s);
  return detector;
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: detect MODEL.onnx WIDTH HEIGHT <FRAMES\n");
    return 2;
  }
  const int64_t shape[] = {atoi(argv[3]), atoi(argv[2]), 3};
  weft_context* context;
  weft_model* network;
  check(weft_context_create(NULL, &context));
  check(weft_model_load(context, argv[1], NULL, &network));
  weft_model* detector = make_detector(context, network, shape);

  weft_tensor* frame;
  void* pixels;
  check(weft_tensor_create(context, WEFT_U8, shape, 3, NULL, 0, &frame));
  for (;;) {
    check(weft_tensor_map(frame, WEFT_ACCESS_READ_WRITE, &pixels, NULL));
    const size_t frames = fread(pixels, weft_tensor_byte_size(frame), 1, stdin);
    check(weft_tensor_unmap(frame, pixels));
    if (frames == 0) break;
    weft_tensor* boxes;
    float corners[400];
    check(weft_model_run(detector, &frame, 1, &boxes, 1));
    check(weft_tensor_read(boxes, corners, weft_tensor_byte_size(boxes)));
    for (int i = 0; i < weft_tensor_element_count(boxes); ++i) {
      printf("%s%.0f", i == 0 ? "" : i % 4 == 0 ? "; " : " ", corners[i]);
    }
    putchar('\n');
    weft_tensor_release(boxes);
  }

  weft_tensor_release(frame);
  weft_model_release(detector);
  weft_model_release(network);
  weft_context_release(context);
  return 0;
}
