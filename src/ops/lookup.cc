// Each op flattens the indexed axes of x, and turns its indices into positions on that one axis.
#include "src/ops/lookup.h"

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

Value multiples(Builder& b, Extent count, Extent stride) { return mul(b, iota(b, count), stride); }

// indices * stride. Looking that up, rather than multiplying, also resolves negative indices and
// catches one that is out of range before it can spill into the next axis.
Value offsets_of(Builder& b, const Value& indices, Extent extent, Extent stride) {
  return gather(b, multiples(b, extent, stride), indices, 0);
}

Value element_positions(Builder& b, const char* op, const Shape& x, const Value& indices,
                        int64_t given_axis) {
  const int axis = resolve_axis(op, given_axis, x.size());
  require_rank(op, "indices", indices.dims(), x.size());
  if (x.size() == 1) return indices;
  Value others = scalar(b, DType::kI64, 0);
  for (int i = 0; i < x.size(); ++i) {
    if (i == axis || (indices.dim(i) == 1 && x[i] > 0)) continue;
    if (indices.dim(i) > x[i]) {
      invalid(op, ": indices ", indices.dims(), " are longer than ", x, " on axis ", i);
    }
    const Value steps = multiples(b, indices.dim(i), x.product(i + 1, x.size()));
    others = add(b, others, along_axis(b, steps, i, x.size()));
  }
  return add(b, offsets_of(b, indices, x[axis], x.product(axis + 1, x.size())), others);
}

// The number of x's leading axes that `indices` and the batch cover.
int indexed_axes(const char* op, const Value& x, const Value& indices, int64_t batch_axes) {
  const bool fits = batch_axes >= 0 && batch_axes < indices.rank() &&
                    indices.dims().back() <= x.rank() - batch_axes;
  const auto shared = static_cast<int>(batch_axes);
  if (!fits || indices.dims().slice(0, shared) != x.dims().slice(0, shared)) {
    invalid(op, ": indices ", indices.dims(), " with ", batch_axes, " batch axes do not suit ",
            x.dims());
  }
  return shared + static_cast<int>(indices.dims().back());
}

Value slice_positions(Builder& b, const Shape& x, const Value& indices, int batch_axes,
                      int covered) {
  const int last = indices.rank() - 1;
  if (covered == 1 && batch_axes == 0) return pick(b, indices, last, 0);
  Value sum = full(b, DType::kI64, indices.dims().slice(0, last), 0);
  for (int axis = 0; axis < covered; ++axis) {
    const Extent stride = x.product(axis + 1, covered);
    sum = add(b, sum,
              axis < batch_axes
                  ? along_axis(b, multiples(b, x[axis], stride), axis, last)
                  : offsets_of(b, pick(b, indices, last, axis - batch_axes), x[axis], stride));
  }
  return sum;
}

}  // namespace

Value gather_elements(Builder& b, const Value& x, const Value& indices, int64_t axis) {
  const Value places = element_positions(b, "gather_elements", x.dims(), indices, axis);
  return gather(b, merge_axes(b, x, 0, x.rank()), places, 0);
}

Value scatter_elements(Builder& b, const Value& x, const Value& indices, const Value& updates,
                       int64_t axis, ScatterOp op) {
  require_shape("scatter_elements", "updates", updates, indices.dims());
  const Value places = element_positions(b, "scatter_elements", x.dims(), indices, axis);
  return reshape(b, scatter(b, merge_axes(b, x, 0, x.rank()), places, updates, 0, op), x.dims());
}

Value gather_nd(Builder& b, const Value& x, const Value& indices, int64_t batch_axes) {
  const int covered = indexed_axes("gather_nd", x, indices, batch_axes);
  const Value places = slice_positions(b, x.dims(), indices, static_cast<int>(batch_axes), covered);
  return gather(b, merge_axes(b, x, 0, covered), places, 0);
}

Value scatter_nd(Builder& b, const Value& x, const Value& indices, const Value& updates,
                 ScatterOp op) {
  const int covered = indexed_axes("scatter_nd", x, indices, 0);
  const Value places = slice_positions(b, x.dims(), indices, 0, covered);
  return reshape(b, scatter(b, merge_axes(b, x, 0, covered), places, updates, 0, op), x.dims());
}

}  // namespace weft::ops
