// The filter gradient in the manner of slices.cl. The Shape is that of the forward product, with dy
// in the place of w and dw in that of y. Rows are the taps and their depth, and the pixels are summed
// over, `block` of them in a task; sum_parts.cl adds up the parts.
INLINE void fetch(const Shape* s, global const T* x, global const T* dy, Index first, Index column,
                  Index start, Index end, Fetched* fetched) {
  const Index rows = tap_count(s) * s->depth;
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    const Index pixel = start + slot_of(i) / TILE_VECTORS;
    const Index row = first + slot_of(i) % TILE_VECTORS * VEC;
    const bool exists = pixel < smaller(start + SLICE, end) && row < rows;
    fetched->x[i] = exists ? fetch_input(s, x, corner_of(s, pixel_at(s, pixel)), row, rows) : (V)(0);
  }
  UNROLL for (int i = 0; i < W_FETCHES; ++i) {
    const Index pixel = start + slot_of(i) / PANEL_VECTORS;
    const Index at = column + slot_of(i) % PANEL_VECTORS * VEC;
    const bool exists = pixel < smaller(start + SLICE, end) && at < s->columns;
    fetched->w[i] = exists ? load_t(dy + pixel * s->horizontal.y_stride + at, s->columns - at) : (V)(0);
  }
}

INLINE void publish(const Fetched* fetched, LOCAL Slice* slice) {
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    const int k = slot_of(i) / TILE_VECTORS;
    if (k < SLICE) slice->x[k][slot_of(i) % TILE_VECTORS] = fetched->x[i];
  }
  publish_columns(fetched, slice);
}

BODY void filter_gradient_tiled(const Shape s, const Worker worker, OPERANDS, LOCAL Slice* shared) {
  const Index rows = tap_count(&s) * s.depth;
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, ceil_div(s.columns, PANEL)) * PANEL;
    const Index first = take(&rest, ceil_div(rows, TILE_ROWS)) * TILE_ROWS;
    const Index part = take(&rest, ceil_div(s.pixels, s.block));
    const Index end = smaller((part + 1) * s.block, s.pixels);
    const Group group = group_of(&s, rest, x, w, bias, residual, y + part * s.part_stride);
    global const T* dy = w + rest * s.y_group_stride;

    V sums[ROWS][VECTORS];
    FOR_EACH_SUM(i, j) sums[i][j] = (V)(0);
    Fetched fetched;
    fetch(&s, group.x, dy, first, column, part * s.block, end, &fetched);
    for (Index pixel = part * s.block; pixel < end; pixel += SLICE) {
      barrier(CLK_LOCAL_MEM_FENCE);
      publish(&fetched, shared);
      barrier(CLK_LOCAL_MEM_FENCE);
      fetch(&s, group.x, dy, first, column, pixel + SLICE, end, &fetched);
      multiply_slice(sums, shared);
    }

    Index targets[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) targets[i] = (first + own_row() + i) * s.horizontal.y_stride;
    finish_tile(&group.out, sums, targets, rows - first - own_row(), column + own_vector() * VEC,
                GROUP_COLUMNS * VEC, s.columns);
  }
}
