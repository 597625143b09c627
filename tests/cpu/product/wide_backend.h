// AVX-512's tiles on any machine.
#pragma once

#include "tests/support/backends.h"

namespace weft::test {

// backends(), and a CPU device whose dense kernels use emulated tiles of 6 rows by 4 vectors of 16
// lanes, on two threads.
const std::vector<Backend>& dense_backends();

}  // namespace weft::test
