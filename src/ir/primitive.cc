#include "src/ir/primitive.h"

#include "src/core/error.h"
#include "src/ir/primitive_fact.h"

namespace weft {
namespace {

template <class... Ops>
const char* plain_name(const std::variant<Ops...>& op) {
  static constexpr const char* kNames[] = {Ops::kName...};
  return kNames[op.index()];
}

}  // namespace

std::string name_of(const Primitive& op) { return WEFT_FACT(op, name()).value_or(plain_name(op)); }

std::string epilogue_name(const Primitive& op) {
  const Epilogue epilogue = WEFT_FACT(op, fused()).value_or(Epilogue());
  const bool activates = epilogue.activation != ElementOp::kNone;
  return cat(epilogue.has_bias ? "+bias" : "", epilogue.has_residual ? "+residual" : "",
             activates ? "+" : "", activates ? info_of(epilogue.activation).name : "");
}

void for_each_extent(Primitive& op, ExtentVisitor visit) {
  fact_of(op, [&](auto& held) -> decltype(held.visit_extents(visit), true) {
    held.visit_extents(visit);
    return true;
  });
}

double flops_of(const Primitive& op, Descs inputs, const TensorDesc& output) {
  return WEFT_FACT(op, flops(inputs, output)).value_or(0);
}

bool stops_gradient(const Primitive& op) { return WEFT_FACT(op, stops_gradient).value_or(false); }

bool is_optional(const Primitive& op) { return WEFT_FACT(op, is_optional).value_or(false); }

}  // namespace weft
