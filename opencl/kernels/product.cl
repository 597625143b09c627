// The problem that convolution, its input gradient, matmul and Winograd's products all come to:
//   y[group][pixel][column] = sum over taps and k < depth of
//                             x[group][pixel moved by the tap][k] * w[group][tap][k][column]
// Weights are packed by pack.cl into panels of columns: [group][panel][tap][k][column in the panel].
typedef struct {
  WindowAxis window;
  Index x_stride;
  Index y_stride;
} Axis;

// Groups are numbered along BATCH_RANK axes, innermost first.
typedef struct {
  Index count;
  Index x_stride;
  Index w_stride;
} BatchAxis;

typedef struct {
  Epilogue epilogue;
  Axis vertical;
  Axis horizontal;
  Index x_image_stride;
  Index y_image_stride;
  Index y_group_stride;
  Index bias_group_stride;
  Index pixels;
  Index depth;
  Index columns;
  Index block;        // what a task covers; each kernel says of what
  Index part_stride;  // between the partial results of a sum that is split
  BatchAxis batch[BATCH_RANK];
} Shape;

#define OPERANDS                                                           \
  global const X_TYPE *x, global const W_TYPE *w, global const T *bias, \
      global const R_TYPE *residual, global Y_TYPE *y

typedef struct {
  global const X_TYPE* x;
  global const W_TYPE* w;
  Output out;
} Group;

INLINE Group group_of(const Shape* s, Index group, OPERANDS) {
  const Index y_offset = group * s->y_group_stride;
  Group result = {x, w, {s->epilogue, bias, residual, y + y_offset}};
  if (s->epilogue.has_bias) result.out.bias += group * s->bias_group_stride;
  if (s->epilogue.has_residual) result.out.residual += y_offset;
  UNROLL for (int axis = 0; axis < BATCH_RANK; ++axis) {
    const Index position = take(&group, s->batch[axis].count);
    result.x += position * s->batch[axis].x_stride;
    result.w += position * s->batch[axis].w_stride;
  }
  return result;
}

// An output pixel.
typedef struct {
  Index image;
  Index row;
  Index column;
} Pixel;

INLINE Pixel pixel_at(const Shape* s, Index number) {
  Pixel pixel;
  pixel.column = take(&number, s->horizontal.window.out_extent);
  pixel.row = take(&number, s->vertical.window.out_extent);
  pixel.image = number;
  return pixel;
}

INLINE void next_pixel(const Shape* s, Pixel* pixel) {
  if (++pixel->column < s->horizontal.window.out_extent) return;
  pixel->column = 0;
  if (++pixel->row < s->vertical.window.out_extent) return;
  pixel->row = 0;
  ++pixel->image;
}

INLINE Index y_offset_of(const Shape* s, Pixel pixel) {
  return pixel.image * s->y_image_stride + pixel.row * s->vertical.y_stride +
         pixel.column * s->horizontal.y_stride;
}

// The first tap of an output pixel, which may lie in the padding.
INLINE Pixel corner_of(const Shape* s, Pixel pixel) {
  pixel.row = pixel.row * s->vertical.window.stride - s->vertical.window.pad;
  pixel.column = pixel.column * s->horizontal.window.stride - s->horizontal.window.pad;
  return pixel;
}

INLINE Pixel tap_of(const Shape* s, Pixel corner, Index u, Index v) {
  corner.row += u * s->vertical.window.dilation;
  corner.column += v * s->horizontal.window.dilation;
  return corner;
}

INLINE bool is_inside(const Shape* s, Pixel tap) {
  return (tap.row >= 0) & (tap.row < s->vertical.window.extent) & (tap.column >= 0) &
         (tap.column < s->horizontal.window.extent);
}

INLINE Index x_offset_of(const Shape* s, Pixel tap) {
  return tap.image * s->x_image_stride + tap.row * s->vertical.x_stride +
         tap.column * s->horizontal.x_stride;
}

INLINE Index tap_count(const Shape* s) {
  return s->vertical.window.taps * s->horizontal.window.taps;
}
