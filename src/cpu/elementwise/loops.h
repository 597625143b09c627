// The inner loops of the elementwise kernel. Each does one op in one dtype on contiguous elements,
// or one of a few common runs of ops.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/cpu/simd.h"
#include "src/ir/elementwise.h"

namespace weft::cpu {

// The most elements that a loop takes in one step.
inline constexpr int kMaxLoopLanes = 64;

// For the loops that take several vectors at a time, a uniform input also fills this much, unless
// `count` elements are less.
inline constexpr int kUniformBytes = 256;

// Element i of an input lies at index i & mask. The mask is all ones, or zero for a uniform input,
// which holds one value Loop::lanes times. The output overlaps no input.
struct Operands {
  const void* inputs[3];
  size_t masks[3];
  void* output;
  float alpha;
  float beta;
};

// One input of a loop, held in registers.
template <class T>
class LoopInput {
 public:
  LoopInput(const Operands& operands, size_t index)
      : first_(static_cast<const T*>(operands.inputs[index])), mask_(operands.masks[index]) {}
  const T* at(size_t i) const { return first_ + (i & mask_); }

 private:
  const T* first_;
  size_t mask_;
};

// Rough time per element, in units of an addition.
enum class LoopCost : uint8_t { kCheap = 1, kPolynomial = 4, kScalar = 16 };

struct Loop {
  // `count` is at least `lanes`. A tail is done by a last step that overlaps the one before it, so
  // every element goes through the same instructions.
  void (*run)(const Operands& operands, size_t count) = nullptr;
  uint8_t lanes = 1;
  LoopCost cost = LoopCost::kCheap;
};

// `dtype` is that of the last operand. These give a null loop for what they lack, and none has
// greater or greater_equal, which are less and less_equal with the operands exchanged.
Loop vector_loop(Simd simd, ElementOp op, DType dtype);
Loop vector_cast_loop(Simd simd, DType from, DType to);
Loop scalar_integer_loop(ElementOp op, DType dtype);
Loop scalar_cast_loop(DType from, DType to);
// Several ops on f32 in one loop, with the bits that they give one by one.
Loop mul_add_loop(Simd simd);                 // a * b + c
Loop quantize_loop(Simd simd, DType to);      // cast(round(a / b) + c); null unless `to` has 8 bits
Loop dequantize_loop(Simd simd, DType from);  // (cast(a) - b) * c; the same for `from`

// Writes `rows` by `columns` elements densely to `target`, and may spoil kTileSlackBytes after
// them. Strides count elements and have any sign.
struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};
inline constexpr int kTileSlackBytes = 64;
using TileCopy = void (*)(const Tile& tile, const void* source, void* target);
TileCopy tile_copy(Simd simd, int64_t element_bytes);

}  // namespace weft::cpu
