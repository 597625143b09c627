// Attention for many queries. Each has a lane of a CPU's vectors, or a GPU's work-item, so that the
// softmax needs no exchange. A work-group stages a few keys and values, which all then read.
#define KEYS 8
#define TEAM (GROUP * LANES)

#if LANES > 1
typedef V Lanes;
#define LANES_OF(type) JOIN(type, VEC)
#define LOAD_LANES(p) VLOAD(0, p)
#define STORE_LANES(value, p) VSTORE(value, 0, p)
#define EACH NO_UNROLL
#else
typedef float Lanes;
#define LANES_OF(type) type
#define LOAD_LANES(p) (p)[0]
#define STORE_LANES(value, p) (p)[0] = value
#define EACH UNROLL
#endif

// An element for each lane's query. Lanes past the last query repeat it.
#define DEFINE_SPREAD(type)                                                                     \
  INLINE LANES_OF(type) spread_##type(global const type* p, Index spacing, Index queries_left) { \
    if (LANES == 1 || spacing == 0) return (LANES_OF(type))(*p);                                \
    type each[LANES];                                                                           \
    EACH for (int i = 0; i < LANES; ++i) each[i] = p[smaller(i, queries_left - 1) * spacing];   \
    return LOAD_LANES(each);                                                                    \
  }
#define MASK_LANES(type, i) \
  spread_##type(MASK_AT(type, i), s->of[kFirstMask + i].row, s->queries - query)

DEFINE_SPREAD(float)
INLINE Lanes adjust_lanes(const Shape* s, const Head* head, Lanes score, Index query, Index key);

typedef struct {
  V keys[KEYS * DEPTH_VECTORS];
  V values[KEYS * WIDTH_VECTORS];
} Memory;
#define SHARED Memory shared[1]

INLINE void stage(const Shape* s, const Head* head, global const X_TYPE* k, global const W_TYPE* v,
                  Index first, Index end, LOCAL Memory* shared) {
  TEAM_BARRIER;
  NO_UNROLL for (int i = LOCAL_ID; i < KEYS * DEPTH_VECTORS; i += GROUP) {
    const Index key = first + i / DEPTH_VECTORS;
    shared->keys[i] = key < end ? key_vector(s, head, k, key, i % DEPTH_VECTORS * VEC) : (V)(0);
  }
  NO_UNROLL for (int i = LOCAL_ID; i < KEYS * WIDTH_VECTORS; i += GROUP) {
    const Index key = first + i / WIDTH_VECTORS;
    shared->values[i] = key < end ? value_vector(s, head, v, key, i % WIDTH_VECTORS * VEC) : (V)(0);
  }
  TEAM_BARRIER;
}

BODY void attend_many(const Shape s, const Worker worker, OPERANDS, LOCAL Memory* shared) {
  LOCAL const float* keys = (LOCAL const float*)shared->keys;
  LOCAL const float* values = (LOCAL const float*)shared->values;
  FOR_EACH(task) {
    Index number = task;
    const Index start = take(&number, ceil_div(s.queries, TEAM)) * TEAM;
    HEAD_OF(head, number);
    const Index query = smaller(start + LOCAL_ID * LANES, s.queries - 1);
    Range all = {s.keys, 0};
    NO_UNROLL for (Index i = start; i < smaller(start + (s.has_ranges ? TEAM : 1), s.queries); ++i) {
      const Range sight = sight_of(&s, &head, ranges, i);
      if (sight.first >= sight.end) continue;
      all.first = smaller(all.first, sight.first);
      all.end = max(all.end, sight.end);
    }
    int firsts[LANES];
    int ends[LANES];
    EACH for (int i = 0; i < LANES; ++i) {
      const Range sight = sight_of(&s, &head, ranges, smaller(query + i, s.queries - 1));
      firsts[i] = sight.first;
      ends[i] = sight.end;
    }
    Lanes features[DEPTH];
    Lanes sums[WIDTH];
    EACH for (int d = 0; d < DEPTH; ++d) {
      features[d] = spread_float(q + offset_of(&s, &head, kQ, query, d), s.of[kQ].row, s.queries - query) *
                    float_field(s.query_scale);
    }
    EACH for (int d = 0; d < WIDTH; ++d) sums[d] = 0;

    Lanes peak = -INFINITY;
    Lanes total = 0;
    for (Index first = all.first; first < all.end; first += KEYS) {
      stage(&s, &head, k, v, first, all.end, shared);
      Lanes dots[KEYS];
      UNROLL for (int j = 0; j < KEYS; ++j) dots[j] = 0;
      EACH for (int d = 0; d < DEPTH; ++d) {
        UNROLL for (int j = 0; j < KEYS; ++j) {
          dots[j] = MUL_ADD(features[d], (Lanes)(keys[j * DEPTH_VECTORS * VEC + d]), dots[j]);
        }
      }
      Lanes scores[KEYS];
      UNROLL for (int j = 0; j < KEYS; ++j) scores[j] = dots[j] * float_field(s.scale);
      Lanes highest = peak;
      EACH for (int j = 0; j < KEYS; ++j) {
        const int key = first + j;
        const Lanes score = adjust_lanes(&s, &head, scores[j], query, smaller(key, all.end - 1));
        scores[j] = (key >= LOAD_LANES(firsts)) & (key < LOAD_LANES(ends)) ? score : (Lanes)(-INFINITY);
        highest = scores[j] > highest ? scores[j] : highest;
      }
      const Lanes base = highest == -INFINITY ? (Lanes)(0) : highest;
      const Lanes kept = total * exp(peak - base);
      total = kept;
      peak = highest;
      EACH for (int j = 0; j < KEYS; ++j) total += scores[j] = exp(scores[j] - base);
      const Lanes inverse = total > 0 ? 1 / total : (Lanes)(0);
      UNROLL for (int j = 0; j < KEYS; ++j) dots[j] = scores[j] * inverse;
      const Lanes share = kept * inverse;
      EACH for (int d = 0; d < WIDTH; ++d) {
        Lanes sum = sums[d] * share;
        UNROLL for (int j = 0; j < KEYS; ++j) {
          sum = MUL_ADD(dots[j], (Lanes)(values[j * WIDTH_VECTORS * VEC + d]), sum);
        }
        sums[d] = sum;
      }
    }

    float totals[LANES];
    STORE_LANES(total, totals);
    EACH for (int i = 0; i < LANES; ++i) {
      const Index own = start + LOCAL_ID * LANES + i;
      if (own >= s.queries) break;
      if (totals[i] > 0) {
        global float* to = y + offset_of(&s, &head, kY, own, 0);
        EACH for (int d = 0; d < WIDTH; ++d) to[d] = ((const float*)sums)[d * LANES + i];
      } else {
        const Range sight = {firsts[i], ends[i]};
        mend(&s, &head, v, y, own, sight);
      }
    }
  }
}
