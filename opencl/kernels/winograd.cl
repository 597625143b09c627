// The transforms of Winograd's F(4x4, 3x3), with the points 0, 1, -1, 2, -2 and infinity.
//
// A tile of 6x6 inputs gives 4x4 outputs. Between the transforms stand 36 matrix products, one for
// each point of the tile, on operands [tile][point][channel]. A task is one vector of channels.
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

typedef struct {
  Index number;  // within this launch
  Index image;
  Index top;
  Index left;
  Index channel;
} Tile;

INLINE Tile tile_of(const Shape* s, Index task) {
  Tile tile;
  tile.channel = take(&task, ceil_div(s->channels, VEC)) * VEC;
  tile.number = task;
  tile.image = task + s->first_tile;
  tile.left = take(&tile.image, ceil_div(s->horizontal.out_extent, 4)) * 4;
  tile.top = take(&tile.image, ceil_div(s->vertical.out_extent, 4)) * 4;
  return tile;
}

// A CPU has too few registers for a tile, so loops cost it nothing and build much quicker.
#if CONTIGUOUS
#define OUTER_LOOP NO_UNROLL
#else
#define OUTER_LOOP UNROLL
#endif

INLINE void transform_input(const V d[6], V result[6]) {
  const V even_1 = MUL_ADD((V)(-4), d[2], d[4]);
  const V odd_1 = MUL_ADD((V)(-4), d[1], d[3]);
  const V even_2 = d[4] - d[2];
  const V odd_2 = d[3] - d[1];
  result[0] = MUL_ADD((V)(4), d[0], MUL_ADD((V)(-5), d[2], d[4]));
  result[1] = even_1 + odd_1;
  result[2] = even_1 - odd_1;
  result[3] = MUL_ADD((V)(2), odd_2, even_2);
  result[4] = MUL_ADD((V)(-2), odd_2, even_2);
  result[5] = MUL_ADD((V)(4), d[1], MUL_ADD((V)(-5), d[3], d[5]));
}

INLINE void transform_filter(const V g[3], V result[6]) {
  result[0] = g[0] / 4;
  result[1] = (g[0] + g[2] + g[1]) / -6;
  result[2] = (g[0] + g[2] - g[1]) / -6;
  result[3] = (g[0] + 4 * g[2] + 2 * g[1]) / 24;
  result[4] = (g[0] + 4 * g[2] - 2 * g[1]) / 24;
  result[5] = g[2];
}

INLINE void transform_output(const V m[6], V result[4]) {
  const V even_1 = m[1] + m[2];
  const V odd_1 = m[1] - m[2];
  const V even_2 = m[3] + m[4];
  const V odd_2 = m[3] - m[4];
  result[0] = m[0] + even_1 + even_2;
  result[1] = MUL_ADD((V)(2), odd_2, odd_1);
  result[2] = MUL_ADD((V)(4), even_2, even_1);
  result[3] = MUL_ADD((V)(8), odd_2, odd_1) + m[5];
}

// The host takes this path only for whole vectors of channels.
BODY void winograd_input(const Shape s, const Worker worker, global const X_TYPE* x,
                         global T* points) {
  FOR_EACH(task) {
    const Tile tile = tile_of(&s, task);
    V across[6][6];
    OUTER_LOOP for (int i = 0; i < 6; ++i) {
      const Index row = tile.top + i - s.vertical.pad;
      const Index line = (tile.image * s.vertical.extent + row) * s.horizontal.extent;
      V d[6];
      UNROLL for (int j = 0; j < 6; ++j) {
        const Index column = tile.left + j - s.horizontal.pad;
        const bool inside =
            (row >= 0) & (row < s.vertical.extent) & (column >= 0) & (column < s.horizontal.extent);
        d[j] = inside ? load_x(x + (line + column) * s.channels + tile.channel, VEC) : (V)(0);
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

BODY void winograd_output(const Shape s, const Worker worker, global const T* points,
                          global const T* bias, global const R_TYPE* residual, global Y_TYPE* y) {
  const Output out = {s.epilogue, bias, residual, y};
  FOR_EACH(task) {
    const Tile tile = tile_of(&s, task);
    global const T* from = points + tile.number * 36 * s.channels + tile.channel;
    V across[6][4];
    OUTER_LOOP for (int i = 0; i < 6; ++i) {
      V m[6];
      UNROLL for (int j = 0; j < 6; ++j) m[j] = load_t(from + (i * 6 + j) * s.channels, VEC);
      transform_output(m, across[i]);
    }
    OUTER_LOOP for (int j = 0; j < 4; ++j) {
      V m[6];
      V result[4];
      UNROLL for (int i = 0; i < 6; ++i) m[i] = across[i][j];
      transform_output(m, result);
      UNROLL for (int i = 0; i < 4; ++i) {
        const Index row = tile.top + i;
        const Index column = tile.left + j;
        if (row >= s.vertical.out_extent || column >= s.horizontal.out_extent) continue;
        const Index line = (tile.image * s.vertical.out_extent + row) * s.horizontal.out_extent;
        // An infinity here may have the wrong sign, or belong to a neighbour. Times 0 it is NaN.
        const V sum = MUL_ADD(result[i], (V)(0), result[i]);
        finish(&out, sum, (line + column) * s.channels, tile.channel, VEC);
      }
    }
  }
}

// Writes the panels of product.cl, with a group for each point.
BODY void winograd_filter(const Shape s, const Worker worker, global const X_TYPE* w,
                          global T* packed) {
  const Index padded = ceil_div(s.channels, s.panel) * s.panel;
  FOR_EACH(task) {
    Index k = task;
    const Index column = take(&k, padded / VEC) * VEC;
    global const X_TYPE* from = w + k * s.strides[2] + column * s.strides[3];
    V across[3][6];
    NO_UNROLL for (int i = 0; i < 3; ++i) {
      V g[3];
      NO_UNROLL for (int j = 0; j < 3; ++j) {
        g[j] = gather_x(from + i * s.strides[0] + j * s.strides[1], s.strides[3], s.channels - column);
      }
      transform_filter(g, across[i]);
    }
    const Index in_panel = column % s.panel;
    global T* to = packed + (column - in_panel) * s.depth + k * s.panel + in_panel;
    NO_UNROLL for (int j = 0; j < 6; ++j) {
      const V g[3] = {across[0][j], across[1][j], across[2][j]};
      V result[6];
      transform_filter(g, result);
      UNROLL for (int i = 0; i < 6; ++i) store_t(result[i], to + (i * 6 + j) * padded * s.depth, VEC);
    }
  }
}
