// Each of these ops treats its axes independently. So an axis is cut into a few pieces that are
// plain strided runs, and every combination of one piece per axis is a region of the copy.
#include "src/plan/lower_copy.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

struct AxisPiece {
  int64_t source_offset = 0;
  int64_t target_offset = 0;
  CopyLoop outer;
  CopyLoop inner;
};
using AxisPieces = std::vector<AxisPiece>;

void add_piece(AxisPieces& pieces, const AxisPiece& piece) {
  if (piece.outer.count > 0 && piece.inner.count > 0) pieces.push_back(piece);
}

void add_combinations(Copy& copy, int input, const std::vector<AxisPieces>& axes) {
  Dims counts;
  for (const AxisPieces& pieces : axes) counts.push_back(static_cast<int64_t>(pieces.size()));
  if (counts.product() == 0) return;
  Dims choice = Dims::filled(counts.size(), 0);
  do {
    CopyRegion region{input};
    region.loops.reserve(2 * axes.size());
    for (int axis = 0; axis < counts.size(); ++axis) {
      const AxisPiece& piece = axes[axis][choice[axis]];
      region.source_offset += piece.source_offset;
      region.target_offset += piece.target_offset;
      region.loops.push_back(piece.outer);
      region.loops.push_back(piece.inner);
    }
    add_region(copy, std::move(region));
  } while (next_index(choice, counts));
}

// One axis of a pad that takes its new elements from the input.
AxisPieces border_pieces(const Pad& pad, int axis, const TensorDesc& input,
                         const TensorDesc& output) {
  const int64_t extent = input.dims[axis];
  const int64_t before = pad.before[axis];
  const int64_t after = pad.after[axis];
  const int64_t source_stride = input.strides[axis];
  const int64_t target_stride = output.strides[axis];
  AxisPieces pieces;
  const auto add_run = [&](int64_t target, int64_t count, int64_t source, int64_t step,
                           int64_t repeats = 1) {
    add_piece(pieces, {source * source_stride,
                       target * target_stride,
                       {repeats, 0, extent * target_stride},
                       {count, step * source_stride, target_stride}});
  };
  if (pad.mode == PadMode::kWrap) {
    const int64_t head = before % extent;
    const int64_t tail = after % extent;
    add_run(0, head, extent - head, 1);
    add_run(head, extent, 0, 1, before / extent + 1 + after / extent);
    add_run(output.dims[axis] - tail, tail, 0, 1);
    return pieces;
  }
  const bool edge = pad.mode == PadMode::kEdge;
  const int64_t skipped = pad.mode == PadMode::kReflect ? 1 : 0;
  add_run(0, before, edge ? 0 : before - 1 + skipped, edge ? 0 : -1);
  add_run(before, extent, 0, 1);
  add_run(before + extent, after, extent - 1 - skipped, edge ? 0 : -1);
  return pieces;
}

// An axis whose padded position p lies at p / block * row_stride + p % block * phase_stride in the
// target. The source supplies positions [before, before + extent). A constant pad has blocks of 1.
struct BlockedAxis {
  int64_t before = 0;
  int64_t extent = 0;
  int64_t padded = 0;
  int64_t source_stride = 0;
  int64_t row_stride = 0;
  int64_t block = 1;
  int64_t phase_stride = 0;

  // Positions [first, last): a partial block, whole blocks, and a partial block.
  void add_range(AxisPieces& pieces, int64_t first, int64_t last, int64_t stride) const {
    const auto add = [&](int64_t start, int64_t rows, int64_t phases) {
      add_piece(pieces, {(start - before) * stride,
                         start / block * row_stride + start % block * phase_stride,
                         {rows, block * stride, row_stride},
                         {phases, stride, phase_stride}});
    };
    const int64_t body_start = std::min(round_up(first, block), last);
    const int64_t body_rows = (last - body_start) / block;
    const int64_t tail_start = body_start + body_rows * block;
    add(first, 1, body_start - first);
    add(body_start, body_rows, block);
    add(tail_start, 1, last - tail_start);
  }
};

void add_interior(Copy& copy, const std::vector<BlockedAxis>& axes) {
  std::vector<AxisPieces> pieces(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const BlockedAxis& axis = axes[i];
    axis.add_range(pieces[i], axis.before, axis.before + axis.extent, axis.source_stride);
  }
  add_combinations(copy, 0, pieces);
}

// Fills the margins from input 1. The axes come outermost first, and each corner goes to the outer
// axis, which makes the longest runs.
void add_margins(Copy& copy, const std::vector<BlockedAxis>& axes) {
  for (size_t border = 0; border < axes.size(); ++border) {
    if (axes[border].padded == axes[border].extent) continue;
    std::vector<AxisPieces> pieces(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      const BlockedAxis& axis = axes[i];
      const int64_t end = axis.before + axis.extent;
      if (i < border) axis.add_range(pieces[i], axis.before, end, 0);
      if (i >= border) axis.add_range(pieces[i], 0, i == border ? axis.before : axis.padded, 0);
      if (i == border) axis.add_range(pieces[i], end, axis.padded, 0);
    }
    add_combinations(copy, 1, pieces);
  }
}

Copy lower_pad(const Pad& pad, const TensorDesc& input, const TensorDesc& output) {
  Copy copy;
  if (pad.mode != PadMode::kConstant) {
    std::vector<AxisPieces> pieces;
    for (const int64_t axis : output.order()) {
      pieces.push_back(border_pieces(pad, static_cast<int>(axis), input, output));
    }
    add_combinations(copy, 0, pieces);
    return copy;
  }
  std::vector<BlockedAxis> axes;
  for (const int64_t axis : output.order()) {
    axes.push_back({pad.before[axis], input.dims[axis], output.dims[axis], input.strides[axis],
                    output.strides[axis]});
  }
  add_interior(copy, axes);
  add_margins(copy, axes);
  return copy;
}

// The axes of a copy from the spatial tensor to the batched one.
std::vector<BlockedAxis> shuffle_axes(const BlockShuffle& shuffle, const TensorDesc& space,
                                      const TensorDesc& batch) {
  std::vector<BlockedAxis> axes;
  for (const int64_t axis : space.order()) {
    const int64_t extent = space.dims[axis];
    BlockedAxis blocked{0, extent, extent, space.strides[axis], batch.strides[axis]};
    if (axis >= 1 && axis <= shuffle.block.size()) {
      const int64_t inner_phases =
          shuffle.block.product(static_cast<int>(axis), shuffle.block.size());
      blocked.before = shuffle.before[axis - 1];
      blocked.block = shuffle.block[axis - 1];
      blocked.padded = batch.dims[axis] * blocked.block;
      blocked.phase_stride = inner_phases * space.dims[0] * batch.strides[0];
    }
    axes.push_back(blocked);
  }
  return axes;
}

Copy lower_shuffle(const BlockShuffle& shuffle, const TensorDesc& input, const TensorDesc& output) {
  Copy copy;
  if (shuffle.to_batch) {
    const std::vector<BlockedAxis> axes = shuffle_axes(shuffle, input, output);
    add_interior(copy, axes);
    add_margins(copy, axes);
    return copy;
  }
  Copy inverse;
  add_interior(inverse, shuffle_axes(shuffle, output, input));
  for (CopyRegion& region : inverse.regions) {
    std::swap(region.source_offset, region.target_offset);
    for (CopyLoop& loop : region.loops) std::swap(loop.source_stride, loop.target_stride);
    add_region(copy, std::move(region));
  }
  return copy;
}

Copy lower_concat(int axis, std::span<const TensorDesc> inputs, const TensorDesc& output) {
  Copy copy;
  int64_t position = 0;
  for (const TensorDesc& input : inputs) {
    CopyRegion region = std::move(relayout_copy(input, output).regions[0]);
    region.input = static_cast<int>(copy.regions.size());
    region.target_offset = position * output.strides[axis];
    copy.regions.push_back(std::move(region));
    position += input.dims[axis];
  }
  return copy;
}

}  // namespace

Copy lower_to_copy(const Primitive& op, std::span<const TensorDesc> inputs,
                   const TensorDesc& output) {
  if (const auto* pad = std::get_if<Pad>(&op)) return lower_pad(*pad, inputs[0], output);
  if (const auto* concat = std::get_if<Concat>(&op)) {
    return lower_concat(concat->axis, inputs, output);
  }
  return lower_shuffle(std::get<BlockShuffle>(op), inputs[0], output);
}

}  // namespace weft
