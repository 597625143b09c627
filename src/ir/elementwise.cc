#include "src/ir/elementwise.h"

namespace weft {

bool contains(DTypeSet set, DType dtype) {
  switch (set) {
    case DTypeSet::kNumbers: return dtype != DType::kBool;
    case DTypeSet::kFloats: return is_float(dtype);
    case DTypeSet::kIntegers: return is_integer(dtype);
    case DTypeSet::kBits: return !is_float(dtype);
    case DTypeSet::kAny: break;
  }
  return true;
}

ElementOpInfo info_of(ElementOp op) {
  switch (op) {
#define WEFT_ROW(op, constant, value, name, arity, dtypes, gives_bool) \
  case ElementOp::op: return {name, arity, DTypeSet::dtypes, gives_bool};
    WEFT_PUBLIC_ELEMENTWISE_OPS(WEFT_ROW)
    WEFT_INTERNAL_ELEMENTWISE_OPS(WEFT_ROW)
#undef WEFT_ROW
    default: return {};
  }
}

}  // namespace weft
