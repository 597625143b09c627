// dw[tap][k][column] = the sum over output pixels of x[pixel moved by the tap][k] * dy[pixel][column].
//
// A task keeps ROWS values of k by VECTORS vectors of columns for one tap of one group, and sums over
// `part` rows of dy; sum_parts.cl adds up the parts. Neighbouring tasks read neighbouring vectors.
// With DEPTHWISE there is one group, ROWS is 1, and each column reads its own input channel.
typedef struct {
  WindowAxis vertical;
  WindowAxis horizontal;
  Index x_channels;
  Index groups;
  Index depth;    // of one group
  Index columns;  // of one group
  Index lines;    // rows of dy in all images
  Index part;
} Shape;

INLINE void add_line(const Shape* s, global const T* x, global const T* dy, Index count,
                     const Index channels[ROWS], Index lanes, V sums[ROWS][VECTORS]) {
  NO_UNROLL for (Index n = 0; n < count; ++n) {
    V gradients[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) gradients[j] = load_t(dy + j * VEC, lanes - j * VEC);
    UNROLL for (int i = 0; i < ROWS; ++i) {
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        const V input = DEPTHWISE ? load_t(x + j * VEC, lanes - j * VEC) : (V)(x[channels[i]]);
        sums[i][j] = MUL_ADD(input, gradients[j], sums[i][j]);
      }
    }
    x += s->horizontal.stride * s->x_channels;
    dy += s->groups * s->columns;
  }
}

BODY void filter_gradient(const Shape s, const Worker worker, global const T* x,
                          global const T* dy, global T* parts) {
  const Index y_channels = s.groups * s.columns;
  FOR_EACH(task) {
    Index part = task;
    const Index column = take(&part, ceil_div(s.columns, VECTORS * VEC)) * VECTORS * VEC;
    const Index k = take(&part, ceil_div(s.depth, ROWS)) * ROWS;
    const Index group = take(&part, s.groups);
    global T* to = parts + (part * s.depth + k) * y_channels + group * s.columns + column;
    const Index v = take(&part, s.horizontal.taps);
    const Index u = take(&part, s.vertical.taps);
    const Index left = v * s.horizontal.dilation - s.horizontal.pad;
    const Range outputs =
        range_inside(left, s.horizontal.stride, s.horizontal.out_extent, s.horizontal.extent);
    const Index lanes = s.columns - column;

    V sums[ROWS][VECTORS];
    Index channels[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      channels[i] = smaller(k + i, s.depth - 1);
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[i][j] = (V)(0);
    }
    for (Index line = part * s.part; line < smaller((part + 1) * s.part, s.lines); ++line) {
      Index image = line;
      const Index row = take(&image, s.vertical.out_extent) * s.vertical.stride +
                        u * s.vertical.dilation - s.vertical.pad;
      if (row < 0 || row >= s.vertical.extent || outputs.first >= outputs.end) continue;
      const Index input = (image * s.vertical.extent + row) * s.horizontal.extent + left +
                          outputs.first * s.horizontal.stride;
      const Index output = line * s.horizontal.out_extent + outputs.first;
      global const T* from_x = x + input * s.x_channels + (DEPTHWISE ? column : group * s.depth);
      global const T* from_dy = dy + output * y_channels + group * s.columns + column;
      if (lanes >= VECTORS * VEC) {
        add_line(&s, from_x, from_dy, outputs.end - outputs.first, channels, VECTORS * VEC, sums);
      } else {
        add_line(&s, from_x, from_dy, outputs.end - outputs.first, channels, lanes, sums);
      }
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        if (k + i < s.depth) store_t(sums[i][j], to + i * y_channels + j * VEC, lanes - j * VEC);
      }
    }
  }
}
