// A matrix product through local memory, for GPUs.
//
// A work-group computes TILE_ROWS rows by one panel of columns, and each work-item ROWS by VECTORS
// vectors of that. The summed axis is walked in slices of SLICE. Neighbouring work-items fetch
// neighbouring vectors of a slice into registers while the previous slice is multiplied. Both
// operands are stored with the summed axis outermost, and a work-item's vectors are interleaved with
// its neighbours', so that local reads are whole vectors, and broadcasts or free of bank conflicts.
#define GROUP_ROWS (GROUP / GROUP_COLUMNS)
#define TILE_ROWS (GROUP_ROWS * ROWS)
#define TILE_VECTORS (TILE_ROWS / VEC)
#define PANEL_VECTORS (GROUP_COLUMNS * VECTORS)
#define PANEL (PANEL_VECTORS * VEC)
#define X_FETCHES ((SLICE * TILE_VECTORS + GROUP - 1) / GROUP)
#define W_FETCHES ((SLICE * PANEL_VECTORS + GROUP - 1) / GROUP)

typedef struct {
  V w[SLICE * PANEL_VECTORS];
  V x[SLICE][TILE_VECTORS + 1];
} Slice;
#define SHARED Slice shared[1]

typedef struct {
  V x[X_FETCHES];
  V w[W_FETCHES];
} Fetched;

// The number, within a slice, of the vector that a work-item fetches i-th.
INLINE int slot_of(int i) { return LOCAL_ID + i * GROUP; }
// Where a work-item's sums start within the tile.
INLINE int own_row(void) { return LOCAL_ID / GROUP_COLUMNS * ROWS; }
INLINE int own_vector(void) { return LOCAL_ID % GROUP_COLUMNS; }

// The inputs under a pixel's window from k on, where k counts through its taps and their depth.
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

INLINE void publish_columns(const Fetched* fetched, LOCAL Slice* slice) {
  UNROLL for (int i = 0; i < W_FETCHES; ++i) {
    if (slot_of(i) < SLICE * PANEL_VECTORS) slice->w[slot_of(i)] = fetched->w[i];
  }
}

INLINE void multiply_slice(V sums[ROWS][VECTORS], LOCAL const Slice* slice) {
  _Pragma("unroll 4") for (int k = 0; k < SLICE; ++k) {
    V weights[VECTORS];
    T inputs[ROWS];
    UNROLL for (int j = 0; j < VECTORS; ++j) {
      weights[j] = slice->w[k * PANEL_VECTORS + j * GROUP_COLUMNS + own_vector()];
    }
    UNROLL for (int i = 0; i < ROWS / VEC; ++i) VSTORE(slice->x[k][own_row() / VEC + i], i, inputs);
    FOR_EACH_SUM(i, j) sums[i][j] = MUL_ADD((V)(inputs[i]), weights[j], sums[i][j]);
  }
}
