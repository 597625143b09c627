// The elementwise ops, as elementwise_ops.inc lists them.
#pragma once

#include <array>
#include <cfloat>
#include <cstdint>

#include "src/core/dtype.h"

namespace weft {

enum class ElementOp : uint8_t {
  kNone = 0,
#define WEFT_OP(id, value, ...) k##id = (value),
#include "src/ir/elementwise_ops.inc"
};

// kBits: integers and bool.
enum class DTypeSet : uint8_t { kAny, kNumbers, kFloats, kIntegers, kBits };
bool contains(DTypeSet set, DType dtype);

struct ElementOpInfo {
  const char* name = nullptr;
  int arity = 0;  // 0 for a value that is no op
  DTypeSet dtypes = DTypeSet::kAny;
  bool gives_bool = false;
  bool is_public = false;  // weft_unary or weft_binary takes it
  bool is_step_function = false;
};
ElementOpInfo info_of(ElementOp op);

struct ElementAttribute {
  const char* name = nullptr;  // null if the op does not read it
  float default_value = 0;
};
// An instruction's `alpha` and `beta`.
std::array<ElementAttribute, 2> attributes_of(ElementOp op);

}  // namespace weft
