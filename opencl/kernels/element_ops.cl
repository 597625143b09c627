// What the expressions of src/ir/elementwise_ops.inc are written with. Around each one, the host defines
// OP_T and OP_U (the operands' type and its unsigned twin, scalars or vectors) and OP_LANE.
#define K(literal) ((OP_T)((OP_LANE)(literal)))
#define OP_BITS (8 * (int)sizeof(OP_LANE))
#define AS_T JOIN(as_, OP_T)
#define AS_U JOIN(as_, OP_U)

// The NaN rule, for an expression that would lose a NaN of its own accord.
#define KEEP_NAN(expression) (isnan(a) | isnan(b) ? a + b : (expression))

// Below this, log1p and atan are the identity. A driver that computes them may flush on the way.
#define TINY K(0x1p-60f)
#define LOG1P(x) (fabs(x) < TINY ? (x) : log1p(x))
// A factor that takes a magnitude away from the ends of the range, for the same reason.
#define TOWARDS_ONE(x) ((x) < K(0x1p-30f) ? K(0x1p80f) : (x) > K(0x1p30f) ? K(0x1p-50f) : K(1))

// In PoCL's vector forms of sin, cos and tan, one large lane spoils the small ones. With AVX-512 its
// fmod can be wrong, or never return.
#define BY_LANE(expression, second)     \
  PAIR_LANES(OP_T, OP_LANE, a, second); \
  FOR_LANES(OP_T, OP_LANE, expression)

// factor * sigmoid(x). Far below zero the exponential comes in two halves, so that only the last
// product can be subnormal.
#define TIMES_SIGMOID(factor, x)                          \
  const OP_T e = exp(x < K(-64) ? K(0.5) * x : -fabs(x)); \
  const OP_T scaled = x < K(0) ? factor * e : factor;     \
  const OP_T product = x < K(-64) ? scaled * e : scaled / (K(1) + e)
#define CLAMPED(x, low, high) (((x) < (low) ? (low) : (x)) > (high) ? (high) : (x) < (low) ? (low) : (x))

// Integers wrap. Vectors evaluate both sides of a choice, so no divisor may trap in any lane.
#define WRAP(x, op, y) AS_T(AS_U(x) op AS_U(y))
#define IS_MINUS_ONE(x) ((x < K(0)) & (x == K(-1)))
#define DIVISOR ((b == K(0)) | IS_MINUS_ONE(b) ? K(1) : b)
#define QUOTIENT (b == K(0) ? K(0) : IS_MINUS_ONE(b) ? WRAP(K(0), -, a) : a / DIVISOR)
#define REMAINDER (a % DIVISOR)
#define ROUNDS_DOWN ((REMAINDER != K(0)) & ((REMAINDER < K(0)) != (b < K(0))))
#define SHIFTS_OUT ((b < K(0)) | (b >= K(OP_BITS)))

// The low bits of a negative exponent give the right sign for a base of -1.
#define INTEGER_POWER                                         \
  OP_T power = K(1);                                          \
  OP_T base = a;                                              \
  OP_T bits = b;                                              \
  NO_UNROLL for (int i = 0; i < OP_BITS; ++i) {               \
    power = (bits & K(1)) != K(0) ? WRAP(power, *, base) : power; \
    base = WRAP(base, *, base);                               \
    bits = bits >> K(1);                                      \
  }                                                           \
  power = (b < K(0)) & (a != K(1)) & (a != K(-1)) ? K(0) : power
