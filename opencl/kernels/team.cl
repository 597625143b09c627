// Sums and maxima of floats over a work-group. Every item must call them, and gets the same result.
// `places` has a float for each item. A maximum passes over NaN.
#if SUBGROUPS && defined(cl_khr_subgroups)
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif

INLINE float lane_sum(V v) {
#if VEC == 16
  const float4 four = v.lo.lo + v.lo.hi + (v.hi.lo + v.hi.hi);
#elif VEC == 8
  const float4 four = v.lo + v.hi;
#else
  const float4 four = v;
#endif
  return four.x + four.z + (four.y + four.w);
}

INLINE float team_fold(bool is_sum, float value, LOCAL float* places) {
#if GROUP > 1
  TEAM_BARRIER;
#if SUBGROUPS
  // What a driver's own maximum makes of NaN is not specified.
  value = is_sum ? sub_group_reduce_add(value) : sub_group_reduce_max(fmax(value, -INFINITY));
  if (get_sub_group_local_id() == 0) places[get_sub_group_id()] = value;
  TEAM_BARRIER;
  value = places[0];
  for (uint i = 1; i < get_num_sub_groups(); ++i) {
    value = is_sum ? value + places[i] : fmax(value, places[i]);
  }
#else
  const int self = LOCAL_ID;
  places[self] = value;
  for (int reach = GROUP / 2; reach > 0; reach /= 2) {
    TEAM_BARRIER;
    if (self < reach) {
      places[self] = is_sum ? places[self] + places[self + reach] : fmax(places[self], places[self + reach]);
    }
  }
  TEAM_BARRIER;
  value = places[0];
#endif
#endif
  return value;
}

#define team_sum(value, places) team_fold(true, value, places)
#define team_max(value, places) team_fold(false, value, places)
#define FOR_OWN_VECTORS(i, count) for (Index i = LOCAL_ID * VEC; i < (count); i += GROUP * VEC)

// Kahan's summation keeps long rows accurate. An infinite sum has lost nothing.
INLINE void add_term(V* sum, V* lost, V value) {
  const V term = value - *lost;
  const V next = *sum + term;
  *lost = isinf(next) ? (V)(0) : (next - *sum) - term;
  *sum = next;
}

// What a norm multiplies a row's distances from the mean by.
INLINE float team_factor(global const float* row, Index count, float mean, float epsilon,
                         LOCAL float* places) {
  V sum = (V)(0);
  V lost = (V)(0);
  FOR_OWN_VECTORS(i, count) {
    const V centered = keep_lanes(load_t(row + i, count - i) - mean, count - i, (V)(0));
    add_term(&sum, &lost, centered * centered);
  }
  return 1 / sqrt(team_sum(lane_sum(sum), places) / count + epsilon);
}
