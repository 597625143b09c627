/* A model that is linked into the program, and loaded without a copy. Prints the class of each raw
 * grey image of 28 x 28 on standard input. The script beside this file builds it. */
#include "../embedding/check.h"

__asm__(
    ".pushsection .rodata\n"
    ".globl model_start, model_end\n"
    "model_start: .incbin \"examples/fashion_mnist/model.onnx\"\n"
    "model_end: .popsection");
extern const char model_start[], model_end[];

enum { kPixels = 28 * 28, kClasses = 10 };

int main(void) {
  float image[kPixels];
  float scores[kClasses];
  weft_context* context;
  weft_model* model;
  weft_session* session;
  weft_tensor *input, *output;
  check(weft_context_create(NULL, &context));
  check(weft_model_load_borrowed(context, model_start, (size_t)(model_end - model_start), NULL,
                                 NULL, NULL, &model));
  check(weft_session_create(model, &session));
  check(weft_tensor_wrap(context, WEFT_F32, (int64_t[]){1, 1, 28, 28}, 4, image, sizeof image, NULL,
                         &input));
  check(weft_tensor_wrap(context, WEFT_F32, (int64_t[]){1, kClasses}, 2, scores, sizeof scores,
                         NULL, &output));

  for (unsigned char pixels[kPixels]; fread(pixels, sizeof pixels, 1, stdin) == 1;) {
    for (int i = 0; i < kPixels; ++i) image[i] = (float)pixels[i] / 255;
    check(weft_session_run_into(session, &input, 1, &output, 1));
    int best = 0;
    for (int i = 1; i < kClasses; ++i) best = scores[i] > scores[best] ? i : best;
    printf("%d\n", best);
  }

  weft_tensor_release(output);
  weft_tensor_release(input);
  weft_session_release(session);
  weft_model_release(model);
  weft_context_release(context);
  return 0;
}
