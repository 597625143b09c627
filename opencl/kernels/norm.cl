// Layer norm and RMS norm. A work-group takes a row.
typedef struct {
  Index extent;
  Index epsilon;
  Index centers;
  Index has_scale;
  Index has_bias;
} Shape;

#define SHARED float shared[GROUP]

BODY void norm(const Shape s, const Worker worker, global const float* x, global const float* scale,
               global const float* bias, global float* y, LOCAL float* shared) {
  FOR_EACH(task) {
    global const float* row = x + task * s.extent;
    V sum = (V)(0);
    V lost = (V)(0);
    FOR_OWN_VECTORS(i, s.extent) {
      if (s.centers) add_term(&sum, &lost, load_t(row + i, s.extent - i));
    }
    const float mean = team_sum(lane_sum(sum), shared) / s.extent;
    const float factor = team_factor(row, s.extent, mean, float_field(s.epsilon), shared);
    FOR_OWN_VECTORS(i, s.extent) {
      V value = (load_t(row + i, s.extent - i) - mean) * factor;
      if (s.has_scale) value *= load_t(scale + i, s.extent - i);
      if (s.has_bias) value += load_t(bias + i, s.extent - i);
      store_t(value, y + task * s.extent + i, s.extent - i);
    }
  }
}
