// Local response normalisation over rows of `channels`, and its gradient. A task is one vector.
// Each window is summed afresh: a running sum would let one huge channel spoil the rest.
typedef struct {
  Index channels;
  Index below;
  Index above;
  Index bias;
  Index scale;
  Index beta;
} Shape;

// The vector that starts at channel c, with zeros beyond either end of the row.
INLINE V load_shifted(const Shape* s, global const T* row, Index c) {
  if (c >= 0) return load_t(row + smaller(c, s->channels), s->channels - c);
  T values[VEC];
  NO_UNROLL for (Index i = 0; i < VEC; ++i) {
    values[i] = c + i >= 0 && c + i < s->channels ? row[c + i] : 0;
  }
  return VLOAD(0, values);
}

INLINE V norm_at(const Shape* s, global const T* x, Index c) {
  V sum = (V)(0);
  for (Index k = c - s->below; k <= c + s->above; ++k) {
    const V value = load_shifted(s, x, k);
    sum = MUL_ADD(value, value, sum);
  }
  return (T)float_field(s->bias) + (T)float_field(s->scale) * sum;
}

// norm^-beta. The usual betas need only square roots, which agree with pow on positive norms.
INLINE V factor_of(const Shape* s, V norm) {
  const float beta = float_field(s->beta);
  if ((beta != 0.5f && beta != 0.75f) || !all(norm > (V)(0))) {
    POWER(V, T, norm, (V)(-beta));
    return lanes.all;
  }
  const V root = sqrt(norm);
  return (V)(1) / (beta == 0.5f ? root : root * sqrt(root));
}

#define FIND_VECTOR                                             \
  Index row = task;                                             \
  const Index c = take(&row, ceil_div(s.channels, VEC)) * VEC; \
  const Index lanes = s.channels - c;                           \
  row *= s.channels

BODY void lrn(const Shape s, const Worker worker, global const T* x, global T* y) {
  FOR_EACH(task) {
    FIND_VECTOR;
    const V factor = factor_of(&s, norm_at(&s, x + row, c));
    store_t(load_t(x + row + c, lanes) * factor, y + row + c, lanes);
  }
}

BODY void lrn_ratios(const Shape s, const Worker worker, global const T* x, global const T* y,
                     global const T* dy, global T* ratios) {
  FOR_EACH(task) {
    FIND_VECTOR;
    const V product = load_t(dy + row + c, lanes) * load_t(y + row + c, lanes);
    store_t(product / norm_at(&s, x + row, c), ratios + row + c, lanes);
  }
}

BODY void lrn_gradient(const Shape s, const Worker worker, global const T* x, global const T* dy,
                       global const T* ratios, global T* dx) {
  const T weight = 2 * (T)float_field(s.scale) * (T)float_field(s.beta);
  FOR_EACH(task) {
    FIND_VECTOR;
    V sum = (V)(0);
    for (Index k = c - s.above; k <= c + s.below; ++k) sum += load_shifted(&s, ratios + row, k);
    const V direct = load_t(dy + row + c, lanes) * factor_of(&s, norm_at(&s, x + row, c));
    store_t(direct - weight * load_t(x + row + c, lanes) * sum, dx + row + c, lanes);
  }
}
