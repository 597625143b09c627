#include "src/onnx/export/decompose.h"

#include "src/ops/conv.h"
#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"
#include "src/passes/rebuild.h"

namespace weft::onnx::exporting {
namespace {

using namespace ops;

Value pad_symmetric(Builder& b, const Pad& op, Value x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    std::vector<Value> parts;
    if (op.before[axis] > 0)
      parts.push_back(slice(b, x, {axis, op.before[axis] - 1, INT64_MIN, -1}));
    parts.push_back(x);
    if (op.after[axis] > 0) parts.push_back(slice(b, x, {axis, -1, -1 - op.after[axis], -1}));
    x = concat(b, parts, axis);
  }
  return x;
}

// One spatial axis at a time, which needs only one more axis than x has.
Value shuffle_blocks(Builder& b, const BlockShuffle& op, Value x) {
  const int count = op.block.size();
  for (int turn = 0; turn < count; ++turn) {
    const int i = op.to_batch ? count - 1 - turn : turn;
    const int axis = i + 1;
    const int64_t block = op.block[i];
    if (op.to_batch) {
      x = pad_axis(b, x, axis, op.before[i], op.after[i]);
      x = split_axis(b, x, axis, {x.dim(axis) / block, block});
      x = merge_axes(b, move_axis(b, x, axis + 1, 0), 0, 2);
    } else {
      x = split_axis(b, x, 0, {block, x.dim(0) / block});
      x = merge_axes(b, move_axis(b, x, 0, axis + 1), axis, axis + 2);
      x = pad_axis(b, x, axis, -op.before[i], -op.after[i]);
    }
  }
  return x;
}

// The sum of channels c - below to c + above.
Value channel_sums(Builder& b, const Value& x, int64_t below, int64_t above) {
  const int axis = x.rank() - 1;
  const Value padded = pad_axis(b, x, axis, below, above);
  Value sum = take(b, padded, axis, 0, x.dim(axis));
  for (int64_t tap = 1; tap <= below + above; ++tap) {
    sum = add(b, sum, take(b, padded, axis, tap, x.dim(axis)));
  }
  return sum;
}

Value lrn_norm(Builder& b, const LrnGeometry& op, const Value& x) {
  return add(b, mul(b, channel_sums(b, mul(b, x, x), op.below, op.above), op.scale), op.bias);
}

Value lrn_gradient(Builder& b, const LrnGrad& op, const Value& x, const Value& y, const Value& dy) {
  const Value norm = lrn_norm(b, op, x);
  const Value direct = mul(b, dy, binary(b, ElementOp::kPow, norm, -op.beta));
  const Value shared = channel_sums(b, div(b, mul(b, dy, y), norm), op.above, op.below);
  return sub(b, direct, mul(b, mul(b, x, shared), 2.0 * op.scale * op.beta));
}

// A convolution of x by dy, in which the batch and the channels swap roles, and so do the stride
// and the dilation.
Value filter_gradient(Builder& b, const ConvGeometry& op, const Value& x, const Value& dy,
                      const Shape& filter) {
  const WindowAxis& rows = op.window.height;
  const WindowAxis& columns = op.window.width;
  ConvOptions options;
  options.padding = Padding::kExplicit;
  options.pad_before = {rows.pad_before, columns.pad_before};
  options.pad_after = {rows.pad_after, columns.pad_after};
  options.strides = {rows.dilation, columns.dilation};
  options.dilations = {rows.stride, columns.stride};
  options.groups = op.groups;
  const Value grouped = split_axis(b, x, 3, {op.groups, filter[2]});
  const Value images = merge_axes(b, transpose(b, grouped, {4, 1, 2, 3, 0}), 3, 5);
  const Value sums = conv2d(b, images, transpose(b, dy, {1, 2, 0, 3}), {}, options);
  return transpose(b, take(b, take(b, sums, 1, 0, filter[0]), 2, 0, filter[1]), {1, 2, 0, 3});
}

// The taps of a pool, one at a time, as tensors shaped like its output.
class PoolTaps {
 public:
  PoolTaps(Builder& b, const Window& window, const Shape& input, const Shape& output)
      : b_(b), axes_{window.height, window.width}, input_(input), output_(output) {}

  int64_t count() const { return axes_[0].size * axes_[1].size; }

  // What each window reads at one tap, with `fill` outside x.
  Value read(Value x, int64_t tap, double fill) const {
    for (const int i : {0, 1}) {
      const int64_t start = start_of(tap, i);
      const Extent reach = (output_[i + 1] - 1) * axes_[i].stride + 1;
      x = pad_axis(b_, x, i + 1, -start, start + reach - input_[i + 1], fill);
      x = slice(b_, x, {i + 1, 0, INT64_MAX, axes_[i].stride});
    }
    return x;
  }

  // The transpose of `read`.
  Value spread(Value y, int64_t tap) const {
    for (const int i : {0, 1}) {
      const int axis = i + 1;
      y = pad_axis(b_, unsqueeze(b_, y, axis + 1), axis + 1, 0, axes_[i].stride - 1);
      y = merge_axes(b_, y, axis, axis + 2);
      const int64_t start = start_of(tap, i);
      y = pad_axis(b_, y, axis, start, input_[axis] - start - y.dim(axis));
    }
    return y;
  }

  // 1 where the tap lies inside the image, or with `or_padding` on its padding; otherwise 0.
  Value inside(DType dtype, int64_t tap, bool or_padding) const {
    Value mask = scalar(b_, dtype, 1);
    for (const int i : {0, 1}) {
      const Value steps = mul(b_, positions(b_, output_[i + 1], i + 1, 4), axes_[i].stride);
      const Value at = add(b_, steps, start_of(tap, i));
      const int64_t first = or_padding ? -axes_[i].pad_before : 0;
      const Extent end = input_[i + 1] + (or_padding ? axes_[i].pad_after : 0);
      mask = mul(b_, mask, cast(b_, binary(b_, ElementOp::kGreaterEqual, at, first), dtype));
      mask = mul(b_, mask, cast(b_, binary(b_, ElementOp::kLess, at, end), dtype));
    }
    return mask;
  }

 private:
  int64_t start_of(int64_t tap, int i) const {
    const int64_t index = i == 0 ? tap / axes_[1].size : tap % axes_[1].size;
    return index * axes_[i].dilation - axes_[i].pad_before;
  }

  Builder& b_;
  std::array<WindowAxis, 2> axes_;
  Shape input_;
  Shape output_;
};

Value average_pool_gradient(Builder& b, const PoolGrad& op, const Value& dy, const Shape& input) {
  const PoolTaps taps(b, op.window, input, dy.dims());
  Value divisor = taps.inside(dy.dtype(), 0, op.count_include_pad);
  for (int64_t tap = 1; tap < taps.count(); ++tap) {
    divisor = add(b, divisor, taps.inside(dy.dtype(), tap, op.count_include_pad));
  }
  const Value share = div(b, dy, divisor);
  Value dx = taps.spread(share, 0);
  for (int64_t tap = 1; tap < taps.count(); ++tap) dx = add(b, dx, taps.spread(share, tap));
  return dx;
}

Value max_pool_gradient(Builder& b, const PoolGrad& op, const Value& dy, const Value& x) {
  const PoolTaps taps(b, op.window, x.dims(), dy.dims());
  const Value largest = b.emit(Pool{op}, {&x}, x.dtype(), dy.dims());
  const Value zero = scalar(b, dy.dtype(), 0);
  Value left = dy;  // of the windows that have not met their first maximum yet
  Value dx;
  for (int64_t tap = 0; tap < taps.count(); ++tap) {
    const Value value = taps.read(x, tap, 0);
    Value wins = binary(b, ElementOp::kOr, binary(b, ElementOp::kEqual, value, largest),
                        unary(b, ElementOp::kIsNan, value));
    wins =
        binary(b, ElementOp::kAnd, wins, cast(b, taps.inside(x.dtype(), tap, false), DType::kBool));
    const Value term = taps.spread(where(b, wins, left, zero), tap);
    dx = dx ? add(b, dx, term) : term;
    left = where(b, wins, zero, left);
  }
  return dx;
}

Value rewrite(Builder& b, const Primitive& op, std::span<const Value> in, const Shape& output) {
  if (const auto* padding = std::get_if<Pad>(&op)) return pad_symmetric(b, *padding, in[0]);
  if (const auto* shuffle = std::get_if<BlockShuffle>(&op))
    return shuffle_blocks(b, *shuffle, in[0]);
  if (const auto* lrn = std::get_if<Lrn>(&op)) {
    return mul(b, in[0], binary(b, ElementOp::kPow, lrn_norm(b, *lrn, in[0]), -lrn->beta));
  }
  if (const auto* lrn = std::get_if<LrnGrad>(&op))
    return lrn_gradient(b, *lrn, in[0], in[1], in[2]);
  if (const auto* conv = std::get_if<ConvBackpropFilter>(&op)) {
    return filter_gradient(b, *conv, in[0], in[1], output);
  }
  const auto& pool = std::get<PoolGrad>(op);
  return pool.kind == PoolKind::kMax ? max_pool_gradient(b, pool, in[0], in[1])
                                     : average_pool_gradient(b, pool, in[0], output);
}

}  // namespace

bool needs_decomposing(const Primitive& op, const ValueType& output) {
  if (const auto* padding = std::get_if<Pad>(&op)) return padding->mode == PadMode::kSymmetric;
  if (const auto* lrn = std::get_if<Lrn>(&op)) {
    // The standard allows more than this, but runtimes do not.
    return output.dtype != DType::kF32 || output.rank() != 4 || lrn->below != lrn->above ||
           !(lrn->scale > 0 && lrn->beta > 0);
  }
  return std::holds_alternative<BlockShuffle>(op) || std::holds_alternative<LrnGrad>(op) ||
         std::holds_alternative<ConvBackpropFilter>(op) || std::holds_alternative<PoolGrad>(op);
}

Graph decompose(const Graph& graph, const Engine& engine) {
  return replace_nodes(graph, engine,
                       [&](Builder& b, const weft::Node& node, std::span<const Value> in) {
                         const ValueType& output = graph.values[node.outputs[0]].type;
                         if (!needs_decomposing(node.op, output)) return std::vector<Value>();
                         return std::vector{rewrite(b, node.op, in, output.dims)};
                       });
}

}  // namespace weft::onnx::exporting
