// The product of product.cl in the manner of slices.cl. Rows are pixels, and taps and depth form the
// summed axis, so inputs are transposed on their way into local memory. A task covers `block` of the
// summed axis: where a problem has too few tiles to fill the device, sum_parts.cl adds up the parts.
#define SLICE_VECTORS (SLICE / VEC)

// The row of the tile that a work-item's i-th fetch of inputs is for.
INLINE int fetched_row(int i) { return slot_of(i) / SLICE_VECTORS; }
INLINE int fetched_depth(void) { return LOCAL_ID % SLICE_VECTORS * VEC; }

INLINE void fetch(const Shape* s, global const X_TYPE* x, global const W_TYPE* w, Index column,
                  const Pixel corners[X_FETCHES], Index k, Index end, Fetched* fetched) {
  const Index own_k = k + fetched_depth();
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    fetched->x[i] = own_k < end ? fetch_input(s, x, corners[i], own_k, end) : (V)(0);
  }
  UNROLL for (int i = 0; i < W_FETCHES; ++i) {
    const bool exists = slot_of(i) / PANEL_VECTORS < smaller(SLICE, end - k);
#ifdef STORED_PANEL
    const Index own = column + slot_of(i) % PANEL_VECTORS * VEC;
    fetched->w[i] = exists && own < s->columns
                        ? stored_weights(w, s->depth, k + slot_of(i) / PANEL_VECTORS, own)
                        : (V)(0);
#else
    const Index first = column * tap_count(s) * s->depth + k * PANEL;
    fetched->w[i] = exists ? load_w(w + first + slot_of(i) * VEC, VEC) : (V)(0);
#endif
  }
}

INLINE void publish(const Fetched* fetched, LOCAL Slice* slice) {
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    T values[VEC];
    VSTORE(fetched->x[i], 0, values);
    if (fetched_row(i) >= TILE_ROWS) continue;
    UNROLL for (int lane = 0; lane < VEC; ++lane) {
      ((LOCAL T*)slice->x[fetched_depth() + lane])[fetched_row(i)] = values[lane];
    }
  }
  publish_columns(fetched, slice);
}

BODY void product_tiled(const Shape s, const Worker worker, OPERANDS, LOCAL Slice* shared) {
  const Index summed = tap_count(&s) * s.depth;
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, ceil_div(s.columns, PANEL)) * PANEL;
    const Index first = take(&rest, ceil_div(s.pixels, TILE_ROWS)) * TILE_ROWS;
    const Index part = s.part_stride == 0 ? 0 : take(&rest, ceil_div(summed, s.block));
    const Index end = smaller((part + 1) * s.block, summed);
    const Group group = group_of(&s, rest, x, w, bias, residual, y + part * s.part_stride);

    Pixel corners[X_FETCHES];
    UNROLL for (int i = 0; i < X_FETCHES; ++i) {
      corners[i] = corner_of(&s, pixel_at(&s, smaller(first + fetched_row(i), s.pixels - 1)));
    }
    V sums[ROWS][VECTORS];
    FOR_EACH_SUM(i, j) sums[i][j] = (V)(0);

    Fetched fetched;
    fetch(&s, group.x, group.w, column, corners, part * s.block, end, &fetched);
    for (Index k = part * s.block; k < end; k += SLICE) {
      barrier(CLK_LOCAL_MEM_FENCE);
      publish(&fetched, shared);
      barrier(CLK_LOCAL_MEM_FENCE);
      fetch(&s, group.x, group.w, column, corners, k + SLICE, end, &fetched);
      multiply_slice(sums, shared);
    }

    Index targets[ROWS];
    Pixel pixel = pixel_at(&s, first + own_row());
    UNROLL for (int i = 0; i < ROWS; ++i) {
      targets[i] = y_offset_of(&s, pixel);
      next_pixel(&s, &pixel);
    }
    finish_tile(&group.out, sums, targets, s.pixels - first - own_row(), column + own_vector() * VEC,
                GROUP_COLUMNS * VEC, s.columns);
  }
}
