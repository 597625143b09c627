/* Training: variables, gradients, losses, optimisers and saving. The rules at the top of
 * <weft/weft.h> apply.
 *
 * A training step is an ordinary model. Record the network and its loss, call weft_minimize, and
 * compile: each run then does the forward pass, the backward pass and the update. The functions
 * that take a scope and give no tensor return 1, or 0 with the error in the scope. */
#ifndef WEFT_TRAIN_H_
#define WEFT_TRAIN_H_

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ==== Variables =============================================================================== */
/* A set of named tensors that models share. It also holds the state of the random generator and of
 * the optimisers, under names that start with "weft.". Thread-safe. A run sees the values as they
 * were at its start, and commits all of its assignments together once it has succeeded; each of the
 * two takes the set's lock for a moment. No change is ever lost: if a variable that the run assigns
 * has changed meanwhile, it starts again, and at its third try other changes wait for it. In a
 * pattern, '*' stands for any text. */
typedef struct weft_variables weft_variables;

WEFT_API weft_error* weft_variables_create(weft_context* context, uint64_t seed,
                                           weft_variables** variables);
WEFT_API weft_variables* weft_variables_retain(weft_variables* variables);
WEFT_API void weft_variables_release(weft_variables* variables);

/* Adds a variable with a copy of `value`. Only floats can be trainable. */
WEFT_API weft_error* weft_variables_add(weft_variables* variables, const char* name,
                                        const weft_tensor* value, int trainable);
/* Adds the weights of a loaded model whose names match, for weft_model_apply_variables. A pattern
 * with '*' makes the parameters trainable, adds operands such as epsilons, masks and prior boxes
 * frozen, and passes over scalars and settings. An exact name makes any float constant trainable.
 * Batch-norm statistics never are. Matching none is an error. */
WEFT_API weft_error* weft_variables_add_weights(weft_variables* variables, const weft_model* model,
                                                const char* pattern);
/* Freezes or thaws the matching variables, for later calls of weft_minimize. Batch-norm statistics
 * and the "weft." state never match. What weft_variables_add_weights added frozen thaws only for
 * its exact name. Matching none is an error. */
WEFT_API weft_error* weft_variables_set_trainable(weft_variables* variables, const char* pattern,
                                                  int trainable);

/* The value now, as a tensor that later updates leave alone. */
WEFT_API weft_error* weft_variables_get(const weft_variables* variables, const char* name,
                                        weft_tensor** value);
/* Copies in a value of the variable's dtype and shape. */
WEFT_API weft_error* weft_variables_set(weft_variables* variables, const char* name,
                                        const weft_tensor* value);

typedef struct weft_variable_info {
  uint32_t struct_size;
  int32_t trainable;
  const char* name; /* lives as long as the set */
  void* reserved_pointer;
} weft_variable_info;

/* Variables are listed in the order that they were added. */
WEFT_API size_t weft_variables_count(const weft_variables* variables);
WEFT_API weft_error* weft_variables_get_info(const weft_variables* variables, size_t index,
                                             weft_variable_info* info);

/* ==== Recording with variables ================================================================ */
/* These give symbolic tensors. A recording uses one set, and every model compiled from it makes all
 * of the assignments recorded so far: record an evaluation model in a scope of its own. */

/* The variable's value, after the assignments recorded so far. */
WEFT_API weft_tensor* weft_variable(weft_scope* scope, weft_variables* variables, const char* name);
WEFT_API int weft_assign(weft_scope* scope, weft_variables* variables, const char* name,
                         const weft_tensor* value);

/* Fan-in is the product of all extents but the last, as suits [K, N] matrices and HWIO filters. */
typedef int32_t weft_initializer;
enum {
  WEFT_INIT_CONSTANT = 0, /* `scale` everywhere */
  WEFT_INIT_UNIFORM = 1,  /* from -scale to scale */
  WEFT_INIT_NORMAL = 2,   /* with a standard deviation of `scale` */
  WEFT_INIT_HE = 3,       /* normal, scale * sqrt(2 / fan_in) */
  WEFT_INIT_GLOROT = 4    /* uniform, scale * sqrt(6 / (fan_in + fan_out)) */
};

/* weft_variable for a trainable f32 variable, which is added first if the set lacks it. Its first
 * values depend only on the set's seed and these arguments. */
WEFT_API weft_tensor* weft_parameter(weft_scope* scope, weft_variables* variables, const char* name,
                                     const int64_t* shape, size_t rank,
                                     weft_initializer initializer, float scale);

/* weft_model_apply, with each of a loaded model's weights replaced by the variable of that name, if
 * the set has one. The others stay constants, which is quickest for layers that never train. */
WEFT_API int weft_model_apply_variables(weft_scope* scope, weft_model* model,
                                        weft_variables* variables, weft_tensor* const* inputs,
                                        size_t input_count, weft_tensor** outputs,
                                        size_t output_count);

typedef int32_t weft_distribution;
enum { WEFT_UNIFORM = 0 /* from 0 up to 1 */, WEFT_NORMAL = 1 /* mean 0, variance 1 */ };

/* Random floats with the dtype and shape of `like`, different in each run. */
WEFT_API weft_tensor* weft_random_like(weft_scope* scope, weft_variables* variables,
                                       const weft_tensor* like, weft_distribution distribution);
/* Zeroes each element with probability `rate`, in [0, 1), and divides the rest by 1 - rate. */
WEFT_API weft_tensor* weft_dropout(weft_scope* scope, weft_variables* variables,
                                   const weft_tensor* x, float rate);

typedef struct weft_batch_norm_options {
  uint32_t struct_size;
  int32_t training;  /* non-zero: use the batch's statistics, and move the stored ones to them */
  int32_t axis;      /* of the channels; default -1 */
  float momentum;    /* the batch's share in the new stored statistics; default 0.1 */
  float epsilon;     /* default 1e-5 */
  uint32_t reserved; /* zero */
} weft_batch_norm_options;

WEFT_API void weft_batch_norm_options_init(weft_batch_norm_options* options, size_t struct_size);
/* Batch norm with the variables NAME.scale, NAME.bias, NAME.mean and NAME.variance, which are added
 * first if the set lacks them. */
WEFT_API weft_tensor* weft_batch_norm_layer(weft_scope* scope, weft_variables* variables,
                                            const char* name, const weft_tensor* x,
                                            const weft_batch_norm_options* options);

/* ==== Losses and gradients ==================================================================== */

/* The mean of -log softmax(logits)[label], with classes on the last axis. `labels` holds i32 or i64
 * classes and lacks that axis, or holds probabilities with the dtype and shape of `logits`. A class
 * out of range is an error. Like weft_squared_error, it also runs eagerly. */
WEFT_API weft_tensor* weft_cross_entropy(weft_scope* scope, const weft_tensor* logits,
                                         const weft_tensor* labels);
/* The mean of (a - b)^2, for floats of one shape. */
WEFT_API weft_tensor* weft_squared_error(weft_scope* scope, const weft_tensor* a,
                                         const weft_tensor* b);

/* x, with no gradient flowing back through it. */
WEFT_API weft_tensor* weft_stop_gradient(weft_scope* scope, const weft_tensor* x);
/* The gradients of the sum of `y` for `count` symbolic float tensors; zeros where y does not depend
 * on one. If one is reached only through an op without a gradient, the error names that op. */
WEFT_API int weft_gradients(weft_scope* scope, const weft_tensor* y, weft_tensor* const* xs,
                            size_t count, weft_tensor** gradients);

/* ==== Optimisers ============================================================================== */

typedef int32_t weft_optimizer;
enum {
  WEFT_SGD = 0,  /* v = momentum * v + g + weight_decay * w;  w -= rate * v */
  WEFT_ADAMW = 1 /* Adam with bias correction, after w -= rate * weight_decay * w */
};

typedef struct weft_optimizer_options {
  uint32_t struct_size;
  weft_optimizer optimizer;
  double momentum;     /* SGD; default 0.9 */
  double beta1;        /* AdamW; default 0.9 */
  double beta2;        /* AdamW; default 0.999 */
  double epsilon;      /* AdamW; default 1e-8 */
  double weight_decay; /* default 0 */
  double clip_norm;    /* if not 0, scale all gradients down together to at most this L2 norm */
} weft_optimizer_options;

WEFT_API void weft_optimizer_options_init(weft_optimizer_options* options, size_t struct_size);
/* Records one update of each trainable variable that `loss`, a single float, depends on.
 * `learning_rate` is a rank-0 float: make it an input to change it at each step. A 16-bit variable
 * is updated through an f32 master copy. */
WEFT_API int weft_minimize(weft_scope* scope, weft_variables* variables, const weft_tensor* loss,
                           const weft_tensor* learning_rate, const weft_optimizer_options* options);

/* ==== Saving ================================================================================== */
/* Files are replaced atomically: after a crash or a full disk, the old one is still whole. */

/* Writes every variable, the "weft." state too, as a safetensors file. */
WEFT_API weft_error* weft_variables_save(const weft_variables* variables, const char* path);
/* The file must hold each of the set's variables in its dtype and shape, and no others but
 * optimiser state, which is added. It may lack master copies. After a failure no variable has
 * changed. */
WEFT_API weft_error* weft_variables_load(weft_variables* variables, const char* path);
/* Writes a model as ONNX, with its dynamic dimensions, and with the present values of its variables
 * as weights. The file is right at every extent, or saving fails and says why. A loaded model keeps
 * its control flow. A model that assigns to variables cannot be saved. */
WEFT_API weft_error* weft_model_save(const weft_model* model, const char* path);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_TRAIN_H_ */
