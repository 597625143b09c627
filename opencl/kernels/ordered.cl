// Work along the middle of [outer, extent, inner] in which order matters: the position of an extreme,
// and running sums. A task is one line. With TEAM above 1, a work-group shares it.
typedef struct {
  Index extent;
  Index inner;
  Index largest_or_reverse;
  Index last_or_exclusive;
} Shape;

typedef struct {
  T value;
  Index position;  // negative if there is none yet
} Entry;

#define SHARED Entry shared[TEAM]
#define MEMBER (TEAM > 1 ? (Index)get_local_id(0) : 0)

INLINE Index line_start(const Shape* s, Index task) {
  const Index column = take(&task, s->inner);
  return task * s->extent * s->inner + column;
}

INLINE bool beats(const Shape* s, Entry a, Entry b) {
  if (a.position < 0 || b.position < 0) return b.position < 0;
  const bool a_is_nan = a.value != a.value;
  if (a_is_nan != (b.value != b.value)) return a_is_nan;
  if (a_is_nan || a.value == b.value) return (a.position > b.position) == s->last_or_exclusive;
  return (a.value > b.value) == s->largest_or_reverse;
}

#if HAS_I64
BODY void arg_reduce(const Shape s, const Worker worker, global const T* x, global long* y,
                     LOCAL Entry* shared) {
  FOR_EACH(task) {
    global const T* line = x + line_start(&s, task);
    Entry best = {0, -1};
    for (Index i = MEMBER; i < s.extent; i += TEAM) {
      const Entry entry = {line[i * s.inner], i};
      if (beats(&s, entry, best)) best = entry;
    }
#if TEAM > 1
    for (int reach = TEAM / 2; reach > 0; reach /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      shared[MEMBER] = best;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (MEMBER < reach && beats(&s, shared[MEMBER + reach], best)) best = shared[MEMBER + reach];
    }
#endif
    if (MEMBER == 0) y[task] = best.position;
  }
}
#endif

// Each member sums a stretch of the line, starting from the total of the stretches before it.
BODY void scan(const Shape s, const Worker worker, global const T* x, global T* y,
               LOCAL Entry* shared) {
  const Index stretch = ceil_div(s.extent, TEAM);
  const Index first = MEMBER * stretch;
  const Index end = smaller(first + stretch, s.extent);
  const Index spacing = s.largest_or_reverse ? -s.inner : s.inner;
  FOR_EACH(task) {
    const Index start = line_start(&s, task) + (s.largest_or_reverse ? s.extent - 1 : 0) * s.inner;
    T sum = 0;
#if TEAM > 1
    for (Index i = first; i < end; ++i) sum += x[start + i * spacing];
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[MEMBER].value = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (Index member = 0; member < MEMBER; ++member) sum += shared[member].value;
#endif
    for (Index i = first; i < end; ++i) {
      const T before = sum;
      sum += x[start + i * spacing];
      y[start + i * spacing] = s.last_or_exclusive ? before : sum;
    }
  }
}
