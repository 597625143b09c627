// The vector loops of the f32 kernels that work along an axis. Each does one strip.
#pragma once

#include "src/cpu/rows/axis.h"
#include "src/cpu/simd.h"
#include "src/ir/primitive.h"

namespace weft::cpu {

// Writes one value for each line. A mean is a sum over `divisor`.
using ReduceLoop = void (*)(const Strip& strip, const void* x, void* y, double divisor);
// Writes one index for each line.
using ArgReduceLoop = void (*)(const ArgReduce& op, const Strip& strip, const void* x, int64_t* y);
using SoftmaxLoop = void (*)(const Strip& strip, const void* x, void* y);

struct AxisLoops {
  ReduceLoop sum;
  ReduceLoop product;
  ReduceLoop max;
  ReduceLoop min;
  ArgReduceLoop arg_max;  // for extents that fit in 31 bits
  ArgReduceLoop arg_min;
  SoftmaxLoop softmax;
  SoftmaxLoop log_softmax;
};

const AxisLoops& axis_loops(Simd simd);

}  // namespace weft::cpu
