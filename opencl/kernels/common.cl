// The start of every program.
//
// A kernel is written as a plain function that takes a Shape, a Worker and its buffers; the host
// generates the entry point that calls it (source.cc). A Shape holds nothing but Index fields,
// in the order that the host lists them. The host defines:
//   INDEX       int, or long where a size needs it
//   GROUP       work-items per work-group
//   CONTIGUOUS  1 if a worker takes neighbouring tasks (CPUs), 0 if neighbouring workers do (GPUs)
//   OUT_OF_LINE 1 to keep the function apart from the entry point. It may then use no barrier and no id.
#pragma OPENCL FP_CONTRACT OFF
#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define LOCAL_ID (GROUP > 1 ? (int)get_local_id(0) : 0)

// A lone work-item shares nothing, and PoCL crashes on local memory outside an entry point.
#if GROUP > 1
#define LOCAL local
#define TEAM_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#else
#define LOCAL private
#define TEAM_BARRIER
#endif

// PoCL compiles an entry point three times over, so that inlining would treble its build time.
#if OUT_OF_LINE
#define BODY static __attribute__((noinline))
#else
#define BODY INLINE
#endif

// PoCL's own prefetch does nothing.
#if OUT_OF_LINE && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH_AHEAD(address, locality) __builtin_prefetch((const char*)(size_t)(address), 0, locality)
#else
#define FETCH_AHEAD(address, locality)
#endif

typedef INDEX Index;

// One work-item's share of the tasks, or one work-group's where its items cooperate.
typedef struct {
  Index first;
  Index end;
  Index stride;
} Worker;

#define FOR_EACH(task) for (Index task = worker.first; task < worker.end; task += worker.stride)

INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }
INLINE Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }

INLINE Worker share_of(Index tasks, Index rank, Index workers) {
#if CONTIGUOUS
  const Index each = tasks / workers;
  const Index extra = tasks % workers;
  const Index first = rank * each + smaller(rank, extra);
  const Worker worker = {first, first + each + (rank < extra ? 1 : 0), 1};
#else
  const Worker worker = {rank, tasks, workers};
#endif
  return worker;
}

// Splits the fastest-varying coordinate off a flat position.
INLINE Index take(Index* position, Index extent) {
  const Index whole = *position;
  *position = whole < extent ? 0 : whole / extent;
  return whole - *position * extent;
}

// A float travels in a Shape as its bits.
INLINE float float_field(Index field) { return as_float((uint)field); }

// The i in [0, count) for which start + i * spacing lies in [0, extent).
typedef struct {
  Index first;
  Index end;
} Range;

INLINE Range range_inside(Index start, Index spacing, Index count, Index extent) {
  Range range = {0, count};
  if (start < 0) range.first = ceil_div(-start, spacing);
  if (start + (count - 1) * spacing >= extent) {
    range.end = start < extent ? ceil_div(extent - start, spacing) : 0;
  }
  return range;
}

// A sliding window along one axis of an image.
typedef struct {
  Index extent;
  Index out_extent;
  Index taps;
  Index stride;
  Index dilation;
  Index pad;
} WindowAxis;

// FOR_LANES leaves in lanes.all what a scalar expression of x and y gives for each pair of lanes.
#define PAIR_LANES(type, lane, first, second) \
  union {                                     \
    type all;                                 \
    lane each[vec_step(type)];                \
  } lanes = {first}, others = {second}
#define FOR_LANES(type, lane, expression)              \
  NO_UNROLL for (int i = 0; i < vec_step(type); ++i) { \
    const lane x = lanes.each[i];                      \
    const lane y = others.each[i];                     \
    lanes.each[i] = expression;                        \
  }

// Leaves the power in lanes.all. With AVX-512, PoCL's pow of a vector of doubles can be wrong.
#define POWER(type, lane, base, exponent)   \
  PAIR_LANES(type, lane, base, exponent);   \
  if (sizeof(lane) == 8) {                  \
    FOR_LANES(type, lane, pow(x, y))        \
  } else {                                  \
    lanes.all = pow(lanes.all, others.all); \
  }
