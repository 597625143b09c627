/* Tensors to and from other array libraries, through DLPack (C99). The rules at the top of
 * <weft/weft.h> apply. To look inside the two structs, include <dlpack/dlpack.h> as well. */
#ifndef WEFT_DLPACK_H_
#define WEFT_DLPACK_H_

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensorVersioned; /* DLPack 1 */
struct DLManagedTensor;          /* before DLPack 1; it cannot be marked read-only */

/* As weft_tensor_wrap, for a tensor in host memory whose strides are not negative. On success weft
 * owns `source`, and calls its deleter when done; after a failure the caller still does. The tensor
 * is writable unless `source` is marked read-only or its elements share memory. */
WEFT_API weft_error* weft_tensor_from_dlpack(weft_context* context,
                                             struct DLManagedTensorVersioned* source,
                                             weft_tensor** tensor);
WEFT_API weft_error* weft_tensor_from_dlpack_legacy(weft_context* context,
                                                    struct DLManagedTensor* source,
                                                    weft_tensor** tensor);

/* A tensor in host memory, which keeps what it needs alive until its deleter is called, from any
 * thread. It shares the memory of `tensor`, and is marked read-only unless that is writable. Values
 * on an OpenCL device are copied. */
WEFT_API weft_error* weft_tensor_to_dlpack(weft_tensor* tensor,
                                           struct DLManagedTensorVersioned** result);
/* The same, but values that are not writable are copied too. */
WEFT_API weft_error* weft_tensor_to_dlpack_legacy(weft_tensor* tensor,
                                                  struct DLManagedTensor** result);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_DLPACK_H_ */
