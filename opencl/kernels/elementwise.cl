// The loop of a generated elementwise kernel. The host appends the steps of the chain and a function
// that calls them inside FOR_EACH_VECTOR. A row's tail takes the same vector code, with zeros in the
// missing lanes, so a result never depends on its position. Operand 0 is the output.
typedef struct {
  Nest nest;
  Index parameters[PARAMETERS];
} Shape;

#define DEFINE_ACCESS(type)                                                              \
  INLINE JOIN(type, VEC) load_##type(global const type* p, Index spacing, Index lanes) { \
    if (spacing == 1 && lanes >= VEC) {                                                  \
      const bool aligned = !CONTIGUOUS && (size_t)p % (VEC * sizeof(type)) == 0;         \
      return aligned ? *(global const JOIN(type, VEC)*)p : JOIN(vload, VEC)(0, p);       \
    }                                                                                    \
    if (spacing == 0) return (JOIN(type, VEC))(*p);                                      \
    type values[VEC];                                                                    \
    JOIN(vstore, VEC)((JOIN(type, VEC))((type)0), 0, values);                            \
    NO_UNROLL for (Index i = 0; i < smaller(lanes, VEC); ++i) values[i] = p[i * spacing]; \
    return JOIN(vload, VEC)(0, values);                                                  \
  }                                                                                      \
  INLINE void store_##type(JOIN(type, VEC) value, global type* p, Index lanes) {         \
    if (lanes < VEC) {                                                                   \
      type values[VEC];                                                                  \
      JOIN(vstore, VEC)(value, 0, values);                                               \
      NO_UNROLL for (Index i = 0; i < lanes; ++i) p[i] = values[i];                      \
    } else if (!CONTIGUOUS && (size_t)p % (VEC * sizeof(type)) == 0) {                   \
      *(global JOIN(type, VEC)*)p = value;                                               \
    } else {                                                                             \
      JOIN(vstore, VEC)(value, 0, p);                                                    \
    }                                                                                    \
  }

#define FOR_EACH_VECTOR(block)                  \
  for (Index row = 0; row < block.rows; ++row) \
    for (Index column = 0; column < block.columns; column += VEC)

#define OFFSET(i) (block.offsets[i] + row * STRIDE(s.nest, i, 1) + column * STRIDE(s.nest, i, 0))
#define LOAD(type, pointer, i) \
  load_##type(pointer + OFFSET(i), STRIDE(s.nest, i, 0), block.columns - column)
#define STORE(type, value) store_##type(value, y + OFFSET(0), block.columns - column)
#define PARAMETER(i) float_field(s.parameters[i])
