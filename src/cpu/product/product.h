// The one computation behind every convolution and matmul, and the routines that do it.
//
// A product fills rows of C with sums over rows of A and columns of B:
//
//   c[c_rows[r] + n] = clamp(bias[n] + residual[c_rows[r] + n] +
//                            sum over taps t and k < depth of a[a_rows[r] + t.a + k] * b[t.b +
//                            k][n])
//
// Rows come from tables, so a convolution's pixels need no copying, and its taps are two loops of
// offsets. A depthwise product has a depth of 1 and reads a[... + n] instead. The work is done in
// tiles of a few rows by a few vectors of columns, whose sums stay in registers.
//
// Products run in a FlushingMode. What is fused after one is no part of its sum, so the residual
// and the activation keep subnormals. The compiler fuses no bias or bound that flushing could
// change.
#pragma once

#include <cstdint>
#include <limits>

#include "src/core/float_mode.h"
#include "src/cpu/kernels.h"

// Arrays of vectors stay in registers only if each loop over them is unrolled.
#define WEFT_UNROLLED _Pragma("GCC unroll 16")

namespace weft::cpu::dense {

inline constexpr int64_t kFloatBytes = sizeof(float);
inline constexpr int64_t kLineFloats = Allocator::kAlignment / kFloatBytes;

// The activations that are applied in registers.
struct Clamp {
  Clamp() = default;
  // Changes nothing unless the activation is relu or clamp.
  explicit Clamp(const Epilogue& epilogue);

  bool is_active() const { return has_low || has_high; }

  bool has_low = false;
  bool has_high = false;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// True for the other activations, which are left to Routines::activate.
inline bool activates_later(const Epilogue& epilogue) {
  return epilogue.activation != ElementOp::kNone && !Clamp(epilogue).is_active();
}

struct TapLoop {
  int64_t count = 1;
  int64_t a_step = 0;  // in elements
  int64_t b_step = 0;  // in rows of B
};

// Offsets and steps count elements. Each pointer is to column 0.
struct Product {
  const void* a = nullptr;
  const int64_t* a_rows = nullptr;
  int64_t a_step = 1;   // from one k to the next
  int64_t a_scale = 0;  // see scaled.h

  // B is packed in panels of `b_panel_rows` rows each, or is a plain matrix if that is 0.
  const void* b = nullptr;
  int64_t b_panel_rows = 0;
  int64_t b_row_stride = 0;  // of a plain matrix
  int64_t b_first_row = 0;

  TapLoop outer_taps;
  TapLoop inner_taps;
  int64_t depth = 1;

  void* c = nullptr;
  const int64_t* c_rows = nullptr;
  const void* bias = nullptr;      // may be null
  const void* residual = nullptr;  // may be null, or equal to c
  Clamp clamp;

  // The address of the operand that comes next. Each k prefetches it and moves it on.
  uintptr_t prefetch = 0;
  uintptr_t prefetch_step_bytes = 0;
  bool prefetches_rows = false;  // of C and the residual
};

// `tiles` tiles down by `panels` tiles across, all of one shape.
struct TileRun {
  int64_t first_row = 0;
  int64_t tiles = 0;
  int64_t first_column = 0;
  int64_t panels = 0;
  // Of each panel. If they do not fill its vectors, the last vector ends at the last column and so
  // overlaps the one before it; only a lone vector is ever partly filled.
  int64_t columns = 0;
};

using TileFunction = void (*)(Product&, const TileRun&);

// A function for each shape of tile.
struct TileSet {
  static constexpr int kMaxRows = 6;
  static constexpr int kMaxVectors = 4;

  int64_t element_bytes = 0;
  int64_t lanes = 0;
  int64_t panel_vectors = 0;                           // of a full panel: 1, 2 or 4
  int64_t max_rows[kMaxVectors] = {};                  // by vectors - 1
  TileFunction functions[kMaxVectors][kMaxRows] = {};  // by vectors - 1, then rows - 1

  int64_t panel_columns() const { return lanes * panel_vectors; }
};

struct FloatRows {
  const float* first;
  int64_t count;
  int64_t columns;
  int64_t stride;
};

// The hot loops for one dtype on one target.
struct Routines {
  TileSet dense;
  // Needs at least a vector of columns.
  TileSet depthwise;

  // The rest are null except for f32.

  // For a few columns: each is a panel of one lane, and the vectors run along the depth.
  TileSet dots;
  void (*activate)(const Epilogue& epilogue, float* values, int64_t count, int64_t rows,
                   int64_t row_stride) = nullptr;
  void (*prelu)(const float* slopes, float* values, int64_t count, int64_t rows,
                int64_t row_stride) = nullptr;
  // `vectors` are the prologue's center, factor and offset.
  void (*apply_prologue)(const Prologue& prologue, const float* const* vectors,
                         const FloatRows& values, float* target, int64_t target_stride) = nullptr;
  // target[column * target_stride + row] = source[row * source_stride + column]
  void (*transpose)(const float* source, int64_t source_stride, int64_t rows, int64_t columns,
                    float* target, int64_t target_stride) = nullptr;
  // sums[row] = the dot product of `vector` and that row of `matrix`
  void (*dot_rows)(const float* matrix, int64_t row_stride, int64_t rows, const float* vector,
                   int64_t depth, float* sums) = nullptr;
};

const Routines& vector_routines(Simd simd);
// One element at a time: dense for all but f32, depthwise for all but i64. Null for other dtypes.
const Routines* plain_routines(DType dtype);

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// What a kernel of this folder is prepared for. Tests give it tiles of other targets' shapes.
struct Target {
  const Machine& machine;
  const Routines& f32;

  // The best tiles for a product with this many columns; null for a dtype that has none.
  const TileSet* dense_tiles(DType dtype, int64_t columns) const;
  const TileSet* depthwise_tiles(DType dtype, int64_t columns) const;
  // Applies the epilogue's activation to these columns of some rows of the output.
  void activate(const Epilogue& epilogue, const Launch& launch, float* first, Range columns,
                int64_t rows, int64_t row_stride) const;
  // The f32 lanes that each of a core's units works on in one cycle.
  double lanes_at_once() const;
  // How many threads to cut this many multiply-adds for.
  int64_t threads_for(double multiply_adds) const;
};

// How many threads to cut this many multiply-adds of whole vectors for.
int64_t threads_for_vectors(double vectors, const ThreadPool& pool);

// The bytes that a block of operands may take if it is to stay in a core's own cache.
int64_t cache_block_bytes();

// The optional operands of an epilogue in one run; null if absent.
template <class T>
struct EpilogueOperands {
  EpilogueOperands(const Epilogue& epilogue, const Launch& launch)
      : bias(epilogue.has_bias ? launch.inputs[Epilogue::kBiasInput].as<T>() : nullptr),
        residual(epilogue.has_residual ? launch.inputs[epilogue.residual_input()].as<T>()
                                       : nullptr) {}

  const T* bias;
  const T* residual;
};

// Part `index` of [0, count), or of `whole`, cut into `parts` nearly equal parts.
inline Range part_of(int64_t count, int64_t parts, int64_t index) {
  const auto start = [&](int64_t i) { return count / parts * i + count % parts * i / parts; };
  return {start(index), start(index + 1)};
}

inline Range part_of(Range whole, int64_t parts, int64_t index) {
  const Range part = part_of(whole.size(), parts, index);
  return {whole.begin + part.begin, whole.begin + part.end};
}

// True if each channel of one image tensor meets only the same channel of the other.
inline bool is_depthwise(const ConvGeometry& op, const TensorDesc& x, const TensorDesc& y) {
  return op.groups > 1 && x.dims[3] == op.groups && y.dims[3] == op.groups;
}

KernelPtr prepare_for(const Conv& op, const KernelSpec& spec, const Target& target);
KernelPtr prepare_for(const ConvBackpropInput& op, const KernelSpec& spec, const Target& target);
KernelPtr prepare_for(const ConvBackpropFilter& op, const KernelSpec& spec, const Target& target);
KernelPtr prepare_for(const MatMul& op, const KernelSpec& spec, const Target& target);

}  // namespace weft::cpu::dense
