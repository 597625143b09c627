// What a primitive says about itself.
//
// A primitive is a plain struct of attributes with a `kName`, listed in its file's Family. Its hash
// follows from its fields. Each member below is optional, and may be static.
//
//   member                         what it says                           without it
//   name()                         a name that tells the attributes       kName
//   working_axes()                 the axes that it works along           none
//   order(inputs)                  its outputs' order of axes in memory   see below
//   layout(operand)                how an input has to be stored          see below
//   writes_with_gaps(place, host)  it can fill part of a larger tensor    false
//   flops(inputs, output)          the cost of the plain algorithm        0
//   fused()                        the work that it has taken over        none
//   visit_extents(visit)           attributes that may be dynamic         none
//   stops_gradient                 no gradient flows back through it      false
//   is_optional                    a back end may lack it: see `supports` false
//
// With working axes, all operands are dense in the first input's order, changed only to make those
// axes adjacent. Otherwise all are row-major.
#pragma once

#include <span>
#include <string>

#include "src/core/function_ref.h"
#include "src/core/shape.h"
#include "src/shape/extent.h"

namespace weft {

template <class... Primitives>
struct Family {};

using Descs = std::span<const TensorDesc>;
using ExtentVisitor = FunctionRef<void(Extent&)>;

// An input of a kernel, as it is stored before any conversion.
struct OperandSite {
  size_t index;
  const TensorDesc& desc;
  bool is_on_host;
};

enum class Layout : uint8_t {
  kRowMajor,
  kOutputOrder,  // dense, in the order of the outputs
  kAny,
};
constexpr Layout any_layout_if(bool condition) {
  return condition ? Layout::kAny : Layout::kRowMajor;
}

// The order of the input that stores the most elements.
Dims dominant_order(Descs inputs);

// For costs, which may be beyond any integer.
inline double real_count(const TensorDesc& desc) { return static_cast<double>(desc.count()); }

}  // namespace weft
