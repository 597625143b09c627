// Primitives that work along axes. Their operands are dense, share one order of axes, and have one
// rank: split_at(input, axes) gives the [outer, extent, inner] that a kernel works on, and the
// outputs differ only in `extent`. They take f32, f64, i32 and i64, except where stated.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

enum class ReduceOp : uint8_t { kSum = 1, kMean, kProduct, kMax, kMin };
// kMax and kMin propagate NaN; kMean is for floats only; integers wrap.
struct Reduce {
  static constexpr const char* kName = "reduce";
  ReduceOp op = ReduceOp::kSum;
  AxisMask axes = 0;

  std::string name() const {
    static constexpr const char* kKinds[] = {"", "_sum", "_mean", "_product", "_max", "_min"};
    return std::string(kName) + kKinds[static_cast<size_t>(op)];
  }
  AxisMask working_axes() const { return axes; }
  static double flops(Descs inputs, const TensorDesc& /*output*/) { return real_count(inputs[0]); }
};
// Gives i64. NaN outranks everything, for the smallest too.
struct ArgReduce {
  static constexpr const char* kName = "arg_reduce";
  int axis = 0;
  bool largest = true;
  bool last_of_ties = false;

  AxisMask working_axes() const { return axis_bit(axis); }
};
// Floats only.
struct Softmax {
  static constexpr const char* kName = "softmax";
  int axis = 0;
  bool log = false;

  AxisMask working_axes() const { return axis_bit(axis); }
};
// Running sums.
struct Scan {
  static constexpr const char* kName = "scan";
  int axis = 0;
  bool reverse = false;
  bool exclusive = false;

  AxisMask working_axes() const { return axis_bit(axis); }
};
// x -> values, i64 indices; best first, ties by lower index. NaN orders above every number.
struct TopK {
  static constexpr const char* kName = "top_k";
  int axis = 0;
  bool largest = true;

  AxisMask working_axes() const { return axis_bit(axis); }
};

using AxisFamily = Family<Reduce, ArgReduce, Softmax, Scan, TopK>;

}  // namespace weft
