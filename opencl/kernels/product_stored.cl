// Rows by a stored matrix, which is widened in registers. A work-group runs one panel past `block`
// rows. ACROSS of its items lie side by side along the panel, and PARTS of those lines share the sum.

// Over the channels of one block.
INLINE void accumulate(V sums[ROWS][VECTORS], global const X_TYPE* inputs[ROWS],
                       global const void* matrix, global const uint* columns, Index first, Index end) {
#if STORED_BITS >= 16
  _Pragma("unroll 2") for (Index k = first; k < end; ++k) {
    V weights[VECTORS];
    UNROLL for (int j = 0; j < VECTORS; ++j) weights[j] = stored_row(columns + j * VEC / WORD_CODES, k);
    FOR_EACH_SUM(i, j) sums[i][j] = MUL_ADD((V)(get_x(inputs[i] + k)), weights[j], sums[i][j]);
  }
#else
  global const uint* block = columns + first / STORED_BLOCK * BLOCK_WORDS;
  NO_UNROLL for (Index k = first, word = 0; k < end; k += WORD_CODES, ++word) {
    NO_UNROLL for (int place = 0; place < smaller(WORD_CODES, end - k); ++place) {
      UNROLL for (int j = 0; j < VECTORS; ++j) {
        global const uint* own = block + j * VEC;
        const V weights = decoded(stored_words(own, word), place, stored_zeros(matrix, own), stored_scales(own));
        UNROLL for (int i = 0; i < ROWS; ++i) {
          sums[i][j] = MUL_ADD((V)(get_x(inputs[i] + k + place)), weights, sums[i][j]);
        }
      }
    }
  }
#endif
}

BODY void product_stored(const Shape s, const Worker worker, OPERANDS, LOCAL V* shared) {
  const Index step = STORED_BITS >= 16 && PARTS == 1 ? s.depth : STORED_BLOCK;
  const int part = LOCAL_ID / ACROSS;
  FOR_EACH(task) {
    Index rest = task;
    const Index column =
        take(&rest, ceil_div(s.columns, STORED_PANEL)) * STORED_PANEL + LOCAL_ID % ACROSS * VECTORS * VEC;
    const Index start = take(&rest, ceil_div(s.pixels, s.block)) * s.block;
    const Index end = smaller(start + s.block, s.pixels);
    const Group group = group_of(&s, rest, x, w, bias, residual, y);
    global const uint* columns = stored_columns(w, s.depth, column);
    for (Index first = start; first < end; first += ROWS) {
      V sums[ROWS][VECTORS];
      FOR_EACH_SUM(i, j) sums[i][j] = (V)(0);
      global const X_TYPE* inputs[ROWS];
      UNROLL for (int i = 0; i < ROWS; ++i) {
        inputs[i] = group.x + smaller(first + i, s.pixels - 1) * s.horizontal.x_stride;
      }
      for (Index k = part * step; k < s.depth; k += PARTS * step) {
        accumulate(sums, inputs, w, columns, k, smaller(k + step, s.depth));
      }
      FOR_EACH_SUM(i, j) sums[i][j] = sum_of_parts(sums[i][j], shared);
      Index targets[ROWS];
      UNROLL for (int i = 0; i < ROWS; ++i) targets[i] = (first + i) * s.horizontal.y_stride;
      if (part == 0) finish_tile(&group.out, sums, targets, end - first, column, VEC, s.columns);
    }
  }
}
