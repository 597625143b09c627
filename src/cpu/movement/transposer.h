// Transposes a matrix of floats in squares of whole vectors.
#pragma once

#include <cstdint>

#include "src/cpu/simd.h"

namespace weft::cpu {

// target[column * target_stride + row] = source[row * source_stride + column]
using Transposer = void (*)(const float* source, int64_t source_stride, int64_t rows,
                            int64_t columns, float* target, int64_t target_stride);
Transposer transposer_for(Simd simd);

}  // namespace weft::cpu
