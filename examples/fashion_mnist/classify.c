/* Classifies the 10,000 test images of Fashion-MNIST, and prints the accuracy and the speed.
 *   classify MODEL IMAGES.gz LABELS.gz */
#include "common.h"

enum { BATCH = 100 };

int main(int argc, char** argv) {
  static unsigned char images[TEST_IMAGES * PIXELS];
  static unsigned char labels[TEST_IMAGES];
  static float pixels[BATCH * PIXELS];
  static float scores[BATCH][CLASSES];
  if (argc != 4) {
    fprintf(stderr, "usage: %s MODEL IMAGES.gz LABELS.gz\n", argv[0]);
    return 2;
  }
  read_idx(argv[2], 16, images, sizeof images);
  read_idx(argv[3], 8, labels, sizeof labels);

  /* The tensors wrap the two arrays, and a prepared session runs without allocating. */
  weft_context* context;
  weft_model* model;
  weft_session* session;
  weft_tensor* input;
  weft_tensor* output;
  const int64_t input_shape[] = {BATCH, 1, SIDE, SIDE};
  const int64_t output_shape[] = {BATCH, CLASSES};
  check(weft_context_create(NULL, &context));
  check(weft_model_load(context, argv[1], NULL, &model));
  check(weft_session_create(model, &session));
  check(weft_tensor_wrap(context, WEFT_F32, input_shape, 4, pixels, sizeof pixels, NULL, &input));
  check(weft_tensor_wrap(context, WEFT_F32, output_shape, 2, scores, sizeof scores, NULL, &output));
  check(weft_session_prepare(session, &input, 1));

  int correct = 0;
  const double start = seconds();
  for (int first = 0; first < TEST_IMAGES; first += BATCH) {
    for (int i = 0; i < BATCH * PIXELS; ++i) pixels[i] = (float)images[first * PIXELS + i] / 255;
    check(weft_session_run_into(session, &input, 1, &output, 1));
    for (int i = 0; i < BATCH; ++i) correct += best_class(scores[i]) == labels[first + i];
  }
  const double elapsed = seconds() - start;

  weft_context_info info = {.struct_size = sizeof info};
  check(weft_context_get_info(context, &info));
  printf("accuracy: %.2f%% (%d of %d images)\n", 100.0 * correct / TEST_IMAGES, correct,
         TEST_IMAGES);
  printf("speed: %.0f images per second (%s, threads: %d)\n", TEST_IMAGES / elapsed,
         weft_simd_name(info.simd), info.threads);

  weft_tensor_release(output);
  weft_tensor_release(input);
  weft_session_release(session);
  weft_model_release(model);
  weft_context_release(context);
  return 0;
}
