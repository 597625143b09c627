// What convolution and matmul do to their sums: add the bias and the residual, activate, store.
// Most activations in use are a clamp, which every program has. With ANY_ACTIVATION the host supplies
// `activate` for one of the others.
typedef struct {
  Index has_bias;
  Index has_residual;
  Index clamps;
  Index alpha;
  Index beta;
} Epilogue;

typedef struct {
  Epilogue epilogue;
  global const T* bias;
  global const R_TYPE* residual;
  global Y_TYPE* y;
} Output;

#if ANY_ACTIVATION
INLINE V activate(V x, float alpha, float beta);
#endif

INLINE V activated(const Output* out, V sum) {
#if IS_FLOAT
  const T alpha = float_field(out->epilogue.alpha);
  const T beta = float_field(out->epilogue.beta);
#if ANY_ACTIVATION
  if (!out->epilogue.clamps) return activate(sum, alpha, beta);
#endif
  sum = sum < alpha ? (V)(alpha) : sum;
  sum = sum > beta ? (V)(beta) : sum;
#endif
  return sum;
}

// `row` is the offset of the output pixel, and `column` the channel in it.
INLINE void finish(const Output* out, V sum, Index row, Index column, Index lanes) {
  if (out->epilogue.has_bias) sum += load_t(out->bias + column, lanes);
  if (out->epilogue.has_residual) sum += load_r(out->residual + row + column, lanes);
  store_y(activated(out, sum), out->y + row + column, lanes);
}

#ifdef ROWS
#define FOR_EACH_SUM(i, j) UNROLL for (int i = 0; i < ROWS; ++i) UNROLL for (int j = 0; j < VECTORS; ++j)

// Finishes ROWS by VECTORS sums, of which `row_count` rows and the columns below `columns` exist.
// Whole tiles stay in registers; the rest go through memory, to keep the code small. So does any tile
// with a long activation on a CPU, where that memory is close.
INLINE void finish_tile(const Output* out, V sums[ROWS][VECTORS], const Index rows[ROWS],
                        Index row_count, Index column, Index column_step, Index columns) {
  if (!(ANY_ACTIVATION && CONTIGUOUS) && row_count >= ROWS &&
      column + (VECTORS - 1) * column_step + VEC <= columns) {
    if (out->epilogue.has_bias) {
      FOR_EACH_SUM(i, j) sums[i][j] += load_t(out->bias + column + j * column_step, VEC);
    }
    if (out->epilogue.has_residual) {
      FOR_EACH_SUM(i, j) sums[i][j] += load_r(out->residual + rows[i] + column + j * column_step, VEC);
    }
    FOR_EACH_SUM(i, j) {
      store_y(activated(out, sums[i][j]), out->y + rows[i] + column + j * column_step, VEC);
    }
    return;
  }
  V saved_sums[ROWS][VECTORS];
  Index saved_rows[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) {
    saved_rows[i] = rows[i];
    UNROLL for (int j = 0; j < VECTORS; ++j) saved_sums[i][j] = sums[i][j];
  }
  NO_UNROLL for (Index i = 0; i < smaller(row_count, ROWS); ++i) {
    NO_UNROLL for (Index j = 0, at = column; j < VECTORS && at < columns; ++j, at += column_step) {
      finish(out, saved_sums[i][j], saved_rows[i], at, columns - at);
    }
  }
}
#endif
