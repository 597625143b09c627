// Pools of [N,H,W,C] images and their gradients. A task is a block of one pixel's channels.
// The gradients gather from the windows that cover a pixel, so no two tasks write one place.
typedef struct {
  WindowAxis vertical;
  WindowAxis horizontal;
  Index pad_bottom;
  Index pad_right;
  Index channels;
  Index block;
  Index is_max;
  Index counts_padding;
} Shape;

typedef struct {
  Index image;
  Index row;
  Index column;
  Index first;  // channel
  Index end;
  Index offset;  // of the pixel
} Place;

INLINE Place place_of(const Shape* s, Index task, Index height, Index width) {
  Place place;
  place.first = take(&task, ceil_div(s->channels, s->block)) * s->block;
  place.end = smaller(place.first + s->block, s->channels);
  place.offset = task * s->channels;
  place.column = take(&task, width);
  place.row = take(&task, height);
  place.image = task;
  return place;
}

// The input positions that one output reads along an axis, `dilation` apart.
INLINE Range window_of(const WindowAxis* axis, Index output) {
  const Index start = output * axis->stride - axis->pad;
  const Range taps = range_inside(start, axis->dilation, axis->taps, axis->extent);
  const Range window = {start + taps.first * axis->dilation, start + taps.end * axis->dilation};
  return window;
}

INLINE T counted_taps(const Shape* s, const WindowAxis* axis, Index pad_after, Index output) {
  const Index start = output * axis->stride - (s->counts_padding ? 0 : axis->pad);
  const Index extent = axis->extent + (s->counts_padding ? axis->pad + pad_after : 0);
  const Range taps = range_inside(start, axis->dilation, axis->taps, extent);
  return (T)(taps.end - taps.first);
}

INLINE T divisor_of(const Shape* s, Index row, Index column) {
  return counted_taps(s, &s->vertical, s->pad_bottom, row) *
         counted_taps(s, &s->horizontal, s->pad_right, column);
}

#define FOR_EACH_TAP(h, w)                                           \
  for (Index h = rows.first; h < rows.end; h += s.vertical.dilation) \
    for (Index w = columns.first; w < columns.end; w += s.horizontal.dilation)
#define PIXEL(h, w) ((at.image * s.vertical.extent + h) * s.horizontal.extent + w)

BODY void pool(const Shape s, const Worker worker, global const X_TYPE* x, global Y_TYPE* y) {
  FOR_EACH(task) {
    const Place at = place_of(&s, task, s.vertical.out_extent, s.horizontal.out_extent);
    const Range rows = window_of(&s.vertical, at.row);
    const Range columns = window_of(&s.horizontal, at.column);
    for (Index c = at.first; c < at.end; c += VEC) {
      V result = identity_of(s.is_max ? kMax : kSum);
      if (s.is_max) {
        FOR_EACH_TAP(h, w) {
          result = combine(kMax, result, load_x(x + PIXEL(h, w) * s.channels + c, at.end - c));
        }
      } else {
        FOR_EACH_TAP(h, w) result += load_x(x + PIXEL(h, w) * s.channels + c, at.end - c);
        result /= divisor_of(&s, at.row, at.column);
      }
      store_y(result, y + at.offset + c, at.end - c);
    }
  }
}

// Writes the number of the pixel that wins each window, as the bits of a T.
BODY void pool_winners(const Shape s, const Worker worker, global const T* x, global T* winners) {
  FOR_EACH(task) {
    const Place at = place_of(&s, task, s.vertical.out_extent, s.horizontal.out_extent);
    const Range rows = window_of(&s.vertical, at.row);
    const Range columns = window_of(&s.horizontal, at.column);
    for (Index c = at.first; c < at.end; c += VEC) {
      V best = identity_of(kMax);
      Mask winner = (Mask)((SIGNED)PIXEL(rows.first, columns.first));
      FOR_EACH_TAP(h, w) {
        const V value = load_t(x + PIXEL(h, w) * s.channels + c, at.end - c);
        const Mask wins = (best == best) & ((value > best) | (value != value));
        best = wins ? value : best;
        winner = wins ? (Mask)((SIGNED)PIXEL(h, w)) : winner;
      }
      store_t(JOIN(JOIN(as_, T), VEC)(winner), winners + at.offset + c, at.end - c);
    }
  }
}

// The outputs whose windows span an input position. With dilation, some of them step over it.
INLINE Range outputs_over(const WindowAxis* axis, Index position) {
  const Index span = (axis->taps - 1) * axis->dilation + 1;
  return range_inside(span - 1 - position - axis->pad, axis->stride, axis->out_extent, span);
}

INLINE bool reads(const WindowAxis* axis, Index output, Index position) {
  return axis->dilation == 1 || (position + axis->pad - output * axis->stride) % axis->dilation == 0;
}

BODY void pool_gradient(const Shape s, const Worker worker, global const T* dy,
                        global const T* winners, global T* dx) {
  FOR_EACH(task) {
    const Place at = place_of(&s, task, s.vertical.extent, s.horizontal.extent);
    const Range rows = outputs_over(&s.vertical, at.row);
    const Range columns = outputs_over(&s.horizontal, at.column);
    const Mask self = (Mask)((SIGNED)PIXEL(at.row, at.column));
    for (Index c = at.first; c < at.end; c += VEC) {
      V sum = (V)(0);
      for (Index i = rows.first; i < rows.end; ++i) {
        for (Index j = columns.first; j < columns.end; ++j) {
          if (!reads(&s.vertical, i, at.row) || !reads(&s.horizontal, j, at.column)) continue;
          const Index output = (at.image * s.vertical.out_extent + i) * s.horizontal.out_extent + j;
          const V value = load_t(dy + output * s.channels + c, at.end - c);
          if (s.is_max) {
            const V winner = load_t(winners + output * s.channels + c, at.end - c);
            sum += JOIN(JOIN(as_, SIGNED), VEC)(winner) == self ? value : (V)(0);
          } else {
            sum += value / divisor_of(&s, i, j);
          }
        }
      }
      store_t(sum, dx + at.offset + c, at.end - c);
    }
  }
}
