// The product of product.cl where each column has an input channel of its own, and `depth` is 1.
// The weights are one panel, padded to whole vectors. A task is ROWS neighbouring pixels of one row,
// for `block` channels, so each weight is loaded once for all of them.
INLINE void sum_taps(const Shape* s, global const X_TYPE* x, global const W_TYPE* w, Pixel corner,
                     Range rows, Index lanes, bool is_interior, V sums[ROWS][1]) {
  const WindowAxis across = s->horizontal.window;
  const Index pitch = ceil_div(s->columns, VEC) * VEC;
  const Index spacing = across.stride * s->horizontal.x_stride;
  for (Index u = rows.first; u < rows.end; ++u) {
    NO_UNROLL for (Index v = 0; v < across.taps; ++v) {
      const V weight = load_w(w + (u * across.taps + v) * pitch, VEC);
      const Pixel tap = tap_of(s, corner, u, v);
      const Index offset = x_offset_of(s, tap);
      UNROLL for (int i = 0; i < ROWS; ++i) {
        const Index column = tap.column + i * across.stride;
        if (is_interior || (column >= 0 && column < across.extent)) {
          sums[i][0] = MUL_ADD(load_x(x + (offset + i * spacing), lanes), weight, sums[i][0]);
        }
      }
    }
  }
}

BODY void depthwise(const Shape s, const Worker worker, OPERANDS) {
  const WindowAxis down = s.vertical.window;
  const WindowAxis across = s.horizontal.window;
  const Index reach = (ROWS - 1) * across.stride + (across.taps - 1) * across.dilation;
  const Index blocks = ceil_div(s.columns, s.block);
  const Output out = {s.epilogue, bias, residual, y};
  FOR_EACH(task) {
    Pixel pixel = {task, 0, 0};
    const Index first = take(&pixel.image, blocks) * s.block;
    pixel.column = take(&pixel.image, ceil_div(across.out_extent, ROWS)) * ROWS;
    pixel.row = take(&pixel.image, down.out_extent);
    const Pixel corner = corner_of(&s, pixel);
    const Range rows = range_inside(corner.row, down.dilation, down.taps, down.extent);
    const bool is_interior = corner.column >= 0 && corner.column + reach < across.extent;
    Index targets[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      targets[i] = y_offset_of(&s, pixel) + i * s.horizontal.y_stride;
    }
    for (Index c = first; c < smaller(first + s.block, s.columns); c += VEC) {
      V sums[ROWS][1];
      UNROLL for (int i = 0; i < ROWS; ++i) sums[i][0] = (V)(0);
      if (c + VEC > s.columns) {
        sum_taps(&s, x + c, w + c, corner, rows, s.columns - c, false, sums);
      } else if (is_interior) {
        sum_taps(&s, x + c, w + c, corner, rows, VEC, true, sums);
      } else {
        sum_taps(&s, x + c, w + c, corner, rows, VEC, false, sums);
      }
      finish_tile(&out, sums, targets, across.out_extent - pixel.column, c, VEC, s.columns);
    }
  }
}
