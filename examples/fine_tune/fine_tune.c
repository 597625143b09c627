/* Gives an image model a new head, trains that on a folder of images, and saves the result. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/train.h>

#include "../check_output.h"
#include "images.h"

static const char kUsage[] =
    "fine_tune [OPTION]... MODEL.onnx FOLDER OUTPUT.onnx\n"
    "FOLDER has a subfolder of PNG or JPEG images for each class. The model takes f32 images\n"
    "[N,C,H,W] from 0 to 1, which for C = 3 are then normalised as for ImageNet.\n"
    "  -f VALUE    the inner value to put the head on; default: the model's first output\n"
    "  -w PATTERN  also train the model's weights of these names, as in 'layer4.*'\n"
    "  -e EPOCHS   default: 10\n"
    "  -r RATE     the first learning rate; default: 0.003, or 0.0003 with -w";

enum { MAX_BATCH = 16, DEFAULT_SIDE = 224, HELD_OUT_EVERY = 5 };

typedef struct {
  weft_context* context;
  weft_model* body;
  weft_value_info input; /* the body's, with examples for its dynamic extents */
  int batch;
  weft_variables* variables;
  Images images;
} Job;

static void load_body(Job* job, const char* path, const char* inner_value) {
  weft_model_options options;
  weft_model_options_init(&options, sizeof options);
  options.output_names = &inner_value;
  options.output_count = inner_value ? 1 : 0;
  check(weft_model_load(job->context, path, &options, &job->body));
  if (weft_model_output_count(job->body) != 1) die(path, "choose one of its outputs with -f");

  weft_value_info* input = &job->input;
  input->struct_size = sizeof *input;
  check(weft_model_input_info(job->body, 0, input));
  if (weft_model_input_count(job->body) != 1 || input->dtype != WEFT_F32 || input->rank != 4 ||
      (input->shape[1] != 1 && input->shape[1] != 3) || input->shape[0] > MAX_BATCH) {
    die(path, "its one input must be f32 [N,C,H,W], with C = 1 or 3, and N dynamic or at most 16");
  }
  input->dim_names[0] = input->shape[0] < 0 ? "batch" : NULL;
  for (int axis = 0; axis < 4; ++axis) {
    if (input->shape[axis] < 0) input->shape[axis] = axis == 0 ? MAX_BATCH : DEFAULT_SIDE;
    if (axis > 0) input->dim_names[axis] = NULL;
  }
  job->batch = (int)input->shape[0];
}

/* The body, a mean over any height and width that it leaves, and one dense layer. */
static weft_tensor* network(const Job* job, weft_scope* s) {
  weft_tensor* x =
      weft_input(s, job->input.name, WEFT_F32, job->input.shape, job->input.dim_names, 4);
  weft_tensor* features;
  weft_model_apply_variables(s, job->body, job->variables, &x, 1, &features, 1);
  const int32_t sides[] = {2, 3};
  const int64_t flat[] = {WEFT_DIM_KEEP, WEFT_DIM_INFER};
  if (weft_tensor_rank(features) == 4)
    features = weft_reduce(s, WEFT_REDUCE_MEAN, features, sides, 2, 0);
  features = weft_reshape(s, features, flat, 2);
  check(weft_scope_error(s));

  const int64_t shape[] = {weft_tensor_shape(features)[1], job->images.class_count};
  weft_tensor* head =
      weft_parameter(s, job->variables, "new_head.weight", shape, 2, WEFT_INIT_CONSTANT, 0);
  weft_tensor* bias =
      weft_parameter(s, job->variables, "new_head.bias", shape + 1, 1, WEFT_INIT_CONSTANT, 0);
  return weft_binary(s, WEFT_ADD, weft_matmul(s, features, head), bias);
}

/* With `training`: images, labels and a rate in, and the loss out. Without: images to scores. */
static weft_model* record(const Job* job, int training) {
  weft_scope* s;
  check(weft_scope_create(job->context, &s));
  weft_tensor* output = network(job, s);
  if (training) {
    weft_optimizer_options adamw;
    weft_optimizer_options_init(&adamw, sizeof adamw);
    adamw.optimizer = WEFT_ADAMW;
    weft_tensor* labels =
        weft_input(s, "labels", WEFT_I32, job->input.shape, job->input.dim_names, 1);
    output = weft_cross_entropy(s, output, labels);
    weft_minimize(s, job->variables, output, weft_input(s, "rate", WEFT_F32, NULL, NULL, 0),
                  &adamw);
  }
  weft_model* model;
  const char* name = training ? "loss" : "scores";
  check(weft_model_compile(s, &output, &name, 1, NULL, &model));
  weft_scope_release(s);
  return model;
}

/* One batch of the listed images as the body's input; with `augments`, half of them mirrored. */
static weft_tensor* make_batch(const Job* job, const int* indices, int augments) {
  static const float kMeans[2][3] = {{0}, {123.675F, 116.28F, 103.53F}};
  static const float kDeviations[2][3] = {{255}, {58.395F, 57.12F, 57.375F}};
  const size_t channels = (size_t)job->input.shape[1];
  const size_t count = (size_t)job->batch;
  weft_tensor* samples[MAX_BATCH];
  int32_t flips[MAX_BATCH];
  for (size_t i = 0; i < count; ++i) {
    samples[i] = job->images.samples[indices[i]].pixels;
    flips[i] = augments && rand() % 2;
  }
  weft_batch* stages[3];
  weft_tensor* result;
  check(weft_batch_create(job->context, samples, count, "HWC", &stages[0]));
  check(weft_batch_flip(stages[0], flips, count, NULL, 0, NULL, 0, &stages[1]));
  check(weft_batch_normalize(stages[1], kMeans[channels == 3], kDeviations[channels == 3], channels,
                             1, &stages[2]));
  check(weft_batch_stack(stages[2], "CHW", &result));
  for (int i = 0; i < 3; ++i) weft_batch_release(stages[i]);
  return result;
}

static int is_held_out(int index) { return index % HELD_OUT_EVERY == HELD_OUT_EVERY - 1; }

/* One update on random training images; gives their loss. */
static float train_step(const Job* job, weft_model* step, float rate) {
  int indices[MAX_BATCH];
  int32_t labels[MAX_BATCH];
  for (int i = 0; i < job->batch; ++i) {
    do indices[i] = rand() % job->images.sample_count;
    while (is_held_out(indices[i]));
    labels[i] = job->images.samples[indices[i]].label;
  }
  weft_tensor* inputs[3] = {make_batch(job, indices, 1)};
  weft_tensor* output;
  float loss;
  check(weft_tensor_create(job->context, WEFT_I32, job->input.shape, 1, labels,
                           (size_t)job->batch * sizeof *labels, &inputs[1]));
  check(weft_tensor_create(job->context, WEFT_F32, NULL, 0, &rate, sizeof rate, &inputs[2]));
  check(weft_model_run(step, inputs, 3, &output, 1));
  check(weft_tensor_read(output, &loss, sizeof loss));
  for (int i = 0; i < 3; ++i) weft_tensor_release(inputs[i]);
  weft_tensor_release(output);
  return loss;
}

/* How many of the held-out images get their own class. The last batch is filled with repeats. */
static int count_correct(const Job* job, weft_model* classifier) {
  const int total = job->images.sample_count / HELD_OUT_EVERY;
  weft_scope* s;
  check(weft_scope_create(job->context, &s));
  int correct = 0;
  for (int first = 0; first < total; first += job->batch) {
    int indices[MAX_BATCH];
    int64_t classes[MAX_BATCH];
    for (int i = 0; i < job->batch; ++i)
      indices[i] = ((first + i) % total + 1) * HELD_OUT_EVERY - 1;
    weft_tensor* input = make_batch(job, indices, 0);
    weft_tensor* scores;
    check(weft_model_run(classifier, &input, 1, &scores, 1));
    weft_tensor* best = weft_arg_reduce(s, WEFT_REDUCE_MAX, scores, 1, 0);
    check(weft_scope_error(s));
    check(weft_tensor_read(best, classes, (size_t)job->batch * sizeof *classes));
    for (int i = 0; i < job->batch && first + i < total; ++i) {
      correct += classes[i] == job->images.samples[indices[i]].label;
    }
    weft_scope_reset(s);
    weft_tensor_release(scores);
    weft_tensor_release(input);
  }
  weft_scope_release(s);
  return correct;
}

static void usage(void) {
  fprintf(stderr, "usage: %s\n", kUsage);
  exit(2);
}

static double number_between(const char* text, double least, double most) {
  char* rest;
  const double value = strtod(text, &rest);
  if (*rest != '\0' || !(value >= least && value <= most)) usage();
  return value;
}

int main(int argc, char** argv) {
  const char* inner_value = NULL;
  const char* pattern = NULL;
  int epochs = 10;
  double rate = 0;
  for (int option; (option = getopt(argc, argv, "f:w:e:r:")) != -1;) {
    switch (option) {
      case 'f': inner_value = optarg; break;
      case 'w': pattern = optarg; break;
      case 'e': epochs = (int)number_between(optarg, 1, 1e6); break;
      case 'r': rate = number_between(optarg, 1e-12, 1e3); break;
      default: usage();
    }
  }
  if (argc - optind != 3) usage();
  if (rate == 0) rate = pattern ? 0.0003 : 0.003;

  Job job = {0};
  check(weft_context_create(NULL, &job.context));
  load_body(&job, argv[optind], inner_value);
  check(weft_variables_create(job.context, /* seed */ 1, &job.variables));
  if (pattern) check(weft_variables_add_weights(job.variables, job.body, pattern));
  const int64_t shape[] = {job.input.shape[2], job.input.shape[3], job.input.shape[1]};
  job.images = read_images(job.context, argv[optind + 1], shape);
  for (int i = 0; i < job.images.class_count; ++i)
    printf("class %d: %s\n", i, job.images.class_names[i]);
  weft_model* step = record(&job, 1);
  weft_model* classifier = record(&job, 0);
  check_output(classifier, argv[optind + 2]);

  const int held_out = job.images.sample_count / HELD_OUT_EVERY;
  const int steps = (job.images.sample_count - held_out + job.batch - 1) / job.batch;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    double loss = 0;
    for (int i = 0; i < steps; ++i) {
      const double share_done = (epoch + (double)i / steps) / epochs;
      loss += train_step(&job, step, (float)(rate * (1 - share_done)));
    }
    printf("epoch %d of %d: loss %.3f, %d of %d held-out images right\n", epoch + 1, epochs,
           loss / steps, count_correct(&job, classifier), held_out);
    fflush(stdout);
  }
  check(weft_model_save(classifier, argv[optind + 2]));
  printf("saved: %s\n", argv[optind + 2]);

  weft_model_release(classifier);
  weft_model_release(step);
  free_images(&job.images);
  weft_variables_release(job.variables);
  weft_model_release(job.body);
  weft_context_release(job.context);
  return 0;
}
