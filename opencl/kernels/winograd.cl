// The transforms of Winograd's F(4x4, 3x3).
//
// A tile of 6x6 inputs gives 4x4 outputs. Between the transforms stand 36 matrix products, one for
// each point of the tile, on operands [tile][point][channel]. A task is one vector of channels.
//
// Every input of a tile adds its rounding error to every output. So a tile takes direct sums if one
// of its windows holds only values far below its largest, or if a result is not finite. Inputs are
// compared by their `peaks`: magnitudes, each times the largest weight of its channel.
typedef struct {
  Epilogue epilogue;
  WindowAxis vertical;
  WindowAxis horizontal;
  Index channels;  // of the operand that is transformed
  Index first_tile;
  Index depth;  // of the filter, as are the rest
  Index panel;
  Index strides[4];
} Shape;

// The most by which a tile's peak may pass that of one of its windows.
#define PEAK_RATIO 32

typedef struct {
  Index number;  // within this launch
  Index image;
  Index top;
  Index left;
  Index channel;
} Tile;

// A tile has a task for each vector of channels, and then `more_tasks`.
INLINE Tile tile_of(const Shape* s, Index task, Index more_tasks) {
  Tile tile;
  tile.channel = take(&task, s->channels / VEC + more_tasks) * VEC;
  tile.number = task;
  tile.image = task + s->first_tile;
  tile.left = take(&tile.image, ceil_div(s->horizontal.out_extent, 4)) * 4;
  tile.top = take(&tile.image, ceil_div(s->vertical.out_extent, 4)) * 4;
  return tile;
}

// The number of the input pixel in row i and column j of a tile, or -1 in the padding.
INLINE Index input_pixel(const Shape* s, const Tile* tile, int i, int j) {
  const Index row = tile->top + i - s->vertical.pad;
  const Index column = tile->left + j - s->horizontal.pad;
  const bool inside =
      (row >= 0) & (row < s->vertical.extent) & (column >= 0) & (column < s->horizontal.extent);
  return inside ? (tile->image * s->vertical.extent + row) * s->horizontal.extent + column : -1;
}

// The packed filter has the panels of product.cl, with a group for each of the 36 points and then for
// each of the 9 plain taps. The largest weight of each input channel follows them.
INLINE Index padded_columns(const Shape* s) { return ceil_div(s->channels, s->panel) * s->panel; }

INLINE Index packed_offset(const Shape* s, int group, Index column) {
  const Index in_panel = column % s->panel;
  return (group * padded_columns(s) + column - in_panel) * s->depth + in_panel;
}

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

// A CPU has too few registers for a tile, so loops cost it nothing and build much quicker.
#if CONTIGUOUS
#define OUTER_LOOP NO_UNROLL
#else
#define OUTER_LOOP UNROLL
#endif

// The points are 0, A, -A, B, -B and infinity. With A * B near 1 the terms stay of like size, which
// gives far less error than 1 and 2 do; and these two have exact powers.
#define A 0.625f
#define B 1.5f
#define A2 (A * A)
#define B2 (B * B)

INLINE V plus(V x, float factor, V y) { return MUL_ADD((V)(factor), y, x); }

// The values at `point` and at its negative of a polynomial with these even and odd parts.
INLINE void at_both(V even, float point, V odd, V result[2]) {
  result[0] = plus(even, point, odd);
  result[1] = plus(even, -point, odd);
}

INLINE void transform_input(const V d[6], V result[6]) {
  result[0] = plus(plus(d[4], -(A2 + B2), d[2]), A2 * B2, d[0]);
  at_both(plus(d[4], -B2, d[2]), A, plus(d[3], -B2, d[1]), result + 1);
  at_both(plus(d[4], -A2, d[2]), B, plus(d[3], -A2, d[1]), result + 3);
  result[5] = plus(plus(d[5], -(A2 + B2), d[3]), A2 * B2, d[1]);
}

INLINE void transform_filter(const V g[3], V result[6]) {
  // Lagrange's denominators, inverted.
  const float scale_a = 1 / (2 * A2 * (A2 - B2));
  const float scale_b = 1 / (2 * B2 * (B2 - A2));
  result[0] = 1 / (A2 * B2) * g[0];
  at_both(scale_a * plus(g[0], A2, g[2]), scale_a * A, g[1], result + 1);
  at_both(scale_b * plus(g[0], B2, g[2]), scale_b * B, g[1], result + 3);
  result[5] = g[2];
}

INLINE void transform_output(const V m[6], V result[4]) {
  const V even_a = m[1] + m[2];
  const V even_b = m[3] + m[4];
  const V odd_a = A * (m[1] - m[2]);
  const V odd_b = B * (m[3] - m[4]);
  result[0] = m[0] + (even_a + even_b);
  result[1] = odd_a + odd_b;
  result[2] = plus(A2 * even_a, B2, even_b);
  result[3] = plus(plus(m[5], A2, odd_a), B2, odd_b);
}

INLINE T largest_lane(V value) {
#if VEC == 16
  const float8 eight = LARGER(value.lo, value.hi);
#elif VEC == 8
  const float8 eight = value;
#else
  const float8 eight = (float8)(value, value);
#endif
  const float4 four = LARGER(eight.lo, eight.hi);
  const float2 two = LARGER(four.lo, four.hi);
  return LARGER(two.x, two.y);
}

// The peaks in row i of a tile, for each of the four columns of windows. A NaN may be passed over.
INLINE float4 peaks_of_row(const Shape* s, const Tile* tile, int i, global const X_TYPE* x,
                           global const T* largest_weights) {
  T peaks[6];
  OUTER_LOOP for (int j = 0; j < 6; ++j) {
    const Index pixel = input_pixel(s, tile, i, j);
    V peak = (V)(0);
    for (Index c = 0; pixel >= 0 && c < s->channels; c += VEC) {
      const V term = fabs(load_x(x + pixel * s->channels + c, VEC)) * load_t(largest_weights + c, VEC);
      peak = LARGER(term, peak);
    }
    peaks[j] = largest_lane(peak);
  }
  const float4 pairs = LARGER(vload4(0, peaks), vload4(0, peaks + 1));
  return LARGER(pairs, vload4(0, peaks + 2));
}

// The host takes this path only for whole vectors of channels. Six more tasks find a tile's peaks.
BODY void winograd_input(const Shape s, const Worker worker, global const X_TYPE* x,
                         global const T* largest_weights, global T* points, global T* peaks) {
  FOR_EACH(task) {
    const Tile tile = tile_of(&s, task, 6);
    if (tile.channel >= s.channels) {
      const int i = (int)(tile.channel - s.channels) / VEC;
      vstore4(peaks_of_row(&s, &tile, i, x, largest_weights), tile.number * 6 + i, peaks);
      continue;
    }
    V across[6][6];
    OUTER_LOOP for (int i = 0; i < 6; ++i) {
      V d[6];
      UNROLL for (int j = 0; j < 6; ++j) {
        const Index pixel = input_pixel(&s, &tile, i, j);
        d[j] = pixel >= 0 ? load_x(x + pixel * s.channels + tile.channel, VEC) : (V)(0);
      }
      transform_input(d, across[i]);
    }
    global T* to = points + tile.number * 36 * s.channels + tile.channel;
    OUTER_LOOP for (int j = 0; j < 6; ++j) {
      V d[6];
      V result[6];
      UNROLL for (int i = 0; i < 6; ++i) d[i] = across[i][j];
      transform_input(d, result);
      UNROLL for (int i = 0; i < 6; ++i) store_t(result[i], to + (i * 6 + j) * s.channels, VEC);
    }
  }
}

INLINE bool is_uneven(const Shape* s, const Tile* tile, global const T* peaks) {
  float4 rows[6];
  UNROLL for (int i = 0; i < 6; ++i) rows[i] = vload4(tile->number * 6 + i, peaks);
  float4 most = (float4)(0);
  float4 least = (float4)(INFINITY);
  UNROLL for (int i = 0; i < 4; ++i) {
    const float4 pairs = LARGER(rows[i], rows[i + 1]);
    const float4 windows = LARGER(pairs, rows[i + 2]);
    most = LARGER(most, windows);
    if (tile->top + i < s->vertical.out_extent) least = windows < least ? windows : least;
  }
  const float2 two = LARGER(most.lo, most.hi);
  const int columns = (int)smaller(s->horizontal.out_extent - tile->left, 4);
  const int4 is_low = (least < LARGER(two.x, two.y) / PEAK_RATIO) & ((int4)(0, 1, 2, 3) < columns);
  return (is_low.x | is_low.y | is_low.z | is_low.w) != 0;
}

// Finishes the output in row i and column j of a tile, if it exists.
INLINE void finish_pixel(const Shape* s, const Tile* tile, const Output* out, int i, int j, V sum) {
  const Index row = tile->top + i;
  const Index column = tile->left + j;
  if (row >= s->vertical.out_extent || column >= s->horizontal.out_extent) return;
  const Index line = (tile->image * s->vertical.out_extent + row) * s->horizontal.out_extent;
  finish(out, sum, (line + column) * s->channels, tile->channel, VEC);
}

// A tap in the padding reads the first pixel, and its sum is left out.
INLINE void finish_row_directly(const Shape* s, const Tile* tile, const Output* out, int i,
                                global const X_TYPE* x, global const T* packed) {
  V sums[4] = {(V)(0), (V)(0), (V)(0), (V)(0)};
  NO_UNROLL for (int tap = 0; tap < 9; ++tap) {
    global const T* w = packed + packed_offset(s, 36 + tap, tile->channel);
    Index pixels[4];
    UNROLL for (int j = 0; j < 4; ++j) pixels[j] = input_pixel(s, tile, i + tap / 3, j + tap % 3);
    V parts[4] = {(V)(0), (V)(0), (V)(0), (V)(0)};
    NO_UNROLL for (Index k = 0; k < s->depth; ++k) {
      const V weights = load_t(w + k * s->panel, VEC);
      UNROLL for (int j = 0; j < 4; ++j) {
        parts[j] = plus(parts[j], get_x(x + LARGER(pixels[j], 0) * s->depth + k), weights);
      }
    }
    UNROLL for (int j = 0; j < 4; ++j) sums[j] += pixels[j] >= 0 ? parts[j] : (V)(0);
  }
  NO_UNROLL for (int j = 0; j < 4; ++j) finish_pixel(s, tile, out, i, j, sums[j]);
}

BODY void winograd_output(const Shape s, const Worker worker, global const T* points,
                          global const T* peaks, global const X_TYPE* x, global const T* packed,
                          global const T* bias, global const R_TYPE* residual, global Y_TYPE* y) {
  const Output out = {s.epilogue, bias, residual, y};
  FOR_EACH(task) {
    const Tile tile = tile_of(&s, task, 0);
    global const T* from = points + tile.number * 36 * s.channels + tile.channel;
    V across[6][4];
    OUTER_LOOP for (int i = 0; i < 6; ++i) {
      V m[6];
      UNROLL for (int j = 0; j < 6; ++j) m[j] = load_t(from + (i * 6 + j) * s.channels, VEC);
      transform_output(m, across[i]);
    }
    V results[4][4];
    V total = (V)(0);  // is not finite if any result is not
    OUTER_LOOP for (int j = 0; j < 4; ++j) {
      V m[6];
      UNROLL for (int i = 0; i < 6; ++i) m[i] = across[i][j];
      transform_output(m, results[j]);
      total += (results[j][0] + results[j][1]) + (results[j][2] + results[j][3]);
    }
    if (largest_lane(fabs(total) < INFINITY ? (V)(0) : (V)(1)) > 0 || is_uneven(&s, &tile, peaks)) {
      NO_UNROLL for (int i = 0; i < 4; ++i) finish_row_directly(&s, &tile, &out, i, x, packed);
      continue;
    }
    OUTER_LOOP for (int j = 0; j < 4; ++j) {
      UNROLL for (int i = 0; i < 4; ++i) finish_pixel(&s, &tile, &out, i, j, results[j][i]);
    }
  }
}

INLINE T largest_weight(const Shape* s, global const X_TYPE* w) {
  T most = 0;
  for (Index column = 0; column < s->channels; ++column, w += s->strides[3]) {
    T of_column = 0;
    UNROLL for (int tap = 0; tap < 9; ++tap) {
      const T size = fabs(get_x(w + tap / 3 * s->strides[0] + tap % 3 * s->strides[1]));
      of_column = LARGER(size, of_column);
    }
    most = LARGER(of_column, most);
  }
  return most < FLT_MIN ? 0 : most;
}

// An input channel has a task for each vector of columns, and one more for its largest weight.
BODY void winograd_filter(const Shape s, const Worker worker, global const X_TYPE* w,
                          global T* packed) {
  const Index group_size = padded_columns(&s) * s.depth;
  FOR_EACH(task) {
    Index k = task;
    const Index column = take(&k, padded_columns(&s) / VEC + 1) * VEC;
    if (column == padded_columns(&s)) {
      packed[45 * group_size + k] = largest_weight(&s, w + k * s.strides[2]);
      continue;
    }
    global const X_TYPE* from = w + k * s.strides[2] + column * s.strides[3];
    global T* to = packed + packed_offset(&s, 0, column) + k * s.panel;
    V across[3][6];
    NO_UNROLL for (int i = 0; i < 3; ++i) {
      V g[3];
      NO_UNROLL for (int j = 0; j < 3; ++j) {
        global const X_TYPE* tap = from + i * s.strides[0] + j * s.strides[1];
        g[j] = without_subnormals(gather_x(tap, s.strides[3], s.channels - column));
        store_t(g[j], to + (36 + i * 3 + j) * group_size, VEC);
      }
      transform_filter(g, across[i]);
    }
    NO_UNROLL for (int j = 0; j < 6; ++j) {
      const V g[3] = {across[0][j], across[1][j], across[2][j]};
      V result[6];
      transform_filter(g, result);
      UNROLL for (int i = 0; i < 6; ++i) {
        store_t(without_subnormals(result[i]), to + (i * 6 + j) * group_size, VEC);
      }
    }
  }
}
