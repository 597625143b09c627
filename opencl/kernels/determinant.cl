// Gaussian elimination with partial pivoting. A task is one row-major matrix of T, which it copies
// to its own part of `copies` and reduces there, in the type WORK.
typedef struct {
  Index n;
} Shape;

BODY void determinant(const Shape s, const Worker worker, global const T* x, global WORK* copies,
                      global T* y) {
  const Index n = s.n;
  FOR_EACH(task) {
    global WORK* m = copies + task * n * n;
    for (Index i = 0; i < n * n; ++i) m[i] = x[task * n * n + i];
    WORK product = 1;
    for (Index column = 0; column < n; ++column) {
      Index best = column;
      for (Index row = column; row < n; ++row) {
        const WORK value = m[row * n + column];
        if (isnan(value) || fabs(value) > fabs(m[best * n + column])) best = row;
      }
      for (Index i = column; i < n; ++i) {
        const WORK value = m[best * n + i];
        m[best * n + i] = m[column * n + i];
        m[column * n + i] = value;
      }
      const WORK pivot = m[column * n + column];
      product *= best == column ? pivot : -pivot;
      for (Index row = column + 1; row < n && pivot != 0; ++row) {
        const WORK factor = m[row * n + column] / pivot;
        for (Index i = column; i < n; ++i) m[row * n + i] -= factor * m[column * n + i];
      }
    }
    y[task] = (T)product;
  }
}
