// One pass of a merge sort along the middle of [outer, extent, inner] that keeps only the best k of
// each run. A run is the sorted positions of `width` neighbouring elements. A task takes one position,
// finds by bisection how many of the sibling run go before it, and so learns its place in the merge.
// The first pass reads no runs, and the last writes the outputs.
typedef struct {
  Index extent;
  Index inner;
  Index k;
  Index width;
  Index largest;
} Shape;

INLINE bool precedes(const Shape* s, global const T* line, Index i, Index j) {
  const T a = line[i * s->inner];
  const T b = line[j * s->inner];
  if (a == b || (a != a && b != b)) return i < j;
  return (a != a || a > b) == s->largest;
}

INLINE Index run_length(const Shape* s, Index run) {
  return smaller(smaller(s->width, s->k), s->extent - run * s->width);
}

BODY void top_k(const Shape s, const Worker worker, global const T* x, global const Index* runs,
                global Index* merged, global T* values, global long* positions) {
  const Index run_count = ceil_div(s.extent, s.width);
  FOR_EACH(task) {
    Index outer = task;
    Index place = take(&outer, smaller(s.width, s.k));
    const Index run = take(&outer, run_count);
    if (place >= run_length(&s, run)) continue;
    const Index base = outer * s.extent;
    const Index column = take(&outer, s.inner);
    global const T* line = x + outer * s.extent * s.inner + column;
    const Index position = s.width == 1 ? run : runs[base + run * s.width + place];

    const Index sibling = run ^ 1;
    Index low = 0;
    Index high = run_length(&s, sibling);
    while (low < high) {
      const Index middle = (low + high) / 2;
      const Index other = s.width == 1 ? sibling : runs[base + sibling * s.width + middle];
      if (precedes(&s, line, other, position)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place += low;

    if (place >= s.k) continue;
    if (run_count > 2) {
      merged[base + (run & ~1) * s.width + place] = position;
    } else {
      const Index target = (outer * s.k + place) * s.inner + column;
      values[target] = line[position * s.inner];
      positions[target] = position;
    }
  }
}
