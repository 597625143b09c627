#include "snippets.h"

#include "c_api_c.inc"

const struct snippets page = {open_stream,        next_block, mean_excess,
                              with_preprocessing, wrap_frame, augment};
