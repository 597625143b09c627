/* The demo's network. The benchmark of training times it too. */
#ifndef WEFT_EXAMPLE_NETWORK_H_
#define WEFT_EXAMPLE_NETWORK_H_

#include <stdio.h>
#include <weft/train.h>

/* Convolution, batch norm, ReLU and a pool that halves the sides, on channels-last images. */
static weft_tensor* conv_block(weft_scope* s, weft_variables* variables, const char* name,
                               weft_tensor* x, int64_t in, int64_t out, int training) {
  weft_conv_options conv;
  weft_conv_options_init(&conv, sizeof conv);
  conv.padding = WEFT_PADDING_SAME;
  const int64_t shape[] = {3, 3, in, out};
  x = weft_conv2d(s, x, weft_parameter(s, variables, name, shape, 4, WEFT_INIT_HE, 1), NULL, &conv);

  weft_batch_norm_options norm;
  weft_batch_norm_options_init(&norm, sizeof norm);
  norm.training = training;
  x = weft_unary(s, WEFT_RELU, weft_batch_norm_layer(s, variables, name, x, &norm));

  weft_pool_options pool;
  weft_pool_options_init(&pool, sizeof pool);
  pool.window[0] = pool.window[1] = pool.strides[0] = pool.strides[1] = 2;
  return weft_max_pool(s, x, &pool);
}

static weft_tensor* dense(weft_scope* s, weft_variables* variables, const char* name,
                          weft_tensor* x, int64_t in, int64_t out) {
  char bias[32];
  snprintf(bias, sizeof bias, "%s.bias", name);
  const int64_t shape[] = {in, out};
  x = weft_matmul(s, x, weft_parameter(s, variables, name, shape, 2, WEFT_INIT_GLOROT, 1));
  return weft_binary(s, WEFT_ADD, x,
                     weft_parameter(s, variables, bias, &out, 1, WEFT_INIT_CONSTANT, 0));
}

/* From f32 images [N,1,28,28], with pixels from 0 to 1, to the scores of the classes [N,10]. */
static weft_tensor* fashion_network(weft_scope* s, weft_variables* variables, weft_tensor* images,
                                    int training) {
  const int32_t channels_last[] = {0, 2, 3, 1};
  const int64_t flat[] = {WEFT_DIM_KEEP, WEFT_DIM_INFER};
  weft_tensor* x = weft_transpose(s, images, channels_last, 4);
  x = conv_block(s, variables, "conv1", x, 1, 16, training);
  x = conv_block(s, variables, "conv2", x, 16, 32, training);
  x = conv_block(s, variables, "conv3", x, 32, 64, training);
  x = dense(s, variables, "dense1", weft_reshape(s, x, flat, 2), 576, 96);
  return dense(s, variables, "dense2", weft_unary(s, WEFT_RELU, x), 96, 10);
}

#endif
