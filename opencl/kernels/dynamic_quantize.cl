// DynamicQuantize. A work-group takes `part` elements, and the range of all `candidates`. With none of
// those, it only lists the ends of its own part's range there.
typedef struct {
  Index count;
  Index part;
  Index candidates;
} Shape;

#define SHARED float shared[GROUP]

INLINE float largest_lane(V v) {
  float lanes[VEC];
  VSTORE(v, 0, lanes);
  UNROLL for (int i = 1; i < VEC; ++i) lanes[0] = fmax(lanes[0], lanes[i]);
  return lanes[0];
}

// It includes zero. A NaN makes both ends NaN.
INLINE float2 team_range(global const float* x, Index count, LOCAL float* places) {
  V low = (V)(0);
  V high = (V)(0);
  V nans = (V)(0);
  FOR_OWN_VECTORS(i, count) {
    const V value = load_t(x + i, count - i);
    low = value < low ? value : low;
    high = value > high ? value : high;
    nans = isnan(value) ? value : nans;
  }
  const float lowest = -team_max(largest_lane(-low), places);
  const float highest = team_max(largest_lane(high), places);
  return (float2)(lowest, highest) + team_sum(lane_sum(nans), places);
}

// Adding and taking away a large number rounds to even. NaN gives 0.
INLINE V to_byte(V quotient, float zero) {
  const V sum = quotient + 0x1.8p23f - 0x1.8p23f + zero;
  return sum > 255.0f ? (V)(255) : sum > 0.0f ? sum : (V)(0);
}

BODY void dynamic_quantize(const Shape s, const Worker worker, global const float* x,
                           global float* candidates, global uchar* steps, global float* scale,
                           global uchar* zero_point, LOCAL float* shared) {
  FOR_EACH(task) {
    const Index first = task * s.part;
    const Index count = smaller(s.part, s.count - first);
    const bool lists = s.candidates == 0;
    const float2 range = team_range(lists ? x + first : candidates, lists ? count : s.candidates, shared);
    const float step = range.y == range.x ? 1 : (range.y - range.x) / 255;
    const float zero = to_byte((V)(-range.x / step), 0).x;
    if (LOCAL_ID == 0 && lists) vstore2(range, task, candidates);
    if (LOCAL_ID == 0 && !lists && task == 0) {
      *scale = step;
      *zero_point = (uchar)zero;
    }
    FOR_OWN_VECTORS(i, lists ? 0 : count) {
      const V rounded = to_byte(load_t(x + first + i, count - i) / step, zero);
      store_bytes(JOIN(convert_int, VEC)(rounded), steps + first + i, count - i);
    }
  }
}
