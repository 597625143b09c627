// A gather of rows from a stored matrix, in which they are the columns.
BODY void stored_lookup(const Shape s, const Worker worker, global const void* matrix,
                        global const int* indices, global float* y, global Status* status) {
  FOR_EACH(task) {
    Index index = task;
    const Index first = take(&index, ceil_div(s.inner, s.block)) * s.block;
    const Index position = position_of(&s, indices, index, 0, status);
    const Index lane = position % VEC;
    for (Index k = first; k < smaller(first + s.block, s.inner); ++k) {
      const V four = position < 0 ? (V)(0) : stored_weights(matrix, s.inner, k, position - lane);
      y[index * s.inner + k] = lane == 0 ? four.x : lane == 1 ? four.y : lane == 2 ? four.z : four.w;
    }
  }
}
