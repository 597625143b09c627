// Packs weights with any strides into the panels of product.cl, padding the last with zeros.
// A task is one vector of columns, for `block` values of k at one tap.
typedef struct {
  Index count;
  Index stride;
} Axis;

typedef struct {
  Axis vertical;
  Axis horizontal;
  Axis depth;
  Axis columns;
  Index panel;
  Index block;
  Axis batch[BATCH_RANK];
} Shape;

BODY void pack(const Shape s, const Worker worker, global const X_TYPE* w, global Y_TYPE* packed) {
  const Index padded = ceil_div(s.columns.count, s.panel) * s.panel;
  const Index summed = s.vertical.count * s.horizontal.count * s.depth.count;
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, padded / VEC) * VEC;
    const Index first = take(&rest, ceil_div(s.depth.count, s.block)) * s.block;
    const Index v = take(&rest, s.horizontal.count);
    const Index u = take(&rest, s.vertical.count);
    const Index in_panel = column % s.panel;
    global Y_TYPE* to = packed + (rest * padded + column - in_panel) * summed +
                        (u * s.horizontal.count + v) * s.depth.count * s.panel + in_panel;
    Index from = u * s.vertical.stride + v * s.horizontal.stride + column * s.columns.stride;
    UNROLL for (int axis = 0; axis < BATCH_RANK; ++axis) {
      from += take(&rest, s.batch[axis].count) * s.batch[axis].stride;
    }
    const Index lanes = s.columns.count - column;
    for (Index k = first; k < smaller(first + s.block, s.depth.count); ++k) {
      global const X_TYPE* row = w + (from + k * s.depth.stride);
      const bool is_whole = s.columns.stride == 1 && lanes >= VEC;
      const V value = is_whole ? load_x(row, VEC) : gather_x(row, s.columns.stride, lanes);
      store_y(without_subnormals(value), to + k * s.panel, VEC);
    }
  }
}
