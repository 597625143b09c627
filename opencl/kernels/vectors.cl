// Vectors of VEC lanes of T, and their loads and stores.
//
// Operands are stored as X_TYPE (the input), W_TYPE (weights), R_TYPE (a residual) and Y_TYPE (the
// output): T itself or, beside float, half. A load or store takes the number of lanes that exist,
// touches no others, and reads those as zero. SIGNED is the signed integer of T's size.
#ifndef X_TYPE
#define X_TYPE T
#endif
#ifndef W_TYPE
#define W_TYPE T
#endif
#ifndef R_TYPE
#define R_TYPE T
#endif
#ifndef Y_TYPE
#define Y_TYPE T
#endif

typedef JOIN(T, VEC) V;
typedef JOIN(SIGNED, VEC) Mask;
#define VLOAD JOIN(vload, VEC)
#define VSTORE JOIN(vstore, VEC)

#if IS_FLOAT && HAS_FMA
#define MUL_ADD(a, b, c) fma(a, b, c)
#else
#define MUL_ADD(a, b, c) ((a) * (b) + (c))
#endif

#define IS_HALF_half 1
#define IS_HALF(type) JOIN(IS_HALF_, type)

INLINE T get_plain(global const T* p) { return *p; }
INLINE void put_plain(T value, global T* p) { *p = value; }

// GPU compilers split vload and vstore into lanes unless they know that the address is aligned.
INLINE bool is_aligned(global const T* p) { return !CONTIGUOUS && (size_t)p % sizeof(V) == 0; }
INLINE V get_vector_plain(global const T* p) {
  return is_aligned(p) ? *(global const V*)p : VLOAD(0, p);
}
INLINE void put_vector_plain(V value, global T* p) {
  if (is_aligned(p)) {
    *(global V*)p = value;
  } else {
    VSTORE(value, 0, p);
  }
}

#define get_half(p) vload_half(0, p)
#define put_half(value, p) vstore_half_rte(value, 0, p)
#define get_vector_half(p) JOIN(vload_half, VEC)(0, p)
#define put_vector_half(value, p) JOIN(JOIN(vstore_half, VEC), _rte)(value, 0, p)

#define DEFINE_ACCESS(name, type, kind)                                      \
  INLINE T get_##name(global const type* p) { return get_##kind(p); }        \
  INLINE V gather_##name(global const type* p, Index spacing, Index lanes) { \
    T values[VEC];                                                           \
    VSTORE((V)(0), 0, values);                                               \
    NO_UNROLL for (Index i = 0; i < smaller(lanes, VEC); ++i) {              \
      values[i] = get_##kind(p + i * spacing);                               \
    }                                                                        \
    return VLOAD(0, values);                                                 \
  }                                                                          \
  INLINE V load_##name(global const type* p, Index lanes) {                  \
    return lanes >= VEC ? get_vector_##kind(p) : gather_##name(p, 1, lanes); \
  }                                                                          \
  INLINE void store_##name(V value, global type* p, Index lanes) {           \
    if (lanes >= VEC) {                                                      \
      put_vector_##kind(value, p);                                           \
      return;                                                                \
    }                                                                        \
    T values[VEC];                                                           \
    VSTORE(value, 0, values);                                                \
    NO_UNROLL for (Index i = 0; i < lanes; ++i) {                            \
      put_##kind(values[i], p + i);                                          \
    }                                                                        \
  }

DEFINE_ACCESS(t, T, plain)
#if IS_HALF(X_TYPE)
DEFINE_ACCESS(x, half, half)
#else
DEFINE_ACCESS(x, T, plain)
#endif
#if IS_HALF(W_TYPE)
DEFINE_ACCESS(w, half, half)
#else
DEFINE_ACCESS(w, T, plain)
#endif
#if IS_HALF(R_TYPE)
DEFINE_ACCESS(r, half, half)
#else
DEFINE_ACCESS(r, T, plain)
#endif
#if IS_HALF(Y_TYPE)
DEFINE_ACCESS(y, half, half)
#else
DEFINE_ACCESS(y, T, plain)
#endif

#define LEAST_NORMAL_float FLT_MIN
#define LEAST_NORMAL_double DBL_MIN

// For weights: some CPUs take many times longer to multiply by a subnormal.
INLINE V without_subnormals(V value) {
#if IS_FLOAT
  return fabs(value) < JOIN(LEAST_NORMAL_, T) ? (V)(0) : value;
#else
  return value;
#endif
}

// `value` in the first `lanes` lanes, and `fill` in the others.
INLINE V keep_lanes(V value, Index lanes, V fill) {
  const SIGNED numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return lanes >= VEC ? value : select(fill, value, VLOAD(0, numbers) < (Mask)((SIGNED)lanes));
}

// The low byte of each lane.
INLINE void store_bytes(JOIN(int, VEC) value, global uchar* p, Index lanes) {
  const JOIN(uchar, VEC) bytes = JOIN(convert_uchar, VEC)(value & 0xFF);
  if (lanes >= VEC) {
    VSTORE(bytes, 0, p);
    return;
  }
  uchar values[VEC];
  VSTORE(bytes, 0, values);
  NO_UNROLL for (Index i = 0; i < lanes; ++i) p[i] = values[i];
}
