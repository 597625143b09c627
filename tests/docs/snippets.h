/* The functions that docs/c-api.md shows, for C++ to call. */
#pragma once

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

struct snippets {
  weft_error* (*open_stream)(weft_model*, weft_tensor*, const weft_tensor*, weft_session**);
  weft_error* (*next_block)(weft_session*, weft_tensor*, weft_tensor*);
  weft_error* (*mean_excess)(weft_scope*, const weft_tensor*, float, float*);
  weft_error* (*with_preprocessing)(weft_scope*, weft_model*, const int64_t*, const int64_t*,
                                    weft_model**);
  weft_error* (*wrap_frame)(weft_context*, uint8_t*, const int64_t*, int64_t, weft_tensor**);
  weft_error* (*augment)(weft_context*, weft_tensor* const*, const int32_t*, size_t, const int64_t*,
                         weft_tensor**);
};

extern const struct snippets page;

#ifdef __cplusplus
}
#endif
