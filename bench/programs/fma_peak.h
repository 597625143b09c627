// The rate of fused multiply-adds that the CPU sustains from registers.
#pragma once

#include <cstdint>

namespace layers {

// Does about ten milliseconds of them on each thread, with the widest vectors, and gives the number
// of floating-point operations.
double run_multiply_adds(int threads);

}  // namespace layers
