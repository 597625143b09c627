// Reductions and softmax along the middle of [outer, extent, inner].
//
// With ALONG_ROWS, `inner` is 1: a work-group walks one row in vectors, then folds its lanes and its
// work-items. Otherwise a work-item walks down one vector of columns, and nothing needs folding.
// A reduction covers `part` positions per task; the host repeats it until one is left.
typedef struct {
  Index extent;
  Index inner;
  Index part;
  Index op;       // as in combine.cl; for softmax, 1 gives logarithms
  Index divisor;  // of a mean's last pass
} Shape;

#define SHARED V shared[ALONG_ROWS ? GROUP : 1]

typedef struct {
  Index start;   // offset of the first element
  Index count;   // of positions
  Index lanes;   // of columns
  Index target;  // offset of a reduction's result
} Line;

INLINE Line line_of(const Shape* s, Index task) {
  const Index column = take(&task, ceil_div(s->inner, VEC)) * VEC;
  const Index target = task * s->inner + column;
  const Index first = take(&task, ceil_div(s->extent, s->part)) * s->part;
  const Line line = {(task * s->extent + first) * s->inner + column,
                     smaller(s->part, s->extent - first), s->inner - column, target};
  return line;
}

#if ALONG_ROWS
#define FOR_EACH_VECTOR(i) for (Index i = LOCAL_ID * VEC; i < line.count; i += GROUP * VEC)
#define OFFSET(i) (line.start + i)
#define LANES(i) (line.count - i)

INLINE V fold(Index op, V value, LOCAL V* shared) {
#if GROUP > 1
  const int self = LOCAL_ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  shared[self] = value;
  for (int reach = GROUP / 2; reach > 0; reach /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < reach) shared[self] = combine(op, shared[self], shared[self + reach]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  value = shared[0];
#endif
  UNROLL for (int reach = VEC / 2; reach > 0; reach /= 2) {
    T twice[2 * VEC];
    VSTORE(value, 0, twice);
    VSTORE(value, 1, twice);
    value = combine(op, value, VLOAD(0, twice + reach));
  }
  return (V)(value.s0);
}
#else
#define FOR_EACH_VECTOR(i) for (Index i = 0; i < line.count; ++i)
#define OFFSET(i) (line.start + i * s.inner)
#define LANES(i) line.lanes

INLINE V fold(Index op, V value, LOCAL V* shared) { return value; }
#endif

BODY void reduce(const Shape s, const Worker worker, global const X_TYPE* x, global Y_TYPE* y,
                 LOCAL V* shared) {
  const V identity = identity_of(s.op);
  FOR_EACH(task) {
    const Line line = line_of(&s, task);
    V result = identity;
    FOR_EACH_VECTOR(i) {
      const V value = keep_lanes(load_x(x + OFFSET(i), LANES(i)), LANES(i), identity);
      result = combine(s.op, result, value);
    }
    result = fold(s.op, result, shared);
    if (s.divisor != 1) result /= (T)s.divisor;
    if (!ALONG_ROWS || LOCAL_ID == 0) store_y(result, y + line.target, line.lanes);
  }
}

#if IS_FLOAT
BODY void softmax(const Shape s, const Worker worker, global const T* x, global T* y,
                  LOCAL V* shared) {
  FOR_EACH(task) {
    const Line line = line_of(&s, task);
    V peak = identity_of(kMax);
    FOR_EACH_VECTOR(i) {
      peak = combine(kMax, peak, keep_lanes(load_t(x + OFFSET(i), LANES(i)), LANES(i), peak));
    }
    peak = fold(kMax, peak, shared);

    // Kahan's summation keeps long rows accurate.
    V sum = (V)(0);
    V lost = (V)(0);
    FOR_EACH_VECTOR(i) {
      const V shifted = load_t(x + OFFSET(i), LANES(i)) - peak;
      const V power = keep_lanes(exp(shifted), LANES(i), (V)(0));
      store_t(s.op ? shifted : power, y + OFFSET(i), LANES(i));
      const V term = power - lost;
      const V next = sum + term;
      lost = (next - sum) - term;
      sum = next;
    }
    sum = fold(kSum, sum, shared);

    const V correction = s.op ? log(sum) : (V)(1) / sum;
    FOR_EACH_VECTOR(i) {
      const V value = load_t(y + OFFSET(i), LANES(i));
      store_t(s.op ? value - correction : value * correction, y + OFFSET(i), LANES(i));
    }
  }
}
#endif
