// Layer norm and RMS norm. A work-group takes a row.
typedef struct {
  Index extent;
  Index epsilon;
  Index centers;
  Index has_scale;
  Index has_bias;
} Shape;

#define SHARED float shared[GROUP]
#define FOR_EACH_VECTOR(i) for (Index i = LOCAL_ID * VEC; i < s.extent; i += GROUP * VEC)

// Kahan's summation keeps long rows accurate. An infinite sum has lost nothing.
INLINE void add_term(V* sum, V* lost, V value) {
  const V term = value - *lost;
  const V next = *sum + term;
  *lost = isinf(next) ? (V)(0) : (next - *sum) - term;
  *sum = next;
}

BODY void norm(const Shape s, const Worker worker, global const float* x, global const float* scale,
               global const float* bias, global float* y, LOCAL float* shared) {
  FOR_EACH(task) {
    global const float* row = x + task * s.extent;
    V sum = (V)(0);
    V lost = (V)(0);
    FOR_EACH_VECTOR(i) {
      if (s.centers) add_term(&sum, &lost, load_t(row + i, s.extent - i));
    }
    const float mean = team_sum(lane_sum(sum), shared) / s.extent;
    sum = lost = (V)(0);
    FOR_EACH_VECTOR(i) {
      const V centered = keep_lanes(load_t(row + i, s.extent - i) - mean, s.extent - i, (V)(0));
      add_term(&sum, &lost, centered * centered);
    }
    const float factor = 1 / sqrt(team_sum(lane_sum(sum), shared) / s.extent + float_field(s.epsilon));
    FOR_EACH_VECTOR(i) {
      V value = (load_t(row + i, s.extent - i) - mean) * factor;
      if (s.has_scale) value *= load_t(scale + i, s.extent - i);
      if (s.has_bias) value += load_t(bias + i, s.extent - i);
      store_t(value, y + task * s.extent + i, s.extent - i);
    }
  }
}
