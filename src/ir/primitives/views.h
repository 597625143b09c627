// Views. They change strides only, and never reach a back end. Each has a `view`, which gives its
// result with the shape `dims`.
#pragma once

#include <optional>

#include "src/ir/primitives/facts.h"

namespace weft {

struct View {
  TensorDesc desc;
  int64_t offset_bytes = 0;  // from the input's index 0
};

// Gives an operand of the same rank the extents `dims`, with stride 0 where it had extent 1.
void broadcast_in_place(TensorDesc& desc, const Dims& dims);

struct Transpose {
  static constexpr const char* kName = "transpose";
  Dims permutation;

  std::optional<View> view(const TensorDesc& input, const Dims& dims) const;
};
struct Reshape {
  static constexpr const char* kName = "reshape";
  bool stops_gradient = false;

  // Nothing if strides cannot express it, which a row-major input always allows.
  static std::optional<View> view(const TensorDesc& input, const Dims& dims);
};
// Input and output have one rank.
struct Broadcast {
  static constexpr const char* kName = "broadcast";

  static std::optional<View> view(const TensorDesc& input, const Dims& dims);
};
struct Slice {
  static constexpr const char* kName = "slice";
  Shape starts;
  Dims steps;  // a negative step flips

  std::optional<View> view(const TensorDesc& input, const Dims& dims) const;
  void visit_extents(ExtentVisitor visit) { std::ranges::for_each(starts, visit); }
};

using ViewFamily = Family<Transpose, Reshape, Broadcast, Slice>;

}  // namespace weft
