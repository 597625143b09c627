/* A camera loop: frames are read where they lie, and the preprocessing is compiled into the model.
 * Prints the class of each raw frame on standard input, for a network on [N,C,H,W] from 0 to 1.
 *   ffmpeg -i /dev/video0 -s 640x480 -pix_fmt gray -f rawvideo - | camera model.onnx 640 480 */
#include "check.h"

/* Makes a model from bytes [rows,columns,C] to the index of the best score. */
static weft_model* with_preprocessing(weft_context* context, weft_model* network,
                                      const int64_t nchw[4], const int64_t frame[3]) {
  weft_scope* s;
  check(weft_scope_create(context, &s));
  weft_tensor* x = weft_input(s, "frame", WEFT_U8, frame, NULL, 3);
  weft_frame_options options;
  weft_frame_options_init(&options, sizeof options);
  options.format = options.channels = frame[2] == 1 ? WEFT_PIXELS_GRAY : WEFT_PIXELS_RGB;
  x = weft_frame_to_input(s, &x, 1, nchw[2], nchw[3], &options);
  weft_tensor* scores;
  weft_model_apply(s, network, &x, 1, &scores, 1);
  weft_tensor* best = weft_arg_reduce(s, WEFT_REDUCE_MAX, scores, 1, 0);
  weft_model* model;
  check(weft_model_compile(s, &best, NULL, 1, NULL, &model));
  weft_scope_release(s);
  return model;
}

/* Stands for a camera's driver, which starts each row `pitch` bytes after the last. */
static int capture(uint8_t* pixels, const int64_t frame[3], int64_t pitch) {
  for (int64_t row = 0; row < frame[0]; ++row) {
    if (fread(pixels + row * pitch, (size_t)(frame[1] * frame[2]), 1, stdin) != 1) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: camera MODEL.onnx WIDTH HEIGHT <FRAMES\n");
    return 2;
  }
  weft_context* context;
  weft_model* network;
  weft_value_info input = {.struct_size = sizeof input};
  check(weft_context_create(NULL, &context));
  check(weft_model_load(context, argv[1], NULL, &network));
  check(weft_model_input_info(network, 0, &input));
  const int64_t shape[3] = {atoi(argv[3]), atoi(argv[2]), input.shape[1]};
  weft_model* model = with_preprocessing(context, network, input.shape, shape);

  const int64_t pitch = (shape[1] * shape[2] + 63) / 64 * 64;
  const size_t bytes = (size_t)(shape[0] * pitch);
  uint8_t* pixels = calloc(bytes, 1);
  weft_wrap_options options;
  weft_wrap_options_init(&options, sizeof options);
  options.read_only = 1;
  options.byte_strides = (const int64_t[]){pitch, shape[2], 1};
  options.release = free;
  options.release_data = pixels;
  int64_t best;
  weft_tensor *frame, *answer;
  weft_session* session;
  check(weft_tensor_wrap(context, WEFT_U8, shape, 3, pixels, bytes, &options, &frame));
  check(weft_tensor_wrap(context, WEFT_I64, (const int64_t[]){1}, 1, &best, sizeof best, NULL,
                         &answer));
  check(weft_session_create(model, &session));

  while (capture(pixels, shape, pitch)) {
    check(weft_session_run_into(session, &frame, 1, &answer, 1));
    printf("%d\n", (int)best);
  }

  weft_session_release(session);
  weft_tensor_release(answer);
  weft_tensor_release(frame);
  weft_model_release(model);
  weft_model_release(network);
  weft_context_release(context);
  return 0;
}
