// Adds up the partial results [parts, rows, columns] of a sum that was split, always in one order,
// and applies the epilogue. A task is one vector.
typedef struct {
  Epilogue epilogue;
  Index parts;
  Index part_stride;
  Index columns;
} Shape;

BODY void sum_parts(const Shape s, const Worker worker, global const T* parts,
                    global const T* bias, global const R_TYPE* residual, global Y_TYPE* y) {
  const Output out = {s.epilogue, bias, residual, y};
  FOR_EACH(task) {
    Index row = task;
    const Index column = take(&row, ceil_div(s.columns, VEC)) * VEC;
    V sum = (V)(0);
    for (Index part = 0; part < s.parts; ++part) {
      sum += load_t(parts + part * s.part_stride + row * s.columns + column, s.columns - column);
    }
    finish(&out, sum, row * s.columns, column, s.columns - column);
  }
}
