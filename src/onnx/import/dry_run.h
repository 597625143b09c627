// Finds the types that a subgraph would give, for a loop that takes no step.
#pragma once

#include "src/onnx/import/node.h"

namespace weft::onnx {

// A value that has a type, but no contents. Only `dry_run` takes one.
Value stand_in(DType dtype, const Dims& dims);

// Replays the program, and computes nothing but shape arithmetic. Of the results, only dtypes and
// shapes mean anything. There are none if the program cannot run on such arguments.
Values dry_run(Builder& b, const Program& program, Values arguments);

}  // namespace weft::onnx
