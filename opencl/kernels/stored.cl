// Reads the matrices of stored_matrix.h. STORED_BITS is 32 or 16 for floats, and less for codes.
#define HEADER_WORDS 64
#define WORD_CODES (32 / STORED_BITS)
#define BLOCK_WORDS ((1 + STORED_ZEROS + STORED_BLOCK / WORD_CODES) * STORED_PANEL)
typedef JOIN(uint, VEC) Words;

// Where a vector of columns starts.
INLINE global const uint* stored_columns(global const void* matrix, Index depth, Index column) {
  const Index panel = column / STORED_PANEL;
  const Index within = column % STORED_PANEL;
  global const uint* first = (global const uint*)matrix + HEADER_WORDS;
  if (STORED_BITS >= 16) return first + (panel * depth * STORED_PANEL + within) / WORD_CODES;
  return first + panel * ceil_div(depth, STORED_BLOCK) * BLOCK_WORDS + within;
}

#if STORED_BITS >= 16
INLINE V stored_row(global const uint* columns, Index k) {
  global const uint* p = columns + k * (STORED_PANEL / WORD_CODES);
#if STORED_BITS == 32
  return *(global const V*)p;
#elif STORED_IS_BF16
  return JOIN(as_float, VEC)(JOIN(convert_uint, VEC)(*(global const JOIN(ushort, VEC)*)p) << 16);
#else
  return JOIN(vloada_half, VEC)(0, (global const half*)p);
#endif
}
#else
INLINE V stored_scales(global const uint* block) { return *(global const V*)block; }
INLINE V stored_zeros(global const void* matrix, global const uint* block) {
  return STORED_ZEROS ? *(global const V*)(block + STORED_PANEL) : (V)(*(global const float*)matrix);
}
INLINE Words stored_words(global const uint* block, Index word) {
  return *(global const Words*)(block + (1 + STORED_ZEROS + word) * STORED_PANEL);
}
INLINE V decoded(Words words, int place, V zeros, V scales) {
  const Words codes = words >> (uint)(place * STORED_BITS) & ((1u << STORED_BITS) - 1);
  return (JOIN(convert_float, VEC)(JOIN(as_int, VEC)(codes)) - zeros) * scales;
}
#endif

// Row k of the VEC columns from a multiple of VEC on.
INLINE V stored_weights(global const void* matrix, Index depth, Index k, Index column) {
  global const uint* columns = stored_columns(matrix, depth, column);
#if STORED_BITS >= 16
  return stored_row(columns, k);
#else
  global const uint* block = columns + k / STORED_BLOCK * BLOCK_WORDS;
  return decoded(stored_words(block, k % STORED_BLOCK / WORD_CODES), k % WORD_CODES,
                 stored_zeros(matrix, block), stored_scales(block));
#endif
}

#ifdef ACROSS
#define PARTS (GROUP / ACROSS)
#define SHARED V shared[GROUP]

// Where ACROSS work-items lie side by side, and PARTS such lines share a sum. The first gets it.
INLINE V sum_of_parts(V own, LOCAL V* shared) {
#if PARTS > 1
  TEAM_BARRIER;
  shared[LOCAL_ID] = own;
  TEAM_BARRIER;
  for (int other = 1; LOCAL_ID < ACROSS && other < PARTS; ++other) own += shared[other * ACROSS + LOCAL_ID];
#endif
  return own;
}
#endif
