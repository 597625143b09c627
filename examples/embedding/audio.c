/* An audio callback with state, which never allocates or locks. Adds an echo to raw f32 samples.
 *   sox in.wav -c 1 -t f32 - | audio | play -r 16000 -c 1 -t f32 - */
#include <string.h>

#include "check.h"

enum { BLOCK = 256, DELAY = 4000 };

/* (samples, past) -> (result, next past), where `past` holds the last DELAY results. A streaming
 * network from weft_model_load is used in the same way. */
static weft_model* make_echo(weft_context* context) {
  const int64_t start = 0, block = BLOCK, delay = DELAY;
  weft_scope* s;
  check(weft_scope_create(context, &s));
  weft_tensor* samples = weft_input(s, "samples", WEFT_F32, &block, NULL, 1);
  weft_tensor* past = weft_input(s, "past", WEFT_F32, &delay, NULL, 1);
  weft_tensor* oldest = weft_slice(s, past, NULL, &start, &block, NULL, 1);
  weft_tensor* rest = weft_slice(s, past, NULL, &block, &delay, NULL, 1);
  weft_tensor* echo = weft_binary(s, WEFT_MUL, oldest, weft_scalar(s, WEFT_F32, 0.5));
  weft_tensor* result = weft_binary(s, WEFT_ADD, samples, echo);
  weft_tensor* outputs[2] = {result, weft_concat(s, (weft_tensor*[]){rest, result}, 2, 0)};
  weft_model* model;
  check(weft_model_compile(s, outputs, NULL, 2, NULL, &model));
  weft_scope_release(s);
  return model;
}

typedef struct {
  float in[BLOCK], out[BLOCK];
  weft_tensor *inputs[2], *outputs[2]; /* over `in` and `out`; NULL stands for the state */
  weft_session* session;
} Stream;

static void open_stream(weft_context* context, weft_model* model, Stream* stream) {
  const int64_t block = BLOCK, delay = DELAY;
  weft_tensor* silence;
  check(weft_tensor_create(context, WEFT_F32, &delay, 1, NULL, 0, &silence));
  check(weft_tensor_wrap(context, WEFT_F32, &block, 1, stream->in, sizeof stream->in, NULL,
                         &stream->inputs[0]));
  check(weft_tensor_wrap(context, WEFT_F32, &block, 1, stream->out, sizeof stream->out, NULL,
                         &stream->outputs[0]));
  check(weft_session_create(model, &stream->session));
  check(weft_session_tie(stream->session, 1, 1, silence));
  check(weft_session_prepare(stream->session, stream->inputs, 2));
  weft_tensor_release(silence);
}

/* What the sound card's thread calls. */
static void callback(Stream* stream, float* samples, size_t count) {
  memcpy(stream->in, samples, count * sizeof *samples);
  check(weft_session_run_into(stream->session, stream->inputs, 2, stream->outputs, 2));
  memcpy(samples, stream->out, count * sizeof *samples);
}

int main(void) {
  weft_context_options options;
  weft_context_options_init(&options, sizeof options);
  options.threads = 1; /* a real-time thread must not wait for others */
  weft_context* context;
  check(weft_context_create(&options, &context));
  weft_model* model = make_echo(context);
  static Stream stream;
  open_stream(context, model, &stream);

  float samples[BLOCK];
  for (size_t count; (count = fread(samples, sizeof *samples, BLOCK, stdin)) > 0;) {
    callback(&stream, samples, count);
    if (fwrite(samples, sizeof *samples, count, stdout) != count) return 1;
  }

  weft_session_release(stream.session);
  weft_tensor_release(stream.inputs[0]);
  weft_tensor_release(stream.outputs[0]);
  weft_model_release(model);
  weft_context_release(context);
  return 0;
}
