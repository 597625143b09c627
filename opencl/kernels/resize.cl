// Resampling of [outer, rows, columns, inner] by tables of taps. A task is part of an output pixel.
// The table holds the weights of the rows and of the columns, then for each its `first` and indices.
typedef struct {
  Index extent;
  Index out_extent;
  Index taps;
} Axis;

typedef struct {
  Axis rows;
  Axis columns;
  Index inner;
  Index block;
  Index weight_count;  // 0 if each output has one tap, whose bits are copied
} Shape;

BODY void resize(const Shape s, const Worker worker, global const X_TYPE* x, global Y_TYPE* y,
                 global const T* row_weights) {
  global const T* column_weights = row_weights + s.rows.taps;
  global const int* row_first = (global const int*)(row_weights + s.weight_count);
  global const int* row_indices = row_first + s.rows.out_extent + 1;
  global const int* column_first = row_indices + s.rows.taps;
  global const int* column_indices = column_first + s.columns.out_extent + 1;
  const Index blocks = ceil_div(s.inner, s.block);
  FOR_EACH(task) {
    Index rest = task;
    const Index first = take(&rest, blocks) * s.block;
    const Index end = smaller(first + s.block, s.inner);
    global Y_TYPE* to = y + rest * s.inner;
    const Index column = take(&rest, s.columns.out_extent);
    const Index row = take(&rest, s.rows.out_extent);
    const Index pitch = s.columns.extent * s.inner;
    global const X_TYPE* image = x + rest * s.rows.extent * pitch;
#if IS_FLOAT
    for (Index i = first; i < end; i += VEC) {
      V sum = (V)(0);
      for (int u = row_first[row]; u < row_first[row + 1]; ++u) {
        global const X_TYPE* line = image + row_indices[u] * pitch + i;
        V across = (V)(0);
        for (int v = column_first[column]; v < column_first[column + 1]; ++v) {
          const V value = load_x(line + column_indices[v] * s.inner, end - i);
          across = MUL_ADD((V)(column_weights[v]), value, across);
        }
        sum = MUL_ADD((V)(row_weights[u]), across, sum);
      }
      store_y(sum, to + i, end - i);
    }
#else
    global const T* from = image + row_indices[row] * pitch + column_indices[column] * s.inner;
    for (Index i = first; i < end; ++i) to[i] = from[i];
#endif
  }
}
