/* weft on a host's own OpenCL objects, and tuning (C99).
 *
 * The pointer types below are those of cl_command_queue and cl_mem, so this header needs no OpenCL
 * header. In a build without OpenCL every function gives WEFT_ERROR_UNSUPPORTED. All are
 * thread-safe.
 *
 * Order.  Eager ops are enqueued on the context's queue, after whatever the host put there. Those
 *         that check indices (gather, scatter) and a model's run wait for that queue, and are done
 *         when they return. Work on any other queue must be finished before weft uses a buffer
 *         that it touches.
 */
#ifndef WEFT_OPENCL_H_
#define WEFT_OPENCL_H_

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

struct _cl_command_queue;
struct _cl_mem;

/* A context on the cl_context and the device of the host's in-order queue, which becomes the
 * context's queue. weft retains both for as long as it needs them. `options->device` is not read.
 */
WEFT_API weft_error* weft_opencl_context_create(struct _cl_command_queue* queue,
                                                const weft_context_options* options,
                                                weft_context** context);
/* The queue of any OpenCL context, valid as long as the context. clGetCommandQueueInfo gives its
 * cl_context and device. */
WEFT_API weft_error* weft_opencl_context_queue(const weft_context* context,
                                               struct _cl_command_queue** queue);

/* A row-major tensor that starts `offset_bytes`, a multiple of the element size, into a buffer of
 * the context's cl_context. Nothing is copied: weft retains the buffer, and reads it afresh at each
 * use. The tensor is writable unless the buffer is CL_MEM_READ_ONLY. */
WEFT_API weft_error* weft_opencl_tensor_wrap(weft_context* context, weft_dtype dtype,
                                             const int64_t* shape, size_t rank,
                                             struct _cl_mem* memory, size_t offset_bytes,
                                             weft_tensor** tensor);
/* The buffer that holds a tensor, valid as long as the tensor, and NULL if that is empty; the
 * offset of its first element; and, unless `byte_strides` is NULL, its `rank` strides. Only a
 * writable tensor may be changed through it. A tensor that wraps host memory has no buffer, which
 * is an error. */
WEFT_API weft_error* weft_opencl_tensor_memory(const weft_tensor* tensor, struct _cl_mem** memory,
                                               size_t* offset_bytes, int64_t* byte_strides);

/* Times the kernel variants on the context's device, and stores the winners in its cache folder,
 * for what is compiled from now on and for later contexts. `report`, unless NULL, receives the
 * timings. */
WEFT_API weft_error* weft_opencl_tune(weft_context* context, weft_string** report);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_OPENCL_H_ */
