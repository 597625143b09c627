#include "src/ops/rearrange.h"

#include "src/ops/memory_charge.h"
#include "src/ops/movement.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Repeats the block of axes from `first` on, and gives x's rank with `axis` that much longer.
Value repeat_block(Builder& b, const Value& x, int first, int axis, Extent times) {
  if (always_equal(times, 1)) return x;
  Shape dims = x.dims();
  dims[axis] = checked_mul(dims[axis], times, "tile");
  if (always_equal(x.dim(axis), 1)) return broadcast(b, x, dims);
  const Extent outer = x.dims().product(0, first);
  const Extent inner = x.dims().product(first, x.rank());
  return reshape(b, broadcast(b, reshape(b, x, {outer, 1, inner}), {outer, times, inner}), dims);
}

void check_block(const char* op, const Value& x, int64_t block) {
  require_rank(op, "x", x.dims(), 4);
  if (block < 1) invalid(op, ": the block size ", block, " is below 1");
}

}  // namespace

Value take(Builder& b, const Value& x, int axis, Extent start, Extent count) {
  return slice(b, x, SliceRange{axis, start, start + count});
}

Value pick(Builder& b, const Value& x, int axis, Extent index) {
  return squeeze(b, take(b, x, axis, index, 1), axis);
}

std::vector<Value> split(Builder& b, const Value& x, int axis, std::span<const Extent> sizes) {
  charge_memory(b, std::ssize(sizes), sizeof(Value), "split: the list of parts");
  std::vector<Value> parts;
  Extent start = 0;
  for (const Extent size : sizes) {
    if (size < 0 || size > x.dim(axis) - start) break;
    parts.push_back(take(b, x, axis, start, size));
    start += size;
  }
  if (parts.size() != sizes.size() || start != x.dim(axis)) {
    invalid("split: the sizes of the ", sizes.size(), " parts do not add up to axis ", axis, " of ",
            x.dims());
  }
  return parts;
}

Value merge_axes(Builder& b, const Value& x, int first, int last) {
  Shape dims = x.dims().slice(0, first);
  dims.push_back(x.dims().product(first, last));
  for (int axis = last; axis < x.rank(); ++axis) dims.push_back(x.dim(axis));
  return reshape(b, x, dims);
}

Value split_axis(Builder& b, const Value& x, int axis, const Shape& extents) {
  Shape dims = x.dims();
  dims.erase(axis);
  for (int i = 0; i < extents.size(); ++i) dims.insert(axis + i, extents[i]);
  return reshape(b, x, dims);
}

Value stack(Builder& b, std::span<const Value> parts, int64_t axis) {
  std::vector<Value> widened;
  widened.reserve(parts.size());
  for (const Value& part : parts) {
    widened.push_back(unsqueeze(b, part, resolve_axis("stack", axis, part.rank() + 1)));
  }
  return concat(b, widened, axis);
}

Value join(Builder& b, std::initializer_list<Value> parts, int64_t axis) {
  return concat(b, {parts.begin(), parts.size()}, axis);
}

Value pad_axis(Builder& b, const Value& x, int axis, Extent before, Extent after, double fill) {
  Shape befores = Shape::filled(x.rank(), 0);
  Shape afters = befores;
  befores[axis] = before;
  afters[axis] = after;
  return pad(b, x, befores, afters, PadMode::kConstant, scalar(b, x.dtype(), fill));
}

Value repeat(Builder& b, const Value& x, int axis, Extent times) {
  if (times < 0) invalid("repeat: the count ", times, " is negative");
  return repeat_block(b, x, axis + 1, axis, times);
}

Value tile(Builder& b, const Value& x, const Shape& times) {
  if (times.size() != x.rank()) invalid("tile: ", times, " needs a count per axis of ", x.dims());
  Value result = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (times[axis] < 0) invalid("tile: ", times, " has a negative count");
    result = repeat_block(b, result, axis, axis, times[axis]);
  }
  return result;
}

Value depth_to_space(Builder& b, const Value& x, int64_t block, bool channel_major) {
  const char* op = "depth_to_space";
  check_block(op, x, block);
  const int64_t area = checked_mul(block, block, op);
  if (x.dim(1) % area != 0) {
    invalid(op, ": blocks of ", block, " by ", block, " do not divide the channels of ", x.dims());
  }
  const int64_t channels = x.dim(1) / area;
  const Value blocks =
      channel_major
          ? transpose(b, split_axis(b, x, 1, {channels, block, block}), {0, 4, 2, 5, 3, 1})
          : transpose(b, split_axis(b, x, 1, {block, block, channels}), {0, 4, 1, 5, 2, 3});
  // The copy is made channels-last, which is what a convolution on either side wants.
  return transpose(b, merge_axes(b, merge_axes(b, blocks, 3, 5), 1, 3), {0, 3, 1, 2});
}

Value space_to_depth(Builder& b, const Value& x, int64_t block, bool channel_major) {
  const char* op = "space_to_depth";
  check_block(op, x, block);
  if (x.dim(2) % block != 0 || x.dim(3) % block != 0) {
    invalid(op, ": the block size ", block, " does not divide the height and width of ", x.dims());
  }
  const Value blocks =
      reshape(b, x, {x.dim(0), x.dim(1), x.dim(2) / block, block, x.dim(3) / block, block});
  const Dims order = channel_major ? Dims{0, 2, 4, 1, 3, 5} : Dims{0, 2, 4, 3, 5, 1};
  return transpose(b, merge_axes(b, transpose(b, blocks, order), 3, 6), {0, 3, 1, 2});
}

Value positions(Builder& b, Extent count, int axis, int rank) {
  return along_axis(b, iota(b, count), axis, rank);
}

Value tabulate(Builder& b, DType dtype, const Dims& dims, FunctionRef<double(int64_t)> element) {
  Tensor table = b.allocate_host(dtype, dims);
  const int64_t count = table.count();
  for (int64_t i = 0; i < count; ++i) {
    store_double(dtype, element(i), table.data() + i * size_of(dtype));
  }
  return b.constant(std::move(table));
}

}  // namespace weft::ops
