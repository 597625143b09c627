// Attention for a few queries. A work-group takes one: its items score a key each, and then share
// the values' features and the chunk's keys.
#define CHUNK (GROUP > 64 ? GROUP : 64)
#define PARTS (GROUP > WIDTH_VECTORS ? GROUP / WIDTH_VECTORS : 1)

typedef struct {
  V query[DEPTH_VECTORS];
  V sums[PARTS * WIDTH_VECTORS];
  union {
    V vectors[CHUNK / VEC];
    float each[CHUNK];
  } scores;
  float places[GROUP];
} Memory;
#define SHARED Memory shared[1]
#define FOR_OWN(i, count) for (int i = LOCAL_ID; i < (count); i += GROUP)

BODY void attend_few(const Shape s, const Worker worker, OPERANDS, LOCAL Memory* shared) {
  FOR_EACH(task) {
    Index number = task;
    const Index query = take(&number, s.queries);
    HEAD_OF(head, number);
    const Range sight = sight_of(&s, &head, ranges, query);
    TEAM_BARRIER;
    FOR_OWN(i, DEPTH_VECTORS) {
      shared->query[i] = load_t(q + offset_of(&s, &head, kQ, query, i * VEC), DEPTH - i * VEC) *
                         float_field(s.query_scale);
    }
    FOR_OWN(i, PARTS * WIDTH_VECTORS) shared->sums[i] = (V)(0);

    float peak = -INFINITY;
    float total = 0;
    for (Index first = sight.first; first < sight.end; first += CHUNK) {
      const int count = smaller(CHUNK, sight.end - first);
      TEAM_BARRIER;
      float own = peak;
      FOR_OWN(j, CHUNK) {
        float score = -INFINITY;
        if (j < count) {
          V sum = (V)(0);
          for (int i = 0; i < DEPTH_VECTORS; ++i) {
            sum = MUL_ADD(shared->query[i], key_vector(&s, &head, k, first + j, i * VEC), sum);
          }
          score = adjust_one(&s, &head, lane_sum(sum) * float_field(s.scale), query, first + j);
        }
        shared->scores.each[j] = score;
        own = fmax(own, score);
      }
      const float highest = team_max(own, shared->places);
      const float base = highest == -INFINITY ? 0 : highest;
      V powers = (V)(0);
      FOR_OWN(j, (count + VEC - 1) / VEC) {
        powers += shared->scores.vectors[j] = exp(shared->scores.vectors[j] - base);
      }
      const float kept = total * exp(peak - base);
      total = kept + team_sum(lane_sum(powers), shared->places);
      peak = highest;
      const float inverse = total > 0 ? 1 / total : 0;
      FOR_OWN(i, PARTS * WIDTH_VECTORS) {
        V sum = shared->sums[i] * (kept * inverse);
        for (int j = i / WIDTH_VECTORS; j < count; j += PARTS) {
          sum = MUL_ADD((V)(shared->scores.each[j] * inverse),
                        value_vector(&s, &head, v, first + j, i % WIDTH_VECTORS * VEC), sum);
        }
        shared->sums[i] = sum;
      }
    }

    TEAM_BARRIER;
    if (total > 0) {
      FOR_OWN(i, WIDTH_VECTORS) {
        V sum = shared->sums[i];
        for (int part = 1; part < PARTS; ++part) sum += shared->sums[part * WIDTH_VECTORS + i];
        store_t(sum, y + offset_of(&s, &head, kY, query, i * VEC), WIDTH - i * VEC);
      }
    } else if (LOCAL_ID == 0) {
      mend(&s, &head, v, y, query, sight);
    }
  }
}
