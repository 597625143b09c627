// Gather and scatter on data [outer, extent, inner], with `count` indices.
typedef struct {
  Index extent;
  Index inner;
  Index count;
  Index index_words;  // 1 for i32, 2 for i64
  Index block;        // elements of `inner` per task; for sorting, the length of a run
  Index part;         // scatter: positions of `extent` per task
  Index op;           // scatter: as in combine.cl, or negative to replace
} Shape;

typedef struct {
  Index position;
  Index update;
} Target;

INLINE bool precedes(Target a, Target b) {
  return a.position < b.position || (a.position == b.position && a.update < b.update);
}

// The first of some sorted targets that does not precede `key`.
INLINE Index rank_among(global const Target* targets, Index first, Index end, Target key) {
  while (first < end) {
    const Index middle = first + (end - first) / 2;
    if (precedes(targets[middle], key)) first = middle + 1; else end = middle;
  }
  return first;
}

// The position that index i names, or -1. It works on 32-bit words, which every device has.
INLINE Index position_of(const Shape* s, global const int* indices, Index i, int is_scatter,
                         global Status* status) {
  const int low = indices[i * s->index_words];
  const int high = s->index_words == 2 ? indices[i * 2 + 1] : low >> 31;
  const bool fits = sizeof(Index) == 8 || high == low >> 31;
  const Index value = sizeof(Index) == 8 ? (Index)high * 65536 * 65536 + (Index)(uint)low : low;
  if (fits && value >= -s->extent && value < s->extent) return value < 0 ? value + s->extent : value;
  report(status, is_scatter, (int2)(low, high), words_of(0), words_of(s->extent));
  return -1;
}

BODY void gather_rows(const Shape s, const Worker worker, global const T* x,
                      global const int* indices, global T* y, global Status* status) {
  const Index blocks = ceil_div(s.inner, s.block);
  FOR_EACH(task) {
    Index rest = task;
    const Index first = take(&rest, blocks) * s.block;
    global T* to = y + rest * s.inner;
    const Index position = position_of(&s, indices, take(&rest, s.count), 0, status);
    const Index end = smaller(first + s.block, s.inner);
    if (position < 0) {
      // The steps that follow must not pass on what the memory held before.
      for (Index i = first; i < end; ++i) to[i] = 0;
      continue;
    }
    global const T* from = x + (rest * s.extent + position) * s.inner;
    for (Index i = first; i < end; ++i) to[i] = from[i];
  }
}

// A task owns a part of the output: it copies the data there, then walks all the indices and applies
// those that land in it. So equal indices take effect in their order, without atomics. With SORTED it
// gets the targets of sort_updates.cl in place of the indices, and walks only its own.
#ifdef SORTED
BODY void scatter_rows(const Shape s, const Worker worker, global const T* x,
                       global const void* indices, global const T* updates, global T* y,
                       global Status* status) {
  const Index blocks = ceil_div(s.inner, s.block);
  const Index parts = ceil_div(s.extent, s.part);
  FOR_EACH(task) {
    Index outer = task;
    const Index first = take(&outer, blocks) * s.block;
    const Index end = smaller(first + s.block, s.inner);
    const Index low = take(&outer, parts) * s.part;
    const Index high = smaller(low + s.part, s.extent);
    for (Index position = low; position < high; ++position) {
      const Index row = (outer * s.extent + position) * s.inner;
      for (Index i = first; i < end; ++i) y[row + i] = x[row + i];
    }
#if SORTED
    global const Target* targets = indices;
    const Target lowest = {low, 0};
    for (Index next = rank_among(targets, 0, s.count, lowest); next < s.count; ++next) {
      const Index position = targets[next].position;
      const Index update = targets[next].update;
      if (position >= high) break;
#else
    for (Index update = 0; update < s.count; ++update) {
      const Index position = position_of(&s, indices, update, 1, status);
      if (position < low || position >= high) continue;
#endif
      global T* to = y + (outer * s.extent + position) * s.inner;
      global const T* from = updates + (outer * s.count + update) * s.inner;
      for (Index i = first; i < end; i += VEC) {
        const V value = load_t(from + i, end - i);
        store_t(s.op < 0 ? value : combine(s.op, load_t(to + i, end - i), value), to + i, end - i);
      }
    }
  }
}
#endif
