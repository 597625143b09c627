#include "src/ir/elementwise.h"

#include <cfloat>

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
  // Every eager call looks its op up, so the clauses are worked out beforehand.
  switch (op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  case ElementOp::k##id: {                               \
    constexpr ElementOpInfo kInfo = [] {                 \
      ElementOpInfo info{name, arity, DTypeSet::dtypes}; \
      clauses return info;                               \
    }();                                                 \
    return kInfo;                                        \
  }
#define C_NAME(constant) info.is_public = true;
#define GIVES_BOOL() info.gives_bool = true;
#define STEPS() info.is_step_function = true;
#include "src/ir/elementwise_ops.inc"
    default: return {};
  }
}

std::array<ElementAttribute, 2> attributes_of(ElementOp op) {
  std::array<ElementAttribute, 2> attributes;
  switch (op) {
#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  case ElementOp::k##id: clauses break;
#define ALPHA(...) attributes[0] = {__VA_ARGS__};
#define BETA(...) attributes[1] = {__VA_ARGS__};
#include "src/ir/elementwise_ops.inc"
    default: break;
  }
  return attributes;
}

}  // namespace weft
