/* Draws a pair of trousers, and asks a network what it sees.
 *   cc minimal.c $(pkg-config --cflags --libs weft) && ./a.out fashion_mnist/model.onnx */
#include <stdio.h>
#include <weft/weft.h>

int main(int argc, char** argv) {
  static const char* const names[10] = {"T-shirt", "trousers", "pullover", "dress", "coat",
                                        "sandal",  "shirt",    "sneaker",  "bag",   "ankle boot"};
  float pixels[28][28] = {{0}};
  for (int y = 0; y < 28; ++y) {
    for (int x = 9; x < 19; ++x) pixels[y][x] = y > 8 && (x == 13 || x == 14) ? 0.0F : 0.8F;
  }

  weft_context* context = NULL;
  weft_model* model = NULL;
  weft_tensor* image = NULL;
  weft_tensor* output = NULL;
  const int64_t dims[4] = {1, 1, 28, 28};
  float scores[10];
  weft_error* error = weft_context_create(NULL, &context); /* the CPU, on all its cores */
  if (!error) error = weft_model_load(context, argc > 1 ? argv[1] : "model.onnx", NULL, &model);
  if (!error) error = weft_tensor_create(context, WEFT_F32, dims, 4, pixels, sizeof pixels, &image);
  if (!error) error = weft_model_run(model, &image, 1, &output, 1);
  if (!error) error = weft_tensor_read(output, scores, sizeof scores);

  const int status = error ? 1 : 0;
  if (error) {
    fprintf(stderr, "%s\n", weft_error_message(error));
  } else {
    int best = 0;
    for (int i = 1; i < 10; ++i) best = scores[i] > scores[best] ? i : best;
    printf("%s\n", names[best]);
  }
  weft_error_release(error);
  weft_tensor_release(output);
  weft_tensor_release(image);
  weft_model_release(model);
  weft_context_release(context);
  return status;
}
