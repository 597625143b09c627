// The product of product.cl from registers alone, for CPUs and for GPUs without fast local memory.
//
// A work-item keeps ROWS pixels by VECTORS vectors of sums, and for each k multiplies a broadcast
// input by a row of the panel. A task runs one panel past `block` pixels; the next task takes the next
// panel, while those pixels are still in the cache. Taps in the padding read `zeros`.
#define PANEL (VECTORS * VEC)

INLINE void accumulate(V sums[ROWS][VECTORS], global const X_TYPE* inputs[ROWS],
                       global const W_TYPE* w, Index count) {
  _Pragma("unroll 2") for (Index k = 0; k < count; ++k) {
    V weights[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) weights[j] = load_w(w + k * PANEL + j * VEC, VEC);
    UNROLL for (int i = 0; i < ROWS; ++i) {
      const V input = (V)(get_x(inputs[i] + k));
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = MUL_ADD(input, weights[j], sums[i][j]);
    }
  }
}

#if WINDOWED
// Rows past the last pixel repeat it.
INLINE void sum_tile(const Shape* s, global const X_TYPE* x, global const W_TYPE* w,
                     global const X_TYPE* zeros, Index first, V sums[ROWS][VECTORS],
                     Index targets[ROWS]) {
  const WindowAxis across = s->horizontal.window;
  // Where the taps of a row lie side by side, and all inside the image, they make one long run.
  bool merges = across.dilation * s->horizontal.x_stride == s->depth;
  Pixel corners[ROWS];
  Index origins[ROWS];
  Pixel pixel = pixel_at(s, first);
  UNROLL for (int i = 0; i < ROWS; ++i) {
    corners[i] = corner_of(s, pixel);
    origins[i] = x_offset_of(s, corners[i]);
    targets[i] = y_offset_of(s, pixel);
    merges &= (corners[i].column >= 0) &
              (corners[i].column + (across.taps - 1) * across.dilation < across.extent);
    if (first + i + 1 < s->pixels) next_pixel(s, &pixel);
  }
  const Index runs = merges ? 1 : across.taps;
  const Index run_length = merges ? across.taps * s->depth : s->depth;
  const Pixel origin = {0, 0, 0};
  for (Index u = 0; u < s->vertical.window.taps; ++u) {
    for (Index v = 0; v < runs; ++v, w += run_length * PANEL) {
      const Index shift = x_offset_of(s, tap_of(s, origin, u, v));
      global const X_TYPE* inputs[ROWS];
      bool any_inside = false;
      UNROLL for (int i = 0; i < ROWS; ++i) {
        const bool inside = is_inside(s, tap_of(s, corners[i], u, v));
        inputs[i] = inside ? x + (origins[i] + shift) : zeros;
        any_inside |= inside;
      }
      if (any_inside) accumulate(sums, inputs, w, run_length);
    }
  }
}
#else
// One row of pixels with one tap: a plain matrix.
INLINE void sum_tile(const Shape* s, global const X_TYPE* x, global const W_TYPE* w,
                     global const X_TYPE* zeros, Index first, V sums[ROWS][VECTORS],
                     Index targets[ROWS]) {
  global const X_TYPE* inputs[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) {
    inputs[i] = x + smaller(first + i, s->pixels - 1) * s->horizontal.x_stride;
  }
  accumulate(sums, inputs, w, s->depth);
  UNROLL for (int i = 0; i < ROWS; ++i) targets[i] = (first + i) * s->horizontal.y_stride;
}
#endif

BODY void product_direct(const Shape s, const Worker worker, OPERANDS,
                         global const X_TYPE* zeros) {
  const Index panels = ceil_div(s.columns, PANEL);
  const Index blocks = ceil_div(s.pixels, s.block);
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, panels) * PANEL;
    const Index start = take(&rest, blocks) * s.block;
    const Index end = smaller(start + s.block, s.pixels);
    const Group group = group_of(&s, rest, x, w, bias, residual, y);
    global const W_TYPE* panel = group.w + column * tap_count(&s) * s.depth;
    for (Index first = start; first < end; first += ROWS) {
      V sums[ROWS][VECTORS];
      FOR_EACH_SUM(i, j) sums[i][j] = (V)(0);
      Index targets[ROWS];
      sum_tile(&s, group.x, panel, zeros, first, sums, targets);
      finish_tile(&group.out, sums, targets, end - first, column, VEC, s.columns);
    }
  }
}
