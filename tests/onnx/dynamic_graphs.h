// Seeded random ONNX graphs whose work depends on the extents of their input.
#pragma once

#include "tests/onnx/onnx_writer.h"

namespace weft_test {

// No constant in such a graph that is compared with an extent is larger.
constexpr int64_t kLargestBound = 6;

// From "x", which is f32 of rank 3 and declared with this shape, to "y". Whole numbers stay whole
// unless the graph divides or has a softmax. At some extents it may be invalid.
Graph dynamic_graph(uint64_t seed, const Shape& declared);

}  // namespace weft_test
