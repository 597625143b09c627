// How reductions, scatters and pools join two values. Integers wrap; extremes keep NaN.
enum { kSum, kProduct, kMax, kMin };

#if IS_FLOAT
#define WRAPPING(a, op, b) (a op b)
#else
#define AS_UNSIGNED JOIN(JOIN(as_u, SIGNED), VEC)
#define WRAPPING(a, op, b) JOIN(JOIN(as_, T), VEC)(AS_UNSIGNED(a) op AS_UNSIGNED(b))
#endif

INLINE V combine(Index op, V a, V b) {
  if (op == kSum) return WRAPPING(a, +, b);
  if (op == kProduct) return WRAPPING(a, *, b);
  if (op == kMax) return (a > b) | (a != a) ? a : b;
  return (a < b) | (a != a) ? a : b;
}

INLINE V identity_of(Index op) {
  if (op == kSum) return (V)(0);
  if (op == kProduct) return (V)(1);
  return op == kMax ? (V)(LOWEST) : (V)(HIGHEST);
}
