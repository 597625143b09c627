// One region of a strided copy, for elements of any size. Operand 0 is the target.
typedef struct {
  Nest nest;
  Index element_bytes;
} Shape;

#define DEFINE_COPY(name, type)                                                                 \
  INLINE void name(const Nest* nest, const Block* block, global type* y, global const type* x) { \
    const Index y_step = STRIDE(*nest, 0, 0);                                                   \
    const Index x_step = STRIDE(*nest, 1, 0);                                                   \
    for (Index row = 0; row < block->rows; ++row) {                                             \
      global type* to = y + block->offsets[0] + row * STRIDE(*nest, 0, 1);                      \
      global const type* from = x + block->offsets[1] + row * STRIDE(*nest, 1, 1);              \
      if (CONTIGUOUS && x_step == 1 && y_step == 1) {                                           \
        for (Index i = 0; i < block->columns; ++i) to[i] = from[i];                             \
      } else {                                                                                  \
        NO_UNROLL for (Index i = 0; i < block->columns; ++i) to[i * y_step] = from[i * x_step]; \
      }                                                                                         \
    }                                                                                           \
  }

DEFINE_COPY(copy_1, uchar)
DEFINE_COPY(copy_2, ushort)
DEFINE_COPY(copy_4, uint)
DEFINE_COPY(copy_8, uint2)

BODY void copy_region(const Shape s, const Worker worker, global void* y, global const void* x) {
  FOR_EACH(task) {
    const Block block = find_block(&s.nest, task);
    if (s.element_bytes == 4) {
      copy_4(&s.nest, &block, y, x);
    } else if (s.element_bytes == 1) {
      copy_1(&s.nest, &block, y, x);
    } else if (s.element_bytes == 2) {
      copy_2(&s.nest, &block, y, x);
    } else {
      copy_8(&s.nest, &block, y, x);
    }
  }
}
