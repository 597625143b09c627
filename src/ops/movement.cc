#include "src/ops/movement.h"

#include <algorithm>

#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Outside constant mode the new elements come from the `kept` that are left after any removal.
void check_pad_reach(PadMode mode, int axis, Extent kept, Extent amount) {
  if (amount <= 0) return;
  if (kept == 0) invalid("pad: axis ", axis, " is empty, so only constant mode can pad it");
  const bool reflect = mode == PadMode::kReflect;
  const Extent limit = reflect ? kept - 1 : kept;
  if ((reflect || mode == PadMode::kSymmetric) && amount > limit) {
    invalid("pad: ", reflect ? "reflect" : "symmetric", " padding of ", amount, " on axis ", axis,
            " is above the limit of ", limit, " for an extent of ", kept);
  }
}

// Checks what both block ops take, and returns the number of elements in a block.
int64_t check_blocks(const char* op, const Value& x, const BlockShuffle& shuffle) {
  const char* margins = shuffle.to_batch ? "paddings" : "crops";
  const int count = shuffle.block.size();
  if (count < 1 || x.rank() < count + 1) {
    invalid(op, ": block_shape ", shuffle.block, " needs at least one entry, and an input of a ",
            "higher rank than it has entries, but the input is ", x.dims());
  }
  if (shuffle.before.size() != count || shuffle.after.size() != count) {
    invalid(op, ": ", margins, " needs ", count, " pairs, but has ", shuffle.before.size());
  }
  int64_t block_size = 1;
  for (int i = 0; i < count; ++i) {
    if (shuffle.block[i] < 1) invalid(op, ": block_shape ", shuffle.block, " has an entry below 1");
    if (shuffle.before[i] < 0 || shuffle.after[i] < 0) {
      invalid(op, ": ", margins, " (", shuffle.before[i], ", ", shuffle.after[i], ") on axis ",
              i + 1, " are negative");
    }
    block_size = checked_mul(block_size, shuffle.block[i], op);
  }
  return block_size;
}

}  // namespace

Value pad(Builder& b, const Value& x, const Shape& before, const Shape& after, PadMode mode,
          const Value& fill) {
  if (before.size() != x.rank() || after.size() != x.rank()) {
    invalid("pad: paddings has ", before.size(), " pairs, but input ", x.dims(), " has rank ",
            x.rank());
  }
  if (fill) {
    require_same_dtype("pad", x, fill);
    require_rank("pad", "fill", fill.dims(), 0);
  }
  Pad op{mode, before, after};
  Shape dims = x.dims();
  std::array<SliceRange, kMaxRank> kept_ranges;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Extent extent = x.dim(axis);
    dims[axis] = checked_add(checked_add(extent, before[axis], "pad"), after[axis], "pad");
    if (dims[axis] < 0) {
      invalid("pad: paddings (", before[axis], ", ", after[axis], ") on axis ", axis, " of ",
              x.dims(), " give a negative extent");
    }
    const Extent start = -larger_of(smaller_of(before[axis], 0), -extent - 1);
    const Extent stop = extent + larger_of(smaller_of(after[axis], 0), -extent - 1);
    if (mode != PadMode::kConstant) {
      if (stop < start) {
        invalid("pad: (", before[axis], ", ", after[axis], ") removes more than the ", extent,
                " elements of axis ", axis);
      }
      check_pad_reach(mode, axis, stop - start, larger_of(before[axis], after[axis]));
    }
    kept_ranges[axis] = {axis, start, larger_of(start, stop)};
    op.before[axis] = larger_of(before[axis], 0);
    op.after[axis] = larger_of(after[axis], 0);
  }
  check_shape(dims, "pad");

  const Value kept = slice(b, x, {kept_ranges.data(), static_cast<size_t>(x.rank())});
  if (kept.count() > 0 && kept.dims() == dims) return kept;
  // One side may remove more than the axis holds, and then eats into the other's padding.
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (always_equal(kept.dim(axis), x.dim(axis))) continue;
    const Extent added = dims[axis] - kept.dim(axis);
    op.before[axis] = smaller_of(op.before[axis], added);
    op.after[axis] = added - op.before[axis];
  }
  if (mode != PadMode::kConstant) return b.emit(op, {&kept}, x.dtype(), dims);
  const Value value = fill ? fill : scalar(b, x.dtype(), 0);
  if (kept.count() == 0) return broadcast(b, value, dims);
  return b.emit(op, {&kept, &value}, x.dtype(), dims);
}

Value concat(Builder& b, std::span<const Value> parts, int64_t axis) {
  if (parts.empty()) invalid("concat: there are no tensors to join");
  const int joined = resolve_axis("concat", axis, parts[0].rank());
  Shape dims = parts[0].dims();
  Extent total = 0;
  std::vector<const Value*> inputs;
  for (const Value& part : parts) {
    require_same_dtype("concat", parts[0], part);
    if (part.rank() == dims.size()) dims[joined] = part.dim(joined);
    if (part.dims() != dims) {
      invalid("concat: shapes ", parts[0].dims(), " and ", part.dims(), " differ outside axis ",
              axis);
    }
    total = checked_add(total, part.dim(joined), "concat");
    if (part.count() > 0) inputs.push_back(&part);
  }
  dims[joined] = total;
  if (inputs.size() == 1) return *inputs[0];
  return b.emit(Concat{joined}, inputs, parts[0].dtype(), dims);
}

Value space_to_batch_nd(Builder& b, const Value& x, const Dims& block, const Dims& before,
                        const Dims& after) {
  const char* op = "space_to_batch_nd";
  const BlockShuffle shuffle{true, block, before, after};
  const int64_t block_size = check_blocks(op, x, shuffle);
  Shape dims = x.dims();
  dims[0] = checked_mul(dims[0], block_size, op);
  for (int i = 0; i < block.size(); ++i) {
    const Extent padded = checked_add(checked_add(dims[i + 1], before[i], op), after[i], op);
    if (padded % block[i] != 0) {
      invalid(op, ": block size ", block[i], " does not divide the padded extent ", padded,
              " of axis ", i + 1, " of ", x.dims());
    }
    dims[i + 1] = padded / block[i];
  }
  check_shape(dims, op);
  const Value zero = scalar(b, x.dtype(), 0);
  if (x.count() == 0) return broadcast(b, zero, dims);
  return b.emit(shuffle, {&x, &zero}, x.dtype(), dims);
}

Value batch_to_space_nd(Builder& b, const Value& x, const Dims& block, const Dims& before,
                        const Dims& after) {
  const char* op = "batch_to_space_nd";
  const BlockShuffle shuffle{false, block, before, after};
  const int64_t block_size = check_blocks(op, x, shuffle);
  Shape dims = x.dims();
  if (dims[0] % block_size != 0) {
    invalid(op, ": the ", block_size, " elements of block_shape ", block,
            " do not divide the batch of ", x.dims());
  }
  dims[0] = dims[0] / block_size;
  for (int i = 0; i < block.size(); ++i) {
    const Extent whole = checked_mul(dims[i + 1], block[i], op);
    if (before[i] > whole || after[i] > whole - before[i]) {
      invalid(op, ": crops (", before[i], ", ", after[i], ") on axis ", i + 1,
              " remove more than its ", whole, " elements");
    }
    dims[i + 1] = whole - before[i] - after[i];
  }
  return b.emit(shuffle, {&x}, x.dtype(), dims);
}

}  // namespace weft::ops
