// Rotary embedding. A task turns VEC pairs of one row, or copies 2 * VEC of the features after them.
typedef struct {
  Index count;
  Index x_stride;
  Index cos_stride;
  Index sin_stride;
  Index y_stride;
} Axis;

typedef struct {
  Index features;
  Index pairs;
  Index interleaved;
  Index has_angle_for_each;
  Axis axes[RANK];  // but for the last, from the innermost
} Shape;

typedef struct {
  V real;
  V imaginary;
} Pairs;

INLINE Pairs load_pairs(const Shape* s, global const float* row, Index first) {
  const Index lanes = s->pairs - first;
  Pairs p;
  if (s->interleaved) {
    const V low = load_t(row + 2 * first, 2 * lanes);
    const V high = load_t(row + 2 * first + VEC, 2 * lanes - VEC);
    p.real = (V)(low.even, high.even);
    p.imaginary = (V)(low.odd, high.odd);
  } else {
    p.real = load_t(row + first, lanes);
    p.imaginary = load_t(row + s->pairs + first, lanes);
  }
  return p;
}

INLINE Pairs load_angles(const Shape* s, global const float* row, Index first) {
  if (s->has_angle_for_each) return load_pairs(s, row, first);
  const V both = load_t(row + first, s->pairs - first);
  const Pairs p = {both, both};
  return p;
}

BODY void rotary(const Shape s, const Worker worker, global const float* x, global const float* cosines,
                 global const float* sines, global float* y) {
  const Index turned = ceil_div(s.pairs, VEC);
  const Index pieces = turned + ceil_div(s.features - 2 * s.pairs, 2 * VEC);
  FOR_EACH(task) {
    Index rest = task;
    const Index piece = take(&rest, pieces);
    Axis at = {0, 0, 0, 0, 0};
    UNROLL for (int i = 0; i < RANK; ++i) {
      const Index position = take(&rest, s.axes[i].count);
      at.x_stride += position * s.axes[i].x_stride;
      at.cos_stride += position * s.axes[i].cos_stride;
      at.sin_stride += position * s.axes[i].sin_stride;
      at.y_stride += position * s.axes[i].y_stride;
    }
    global float* to = y + at.y_stride;
    if (piece >= turned) {
      const Index first = 2 * (s.pairs + (piece - turned) * VEC);
      for (Index i = first; i < smaller(first + 2 * VEC, s.features); ++i) to[i] = x[at.x_stride + i];
      continue;
    }
    const Index first = piece * VEC;
    const Index lanes = s.pairs - first;
    const Pairs p = load_pairs(&s, x + at.x_stride, first);
    const Pairs c = load_angles(&s, cosines + at.cos_stride, first);
    const Pairs n = load_angles(&s, sines + at.sin_stride, first);
    const V real = p.real * c.real - p.imaginary * n.real;
    const V imaginary = p.real * n.imaginary + p.imaginary * c.imaginary;
    V low = real;
    V high = imaginary;
    if (s.interleaved) {
      low.even = real.lo;
      low.odd = imaginary.lo;
      high.even = real.hi;
      high.odd = imaginary.hi;
    }
    store_t(low, to + (s.interleaved ? 2 * first : first), s.interleaved ? 2 * lanes : lanes);
    store_t(high, to + (s.interleaved ? 2 * first + VEC : s.pairs + first),
            s.interleaved ? 2 * lanes - VEC : lanes);
  }
}
