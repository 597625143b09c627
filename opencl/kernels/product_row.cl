// One row by a stored matrix, which is widened in registers. A work-group takes a panel. ACROSS of its
// items lie side by side along that, and PARTS of those lines share the sum.
//
// The row is x, or else is made on the way, by the RowRecipe of plan.h.
enum { kAsGiven, kMultiplied, kNormalized };

typedef struct {
  Epilogue epilogue;
  Index depth;
  Index columns;
  Index recipe;
  Index epsilon;
} Shape;

#define FOR_EACH_VECTOR(j) UNROLL for (int j = 0; j < VECTORS; ++j)
#define LOAD_RUN(p) JOIN(vload, RUN)(0, p)

typedef struct {
  global const X_TYPE* x;
  global const float* other;
  float factor;
} Row;

INLINE float read_one(const Shape* s, const Row* row, Index k) {
  const float value = get_x(row->x + k);
  return s->recipe != kAsGiven ? value * row->factor * row->other[k] : value;
}

// RUN values from k on, with zeros past the end.
INLINE void read_run(const Shape* s, const Row* row, Index k, float values[RUN]) {
  if (k + RUN <= s->depth) {
#if IS_HALF(X_TYPE)
    JOIN(float, RUN) run = JOIN(vload_half, RUN)(0, row->x + k);
#else
    JOIN(float, RUN) run = LOAD_RUN(row->x + k);
#endif
    if (s->recipe != kAsGiven) run = run * row->factor * LOAD_RUN(row->other + k);
    JOIN(vstore, RUN)(run, 0, values);
    return;
  }
  UNROLL for (int i = 0; i < RUN; ++i) values[i] = k + i < s->depth ? read_one(s, row, k + i) : 0;
}

#if STORED_BITS >= 16
INLINE void add_block(const Shape* s, const Row* row, global const void* matrix,
                      global const uint* columns, Index k, V sums[VECTORS]) {
  float values[RUN];
  read_run(s, row, k, values);
  UNROLL for (int i = 0; i < RUN; ++i) {
    if (k + i >= s->depth) break;
    FOR_EACH_VECTOR(j) {
      sums[j] = MUL_ADD((V)(values[i]), stored_row(columns + j * VEC / WORD_CODES, k + i), sums[j]);
    }
  }
}
#else
// A code stays where it lies in its half of the word, as the last whole digits of a float.
INLINE V centered_code(Words words, int place, V zeros) {
  const uint shift = place * STORED_BITS % 16;
  const uint leading = (150 - shift) << 23;
  const Words half_word = place * STORED_BITS < 16 ? words : words >> 16;
  const V led = JOIN(as_float, VEC)(half_word & (((1u << STORED_BITS) - 1) << shift) | leading);
  return STORED_WHOLE_ZEROS ? led - (as_float(leading) + zeros) : led - as_float(leading) - zeros;
}

INLINE void add_block(const Shape* s, const Row* row, global const void* matrix,
                      global const uint* columns, Index k, V sums[VECTORS]) {
  global const uint* block = columns + k / STORED_BLOCK * BLOCK_WORDS;
  V parts[VECTORS];
  FOR_EACH_VECTOR(j) parts[j] = (V)(0);
  NO_UNROLL for (int word = 0; word < STORED_BLOCK / RUN; ++word) {
    float values[RUN];
    read_run(s, row, k + word * RUN, values);
    UNROLL for (int i = 0; i < RUN; ++i) {
      FOR_EACH_VECTOR(j) {
        global const uint* own = block + j * VEC;
        const V code = centered_code(stored_words(own, word), i, stored_zeros(matrix, own));
        parts[j] = MUL_ADD((V)(values[i]), code, parts[j]);
      }
    }
  }
  FOR_EACH_VECTOR(j) sums[j] = MUL_ADD(parts[j], stored_scales(block + j * VEC), sums[j]);
}

// A block's sum may overflow before it is scaled. So one that is not finite is taken again.
INLINE V checked(V sum, const Shape* s, const Row* row, global const void* matrix, Index first, Index column) {
  if (isfinite(lane_sum(sum))) return sum;
  sum = (V)(0);
  NO_UNROLL for (; first < s->depth; first += PARTS * STORED_BLOCK) {
    NO_UNROLL for (Index k = first; k < smaller(first + STORED_BLOCK, s->depth); ++k) {
      sum = MUL_ADD((V)(read_one(s, row, k)), stored_weights(matrix, s->depth, k, column), sum);
    }
  }
  return sum;
}
#endif

BODY void product_row(const Shape s, const Worker worker, global const X_TYPE* x,
                      global const float* other, global const void* matrix, global const float* bias,
                      global const R_TYPE* residual, global Y_TYPE* y, LOCAL V* shared) {
  const Output out = {s.epilogue, bias, residual, y};
  const int part = LOCAL_ID / ACROSS;
  Row row = {x, other, 1};
  if (s.recipe == kNormalized) {
    row.factor = team_factor((global const float*)x, s.depth, 0, float_field(s.epsilon), (LOCAL float*)shared);
  }
  FOR_EACH(task) {
    const Index column = task * STORED_PANEL + LOCAL_ID % ACROSS * VECTORS * VEC;
    global const uint* columns = stored_columns(matrix, s.depth, column);
    V sums[VECTORS];
    FOR_EACH_VECTOR(j) sums[j] = (V)(0);
    for (Index k = part * STORED_BLOCK; k < s.depth; k += PARTS * STORED_BLOCK) {
      add_block(&s, &row, matrix, columns, k, sums);
    }
#if STORED_BITS < 16
    FOR_EACH_VECTOR(j) sums[j] = checked(sums[j], &s, &row, matrix, part * STORED_BLOCK, column + j * VEC);
#endif
    V totals[VECTORS];
    FOR_EACH_VECTOR(j) totals[j] = sum_of_parts(sums[j], shared);
    NO_UNROLL for (int j = 0; part == 0 && j < VECTORS && column + j * VEC < s.columns; ++j) {
      finish(&out, totals[j], 0, column + j * VEC, s.columns - column - j * VEC);
    }
  }
}
