// The product of product.cl through local memory, for GPUs.
//
// A work-group computes TILE_ROWS pixels by one panel, and each work-item ROWS by VECTORS vectors of
// that. Taps and depth form one axis, walked in slices of SLICE. Neighbouring work-items fetch
// neighbouring vectors of a slice into registers while the previous slice is multiplied. Inputs are
// stored transposed, and a work-item's vectors are interleaved with its neighbours', so that local
// reads are broadcasts or free of bank conflicts. A task covers `block` of the summed axis: where a
// problem has too few tiles to fill the device, sum_parts.cl adds up the parts.
#define GROUP_ROWS (GROUP / GROUP_COLUMNS)
#define TILE_ROWS (GROUP_ROWS * ROWS)
#define PANEL_VECTORS (GROUP_COLUMNS * VECTORS)
#define PANEL (PANEL_VECTORS * VEC)
#define SLICE_VECTORS (SLICE / VEC)
#define X_FETCHES ((TILE_ROWS * SLICE_VECTORS + GROUP - 1) / GROUP)
#define W_FETCHES ((SLICE * PANEL_VECTORS + GROUP - 1) / GROUP)

typedef struct {
  V w[SLICE * PANEL_VECTORS];
  T x[SLICE][TILE_ROWS + 4];
} Slice;
#define SHARED Slice shared[1]

typedef struct {
  V x[X_FETCHES];
  V w[W_FETCHES];
} Fetched;

// The row of the tile that a work-item's i-th fetch of inputs is for.
INLINE int fetched_row(int i) { return ((int)get_local_id(0) + i * GROUP) / SLICE_VECTORS; }
INLINE int fetched_depth(void) { return (int)get_local_id(0) % SLICE_VECTORS * VEC; }

INLINE V fetch_input(const Shape* s, global const X_TYPE* x, Pixel corner, Index k, Index end) {
  if (!WINDOWED) return load_x(x + x_offset_of(s, corner) + k, end - k);
  Index u = k;
  Index c = take(&u, s->depth);
  Index v = take(&u, s->horizontal.window.taps);
  if (c + VEC <= s->depth) {
    const Pixel tap = tap_of(s, corner, u, v);
    return is_inside(s, tap) ? load_x(x + x_offset_of(s, tap) + c, VEC) : (V)(0);
  }
  T values[VEC];
  UNROLL for (int lane = 0; lane < VEC; ++lane) {
    const Pixel tap = tap_of(s, corner, u, v);
    values[lane] = k + lane < end && is_inside(s, tap) ? get_x(x + x_offset_of(s, tap) + c) : 0;
    if (++c < s->depth) continue;
    c = 0;
    if (++v < s->horizontal.window.taps) continue;
    v = 0;
    ++u;
  }
  return VLOAD(0, values);
}

INLINE void fetch(const Shape* s, global const X_TYPE* x, global const W_TYPE* panel,
                  const Pixel corners[X_FETCHES], Index k, Index end, Fetched* fetched) {
  const Index own_k = k + fetched_depth();
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    fetched->x[i] = own_k < end ? fetch_input(s, x, corners[i], own_k, end) : (V)(0);
  }
  UNROLL for (int i = 0; i < W_FETCHES; ++i) {
    const int slot = (int)get_local_id(0) + i * GROUP;
    const bool exists = slot / PANEL_VECTORS < smaller(SLICE, end - k);
    fetched->w[i] = exists ? load_w(panel + k * PANEL + slot * VEC, VEC) : (V)(0);
  }
}

INLINE void publish(const Fetched* fetched, local Slice* slice) {
  UNROLL for (int i = 0; i < X_FETCHES; ++i) {
    T values[VEC];
    VSTORE(fetched->x[i], 0, values);
    if (fetched_row(i) >= TILE_ROWS) continue;
    UNROLL for (int lane = 0; lane < VEC; ++lane) {
      slice->x[fetched_depth() + lane][fetched_row(i)] = values[lane];
    }
  }
  UNROLL for (int i = 0; i < W_FETCHES; ++i) {
    const int slot = (int)get_local_id(0) + i * GROUP;
    if (slot < SLICE * PANEL_VECTORS) slice->w[slot] = fetched->w[i];
  }
}

INLINE void multiply_slice(V sums[ROWS][VECTORS], local const Slice* slice, int row, int vector) {
  _Pragma("unroll 4") for (int k = 0; k < SLICE; ++k) {
    V weights[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) {
      weights[j] = slice->w[k * PANEL_VECTORS + j * GROUP_COLUMNS + vector];
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      const V input = (V)(slice->x[k][row + i]);
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = MUL_ADD(input, weights[j], sums[i][j]);
    }
  }
}

BODY void product_tiled(const Shape s, const Worker worker, OPERANDS, local Slice* shared) {
  const Index summed = tap_count(&s) * s.depth;
  const int own_row = (int)get_local_id(0) / GROUP_COLUMNS * ROWS;
  const int own_vector = (int)get_local_id(0) % GROUP_COLUMNS;
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, ceil_div(s.columns, PANEL)) * PANEL;
    const Index first = take(&rest, ceil_div(s.pixels, TILE_ROWS)) * TILE_ROWS;
    const Index part = s.part_stride == 0 ? 0 : take(&rest, ceil_div(summed, s.block));
    const Index end = smaller((part + 1) * s.block, summed);
    const Group group = group_of(&s, rest, x, w, bias, residual, y + part * s.part_stride);
    global const W_TYPE* panel = group.w + column * summed;

    Pixel corners[X_FETCHES];
    UNROLL for (int i = 0; i < X_FETCHES; ++i) {
      corners[i] = corner_of(&s, pixel_at(&s, smaller(first + fetched_row(i), s.pixels - 1)));
    }
    V sums[ROWS][VECTORS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = (V)(0);
    }

    Fetched fetched;
    fetch(&s, group.x, panel, corners, part * s.block, end, &fetched);
    for (Index k = part * s.block; k < end; k += SLICE) {
      barrier(CLK_LOCAL_MEM_FENCE);
      publish(&fetched, shared);
      barrier(CLK_LOCAL_MEM_FENCE);
      fetch(&s, group.x, panel, corners, k + SLICE, end, &fetched);
      multiply_slice(sums, shared, own_row, own_vector);
    }

    Index targets[ROWS];
    Pixel pixel = pixel_at(&s, first + own_row);
    UNROLL for (int i = 0; i < ROWS; ++i) {
      targets[i] = y_offset_of(&s, pixel);
      next_pixel(&s, &pixel);
    }
    finish_tile(&group.out, sums, targets, s.pixels - first - own_row, column + own_vector * VEC,
                GROUP_COLUMNS * VEC, s.columns);
  }
}
