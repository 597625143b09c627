// What the two attention kernels share. Both carry a softmax from one chunk of keys to the next, and
// keep their sums divided by the total so far, so that a mean of large values cannot overflow.
//
// Keys are stored as X_TYPE and values as W_TYPE. The host defines DEPTH and WIDTH, the features of
// a key and of a value, and generates `adjust_one` and `adjust_lanes` for the masks.
enum { kQ, kK, kV, kY, kRanges, kFirstMask };
enum { kNoGuard, kNanRows, kBlindRows };

typedef struct {
  Index batch[BATCH_RANK];
  Index row;
  Index column;
} Strides;

typedef struct {
  Index batch[BATCH_RANK];  // from the innermost
  Index queries;
  Index keys;
  Index scale;
  Index query_scale;
  Index key_scale;
  Index guard;
  Index has_ranges;
  Strides of[kFirstMask + MASKS];
  Index parameters[PARAMETERS];
} Shape;

#define DEPTH_VECTORS ((DEPTH + VEC - 1) / VEC)
#define WIDTH_VECTORS ((WIDTH + VEC - 1) / VEC)
#define PARAMETER(i) float_field(s->parameters[i])
#define OPERANDS                                                                          \
  global const float *q, global const X_TYPE *k, global const W_TYPE *v, global float *y, \
      global const int *ranges MASK_OPERANDS

typedef struct {
  Index offsets[kFirstMask + MASKS];
  global const void* masks[MASKS + 1];
} Head;

#define HEAD_OF(name, number)     \
  Head name = {{0}, {MASK_LIST 0}}; \
  locate(&s, &name, number)

INLINE void locate(const Shape* s, Head* head, Index number) {
  UNROLL for (int axis = 0; axis < BATCH_RANK; ++axis) {
    const Index position = take(&number, s->batch[axis]);
    UNROLL for (int i = 0; i < kFirstMask + MASKS; ++i) head->offsets[i] += position * s->of[i].batch[axis];
  }
}

INLINE Index offset_of(const Shape* s, const Head* head, int operand, Index row, Index column) {
  return head->offsets[operand] + row * s->of[operand].row + column * s->of[operand].column;
}

#define MASK_AT(type, i) \
  ((global const type*)head->masks[i] + offset_of(s, head, kFirstMask + i, query, key))

INLINE float adjust_one(const Shape* s, const Head* head, float score, Index query, Index key);

INLINE Range sight_of(const Shape* s, const Head* head, global const int* ranges, Index query) {
  Range range = {0, s->keys};
  if (s->has_ranges) {
    range.first = clamp((Index)ranges[offset_of(s, head, kRanges, query, 0)], (Index)0, s->keys);
    range.end = clamp((Index)ranges[offset_of(s, head, kRanges, query, 1)], (Index)0, s->keys);
  }
  return range;
}

INLINE V key_vector(const Shape* s, const Head* head, global const X_TYPE* k, Index key, Index first) {
  global const X_TYPE* p = k + offset_of(s, head, kK, first, key);
  const Index spacing = s->of[kK].row;
  return (spacing == 1 ? load_x(p, DEPTH - first) : gather_x(p, spacing, DEPTH - first)) *
         float_field(s->key_scale);
}

INLINE V value_vector(const Shape* s, const Head* head, global const W_TYPE* v, Index key, Index first) {
  global const W_TYPE* p = v + offset_of(s, head, kV, key, first);
  const Index spacing = s->of[kV].column;
  return spacing == 1 ? load_w(p, WIDTH - first) : gather_w(p, spacing, WIDTH - first);
}

// For a query whose total is zero or NaN. Where a guard makes the weights zero, a value that is not
// finite still gives NaN.
INLINE void mend(const Shape* s, const Head* head, global const W_TYPE* v, global float* y,
                 Index query, Range sight) {
  bool is_guarded = s->guard != kNoGuard || sight.first >= sight.end;
  if (s->guard == kBlindRows) {
    NO_UNROLL for (Index key = sight.first; key < sight.end; ++key) {
      is_guarded &= adjust_one(s, head, 0, query, key) == -INFINITY;
    }
  }
  NO_UNROLL for (Index i = 0; i < WIDTH; ++i) {
    float result = is_guarded ? 0 : NAN;
    NO_UNROLL for (Index key = sight.first; is_guarded && key < sight.end; ++key) {
      if (!isfinite(get_w(v + offset_of(s, head, kV, key, i)))) result = NAN;
    }
    y[offset_of(s, head, kY, query, i)] = result;
  }
}
