// The product of product.cl from registers alone, for CPUs and for GPUs without fast local memory.
//
// A work-item keeps ROWS pixels by VECTORS vectors of sums, and for each k multiplies a broadcast
// input by a row of the panel. A task runs one panel past `block` pixels; the next task takes the next
// panel, while those pixels are still in the cache. Taps in the padding read `zeros`.
//
// With HALF_SUMS, runs of eight products are summed in f16, and those sums in f32. A tile whose results
// are not finite, or so small that underflow would show, is done again in f32.
#define PANEL (VECTORS * VEC)
#define FOR_EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; ++j)
#define FOR_EACH_ROW(i) UNROLL for (int i = 0; i < ROWS; ++i)

typedef struct {
  V sums[ROWS][VECTORS];
  global const W_TYPE* all_weights;
  V scales[VECTORS];  // of the weights, with HALF_SUMS
  // A CPU fetches the next panel meanwhile, so many bytes for each k.
  size_t ahead;
  size_t pace;
} Sums;

#if IMAGE
#define IMAGE_OPERAND , read_only image1d_buffer_t image
#define AND_IMAGE , image
#define WEIGHTS_AT(p) read_imagef(image, (int)((p) - tile->all_weights) / 4)
#define HALVES_AT(p) read_imageh(image, (int)((p) - tile->all_weights) / 4)
#else
#define IMAGE_OPERAND
#define AND_IMAGE
#define WEIGHTS_AT(p) load_w(p, VEC)
#define HALVES_AT(p) (*(global const Halves*)(p))
#endif

#if HALF_SUMS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef JOIN(half, VEC) Halves;

INLINE void add_halves(Sums* tile, global const X_TYPE* inputs[ROWS], Index k,
                       global const W_TYPE* w IMAGE_OPERAND) {
  Halves weights[8][VECTORS];
  UNROLL for (int u = 0; u < 8; ++u) FOR_EACH_VECTOR(j) weights[u][j] = HALVES_AT(w + u * PANEL + j * VEC);
  FOR_EACH_ROW(i) {
    half values[8];
    vstore8(convert_half8(vload8(0, inputs[i] + k)), 0, values);
    FOR_EACH_VECTOR(j) {
      Halves sum = values[0] * weights[0][j];
      UNROLL for (int u = 1; u < 8; ++u) sum = fma((Halves)(values[u]), weights[u][j], sum);
      tile->sums[i][j] += JOIN(convert_float, VEC)(sum);
    }
  }
}

// Underflow costs each term 2^-12 at most, on average.
INLINE bool are_sound(const Sums* tile, Index terms) {
  const float least = sqrt((float)terms) / 16;
  bool all_are = true;
  FOR_EACH_ROW(i) {
    V peak = (V)(0);
    V total = (V)(0);
    FOR_EACH_VECTOR(j) {
      peak = fmax(peak, fabs(tile->sums[i][j]));
      total += tile->sums[i][j];
    }
    all_are &= any(peak >= least) && all(isfinite(total));
  }
  return all_are;
}
#endif

INLINE void add_step(Sums* tile, const T values[ROWS], global const W_TYPE* w, bool in_halves IMAGE_OPERAND) {
  V weights[VECTORS];
  FOR_EACH_VECTOR(j) {
    weights[j] = WEIGHTS_AT(w + j * VEC);
    if (HALF_SUMS && !in_halves) weights[j] *= tile->scales[j];
  }
  FOR_EACH_SUM(i, j) tile->sums[i][j] = MUL_ADD((V)(values[i]), weights[j], tile->sums[i][j]);
}

INLINE void accumulate(Sums* tile, global const X_TYPE* inputs[ROWS], global const W_TYPE* w,
                       Index count, bool in_halves IMAGE_OPERAND) {
  Index k = 0;
  T values[ROWS];
#if HALF_SUMS
  for (; in_halves && k + 8 <= count; k += 8) add_halves(tile, inputs, k, w + k * PANEL AND_IMAGE);
#elif !CONTIGUOUS
  // A GPU loads a vector as quickly as one value.
  for (; k + VEC <= count; k += VEC) {
    T runs[ROWS][VEC];
    FOR_EACH_ROW(i) VSTORE(load_x(inputs[i] + k, VEC), 0, runs[i]);
    UNROLL for (int u = 0; u < VEC; ++u) {
      FOR_EACH_ROW(i) values[i] = runs[i][u];
      add_step(tile, values, w + (k + u) * PANEL, false AND_IMAGE);
    }
  }
#endif
  _Pragma("unroll 2") for (; k < count; ++k) {
    FOR_EACH_ROW(i) values[i] = get_x(inputs[i] + k);
    add_step(tile, values, w + k * PANEL, in_halves AND_IMAGE);
    FETCH_AHEAD(tile->ahead, 2);
    if (VECTORS > 2) FETCH_AHEAD(tile->ahead + 64, 2);
    tile->ahead += tile->pace;
  }
}

#if WINDOWED
// Rows past the last pixel repeat it.
INLINE void sum_tile(const Shape* s, global const X_TYPE* x, global const W_TYPE* w,
                     global const X_TYPE* zeros, Index first, Sums* tile, Index targets[ROWS],
                     bool in_halves IMAGE_OPERAND) {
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
      if (any_inside) accumulate(tile, inputs, w, run_length, in_halves AND_IMAGE);
    }
  }
}
#else
// One row of pixels with one tap: a plain matrix.
INLINE void sum_tile(const Shape* s, global const X_TYPE* x, global const W_TYPE* w,
                     global const X_TYPE* zeros, Index first, Sums* tile, Index targets[ROWS],
                     bool in_halves IMAGE_OPERAND) {
  global const X_TYPE* inputs[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) {
    inputs[i] = x + smaller(first + i, s->pixels - 1) * s->horizontal.x_stride;
  }
  accumulate(tile, inputs, w, s->depth, in_halves AND_IMAGE);
  UNROLL for (int i = 0; i < ROWS; ++i) targets[i] = (first + i) * s->horizontal.y_stride;
}
#endif

BODY void product_direct(const Shape s, const Worker worker, OPERANDS,
                         global const X_TYPE* zeros IMAGE_OPERAND) {
  const Index terms = tap_count(&s) * s.depth;
  const Index panels = ceil_div(s.columns, PANEL);
  const Index blocks = ceil_div(s.pixels, s.block);
  FOR_EACH(task) {
    Index rest = task;
    const Index column = take(&rest, panels) * PANEL;
    const Index start = take(&rest, blocks) * s.block;
    const Index end = smaller(start + s.block, s.pixels);
    const Group group = group_of(&s, rest, x, w, bias, residual, y);
    global const W_TYPE* panel = group.w + column * (terms + 2 * HALF_SUMS);
    Sums tile;
    tile.all_weights = w;
    if (HALF_SUMS) {
      FOR_EACH_VECTOR(j) tile.scales[j] = VLOAD(j, (global const T*)panel);
      panel += 2 * PANEL;
    }
    tile.ahead = (size_t)(panel + terms * PANEL);
    tile.pace = ceil_div(PANEL * sizeof(W_TYPE), ceil_div(end - start, ROWS));
    for (Index first = start; first < end; first += ROWS) {
      Index targets[ROWS];
      bool is_done = false;
#if HALF_SUMS
      FOR_EACH_SUM(i, j) tile.sums[i][j] = (V)(0);
      sum_tile(&s, group.x, panel, zeros, first, &tile, targets, true AND_IMAGE);
      is_done = are_sound(&tile, terms);
      FOR_EACH_SUM(i, j) tile.sums[i][j] *= tile.scales[j];
#endif
      if (!is_done) {
        FOR_EACH_SUM(i, j) tile.sums[i][j] = (V)(0);
        sum_tile(&s, group.x, panel, zeros, first, &tile, targets, false AND_IMAGE);
      }
      finish_tile(&group.out, tile.sums, targets, end - first, column, VEC, s.columns);
    }
  }
}
