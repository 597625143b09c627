// What the two kernels of QuantizedConv share. Bytes are read as signed ones, after a `flip` of the
// first bit of those that are not.
enum { kSums, kFloats, kBytes };

typedef struct {
  WindowAxis vertical;
  WindowAxis horizontal;
  Index pixels;
  Index groups;
  Index in_channels;
  Index out_channels;
  Index block;  // what a task covers; each kernel says of what
  Index flip;
  Index result;
  Index low;
  Index high;
  Index zero_point;
  Index has_factor;
  Index has_residual;
  Index residual_flip;
  Index residual_zero;
  Index own_scale;
  Index other_scale;
  Index sum_low;
  Index sum_high;
} Shape;

typedef JOIN(int, VEC) Ints;
#define TO_FLOATS JOIN(convert_float, VEC)
#define AS_INTS JOIN(as_int, VEC)

typedef struct {
  global const float* offsets;  // the bits of i32
  global const float* scales;
  global const float* biases;
  global const void* last;  // the residual or the factor
  global void* y;
} Output;

#define OPERANDS                                                                        \
  global const uchar *x, global const int *w, global const uchar *x_zero,               \
      global const float *offsets, global const float *scales, global const float *biases, \
      global const void *last, global void *y

INLINE Ints load_bytes(global const uchar* p, Index lanes, uchar flip) {
  uchar values[VEC];
  VSTORE(lanes >= VEC ? VLOAD(0, p) : (JOIN(uchar, VEC))(flip), 0, values);
  NO_UNROLL for (Index i = 0; lanes < VEC && i < lanes; ++i) values[i] = p[i];
  return JOIN(convert_int, VEC)(JOIN(as_char, VEC)(VLOAD(0, values) ^ flip));
}

// The first tap of an output pixel, which may lie in the padding.
typedef struct {
  Index row;
  Index column;
  Index offset;
} Corner;

INLINE Corner corner_of(const Shape* s, Index pixel) {
  Corner corner;
  corner.column = take(&pixel, s->horizontal.out_extent) * s->horizontal.stride - s->horizontal.pad;
  corner.row = take(&pixel, s->vertical.out_extent) * s->vertical.stride - s->vertical.pad;
  corner.offset = ((pixel * s->vertical.extent + corner.row) * s->horizontal.extent + corner.column) * s->in_channels;
  return corner;
}

// The offset of a tap's channels, or -1 in the padding.
INLINE Index tap_offset(const Shape* s, Corner corner, Index u, Index v) {
  const Index down = u * s->vertical.dilation;
  const Index across = v * s->horizontal.dilation;
  const bool inside = (corner.row + down >= 0) & (corner.row + down < s->vertical.extent) &
                      (corner.column + across >= 0) & (corner.column + across < s->horizontal.extent);
  return inside ? corner.offset + (down * s->horizontal.extent + across) * s->in_channels : -1;
}

INLINE V clamped(V value, Index low, Index high) {
  value = value < float_field(low) ? (V)(float_field(low)) : value;
  return value > float_field(high) ? (V)(float_field(high)) : value;
}

// To even, for a value that was clamped.
INLINE Ints rounded(V value) { return AS_INTS(value + 0x1.8p23f) - as_int(0x1.8p23f); }

INLINE void finish(const Shape* s, const Output* out, Ints sums, Index pixel, Index column, Index lanes) {
  const Index at = pixel * s->out_channels + column;
  sums = AS_INTS(JOIN(as_uint, VEC)(sums) + JOIN(as_uint, VEC)(load_t(out->offsets + column, lanes)));
  V value = JOIN(as_float, VEC)(sums);
  if (s->result != kSums) {
    V scale = load_t(out->scales + column, lanes);
    if (s->has_factor) scale *= *(global const float*)out->last;
    value = clamped(MUL_ADD(TO_FLOATS(sums), scale, load_t(out->biases + column, lanes)), s->low, s->high);
  }
  if (s->result != kBytes) {
    store_t(value, (global float*)out->y + at, lanes);
    return;
  }
  if (s->has_residual) {
    const Ints other = load_bytes((global const uchar*)out->last + at, lanes, s->residual_flip);
    const V term = TO_FLOATS(other - (int)s->residual_zero) * float_field(s->other_scale);
    value = MUL_ADD(TO_FLOATS(rounded(value)), (V)(float_field(s->own_scale)), term);
    value = clamped(value, s->sum_low, s->sum_high);
  }
  store_bytes(rounded(value) + (int)s->zero_point, (global uchar*)out->y + at, lanes);
}
