// The primitives that every op is made of, and the contract of each with a back end.
//
// src/ops validates before it emits one, and src/plan/layout.cc gives operands the layouts
// stated here. So a kernel never sees an invalid or empty operand, nor an output that overlaps an
// input. Shapes in comments are logical; "row-major" operands are also stored that way.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/core/function_ref.h"
#include "src/core/hash.h"
#include "src/core/shape.h"
#include "src/ir/elementwise.h"
#include "src/shape/extent.h"

namespace weft {

// ---- Sources. They have no operands, and become constants when shapes are bound. ----

// Numbers that depend on dynamic dimensions, in row-major order: i64, i32 or bool. Or no numbers,
// in any dtype.
struct Sizes {
  std::vector<Extent> values;
};
// i64 [count]: 0, 1, 2, ...
struct Iota {};

// ---- Views. They change strides only, and never reach a back end. ----

struct Transpose {
  Dims permutation;
};
struct Reshape {
  bool stops_gradient = false;
};
struct Broadcast {};  // input and output have one rank
struct Slice {
  Shape starts;
  Dims steps;  // a negative step flips
};

// ---- Movement. These reach a back end as Copy. ----

enum class PadMode : uint8_t { kConstant, kReflect, kSymmetric, kEdge, kWrap };

// Inputs: x, and in constant mode a rank-0 fill. No amount is negative.
struct Pad {
  PadMode mode = PadMode::kConstant;
  Shape before;
  Shape after;
};
struct Concat {
  int axis = 0;
};
// Inputs: x, and towards the batch a rank-0 zero. `before` and `after` are pads or crops.
struct BlockShuffle {
  bool to_batch = true;
  Dims block;
  Dims before;
  Dims after;
};

// ---- Kernels. ----

struct CopyLoop {
  int64_t count = 1;
  int64_t source_stride = 0;  // in elements; any sign
  int64_t target_stride = 0;  // positive
};
// A nest of loops, outermost first, that copies from one input. Loops are sorted by falling target
// stride, merged where possible, and longer than 1; there are at most kMaxLoops, and perhaps none.
struct CopyRegion {
  static constexpr int kMaxLoops = 2 * kMaxRank;
  int input = 0;
  int64_t source_offset = 0;  // in elements from the operand's index 0; any sign
  int64_t target_offset = 0;
  std::vector<CopyLoop> loops;
};
// Moves bits of any dtype. The regions never overlap in the output, and on the CPU may leave
// parts of it as they are.
struct Copy {
  std::vector<CopyRegion> regions;
};

// What convolution and matmul do to each sum: activation(sum + bias + residual). The optional
// operands follow the two main inputs: bias is row-major [N] for the output's last extent, and the
// residual is row-major with the output's shape. Only f32 has a residual or an activation.
struct Epilogue {
  bool has_bias = false;
  bool has_residual = false;
  // kNone, kRelu, kClamp, kLeakyRelu, kHardSigmoid, kHardSwish, kSigmoid, kSilu, kTanh or kGelu.
  ElementOp activation = ElementOp::kNone;
  float alpha = 0;
  float beta = 0;

  static constexpr size_t kBiasInput = 2;
  size_t residual_input() const { return has_bias ? 3 : 2; }
};

// Output position i reads inputs i * stride + tap * dilation - pad_before, for taps below `size`.
// Taps may lie past pad_after in a pool's ceil mode; the output's shape says how many there are.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};
struct Window {
  WindowAxis height;
  WindowAxis width;
};

// The three convolutions take f32 or f64, and Conv also i32. Images x and dx [N,H,W,C], and y and
// dy [N,OH,OW,O], are row-major. The filter w [KH,KW,C/groups,O] has any strides; dw is row-major.
struct ConvGeometry {
  Window window;
  int64_t groups = 1;
  bool direct_only = false;  // no Winograd
};
// x, w, the epilogue's operands -> y. On the CPU, x may also be adjacent channels of wider
// row-major images, or what converts_in_bands allows; and so may y be such channels, if there is no
// residual.
struct Conv : ConvGeometry {
  Epilogue epilogue;
};
// dy, w -> dx
struct ConvBackpropInput : ConvGeometry {};
// x, dy -> dw
struct ConvBackpropFilter : ConvGeometry {};

// A convolution of 8-bit integers, with exact sums. Only the CPU sees it: compile() makes it of the
// plain ops. Inputs: x of u8 or i8; a constant w of i8 or i16, within +-255 and with its zero point
// taken off; the zero point of x, in its dtype; i32 offset, f32 scale and f32 bias, each [O]; and
// perhaps an 8-bit residual shaped like y. The dtype of y says how far the work goes:
//   i32:   s = offset + sum of (x - zero point) * w
//   f32:   t = clamp(s * scale + bias)
//   8-bit: round(t) + zero_point; or, with a residual r,
//          round(clamp(round(t) * own_scale + (r - its zero_point) * other_scale)) + zero_point
struct QuantizedConv : ConvGeometry {
  static constexpr size_t kZeroPointInput = 2;
  static constexpr size_t kOffsetInput = 3;
  static constexpr size_t kScaleInput = 4;
  static constexpr size_t kBiasInput = 5;
  static constexpr size_t kResidualInput = 6;

  // Before a rounding it keeps the result within its dtype.
  struct Range {
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
  };
  struct Residual {
    float own_scale = 1;
    float other_scale = 1;
    int32_t zero_point = 0;
    Range range;
  };

  Range range;
  std::optional<Residual> residual;
  int32_t zero_point = 0;
};

// a [batch...,M,K], b [batch...,K,N], the epilogue's operands -> row-major [batch...,M,N].
// f32, f64, i32 or i64. All have one rank. The K axis of a has stride 1; other strides are free,
// and a batch axis of extent 1 broadcasts.
struct MatMul {
  Epilogue epilogue;
};

// Pools take row-major [N,H,W,C] images of f32 or f64. Each window has a tap inside the image.
// On the CPU, compile() may also ask for the maximum of u8 or i8.
enum class PoolKind : uint8_t { kMax, kAverage };
struct PoolGeometry {
  PoolKind kind = PoolKind::kMax;
  Window window;
  bool count_include_pad = false;
};
// x -> y
struct Pool : PoolGeometry {};
// dy, and for the maximum also x -> dx
struct PoolGrad : PoolGeometry {};

// Convolutions and pools of f32, each applied to the result of the one before. Inputs: x, and then
// each convolution's other inputs in turn. Only a device with band_cache_bytes sees it.
struct ConvChain {
  struct Link {
    std::variant<Conv, Pool> op;
    Dims output;
  };
  std::vector<Link> links;
};

// Over the last axis of row-major f32 or f64 operands. Each reach is below that axis's extent.
struct LrnGeometry {
  int64_t below = 0;
  int64_t above = 0;
  float bias = 1;
  float scale = 1;
  float beta = 0.5F;
};
// x -> y
struct Lrn : LrnGeometry {};
// x, y, dy -> dx
struct LrnGrad : LrnGeometry {};

// Batch norm in training, with the channels on the last axis of row-major f32 operands. Vectors
// have the rank of x. Only the CPU sees these three: compile() spells them out for other devices.

// x -> mean, biased variance. No gradient flows back through it: that of BatchNorm covers both.
struct Moments {};
// x, its mean, its variance, scale, bias, and perhaps a residual like x -> y
struct BatchNorm {
  float epsilon = 0;
  bool has_relu = false;  // after the residual
};
// x, its mean, its variance, scale, bias, dy -> dx, dscale, dbias; for a y without a residual
struct BatchNormGrad : BatchNorm {};

// The next five work along axes. Their operands are dense, share one order of axes, and have one
// rank: split_at(input, axes) gives the [outer, extent, inner] that a kernel works on, and the
// outputs differ only in `extent`. They take f32, f64, i32 and i64, except where stated.

enum class ReduceOp : uint8_t { kSum = 1, kMean, kProduct, kMax, kMin };
// kMax and kMin propagate NaN; kMean is for floats only; integers wrap.
struct Reduce {
  ReduceOp op = ReduceOp::kSum;
  AxisMask axes = 0;
};
// Gives i64. NaN outranks everything, for the smallest too.
struct ArgReduce {
  int axis = 0;
  bool largest = true;
  bool last_of_ties = false;
};
// Floats only.
struct Softmax {
  int axis = 0;
  bool log = false;
};
// Running sums.
struct Scan {
  int axis = 0;
  bool reverse = false;
  bool exclusive = false;
};
// x -> values, i64 indices; best first, ties by lower index. NaN orders above every number.
struct TopK {
  int axis = 0;
  bool largest = true;
};

// The next two take f32. Only the CPU sees them: compile() makes them of the plain ops.

// x, scale, bias -> (x - mean) / sqrt(variance + epsilon) * scale + bias, over the last axis. All
// are row-major; scale and bias have one value for each index of that axis.
struct LayerNorm {
  float epsilon = 0;
};
// q [batch...,M,K], k [batch...,K,N], v [batch...,N,D], and perhaps a mask [batch...,M,N] ->
// softmax(q k * scale + mask) v, [batch...,M,D]. All have one rank and any strides, but the last
// axis of q and of the dense output has stride 1. Batch axes and the mask's axes may broadcast.
struct Attention {
  float scale = 1;
  // These multiply q and k before their product, which might overflow without them.
  float query_scale = 1;
  float key_scale = 1;
  bool zeroes_nan = false;  // weights of 0 replace a row of the softmax that is NaN
};

// Gather and Scatter take row-major operands and i32 or i64 indices. A negative index counts from
// the end. One out of range touches no memory and fails the run with Code::kInvalidArgument.

// data [outer..., extent, inner...] of any dtype, indices -> [outer..., indices..., inner...]
struct Gather {
  int axis = 0;
};
enum class ScatterOp : uint8_t { kReplace, kAdd, kMul, kMax, kMin };
// data, indices, updates shaped like Gather's output -> data with the updates applied in the order
// of the indices. kReplace takes any dtype; the others f32, f64, i32 and i64.
struct Scatter {
  int axis = 0;
  ScatterOp op = ScatterOp::kReplace;
};

// Output i along an axis is the sum of weights[t] * input[indices[t]] for t in
// [first[i], first[i + 1]), which may be empty.
struct ResizeTaps {
  std::vector<int32_t> first;
  std::vector<int32_t> indices;
  std::vector<double> weights;
};
// Resamples axes `axis` (rows) and `axis + 1` (columns). Input and output are dense in one order,
// in which they are [outer, rows, columns, inner]; see resize_split. f32 or f64. With `picks_only`
// each output has one tap of weight 1, whose bits are copied, and any dtype will do.
struct Resize {
  int axis = 0;
  bool picks_only = false;
  std::shared_ptr<const ResizeTaps> rows;
  std::shared_ptr<const ResizeTaps> columns;
};

using Primitive =
    std::variant<Transpose, Reshape, Broadcast, Slice, Pad, Concat, BlockShuffle, Copy, Elementwise,
                 Conv, ConvBackpropInput, ConvBackpropFilter, MatMul, Pool, PoolGrad, Lrn, LrnGrad,
                 Reduce, ArgReduce, Softmax, Scan, TopK, LayerNorm, Attention, Gather, Scatter,
                 Resize, Moments, BatchNorm, BatchNormGrad, ConvChain, QuantizedConv, Sizes, Iota>;

inline bool is_source(const Primitive& op) {
  return std::holds_alternative<Sizes>(op) || std::holds_alternative<Iota>(op);
}

inline bool is_view(const Primitive& op) {
  return std::holds_alternative<Transpose>(op) || std::holds_alternative<Reshape>(op) ||
         std::holds_alternative<Broadcast>(op) || std::holds_alternative<Slice>(op);
}

inline bool is_movement(const Primitive& op) {
  return std::holds_alternative<Pad>(op) || std::holds_alternative<Concat>(op) ||
         std::holds_alternative<BlockShuffle>(op);
}

// "conv", "reduce_max", or an elementwise program's ops, as in "mul+add+relu".
std::string name_of(const Primitive& op);
// The fused work, as in "+bias+relu"; empty for other primitives.
std::string epilogue_name(const Primitive& op);
// Follows from the primitive's fields.
Hash hash_of(const Primitive& op);
// Visits the attributes that may depend on dynamic dimensions.
void for_each_extent(Primitive& op, FunctionRef<void(Extent&)> visit);
// Floating-point operations of the plain algorithm.
double flops_of(const Primitive& op, std::span<const TensorDesc> inputs, const TensorDesc& output);

// True if the CPU takes x, the first input of a Conv, with any strides, because a whole copy in the
// right layout would be huge.
bool converts_in_bands(const Primitive& op, const TensorDesc& x);

// The `outer` and `inner` of a Resize.
AxisSplit resize_split(const Resize& op, const TensorDesc& input, const TensorDesc& output);

// Sorts and merges the loops as CopyRegion demands, and appends the region unless it is empty.
void add_region(Copy& copy, CopyRegion region);
// The copy between two layouts of one shape.
Copy relayout_copy(const TensorDesc& source, const TensorDesc& target);

}  // namespace weft
