// The option that keeps a decoder's cache in f16.
#pragma once

#include "src/ir/program.h"

namespace weft {

// Makes f16 of each pair of `past` and `present` ports that is f32. A run then fails if a key or a
// value is beyond f16's range. Fails if the program has no such ports of any dtype.
Program with_half_cache(Program program);

}  // namespace weft
