// A task looks up `block` bytes.
typedef struct {
  Index count;
  Index block;
} Shape;

BODY void byte_table(const Shape s, const Worker worker, global const uchar* x,
                     global const uchar* table, global uchar* y) {
  FOR_EACH(task) {
    for (Index i = task * s.block; i < smaller((task + 1) * s.block, s.count); ++i) y[i] = table[x[i]];
  }
}
