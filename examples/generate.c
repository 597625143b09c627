/* Continues a prompt with a language model, always taking the most likely token.
 *   generate model.onnx COUNT ID...
 * The prompt and the COUNT new tokens are ids; a tokeniser turns them into text. */
#include <errno.h>
#include <inttypes.h>

#include "embedding/check.h"

static void require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static int64_t parse(const char* text) {
  char* end = NULL;
  errno = 0;
  const long long number = strtoll(text, &end, 10);
  require(end != text && *end == '\0' && errno == 0 && number >= 0, "expected a whole number");
  return number;
}

static int64_t most_likely(weft_tensor* logits) {
  require(weft_tensor_dtype(logits) == WEFT_F32, "the logits are not f32");
  void* data = NULL;
  check(weft_tensor_map(logits, WEFT_ACCESS_READ, &data, NULL));
  const float* scores = data;
  const int64_t count = weft_tensor_element_count(logits);
  int64_t best = 0;
  for (int64_t id = 1; id < count; ++id) best = scores[id] > scores[best] ? id : best;
  check(weft_tensor_unmap(logits, data));
  return best;
}

int main(int argc, char** argv) {
  require(argc > 3, "usage: generate MODEL COUNT ID...");
  const int64_t count = parse(argv[2]);
  int64_t shape[2] = {1, argc - 3};
  int64_t* tokens = calloc((size_t)shape[1], sizeof *tokens);
  require(tokens != NULL, "out of memory");
  for (int i = 3; i < argc; ++i) tokens[i - 3] = parse(argv[i]);

  weft_context* context = NULL;
  weft_model* model = NULL;
  weft_session* session = NULL;
  weft_model_options options;
  weft_model_options_init(&options, sizeof options);
  options.last_logits_only = 1;
  check(weft_context_create(NULL, &context));
  check(weft_model_load(context, argv[1], &options, &model));
  check(weft_session_create(model, &session));
  check(weft_session_tie_cache(session));

  /* Every input but the tokens stays NULL: the session has the cache, the mask and the positions.
   */
  size_t ids_index = 0;
  size_t logits_index = 0;
  check(weft_model_find_input(model, "input_ids", &ids_index));
  check(weft_model_find_output(model, "logits", &logits_index));
  const size_t input_count = weft_model_input_count(model);
  weft_tensor** inputs = (weft_tensor**)calloc(input_count, sizeof *inputs);
  require(inputs != NULL, "out of memory");

  /* The first run takes the prompt, and each later one the token that was just chosen. */
  for (int64_t step = 0; step < count; ++step, shape[1] = 1) {
    const size_t bytes = (size_t)shape[1] * sizeof *tokens;
    weft_tensor* logits = NULL;
    check(weft_tensor_create(context, WEFT_I64, shape, 2, tokens, bytes, &inputs[ids_index]));
    check(weft_session_run_selected(session, inputs, input_count, &logits_index, &logits, 1));
    tokens[0] = most_likely(logits);
    printf("%" PRId64 "%c", tokens[0], step + 1 < count ? ' ' : '\n');
    fflush(stdout);
    weft_tensor_release(logits);
    weft_tensor_release(inputs[ids_index]);
  }

  free((void*)inputs);
  free(tokens);
  weft_session_release(session);
  weft_model_release(model);
  weft_context_release(context);
  return 0;
}
