/* Trains a small convolutional network on Fashion-MNIST, saves it, and prints its test accuracy.
 *   train DATA_FOLDER OUTPUT.onnx [STEPS] */
#include "common.h"
/* That header chooses the POSIX version, so it comes first. */
#include <unistd.h>

#include "../check_output.h"
#include "network.h"

enum { BATCH = 100, STEPS_PER_EPOCH = TRAIN_IMAGES / BATCH, EPOCHS = 5 };
static const float kPeakRate = 0.006F;

static unsigned char images[TRAIN_IMAGES + TEST_IMAGES][PIXELS];
static unsigned char labels[TRAIN_IMAGES + TEST_IMAGES];

static void read_split(const char* folder, const char* split, int first, int count) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s-images-idx3-ubyte.gz", folder, split);
  read_idx(path, 16, images[first], count * PIXELS);
  snprintf(path, sizeof path, "%s/%s-labels-idx1-ubyte.gz", folder, split);
  read_idx(path, 8, labels + first, count);
}

/* With `training`: images, labels and a learning rate in, the loss out, and one update in each run.
 * Without: images in and scores out. Both models share the variables. */
static weft_model* record(weft_context* context, weft_variables* variables, int training) {
  weft_scope* s;
  check(weft_scope_create(context, &s));
  const int64_t shape[] = {BATCH, 1, SIDE, SIDE};
  const char* dim_names[] = {"batch", NULL, NULL, NULL};
  weft_tensor* input = weft_input(s, "images", WEFT_F32, shape, dim_names, 4);
  weft_tensor* output = fashion_network(s, variables, input, training);
  if (training) {
    weft_optimizer_options adamw;
    weft_optimizer_options_init(&adamw, sizeof adamw);
    adamw.optimizer = WEFT_ADAMW;
    adamw.weight_decay = 0.05;
    output = weft_cross_entropy(s, output, weft_input(s, "labels", WEFT_I32, shape, dim_names, 1));
    weft_minimize(s, variables, output, weft_input(s, "rate", WEFT_F32, NULL, NULL, 0), &adamw);
  }
  weft_model* model;
  const char* name = training ? "loss" : "scores";
  check(weft_model_compile(s, &output, &name, 1, NULL, &model));
  weft_scope_release(s);
  return model;
}

/* The listed images, each mirrored where its flag says so, as f32 [BATCH,1,28,28] from 0 to 1. */
static weft_tensor* make_batch(weft_context* context, const int* indices, const int32_t* flips) {
  const int64_t shape[] = {1, SIDE, SIDE};
  const float black = 0;
  const float white = 255;
  weft_tensor* samples[BATCH];
  for (int i = 0; i < BATCH; ++i) {
    check(weft_tensor_wrap(context, WEFT_U8, shape, 3, images[indices[i]], PIXELS, NULL,
                           samples + i));
  }
  weft_batch* stages[3];
  weft_tensor* result;
  check(weft_batch_create(context, samples, BATCH, "CHW", &stages[0]));
  check(weft_batch_flip(stages[0], flips, BATCH, NULL, 0, NULL, 0, &stages[1]));
  check(weft_batch_normalize(stages[1], &black, &white, 1, 1, &stages[2]));
  check(weft_batch_stack(stages[2], NULL, &result));
  for (int i = 0; i < 3; ++i) weft_batch_release(stages[i]);
  for (int i = 0; i < BATCH; ++i) weft_tensor_release(samples[i]);
  return result;
}

static int random_below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

/* A terminal gets one line that is drawn again and again, and a file a line for each tenth. */
static void show_progress(int done, int steps, float loss, double elapsed) {
  const int is_terminal = isatty(STDOUT_FILENO);
  const int parts = is_terminal ? 200 : 10;
  if (done * parts / steps == (done - 1) * parts / steps) return;
  printf("[%-30.*s] step %d of %d, loss %.3f, %.0f s%c", 30 * done / steps,
         "##############################", done, steps, loss, elapsed,
         is_terminal && done < steps ? '\r' : '\n');
  fflush(stdout);
}

static void train(weft_context* context, weft_model* model, int steps) {
  static int order[TRAIN_IMAGES];
  for (int i = 0; i < TRAIN_IMAGES; ++i) order[i] = i;
  int32_t classes[BATCH];
  int32_t flips[BATCH];
  float rate;
  float loss;
  float mean_loss = 0;
  const int64_t count = BATCH;
  weft_session* session;
  weft_tensor* inputs[3];
  weft_tensor* output;
  check(weft_session_create(model, &session));
  check(weft_tensor_wrap(context, WEFT_I32, &count, 1, classes, sizeof classes, NULL, &inputs[1]));
  check(weft_tensor_wrap(context, WEFT_F32, NULL, 0, &rate, sizeof rate, NULL, &inputs[2]));
  check(weft_tensor_wrap(context, WEFT_F32, NULL, 0, &loss, sizeof loss, NULL, &output));

  const double start = seconds();
  for (int step = 0; step < steps; ++step) {
    /* The order is shuffled as it is used, so each epoch sees every image once. */
    const int first = step % STEPS_PER_EPOCH * BATCH;
    for (int i = 0; i < BATCH; ++i) {
      int* other = &order[first + i + random_below(TRAIN_IMAGES - first - i)];
      const int chosen = *other;
      *other = order[first + i];
      order[first + i] = chosen;
      classes[i] = labels[chosen];
      flips[i] = random_below(2);
    }
    /* The rate rises in the first fifth of the run, and then falls to zero. */
    const float share = ((float)step + 0.5F) / (float)steps;
    rate = kPeakRate * (share < 0.2F ? share / 0.2F : (1 - share) / 0.8F);
    inputs[0] = make_batch(context, order + first, flips);
    check(weft_session_run_into(session, inputs, 3, &output, 1));
    weft_tensor_release(inputs[0]);
    mean_loss += (loss - mean_loss) / (float)(step < 50 ? step + 1 : 50);
    show_progress(step + 1, steps, mean_loss, seconds() - start);
  }
  weft_tensor_release(output);
  weft_tensor_release(inputs[2]);
  weft_tensor_release(inputs[1]);
  weft_session_release(session);
}

static int count_correct(weft_context* context, weft_model* classifier) {
  const int32_t no_flips[BATCH] = {0};
  int correct = 0;
  for (int first = TRAIN_IMAGES; first < TRAIN_IMAGES + TEST_IMAGES; first += BATCH) {
    int indices[BATCH];
    float scores[BATCH][CLASSES];
    for (int i = 0; i < BATCH; ++i) indices[i] = first + i;
    weft_tensor* input = make_batch(context, indices, no_flips);
    weft_tensor* output;
    check(weft_model_run(classifier, &input, 1, &output, 1));
    check(weft_tensor_read(output, scores, sizeof scores));
    for (int i = 0; i < BATCH; ++i) correct += best_class(scores[i]) == labels[first + i];
    weft_tensor_release(output);
    weft_tensor_release(input);
  }
  return correct;
}

int main(int argc, char** argv) {
  char* rest = "";
  const long steps = argc == 4 ? strtol(argv[3], &rest, 10) : (long)EPOCHS * STEPS_PER_EPOCH;
  if (argc < 3 || argc > 4 || *rest != '\0' || steps < 1 || steps > 1000000) {
    fprintf(stderr, "usage: %s DATA_FOLDER OUTPUT.onnx [STEPS, from 1 to 1000000]\n", argv[0]);
    return 2;
  }
  read_split(argv[1], "train", 0, TRAIN_IMAGES);
  read_split(argv[1], "t10k", TRAIN_IMAGES, TEST_IMAGES);

  weft_context* context;
  weft_variables* variables;
  check(weft_context_create(NULL, &context));
  check(weft_variables_create(context, /* seed */ 1, &variables));
  weft_model* step = record(context, variables, 1);
  weft_model* classifier = record(context, variables, 0);
  check_output(classifier, argv[2]);

  train(context, step, (int)steps);
  check(weft_model_save(classifier, argv[2]));
  printf("saved: %s\n", argv[2]);
  const int correct = count_correct(context, classifier);
  printf("test accuracy: %.2f%% (%d of %d images)\n", 100.0 * correct / TEST_IMAGES, correct,
         TEST_IMAGES);

  weft_model_release(classifier);
  weft_model_release(step);
  weft_variables_release(variables);
  weft_context_release(context);
  return 0;
}
