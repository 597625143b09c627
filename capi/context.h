// What the functions that create a context share.
#pragma once

#include "capi/handles.h"

namespace weft::capi {

ContextOptions read_context_options(const char* op, const weft_context_options* options);
weft_context* create_context(const ContextOptions& options);

}  // namespace weft::capi
