/* Records a small network, runs it on three threads, and checks every output against plain loops.
 * It needs none of the parts that a build may leave out. The argument is the SIMD target that the
 * library should choose on this CPU. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <weft/weft.h>

enum { kThreads = 3, kSide = 40, kIn = 24, kOut = 20, kOutSide = kSide - 2 };

static float image[kSide][kSide][kIn];
static float filter[3][3][kIn][kOut];
static float features[kOutSide][kOutSide][kOut];

/* Small whole numbers, so that every order of summing gives the same bits. */
static void fill(void* array, size_t bytes, size_t period) {
  float* values = array;
  for (size_t i = 0; i < bytes / sizeof(float); ++i) values[i] = (float)(i * i % period) - 3;
}

static float expected(int y, int x, int out) {
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    for (int in = 0; in < kIn; ++in) {
      sum += image[y + tap / 3][x + tap % 3][in] * filter[tap / 3][tap % 3][in][out];
    }
  }
  return sum > 0 ? sum : 0;
}

static int count_wrong(void) {
  int wrong = 0;
  for (int pixel = 0; pixel < kOutSide * kOutSide; ++pixel) {
    const int y = pixel / kOutSide;
    const int x = pixel % kOutSide;
    for (int out = 0; out < kOut; ++out) wrong += features[y][x][out] != expected(y, x, out);
  }
  return wrong;
}

static int count_threads(void) {
  int count = 0;
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == NULL) return 0;
  for (const struct dirent* task = readdir(tasks); task != NULL; task = readdir(tasks)) {
    count += task->d_name[0] != '.';
  }
  closedir(tasks);
  return count;
}

static weft_error* run_network(weft_context* context) {
  const int64_t image_shape[] = {1, kSide, kSide, kIn};
  const int64_t filter_shape[] = {3, 3, kIn, kOut};
  weft_model_options direct;
  weft_model_options_init(&direct, sizeof direct);
  direct.direct_convolution = 1;
  weft_scope* scope = NULL;
  weft_model* model = NULL;
  weft_tensor* x = NULL;
  weft_tensor* w = NULL;
  weft_tensor* y = NULL;

  weft_error* error = weft_scope_create(context, &scope);
  if (!error)
    error = weft_tensor_create(context, WEFT_F32, image_shape, 4, image, sizeof image, &x);
  if (!error) {
    error = weft_tensor_create(context, WEFT_F32, filter_shape, 4, filter, sizeof filter, &w);
  }
  if (!error) {
    const weft_tensor* input = weft_input(scope, "x", WEFT_F32, image_shape, NULL, 4);
    weft_tensor* output = weft_unary(scope, WEFT_RELU, weft_conv2d(scope, input, w, NULL, NULL));
    error = weft_model_compile(scope, &output, NULL, 1, &direct, &model);
  }
  if (!error) error = weft_model_run(model, &x, 1, &y, 1);
  if (!error) error = weft_tensor_read(y, features, sizeof features);

  weft_tensor_release(y);
  weft_tensor_release(w);
  weft_tensor_release(x);
  weft_model_release(model);
  weft_scope_release(scope);
  return error;
}

/* An error is an exception inside the library, so this needs the unwind tables. */
static int reports_errors(weft_context* context) {
  const int64_t shape[] = {-1};
  weft_tensor* tensor = NULL;
  weft_error* error = weft_tensor_create(context, WEFT_F32, shape, 1, NULL, 0, &tensor);
  const int is_reported = weft_error_code(error) == WEFT_ERROR_INVALID_ARGUMENT;
  weft_error_release(error);
  return is_reported;
}

int main(int argc, char** argv) {
  fill(image, sizeof image, 7);
  fill(filter, sizeof filter, 11);
  weft_context_options options;
  weft_context_options_init(&options, sizeof options);
  options.threads = kThreads;
  weft_context_info info = {.struct_size = sizeof info};
  weft_context* context = NULL;
  const int threads_before = count_threads();

  weft_error* error = weft_context_create(&options, &context);
  if (!error) error = weft_context_get_info(context, &info);
  if (!error) error = run_network(context);
  int passed = 0;
  if (error) {
    fprintf(stderr, "%s\n", weft_error_message(error));
  } else {
    const char* simd = weft_simd_name(info.simd);
    const int threads = 1 + count_threads() - threads_before;
    const int wrong = count_wrong();
    printf("%s on %d threads: %d wrong values\n", simd, threads, wrong);
    passed = argc == 2 && strcmp(simd, argv[1]) == 0 && threads == kThreads && wrong == 0 &&
             reports_errors(context);
  }
  weft_error_release(error);
  weft_context_release(context);
  return passed ? 0 : 1;
}
