// The checks that a device must pass before it is used; self_test.cc has their right results.
// A task is one check. All operands come from the host, so that the compiler cannot fold them.
typedef struct {
  Index values[4];
} Digits;

typedef struct {
  Digits digits;
  Index choice;
  Index lanes;
  Index zero;
  Index steps;
} Shape;

INLINE int read_arguments(const Shape* s) {
  Index number = 0;
  UNROLL for (int i = 3; i >= 0; --i) number = number * 10 + s->digits.values[i];
  return (int)number;
}

// Two levels of cases, as in the interpreter.
#define FOUR(CASE, first) CASE(first) CASE(first + 1) CASE(first + 2) CASE(first + 3)
#define INNER(n) case n: return factor * (100 * outer + n) + 1;
#define OUTER(n) case n: return inner_switch(n, choice, factor);

static int inner_switch(int outer, int choice, int factor) {
  switch (choice) { FOUR(INNER, 0) FOUR(INNER, 4) FOUR(INNER, 8) FOUR(INNER, 12) }
  return 0;
}

INLINE int outer_switch(int choice, int factor) {
  switch (choice) { FOUR(OUTER, 0) FOUR(OUTER, 4) FOUR(OUTER, 8) FOUR(OUTER, 12) }
  return 0;
}

INLINE int sum_lanes(global const T* x, Index lanes) {
  const V value = load_t(x, lanes);
  return (int)(value.s0 + value.s1 + value.s2 + value.s3);
}

// A bit for each rule that holds.
INLINE int special_values(T one, T zero) {
  const T infinite = one / zero;
  const T undefined = infinite * zero;
  return (infinite > FLT_MAX) + 2 * (undefined != undefined) + 4 * !(undefined < one);
}

INLINE int long_sum(global const T* x, Index steps) {
  T sum = 0;
  NO_UNROLL for (Index i = 0; i < steps; ++i) sum += x[i & 1];
  return (int)sum;
}

BODY void self_test(const Shape s, const Worker worker, global const T* x, global int* results) {
  FOR_EACH(task) {
    if (task == 0) results[task] = read_arguments(&s);
    if (task == 1) results[task] = outer_switch((int)s.choice, (int)x[1]);
    if (task == 2) results[task] = sum_lanes(x, s.lanes);
    if (task == 3) results[task] = (int)MUL_ADD(exp(x[0]), 10 * x[3], float_field(s.zero));
    if (task == 4) results[task] = special_values(x[0], float_field(s.zero));
    if (task == 5) results[task] = long_sum(x, s.steps);
  }
}
