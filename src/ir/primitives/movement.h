// Primitives that only move elements. They reach a back end as Copy.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

enum class PadMode : uint8_t { kConstant, kReflect, kSymmetric, kEdge, kWrap };

// Inputs: x, and in constant mode a rank-0 fill. No amount is negative.
struct Pad {
  static constexpr const char* kName = "pad";
  PadMode mode = PadMode::kConstant;
  Shape before;
  Shape after;

  static Dims order(Descs inputs) { return inputs[0].order(); }
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kAny; }
  void visit_extents(ExtentVisitor visit) {
    std::ranges::for_each(before, visit);
    std::ranges::for_each(after, visit);
  }
};
struct Concat {
  static constexpr const char* kName = "concat";
  int axis = 0;

  static Dims order(Descs inputs) { return dominant_order(inputs); }
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kAny; }
};
// Inputs: x, and towards the batch a rank-0 zero. `before` and `after` are pads or crops.
struct BlockShuffle {
  static constexpr const char* kName = "block_shuffle";
  bool to_batch = true;
  Dims block;
  Dims before;
  Dims after;

  static Dims order(Descs inputs) { return inputs[0].order(); }
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kAny; }
};

using MovementFamily = Family<Pad, Concat, BlockShuffle>;

}  // namespace weft
