/* An op of your own: a running median of three, which ONNX lacks. Once it is registered, a model
 * that has a node "Median3" of the domain "com.example" loads, and weft_call takes it too. */
#include "check.h"

/* It gives two values fewer than it takes. */
static weft_status median_shape(void* user_data, weft_op_call* call) {
  (void)user_data;
  const weft_operand* x = call->inputs;
  if (call->input_count != 1 || call->output_count != 1 || x->dtype != WEFT_F32 || x->rank != 1 ||
      x->shape[0] < 2) {
    snprintf(call->message, sizeof call->message, "it takes one f32 vector of at least 2 values");
    return WEFT_ERROR_INVALID_ARGUMENT;
  }
  call->outputs[0].shape[0] -= 2;
  return WEFT_OK;
}

static weft_status median(void* user_data, weft_op_call* call) {
  (void)user_data;
  const float* x = call->inputs[0].data;
  float* y = call->outputs[0].data;
  for (int64_t i = 0; i < call->outputs[0].shape[0]; ++i) {
    const float low = x[i] < x[i + 1] ? x[i] : x[i + 1];
    const float high = x[i] < x[i + 1] ? x[i + 1] : x[i];
    y[i] = x[i + 2] < low ? low : x[i + 2] > high ? high : x[i + 2];
  }
  return WEFT_OK;
}

int main(void) {
  weft_context* context;
  check(weft_context_create(NULL, &context));
  weft_custom_op op;
  weft_custom_op_init(&op, sizeof op);
  op.domain = "com.example";
  op.name = "Median3";
  op.shape = median_shape;
  op.compute = median;
  check(weft_context_register_op(context, &op));

  weft_scope* s;
  check(weft_scope_create(context, &s));
  const float samples[] = {1, 2, 90, 3, 4, -70, 5};
  weft_tensor* x = weft_constant(s, WEFT_F32, (int64_t[]){7}, 1, NULL, samples, sizeof samples);
  weft_tensor* y;
  weft_call(s, "com.example.Median3", &x, 1, NULL, 0, &y, 1);
  check(weft_scope_error(s));

  weft_string* text;
  check(weft_tensor_format(y, 0, &text));
  puts(weft_string_data(text));
  weft_string_release(text);
  weft_scope_release(s);
  weft_context_release(context);
  return 0;
}
