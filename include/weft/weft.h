/* weft: a small, fast tensor runtime. This is its C API (C99); <weft/train.h> adds training.
 *
 * Errors.   A fallible function returns an owned weft_error*, or NULL on success. After a failure
 *           its output handles are NULL and every object stays usable. Ops are the exception: they
 *           return NULL and leave the error in their scope. The library never aborts, exits or
 *           prints, and keeps no global or thread-local error state.
 * Handles.  A handle returned through an output parameter is owned: release it once. Handles keep
 *           what they need alive, so they may be released in any order and from any thread.
 *           Retaining or releasing NULL does nothing. Getters return 0 or NULL for a NULL handle.
 * Memory.   Caller memory is copied, with its byte size checked. Only weft_tensor_wrap and
 *           weft_model_load_borrowed borrow.
 *           No byte past a buffer's end is touched; no alignment beyond the element's is needed.
 *           The result of an op or a run never shares memory with a created or wrapped tensor.
 * Options.  NULL means the defaults. Otherwise call the struct's _init function, then change
 *           fields. Structs only grow at their end; `struct_size` tells the library which fields
 *           the caller knows, and bytes that the library does not know must be zero. In a struct
 *           that the library fills (weft_*_info), set `struct_size` to its sizeof before the call.
 * Threads.  Functions on contexts, models, batches and errors are thread-safe, and so is reading a
 *           tensor; writing one must not overlap another use of it. A scope or a session belongs
 *           to one thread at a time. Exceptions are marked.
 * The host. No signal handler is installed and no environment variable is read. The caller's
 *           floating-point mode is unchanged on return. Subnormals are ordinary numbers, except
 *           that they may count as zero inside the sums of a convolution, matmul or attention.
 * Text.     Strings are NUL-terminated UTF-8. Names from a model are returned as they are stored.
 */
#ifndef WEFT_WEFT_H_
#define WEFT_WEFT_H_

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define WEFT_API __attribute__((visibility("default")))
#else
#define WEFT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 2
#define WEFT_VERSION_PATCH 0

#define WEFT_MAX_RANK 8

typedef struct weft_error weft_error;
typedef struct weft_string weft_string;
typedef struct weft_context weft_context;
typedef struct weft_tensor weft_tensor;
typedef struct weft_batch weft_batch;
typedef struct weft_scope weft_scope;
typedef struct weft_model weft_model;
typedef struct weft_session weft_session;

/* The linked library's version, such as "0.1.0". */
WEFT_API const char* weft_version(void);

/* The parts that a build may leave out. Their functions then give WEFT_ERROR_UNSUPPORTED. */
enum { WEFT_FEATURE_OPENCL = 1, WEFT_FEATURE_ONNX = 2, WEFT_FEATURE_TRAINING = 4 };
/* The flags of those that the linked library has. */
WEFT_API uint32_t weft_features(void);

/* ==== Errors and strings ====================================================================== */

typedef int32_t weft_status;
enum {
  WEFT_OK = 0,
  WEFT_ERROR_INVALID_ARGUMENT = 1,
  WEFT_ERROR_OUT_OF_MEMORY = 2,
  WEFT_ERROR_IO = 3,            /* a file cannot be opened or read, or has changed */
  WEFT_ERROR_INVALID_MODEL = 4, /* damaged, or not what the format allows */
  WEFT_ERROR_UNSUPPORTED = 5,   /* valid, but not something that this build can do */
  WEFT_ERROR_LIMIT = 6,         /* past a documented limit */
  WEFT_ERROR_DEVICE = 7,
  WEFT_ERROR_CANCELLED = 8,
  WEFT_ERROR_INTERNAL = 9
};

/* WEFT_OK for NULL. */
WEFT_API weft_status weft_error_code(const weft_error* error);
/* Valid until the error is released; "" for NULL. */
WEFT_API const char* weft_error_message(const weft_error* error);
WEFT_API void weft_error_release(weft_error* error);

/* Text made by the library; valid until the string is released. */
WEFT_API const char* weft_string_data(const weft_string* string);
WEFT_API void weft_string_release(weft_string* string);

/* ==== Devices and contexts ==================================================================== */

typedef int32_t weft_simd;
enum {
  WEFT_SIMD_BEST = 0,
  WEFT_SIMD_FALLBACK = 1,
  WEFT_SIMD_SSE4 = 2,
  WEFT_SIMD_AVX2 = 3,
  WEFT_SIMD_AVX512 = 4,
  WEFT_SIMD_NEON = 5
};

/* "avx2", say; NULL for an unknown constant. */
WEFT_API const char* weft_simd_name(weft_simd simd);

typedef struct weft_device_info {
  uint32_t struct_size;
  uint32_t compute_units;
  uint64_t memory_bytes;
  char id[32];        /* what weft_context_options.device takes: "cpu", "opencl:0" */
  char name[128];     /* the vendor's name for it */
  char features[256]; /* what it can do, as a comma-separated list */
} weft_device_info;

/* The CPU is device 0; OpenCL devices follow. Both functions are thread-safe. */
WEFT_API weft_error* weft_device_count(size_t* count);
WEFT_API weft_error* weft_device_get_info(size_t index, weft_device_info* info);

/* Calls task(task_data, i) once for each i below `count`, on any threads, and returns when all
 * have returned. Tasks never wait for each other, so running them one by one is correct. No lock is
 * held across it, so a thread that waits in it may make other calls of weft. */
typedef void (*weft_parallel_for_fn)(void* user_data, size_t count,
                                     void (*task)(void* task_data, size_t index), void* task_data);
/* Returns NULL when out of memory. A block is freed with the size and alignment that it was
 * allocated with. Both functions are called from any thread. */
typedef void* (*weft_allocate_fn)(void* user_data, size_t bytes, size_t alignment);
typedef void (*weft_free_fn)(void* user_data, void* memory, size_t bytes, size_t alignment);
/* Receives notes on slow events, such as a compilation. Called from any thread. */
typedef void (*weft_log_fn)(void* user_data, const char* message);

typedef struct weft_context_options {
  uint32_t struct_size;
  int32_t threads;                   /* 0: one for each fast core that the process may use */
  weft_simd max_simd;                /* the highest target to use */
  uint32_t reserved;                 /* zero */
  uint64_t memory_limit_bytes;       /* 0: the memory available to the process */
  const char* device;                /* "cpu" (also NULL), "opencl" or "opencl:N" */
  const char* cache_folder;          /* where built device programs are kept; NULL keeps none */
  weft_parallel_for_fn parallel_for; /* replaces weft's thread pool; gets up to `threads` tasks */
  void* parallel_for_data;
  weft_allocate_fn allocate; /* host memory for tensors, weights and arenas; set both or neither */
  weft_free_fn free;
  void* allocator_data;
  weft_log_fn log;
  void* log_data;
  void (*release)(void* user_data); /* called once, after the last callback; not on failure */
  void* release_data;
  void* reserved_pointer; /* NULL */
} weft_context_options;

typedef struct weft_context_info {
  uint32_t struct_size;
  int32_t threads;
  weft_simd simd;        /* the target in use */
  uint32_t reserved;     /* zero */
  uint64_t bytes_in_use; /* host memory now held by tensors, weights and arenas */
  uint64_t peak_bytes;
  uint64_t eager_conversions; /* layout conversions that eager ops have made so far */
  char device[32];            /* as weft_device_info.id */
} weft_context_info;

WEFT_API void weft_context_options_init(weft_context_options* options, size_t struct_size);
/* Callbacks and their data must stay valid until the last handle made from the context is gone,
 * which `release` tells of. A callback must return, and must not use what was made from the
 * context.
 */
WEFT_API weft_error* weft_context_create(const weft_context_options* options,
                                         weft_context** context);
WEFT_API weft_context* weft_context_retain(weft_context* context);
WEFT_API void weft_context_release(weft_context* context);
WEFT_API weft_error* weft_context_get_info(const weft_context* context, weft_context_info* info);
/* Waits for queued eager ops, and reports a device error that one of them met. */
WEFT_API weft_error* weft_context_sync(weft_context* context);

/* ==== Tensors ================================================================================= */

typedef int32_t weft_dtype;
enum {
  WEFT_F32 = 1,
  WEFT_F64 = 2,
  WEFT_F16 = 3,
  WEFT_BF16 = 4,
  WEFT_I8 = 5,
  WEFT_U8 = 6,
  WEFT_I16 = 7,
  WEFT_U16 = 8,
  WEFT_I32 = 9,
  WEFT_U32 = 10,
  WEFT_I64 = 11,
  WEFT_U64 = 12,
  WEFT_BOOL = 13 /* one byte, 0 or 1 */
};

/* Bytes per element and a name such as "f32"; 0 and NULL for an unknown constant. */
WEFT_API size_t weft_dtype_size(weft_dtype dtype);
WEFT_API const char* weft_dtype_name(weft_dtype dtype);

/* A writable row-major tensor, filled from `data` in row-major order. NULL data and 0 bytes give
 * zeros. Extents may be 0; rank 0 holds one element. */
WEFT_API weft_error* weft_tensor_create(weft_context* context, weft_dtype dtype,
                                        const int64_t* shape, size_t rank, const void* data,
                                        size_t bytes, weft_tensor** tensor);
/* The same in any layout. `minor_to_major` lists the `rank` axes from the fastest-varying in memory
 * to the slowest (NULL: row-major). `data` is in logical row-major order all the same. */
WEFT_API weft_error* weft_tensor_create_with_layout(weft_context* context, weft_dtype dtype,
                                                    const int64_t* shape, size_t rank,
                                                    const int32_t* minor_to_major, const void* data,
                                                    size_t bytes, weft_tensor** tensor);

typedef struct weft_wrap_options {
  uint32_t struct_size;
  int32_t read_only;
  const int64_t* byte_strides; /* one per axis, multiples of the element size, >= 0; NULL: dense */
  void (*release)(void* user_data); /* called once weft is done with the memory, not on failure */
  void* release_data;
  void* reserved_pointer; /* NULL */
} weft_wrap_options;

WEFT_API void weft_wrap_options_init(weft_wrap_options* options, size_t struct_size);
/* A tensor over `bytes` bytes of the caller's memory. On any device, that is touched only during a
 * call that takes the tensor, or a batch that holds it, and is read afresh each time. */
WEFT_API weft_error* weft_tensor_wrap(weft_context* context, weft_dtype dtype, const int64_t* shape,
                                      size_t rank, void* data, size_t bytes,
                                      const weft_wrap_options* options, weft_tensor** tensor);
/* Reads a serialised ONNX TensorProto. `name`, unless NULL, receives the name stored in it. */
WEFT_API weft_error* weft_tensor_parse_onnx(weft_context* context, const void* data, size_t bytes,
                                            weft_tensor** tensor, weft_string** name);

WEFT_API weft_tensor* weft_tensor_retain(weft_tensor* tensor);
WEFT_API void weft_tensor_release(weft_tensor* tensor);

WEFT_API weft_dtype weft_tensor_dtype(const weft_tensor* tensor);
WEFT_API size_t weft_tensor_rank(const weft_tensor* tensor);
/* `rank` extents, valid as long as the tensor. A symbolic tensor gives its example extents. */
WEFT_API const int64_t* weft_tensor_shape(const weft_tensor* tensor);
WEFT_API int64_t weft_tensor_element_count(const weft_tensor* tensor);
/* The size that weft_tensor_read and weft_tensor_write expect. */
WEFT_API size_t weft_tensor_byte_size(const weft_tensor* tensor);
/* 1 for a recorded tensor, which has a dtype and a shape but no data. */
WEFT_API int weft_tensor_is_symbolic(const weft_tensor* tensor);
/* 1 for a tensor that was created, or wrapped without `read_only`. */
WEFT_API int weft_tensor_is_writable(const weft_tensor* tensor);
/* Writes the tensor's `rank` axes, from the fastest-varying in memory to the slowest. */
WEFT_API weft_error* weft_tensor_layout(const weft_tensor* tensor, int32_t* minor_to_major,
                                        size_t rank);

/* Copy all values out or in, in logical row-major order whatever the layout. Only created and
 * wrapped tensors are writable; the results of ops and models are not. */
WEFT_API weft_error* weft_tensor_read(const weft_tensor* tensor, void* data, size_t bytes);
WEFT_API weft_error* weft_tensor_write(weft_tensor* tensor, const void* data, size_t bytes);
/* Copy one element out or in. `dtype` is that of `*value` and must be the tensor's. */
WEFT_API weft_error* weft_tensor_get(const weft_tensor* tensor, const int64_t* index, size_t rank,
                                     weft_dtype dtype, void* value);
WEFT_API weft_error* weft_tensor_set(weft_tensor* tensor, const int64_t* index, size_t rank,
                                     weft_dtype dtype, const void* value);
/* Calls `visit` with each index and its element, in row-major order, until it returns non-zero. */
typedef int (*weft_visit_fn)(void* user_data, const int64_t* index, size_t rank, const void* value);
WEFT_API weft_error* weft_tensor_visit(const weft_tensor* tensor, weft_visit_fn visit,
                                       void* user_data);

typedef int32_t weft_access;
enum { WEFT_ACCESS_READ = 1, WEFT_ACCESS_READ_WRITE = 2 };

/* Gives the address of the tensor's first element and, unless `byte_strides` is NULL, its `rank`
 * strides. On the CPU nothing is copied. Pass the address to weft_tensor_unmap when done, and
 * before weft next uses a tensor that was mapped for writing. */
WEFT_API weft_error* weft_tensor_map(weft_tensor* tensor, weft_access access, void** data,
                                     int64_t* byte_strides);
WEFT_API weft_error* weft_tensor_unmap(weft_tensor* tensor, void* data);

/* Equal means the same dtype, shape and bits at each index, so NaN equals its copy and +0 differs
 * from -0. Layout matters neither here nor to the hash, which may change between releases. */
WEFT_API weft_error* weft_tensor_equal(const weft_tensor* a, const weft_tensor* b, int* equal);
WEFT_API weft_error* weft_tensor_hash(const weft_tensor* tensor, uint64_t* hash);

enum { WEFT_FORMAT_LAYOUT = 1 /* f32[2,3]{0,1} in place of f32[2,3] */ };
/* "f32[2,3] {{1, 2, 3}, {4, 5, 6}}", with the shortest decimals that read back exactly. */
WEFT_API weft_error* weft_tensor_format(const weft_tensor* tensor, uint32_t flags,
                                        weft_string** text);

/* ==== Scopes ================================================================================== */
/* An op whose inputs all hold data runs at once. An op on a symbolic tensor is recorded, with a
 * snapshot of its other inputs, and gives a symbolic tensor. Either way the scope owns the result
 * until it is reset or released; weft_tensor_retain keeps one beyond that. After the first failure
 * every op returns NULL, so calls nest and are checked once. Operands share one dtype: nothing is
 * promoted. f16 and bf16 are computed in f32, and an optimised model may stay in f32 from one op to
 * the next. A negative axis counts from the end. */

WEFT_API weft_error* weft_scope_create(weft_context* context, weft_scope** scope);
WEFT_API weft_scope* weft_scope_retain(weft_scope* scope);
WEFT_API void weft_scope_release(weft_scope* scope);
/* An owned copy of the first error since the last reset, or NULL. */
WEFT_API weft_error* weft_scope_error(const weft_scope* scope);
/* Drops the results, the recorded calls and the error. */
WEFT_API void weft_scope_reset(weft_scope* scope);

/* A symbolic input of the model being recorded. `dim_names` is NULL or has `rank` entries; an axis
 * with a name is dynamic, `shape` holds an example of its extent, and equal names mean equal
 * extents. */
WEFT_API weft_tensor* weft_input(weft_scope* scope, const char* name, weft_dtype dtype,
                                 const int64_t* shape, const char* const* dim_names, size_t rank);
/* An immutable tensor that the scope owns; arguments as for weft_tensor_create_with_layout. */
WEFT_API weft_tensor* weft_constant(weft_scope* scope, weft_dtype dtype, const int64_t* shape,
                                    size_t rank, const int32_t* minor_to_major, const void* data,
                                    size_t bytes);
/* A rank-0 constant: `value` converted as by weft_cast. */
WEFT_API weft_tensor* weft_scalar(weft_scope* scope, weft_dtype dtype, double value);

/* ==== Elementwise ops ========================================================================= */
/* Floats follow IEEE 754 and C99: a NaN operand gives NaN unless stated, in any lane and on any
 * device. Integers wrap and never trap. Shapes broadcast as in numpy. */

typedef int32_t weft_unary_op;
enum {
  /* any number */
  WEFT_NEG = 1,
  WEFT_ABS = 2,
  WEFT_SIGN = 3,
  WEFT_RELU = 4, /* x < 0 ? 0 : x */
  /* floats */
  WEFT_FLOOR = 5,
  WEFT_CEIL = 6,
  WEFT_ROUND = 7, /* halves go to even */
  WEFT_TRUNC = 8,
  WEFT_SQRT = 9,
  WEFT_RSQRT = 10,
  WEFT_RECIPROCAL = 11,
  WEFT_EXP = 12,
  WEFT_EXPM1 = 13,
  WEFT_LOG = 14,
  WEFT_LOG1P = 15,
  WEFT_SIN = 16,
  WEFT_COS = 17,
  WEFT_TAN = 18,
  WEFT_ASIN = 19,
  WEFT_ACOS = 20,
  WEFT_ATAN = 21,
  WEFT_SINH = 22,
  WEFT_COSH = 23,
  WEFT_TANH = 24,
  WEFT_ASINH = 25,
  WEFT_ACOSH = 26,
  WEFT_ATANH = 27,
  WEFT_ERF = 28,
  WEFT_SIGMOID = 29,
  WEFT_SOFTPLUS = 30,   /* log(1 + exp(x)) */
  WEFT_SILU = 31,       /* x * sigmoid(x) */
  WEFT_HARD_SWISH = 32, /* x * clamp(x / 6 + 0.5, 0, 1) */
  WEFT_GELU = 33,       /* x * (1 + erf(x / sqrt(2))) / 2 */
  WEFT_GELU_TANH = 34,  /* its tanh approximation */
  /* floats, giving bool */
  WEFT_IS_NAN = 35,
  WEFT_IS_INF = 36,
  /* logical for bool, bitwise for integers */
  WEFT_NOT = 37
};

typedef int32_t weft_binary_op;
enum {
  /* any number; an integer divisor of 0 gives 0 */
  WEFT_ADD = 101,
  WEFT_SUB = 102,
  WEFT_MUL = 103,
  WEFT_DIV = 104,               /* integers truncate */
  WEFT_FLOOR_DIV = 105,         /* rounds down */
  WEFT_MOD = 106,               /* takes the sign of b */
  WEFT_FMOD = 107,              /* takes the sign of a */
  WEFT_POW = 108,               /* as C: pow(NaN, 0) and pow(1, NaN) are 1 */
  WEFT_POW_PROPAGATE_NAN = 109, /* any NaN operand gives NaN */
  WEFT_MAXIMUM = 110,           /* -0 orders below +0 */
  WEFT_MINIMUM = 111,
  WEFT_SQUARED_DIFFERENCE = 112,
  /* floats */
  WEFT_ATAN2 = 113, /* the angle of the point (x = b, y = a) */
  WEFT_PRELU = 114, /* a < 0 ? a * b : a */
  /* any dtype, giving bool; with a NaN only WEFT_NOT_EQUAL is true */
  WEFT_EQUAL = 115,
  WEFT_NOT_EQUAL = 116,
  WEFT_LESS = 117,
  WEFT_LESS_EQUAL = 118,
  WEFT_GREATER = 119,
  WEFT_GREATER_EQUAL = 120,
  /* logical for bool, bitwise for integers */
  WEFT_AND = 121,
  WEFT_OR = 122,
  WEFT_XOR = 123,
  /* integers; a count outside [0, bits) shifts everything out; signed right shifts keep the sign */
  WEFT_SHIFT_LEFT = 124,
  WEFT_SHIFT_RIGHT = 125
};

WEFT_API weft_tensor* weft_unary(weft_scope* scope, weft_unary_op op, const weft_tensor* x);
WEFT_API weft_tensor* weft_binary(weft_scope* scope, weft_binary_op op, const weft_tensor* a,
                                  const weft_tensor* b);
/* condition ? a : b, with a bool condition. */
WEFT_API weft_tensor* weft_where(weft_scope* scope, const weft_tensor* condition,
                                 const weft_tensor* a, const weft_tensor* b);
/* minimum(maximum(x, low), high), but for the sign of a zero. Either bound may be NULL. */
WEFT_API weft_tensor* weft_clamp(weft_scope* scope, const weft_tensor* x, const weft_tensor* low,
                                 const weft_tensor* high);
/* x < 0 ? slope * x : x */
WEFT_API weft_tensor* weft_leaky_relu(weft_scope* scope, const weft_tensor* x, float slope);
/* x < 0 ? alpha * (exp(x) - 1) : x */
WEFT_API weft_tensor* weft_elu(weft_scope* scope, const weft_tensor* x, float alpha);
/* clamp(slope * x + offset, 0, 1) */
WEFT_API weft_tensor* weft_hard_sigmoid(weft_scope* scope, const weft_tensor* x, float slope,
                                        float offset);
/* Float to integer truncates and saturates, with NaN as 0; integer to integer wraps; anything to
 * float rounds to nearest even; anything to bool is x != 0. */
WEFT_API weft_tensor* weft_cast(weft_scope* scope, const weft_tensor* x, weft_dtype dtype);

/* ==== Data movement: any dtype, bits preserved ================================================ */

enum {
  WEFT_DIM_INFER = -1, /* whatever makes the element count agree; on one axis at most */
  WEFT_DIM_KEEP = -2   /* the extent that x has on this axis, a dynamic one too */
};

/* The same values in row-major order under another shape. */
WEFT_API weft_tensor* weft_reshape(weft_scope* scope, const weft_tensor* x, const int64_t* shape,
                                   size_t rank);
/* Output axis i is axis permutation[i] of x. */
WEFT_API weft_tensor* weft_transpose(weft_scope* scope, const weft_tensor* x,
                                     const int32_t* permutation, size_t rank);
/* The same shape and values, stored in the given layout. In a model the compiler picks layouts. */
WEFT_API weft_tensor* weft_relayout(weft_scope* scope, const weft_tensor* x,
                                    const int32_t* minor_to_major, size_t rank);
/* Repeats x to `shape`, aligned on the right; WEFT_DIM_KEEP is allowed. */
WEFT_API weft_tensor* weft_broadcast(weft_scope* scope, const weft_tensor* x, const int64_t* shape,
                                     size_t rank);
/* x[starts[i]:stops[i]:steps[i]] on each of `count` axes, as in Python: negative positions count
 * from the end, and positions are clamped. NULL axes: the first `count`. NULL steps: 1. */
WEFT_API weft_tensor* weft_slice(weft_scope* scope, const weft_tensor* x, const int32_t* axes,
                                 const int64_t* starts, const int64_t* stops, const int64_t* steps,
                                 size_t count);
/* Reverses each of the listed axes, which must differ. */
WEFT_API weft_tensor* weft_flip(weft_scope* scope, const weft_tensor* x, const int32_t* axes,
                                size_t count);
/* Joins tensors that agree on every axis but `axis`. */
WEFT_API weft_tensor* weft_concat(weft_scope* scope, weft_tensor* const* tensors, size_t count,
                                  int32_t axis);
/* Picks slices of x along `axis`; the shape of `indices` (i32 or i64) takes that axis's place. A
 * negative index counts from the end, and one out of range is an error. */
WEFT_API weft_tensor* weft_gather(weft_scope* scope, const weft_tensor* x,
                                  const weft_tensor* indices, int32_t axis);

typedef int32_t weft_pad_mode;
enum {
  WEFT_PAD_CONSTANT = 0,  /* v v | a b c | v v */
  WEFT_PAD_REFLECT = 1,   /* c b | a b c | b a; at most n - 1 */
  WEFT_PAD_SYMMETRIC = 2, /* b a | a b c | c b; at most n */
  WEFT_PAD_EDGE = 3,      /* a a | a b c | c c */
  WEFT_PAD_WRAP = 4       /* b c | a b c | a b */
};

/* `paddings` holds a (before, after) pair for each of x's `rank` axes; a negative amount removes
 * elements. `fill` is a rank-0 tensor for the constant mode, or NULL for zero. */
WEFT_API weft_tensor* weft_pad(weft_scope* scope, const weft_tensor* x, const int64_t* paddings,
                               size_t rank, weft_pad_mode mode, const weft_tensor* fill);
/* [N, S1..SM, rest] to [N * B1..BM, (S1 + pads) / B1, ..., rest], for M = `count` block sizes.
 * `paddings` holds M (before, after) pairs of zeros to add first, or is NULL. */
WEFT_API weft_tensor* weft_space_to_batch_nd(weft_scope* scope, const weft_tensor* x,
                                             const int64_t* block_shape, const int64_t* paddings,
                                             size_t count);
/* The inverse; `crops` holds M (before, after) pairs to remove at the end, or is NULL. */
WEFT_API weft_tensor* weft_batch_to_space_nd(weft_scope* scope, const weft_tensor* x,
                                             const int64_t* block_shape, const int64_t* crops,
                                             size_t count);

/* ==== Reductions and products ================================================================= */

typedef int32_t weft_reduce_op;
enum {
  WEFT_REDUCE_SUM = 1,
  WEFT_REDUCE_MEAN = 2,
  WEFT_REDUCE_PRODUCT = 3,
  WEFT_REDUCE_MAX = 4, /* NaN if any element is; "any" for bool */
  WEFT_REDUCE_MIN = 5  /* NaN if any element is; "all" for bool */
};

/* Reduces the listed axes, or all of them if `axes` is NULL. With `keep_dims` they stay, as 1. */
WEFT_API weft_tensor* weft_reduce(weft_scope* scope, weft_reduce_op op, const weft_tensor* x,
                                  const int32_t* axes, size_t count, int keep_dims);
/* The i64 index of the first extreme along `axis`, for WEFT_REDUCE_MAX or _MIN. NaN wins both. */
WEFT_API weft_tensor* weft_arg_reduce(weft_scope* scope, weft_reduce_op op, const weft_tensor* x,
                                      int32_t axis, int keep_dims);
/* exp(x) / sum(exp(x)) along `axis`, and its logarithm. Floats only. */
WEFT_API weft_tensor* weft_softmax(weft_scope* scope, const weft_tensor* x, int32_t axis);
WEFT_API weft_tensor* weft_log_softmax(weft_scope* scope, const weft_tensor* x, int32_t axis);
/* [..., M, K] times [..., K, N] as numpy's matmul: leading axes broadcast, and a vector is a row on
 * the left and a column on the right. */
WEFT_API weft_tensor* weft_matmul(weft_scope* scope, const weft_tensor* a, const weft_tensor* b);

/* ==== Convolution, pooling, normalisation, resizing =========================================== */

typedef int32_t weft_data_format;
enum { WEFT_NHWC = 0, WEFT_NCHW = 1 };

typedef int32_t weft_filter_format;
enum {
  WEFT_HWIO = 0, /* [KH, KW, C / groups, O] */
  WEFT_OIHW = 1, /* [O, C / groups, KH, KW] */
  WEFT_HWCM = 2  /* depthwise [KH, KW, C, multiplier]: one group per channel, `groups` is unused */
};

typedef int32_t weft_padding;
enum {
  WEFT_PADDING_VALID = 0,
  WEFT_PADDING_EXPLICIT = 1,  /* the amounts in `pads`, which must be zero in the other modes */
  WEFT_PADDING_SAME = 2,      /* ceil(n / stride) outputs; the odd pixel goes after */
  WEFT_PADDING_SAME_LOWER = 3 /* the odd pixel goes before */
};

typedef struct weft_conv_options {
  uint32_t struct_size;
  weft_data_format data_format;
  weft_filter_format filter_format;
  weft_padding padding;
  int64_t pads[4];      /* top, bottom, left, right */
  int64_t strides[2];   /* height, width; default 1 */
  int64_t dilations[2]; /* default 1 */
  int64_t groups;       /* default 1 */
  int32_t direct_only;  /* non-zero: plain sums, never Winograd */
  uint32_t reserved;    /* zero */
} weft_conv_options;

WEFT_API void weft_conv_options_init(weft_conv_options* options, size_t struct_size);
/* Correlates float images with `filter` (not flipped) and adds `bias` [O], which may be NULL. */
WEFT_API weft_tensor* weft_conv2d(weft_scope* scope, const weft_tensor* x,
                                  const weft_tensor* filter, const weft_tensor* bias,
                                  const weft_conv_options* options);
/* The gradient for x, which is also transposed convolution. `options` are the forward ones.
 * `input_shape` holds the four extents of x; its batch may be WEFT_DIM_KEEP, for that of dy. */
WEFT_API weft_tensor* weft_conv2d_backprop_input(weft_scope* scope, const weft_tensor* dy,
                                                 const weft_tensor* filter,
                                                 const int64_t* input_shape,
                                                 const weft_conv_options* options);
/* The gradient for the filter, whose four extents `filter_shape` holds. */
WEFT_API weft_tensor* weft_conv2d_backprop_filter(weft_scope* scope, const weft_tensor* x,
                                                  const weft_tensor* dy,
                                                  const int64_t* filter_shape,
                                                  const weft_conv_options* options);
/* The gradient for the bias: dy summed over batch, height and width. */
WEFT_API weft_tensor* weft_conv2d_backprop_bias(weft_scope* scope, const weft_tensor* dy,
                                                const weft_conv_options* options);

typedef struct weft_pool_options {
  uint32_t struct_size;
  weft_data_format data_format;
  weft_padding padding;
  int32_t ceil_mode;         /* round the output size up, as ONNX does */
  int32_t count_include_pad; /* averages: the divisor counts taps on padding too */
  uint32_t reserved;         /* zero */
  int64_t window[2];         /* height, width; required */
  int64_t pads[4];           /* top, bottom, left, right */
  int64_t strides[2];        /* default 1 */
  int64_t dilations[2];      /* default 1 */
} weft_pool_options;

WEFT_API void weft_pool_options_init(weft_pool_options* options, size_t struct_size);
/* The largest (NaN if any is) or the mean of each window's in-image taps. Padding never supplies a
 * value, and a window without an in-image tap is an error. */
WEFT_API weft_tensor* weft_max_pool(weft_scope* scope, const weft_tensor* x,
                                    const weft_pool_options* options);
WEFT_API weft_tensor* weft_avg_pool(weft_scope* scope, const weft_tensor* x,
                                    const weft_pool_options* options);
/* Adds each dy to its window's first maximum. */
WEFT_API weft_tensor* weft_max_pool_grad(weft_scope* scope, const weft_tensor* x,
                                         const weft_tensor* dy, const weft_pool_options* options);
/* Spreads each dy over its window; `input_shape` as for weft_conv2d_backprop_input. */
WEFT_API weft_tensor* weft_avg_pool_grad(weft_scope* scope, const weft_tensor* dy,
                                         const int64_t* input_shape,
                                         const weft_pool_options* options);

/* y[c] = x[c] * (bias + scale * sum of x[k]^2 for k in [c - below, c + above]) ^ -beta */
typedef struct weft_lrn_options {
  uint32_t struct_size;
  int32_t axis;
  int64_t below;
  int64_t above;
  float bias;
  float scale;
  float beta;
  uint32_t reserved; /* zero */
} weft_lrn_options;

/* TensorFlow's form: the last axis, below = above = 5 (its depth_radius), bias 1, scale 1 (its
 * alpha), beta 0.5. */
WEFT_API void weft_lrn_options_init(weft_lrn_options* options, size_t struct_size);
/* ONNX's form: axis 1, a window of `size` channels, scale = alpha / size, bias 1, beta 0.75. */
WEFT_API void weft_lrn_options_init_onnx(weft_lrn_options* options, size_t struct_size,
                                         int64_t size, float alpha);
WEFT_API weft_tensor* weft_lrn(weft_scope* scope, const weft_tensor* x,
                               const weft_lrn_options* options);
/* The gradient for x, given the forward output y. */
WEFT_API weft_tensor* weft_lrn_grad(weft_scope* scope, const weft_tensor* x, const weft_tensor* y,
                                    const weft_tensor* dy, const weft_lrn_options* options);

/* (x - mean) / sqrt(variance + epsilon) * scale + bias, with four vectors along `axis`. */
WEFT_API weft_tensor* weft_batch_norm(weft_scope* scope, const weft_tensor* x,
                                      const weft_tensor* scale, const weft_tensor* bias,
                                      const weft_tensor* mean, const weft_tensor* variance,
                                      int32_t axis, float epsilon);

typedef int32_t weft_interpolation;
enum { WEFT_LINEAR = 0, WEFT_NEAREST = 1, WEFT_CUBIC = 2 };

/* Where output i of m lies among n inputs. */
typedef int32_t weft_coordinates;
enum {
  WEFT_HALF_PIXEL = 0,   /* (i + 0.5) * n / m - 0.5; nearest rounds halves up */
  WEFT_ASYMMETRIC = 1,   /* i * n / m; nearest rounds down */
  WEFT_ALIGN_CORNERS = 2 /* i * (n - 1) / (m - 1); nearest rounds halves up */
};

typedef struct weft_resize_options {
  uint32_t struct_size;
  weft_interpolation interpolation;
  weft_coordinates coordinates;
  int32_t antialias;       /* widen the filter when shrinking */
  float cubic_coefficient; /* default -0.75 */
  uint32_t reserved;       /* zero */
} weft_resize_options;

WEFT_API void weft_resize_options_init(weft_resize_options* options, size_t struct_size);
/* Resamples x to `shape`, in which WEFT_DIM_KEEP is allowed. Integers are interpolated as floats
 * and rounded. */
WEFT_API weft_tensor* weft_resize(weft_scope* scope, const weft_tensor* x, const int64_t* shape,
                                  size_t rank, const weft_resize_options* options);

/* ==== Camera frames =========================================================================== */

/* A frame's planes are u8 tensors. Wrapped with strides, their rows may have any pitch. */
typedef int32_t weft_pixel_format;
enum {
  WEFT_PIXELS_RGB = 0,  /* [H,W,3] */
  WEFT_PIXELS_BGR = 1,  /* [H,W,3] */
  WEFT_PIXELS_GRAY = 2, /* [H,W] */
  WEFT_PIXELS_RGBA = 3, /* [H,W,4]; alpha is ignored */
  WEFT_PIXELS_BGRA = 4, /* [H,W,4] */
  WEFT_PIXELS_YUYV = 5, /* [H,W,2], for an even W */
  WEFT_PIXELS_NV12 = 6, /* [H,W] and [H/2,W/2,2], rounded up; or both in one, [H*3/2,W] */
  WEFT_PIXELS_NV21 = 7, /* the same, with V before U */
  WEFT_PIXELS_I420 = 8  /* [H,W], [H/2,W/2] and [H/2,W/2], rounded up */
};

/* Without FULL, luma runs from 16 to 235. JPEG has BT601_FULL. */
typedef int32_t weft_yuv_standard;
enum { WEFT_YUV_BT601 = 0, WEFT_YUV_BT601_FULL = 1, WEFT_YUV_BT709 = 2, WEFT_YUV_BT709_FULL = 3 };

typedef int32_t weft_fit;
enum {
  WEFT_FIT_STRETCH = 0,
  WEFT_FIT_LETTERBOX = 1, /* keeps all of the region and its shape, between two bars */
  WEFT_FIT_CROP = 2       /* keeps its shape, and fills the result with its middle */
};

typedef struct weft_frame_options {
  uint32_t struct_size;
  weft_pixel_format format;
  weft_yuv_standard yuv;
  int32_t region[4]; /* left, top, width and height in the frame; all zeros for the whole of it */
  weft_fit fit;
  weft_interpolation interpolation;
  int32_t antialias;            /* widen the filter when shrinking */
  float fill;                   /* the bars' pixels, from 0 to 255 */
  weft_pixel_format channels;   /* of the result: RGB, BGR or GRAY */
  weft_data_format data_format; /* default WEFT_NCHW */
  float mean[3];                /* the result is (pixel - mean) / deviation, in its own order */
  float deviation[3];           /* default 255, so that pixels run from 0 to 1 */
  weft_dtype dtype; /* default WEFT_F32; or U8 or I8: round(that / scale) + zero_point */
  float scale;      /* default 1 / 255 */
  int32_t zero_point;
} weft_frame_options;

WEFT_API void weft_frame_options_init(weft_frame_options* options, size_t struct_size);
/* Converts, crops, resizes and normalises a frame in one pass: a batch of one image. */
WEFT_API weft_tensor* weft_frame_to_input(weft_scope* scope, weft_tensor* const* planes,
                                          size_t count, int64_t height, int64_t width,
                                          const weft_frame_options* options);
/* Which rectangle of the frame fills which of that image, each as left, top, width and height. */
WEFT_API weft_error* weft_frame_placement(int64_t frame_height, int64_t frame_width, int64_t height,
                                          int64_t width, const weft_frame_options* options,
                                          int32_t source[4], int32_t target[4]);

/* ==== Ops by name, and ops of your own (since 0.2) ============================================ */

/* A row-major array in host memory. */
typedef struct weft_operand {
  weft_dtype dtype; /* 0 for an input that is left out */
  int32_t rank;
  int64_t shape[WEFT_MAX_RANK];
  void* data;
  void* reserved_pointer; /* NULL */
} weft_operand;

typedef int32_t weft_attribute_type;
enum {
  WEFT_ATTRIBUTE_FLOAT = 1,  /* one float */
  WEFT_ATTRIBUTE_INT = 2,    /* one int64_t */
  WEFT_ATTRIBUTE_STRING = 3, /* one const char* */
  WEFT_ATTRIBUTE_TENSOR = 4, /* one weft_operand */
  WEFT_ATTRIBUTE_FLOATS = 6,
  WEFT_ATTRIBUTE_INTS = 7,
  WEFT_ATTRIBUTE_STRINGS = 8
};

typedef struct weft_attribute {
  const char* name;
  weft_attribute_type type;
  uint32_t count;
  const void* values; /* an array of `count` of them */
} weft_attribute;

/* Applies an ONNX op, as "TopK" or "com.microsoft.FastGelu", or one of your own. It has the form
 * of opset 23, or of the first that has it; "Softmax-11" asks for another. An optional input may be
 * NULL. Gives the op's first `output_count` outputs, which belong to the scope. Returns 0, with
 * NULL outputs, on failure. */
WEFT_API int weft_call(weft_scope* scope, const char* op, weft_tensor* const* inputs,
                       size_t input_count, const weft_attribute* attributes, size_t attribute_count,
                       weft_tensor** outputs, size_t output_count);

/* One use of an op of your own. All of it is valid only during the callback. */
typedef struct weft_op_call {
  uint32_t struct_size;
  uint32_t reserved;
  const weft_operand* inputs; /* their data must not be changed */
  size_t input_count;
  weft_operand* outputs;
  size_t output_count;
  const weft_attribute* attributes;
  size_t attribute_count;
  char message[256]; /* for the callback to say why it fails */
} weft_op_call;

/* Anything but WEFT_OK fails the call or the run, with that code and the message. */
typedef weft_status (*weft_op_fn)(void* user_data, weft_op_call* call);

typedef struct weft_custom_op {
  uint32_t struct_size;
  uint32_t reserved;  /* zero */
  const char* domain; /* NULL: ONNX's own */
  const char* name;
  /* Sets each output's dtype, rank and shape, which start as those of the first input. It gets no
   * data. With NULL they stay so, and a model need not be compiled again for each new shape. */
  weft_op_fn shape;
  /* Fills the outputs, always on the host. They must follow from the inputs and attributes alone:
   * a call on constants may be made early, and a repeated or unused one left out. */
  weft_op_fn compute;
  void* user_data;
  void (*release)(void* user_data); /* called once, after the last callback; not on failure */
} weft_custom_op;

WEFT_API void weft_custom_op_init(weft_custom_op* op, size_t struct_size);
/* Models that are loaded from now on, and weft_call, use the op, even in place of one of weft's. A
 * name can be registered once. The callbacks follow the rules for the context's, and may run on
 * several threads at once. The op has no gradient. */
WEFT_API weft_error* weft_context_register_op(weft_context* context, const weft_custom_op* op);
/* The values of the call's attribute with this name and type, or NULL. `count` may be NULL. */
WEFT_API const void* weft_op_attribute(const weft_op_call* call, const char* name,
                                       weft_attribute_type type, size_t* count);

/* ==== Ragged batches ========================================================================== */
/* A batch lists tensors of one dtype and rank, each with its own shape and memory. Its layout names
 * their axes: FDHWC, FHWC, DHWC, HWC, FCDHW, FCHW, CDHW or CHW (frames, depth, height, width,
 * channels). Batch ops run at once and give a new batch. Each argument list has `count` entries:
 * either 1, for every sample, or one per sample. */

/* Retains the samples. A NULL layout is the first of the list above that has their rank. */
WEFT_API weft_error* weft_batch_create(weft_context* context, weft_tensor* const* samples,
                                       size_t count, const char* layout, weft_batch** batch);
WEFT_API weft_batch* weft_batch_retain(weft_batch* batch);
WEFT_API void weft_batch_release(weft_batch* batch);
WEFT_API size_t weft_batch_size(const weft_batch* batch);
WEFT_API const char* weft_batch_layout(const weft_batch* batch);
/* Borrowed from the batch; NULL past the end. */
WEFT_API weft_tensor* weft_batch_sample(const weft_batch* batch, size_t index);

/* Reverses W, H and D where the flag is non-zero. A list with a count of 0 takes its default:
 * horizontal 1, vertical 0, depthwise 0. */
WEFT_API weft_error* weft_batch_flip(const weft_batch* batch, const int32_t* horizontal,
                                     size_t horizontal_count, const int32_t* vertical,
                                     size_t vertical_count, const int32_t* depthwise,
                                     size_t depthwise_count, weft_batch** result);
/* An entry is a (start, extent) pair for each spatial axis: D if there is one, then H and W. */
WEFT_API weft_error* weft_batch_crop(const weft_batch* batch, const int64_t* windows, size_t count,
                                     weft_batch** result);
/* An entry is a (before, after) pair for each spatial axis; the rest is as for weft_pad. */
WEFT_API weft_error* weft_batch_pad(const weft_batch* batch, const int64_t* paddings, size_t count,
                                    weft_pad_mode mode, const weft_tensor* fill,
                                    weft_batch** result);
/* An entry is the new extent of each spatial axis. */
WEFT_API weft_error* weft_batch_resize(const weft_batch* batch, const int64_t* sizes, size_t count,
                                       const weft_resize_options* options, weft_batch** result);
/* (x - mean) / stddev as f32. An entry is `channels` floats in each array; `channels` is the
 * samples' C, or 1 for all channels alike. */
WEFT_API weft_error* weft_batch_normalize(const weft_batch* batch, const float* mean,
                                          const float* stddev, size_t channels, size_t count,
                                          weft_batch** result);
/* Joins samples of one shape along a new first axis. `layout` orders the other axes, so "CHW" turns
 * HWC samples into an NCHW tensor; NULL keeps the batch's order. */
WEFT_API weft_error* weft_batch_stack(const weft_batch* batch, const char* layout,
                                      weft_tensor** result);

/* ==== Models ================================================================================== */
/* A model is immutable. It is compiled on first use, for a range of input shapes; a new shape in
 * that range only prepares the steps that it changes. A scalar input may be given with shape [1].
 */

/* Of a model's convolutions and matmuls. */
typedef int32_t weft_precision;
enum {
  /* f32, unless a file's accuracy_level lets activations be rounded to 8 bits. */
  WEFT_PRECISION_DEFAULT = 0,
  /* f32, whatever the file allows. */
  WEFT_PRECISION_EXACT = 1,
  /* As the default, but products by constant weights take 16 bits where the device gains by that.
   * A model's outputs typically move by less than 2e-3 (root mean square, relative). NaN and
   * infinity keep their rules, and nothing overflows that would not in f32. */
  WEFT_PRECISION_FAST = 2
};

typedef struct weft_model_options {
  uint32_t struct_size;
  int32_t optimize;                 /* default 1; with 0, no op is rewritten or fused */
  int32_t direct_convolution;       /* non-zero: plain sums, never Winograd */
  int32_t max_cached_shapes;        /* shapes that the model stays ready for; default 16 */
  const char* external_data_folder; /* for a model in memory; NULL refuses external data */
  const char* const* output_names;  /* loading: any values of the graph, in place of its outputs */
  size_t output_count;
  void* reserved_pointer; /* NULL */
  int32_t half_storage;   /* non-zero: on OpenCL, keep activations and weights as f16; sum in f32 */
  weft_precision precision;
  /* Loading: initializers of the graph that become inputs, in this order, after the model's own. */
  const char* const* fed_initializers;
  size_t fed_initializer_count;
  /* Loading. Non-zero: a decoder's cache, in its inputs and outputs, is f16 in place of f32. */
  int32_t half_cache;
  /* Loading. Non-zero: the output "logits" holds only the last position, [batch, 1, vocabulary]. */
  int32_t last_logits_only;
} weft_model_options;

WEFT_API void weft_model_options_init(weft_model_options* options, size_t struct_size);
/* Opens an ONNX file. It stays open, and weights are read from it when a shape first needs them: it
 * may be renamed or deleted meanwhile, and a run that finds other bytes there fails. */
WEFT_API weft_error* weft_model_load(weft_context* context, const char* path,
                                     const weft_model_options* options, weft_model** model);
WEFT_API weft_error* weft_model_load_memory(weft_context* context, const void* data, size_t bytes,
                                            const weft_model_options* options, weft_model** model);
/* The same without a copy, for a model that is linked into the program or mapped. The bytes are
 * only read, and must not change until `release` is called: once, from any thread, and not on
 * failure. It may be NULL. Since 0.2. */
WEFT_API weft_error* weft_model_load_borrowed(weft_context* context, const void* data, size_t bytes,
                                              void (*release)(void* user_data), void* release_data,
                                              const weft_model_options* options,
                                              weft_model** model);
/* Makes a model of the scope's recorded calls, with its inputs in the order they were declared.
 * NULL names give "output_0" and so on. Reports the scope's error, if it has one. */
WEFT_API weft_error* weft_model_compile(weft_scope* scope, weft_tensor* const* outputs,
                                        const char* const* names, size_t count,
                                        const weft_model_options* options, weft_model** model);
WEFT_API weft_model* weft_model_retain(weft_model* model);
WEFT_API void weft_model_release(weft_model* model);

/* The part that an input or an output plays in a decoder that weft_session_tie_cache accepts. */
typedef int32_t weft_role;
enum {
  WEFT_ROLE_PLAIN = 0,
  WEFT_ROLE_TOKENS = 1,   /* the input for new tokens, or their embeddings */
  WEFT_ROLE_CACHE = 2,    /* it is tied */
  WEFT_ROLE_SUPPLIED = 3, /* an input that gets its usual value in place of NULL */
  WEFT_ROLE_WEIGHT = 4    /* of an inner value only: it is stored in the file */
};

/* An input or an output. Its strings live as long as the model. */
typedef struct weft_value_info {
  uint32_t struct_size;
  weft_dtype dtype; /* 0 if the model does not say */
  int32_t rank;     /* -1 if the model does not say */
  weft_role role;
  int64_t shape[WEFT_MAX_RANK];         /* -1 on a dynamic axis */
  const char* dim_names[WEFT_MAX_RANK]; /* NULL on an axis without a name */
  const char* name;
  void* reserved_pointer;
} weft_value_info;

WEFT_API size_t weft_model_input_count(const weft_model* model);
WEFT_API size_t weft_model_output_count(const weft_model* model);
WEFT_API weft_error* weft_model_input_info(const weft_model* model, size_t index,
                                           weft_value_info* info);
WEFT_API weft_error* weft_model_output_info(const weft_model* model, size_t index,
                                            weft_value_info* info);
/* The named values inside a loaded model that its outputs need, for `output_names` and for
 * fine-tuning. Only constants have a known dtype and shape. Since 0.2. */
WEFT_API size_t weft_model_value_count(const weft_model* model);
WEFT_API weft_error* weft_model_value_info(const weft_model* model, size_t index,
                                           weft_value_info* info);
/* The ops and dtypes that a loaded model needs, one a line, as the build option -Dmodels reads
 * them; "" for a recorded model. It lives as long as the model. Since 0.2. */
WEFT_API const char* weft_model_needs(const weft_model* model);
/* The position of a name; the error lists the names that there are. */
WEFT_API weft_error* weft_model_find_input(const weft_model* model, const char* name,
                                           size_t* index);
WEFT_API weft_error* weft_model_find_output(const weft_model* model, const char* name,
                                            size_t* index);
/* What the file says of itself ("producer", "opset", "onnx.description", its own metadata), as
 * key and value pairs that live as long as the model. Returns 0 past the last pair. If the model
 * rounds to a type coarser than f32, "weft.narrowest_type" is the coarsest: "int8", "bf16", "f16"
 * or "int16". */
WEFT_API int weft_model_metadata(const weft_model* model, size_t index, const char** key,
                                 const char** value);

/* Runs the model on a pooled session, and gives new row-major tensors. */
WEFT_API weft_error* weft_model_run(weft_model* model, weft_tensor* const* inputs,
                                    size_t input_count, weft_tensor** outputs, size_t output_count);
/* The model as one op: its outputs belong to the scope. Returns 0, with NULL outputs, on failure.
 */
WEFT_API int weft_model_apply(weft_scope* scope, weft_model* model, weft_tensor* const* inputs,
                              size_t input_count, weft_tensor** outputs, size_t output_count);

/* ==== Sessions ================================================================================ */
/* A session holds one caller's working memory and state. Its runs block until they are done. Memory
 * that recent runs left unused goes back, except what weft_session_prepare reserved. */

WEFT_API weft_error* weft_session_create(weft_model* model, weft_session** session);
WEFT_API weft_session* weft_session_retain(weft_session* session);
WEFT_API void weft_session_release(weft_session* session);

/* Compiles for inputs with the shapes and strides of these, and reserves the working memory. Unless
 * weft_session_info.allocates is set, their values are not read, and weft_session_run_into on such
 * inputs then takes no lock and allocates nothing. If it is set, the model runs once. Tied state
 * is an input too, so state that grows gives each run new shapes. */
WEFT_API weft_error* weft_session_prepare(weft_session* session, weft_tensor* const* inputs,
                                          size_t input_count);
/* Runs, and gives new row-major tensors. Each has memory of its own, so a caller who hands one to
 * no other function may write where weft_tensor_map points. */
WEFT_API weft_error* weft_session_run(weft_session* session, weft_tensor* const* inputs,
                                      size_t input_count, weft_tensor** outputs,
                                      size_t output_count);
/* The same, but gives only the outputs with these indices, in this order. Leave out a tied output
 * to save its copy. Since 0.2. */
WEFT_API weft_error* weft_session_run_selected(weft_session* session, weft_tensor* const* inputs,
                                               size_t input_count, const size_t* output_indices,
                                               weft_tensor** outputs, size_t output_count);
/* Runs into the caller's writable row-major tensors, which must have the outputs' shapes and
 * overlap neither an input nor each other. After a failure their values are unspecified. */
WEFT_API weft_error* weft_session_run_into(weft_session* session, weft_tensor* const* inputs,
                                           size_t input_count, weft_tensor* const* outputs,
                                           size_t output_count);
/* Thread-safe. Non-zero makes the run in progress, and every later one, fail with
 * WEFT_ERROR_CANCELLED; zero lets the session run again. */
WEFT_API void weft_session_set_cancelled(weft_session* session, int cancelled);

/* Feeds an output back to an input, as state that starts as a copy of `initial` and advances with
 * each successful run. Pass NULL for that input from then on; in weft_session_run_into the output
 * may be NULL too. An output that is the input with more rows, such as a decoder's cache, is
 * appended in place. A caller who asks for a tied output gets a copy. */
WEFT_API weft_error* weft_session_tie(weft_session* session, size_t output_index,
                                      size_t input_index, const weft_tensor* initial);
/* Returns all tied state to its initial value, without allocating. */
WEFT_API weft_error* weft_session_reset_state(weft_session* session);

/* For a language model's decoder, since 0.2. Ties each output named present* to its input named
 * past*, as a cache that starts empty; fails if there is no such pair. From then on, NULL for the
 * input attention_mask, position_ids, cache_position or use_cache_branch stands for the value that
 * continues the cache. An encoder's keys and values stay as the first run gave them. */
WEFT_API weft_error* weft_session_tie_cache(weft_session* session);
/* Takes inputs shaped like those of one decoding step. Such steps, through weft_session_run_into,
 * then take no lock and allocate nothing until the cache holds `length` positions. */
WEFT_API weft_error* weft_session_reserve(weft_session* session, weft_tensor* const* inputs,
                                          size_t input_count, int64_t length);
/* The number of positions that the cache holds. */
WEFT_API weft_error* weft_session_cache_length(const weft_session* session, int64_t* length);
/* Keeps the cache's first `length` positions, which must be no more than it holds. */
WEFT_API weft_error* weft_session_truncate_cache(weft_session* session, int64_t length);
/* Gives `target` a copy of the tied state of `source`, a session of the same model with the same
 * ties. No other thread may use either session meanwhile. */
WEFT_API weft_error* weft_session_copy_state(weft_session* target, const weft_session* source);

/* The functions below describe what the session last prepared or ran. */

typedef struct weft_session_info {
  uint32_t struct_size;
  int32_t allocates;     /* the model splits at data-dependent values, so its runs allocate */
  uint64_t arena_bytes;  /* peak working memory of a run, beside its inputs and outputs */
  uint64_t weight_bytes; /* constants and packed weights, shared by all sessions */
  uint64_t step_count;
  uint64_t launch_count; /* of kernels on an accelerator; 0 on the CPU */
} weft_session_info;

/* One kernel of the compiled model. Its strings live until the session next prepares or runs. */
typedef struct weft_step_info {
  uint32_t struct_size;
  int32_t is_conversion; /* it only changes a layout */
  double flops;          /* of the plain algorithm */
  uint64_t bytes;        /* of its inputs and outputs */
  uint64_t start_ns;     /* since the start of the last profiled run */
  uint64_t duration_ns;
  const char* kernel;      /* such as "conv/direct+bias+relu" */
  const char* label;       /* the model's node or the op that it came from */
  const char* device;      /* where it runs: "cpu" after a fallback */
  const char* description; /* its input and output types */
} weft_step_info;

typedef int32_t weft_describe_format;
enum { WEFT_DESCRIBE_TEXT = 0, WEFT_DESCRIBE_DOT = 1 };

WEFT_API weft_error* weft_session_get_info(const weft_session* session, weft_session_info* info);
WEFT_API weft_error* weft_session_output_info(const weft_session* session, size_t index,
                                              weft_value_info* info);
WEFT_API weft_error* weft_session_step_info(const weft_session* session, size_t index,
                                            weft_step_info* info);
/* The steps as a listing, or as a Graphviz graph. */
WEFT_API weft_error* weft_session_describe(const weft_session* session, weft_describe_format format,
                                           weft_string** text);
/* Non-zero makes later runs time each step, which slows them a little and may allocate. */
WEFT_API void weft_session_set_profiling(weft_session* session, int enabled);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_WEFT_H_ */
