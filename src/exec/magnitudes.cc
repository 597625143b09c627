#include "src/exec/magnitudes.h"

#include <cfloat>
#include <cmath>

#include "src/exec/eager.h"
#include "src/ops/elementwise.h"
#include "src/ops/reduce.h"

namespace weft {

Magnitudes magnitudes_of(const Engine& engine, const Constant& constant) {
  EagerBuilder b(engine.on_host());
  const auto extreme = [&](ReduceOp op, const Value& x) {
    return load_as_double(x.dtype(), b.host(ops::reduce(b, op, x, ~AxisMask{0}, false)).data());
  };
  const Value sizes = ops::unary(b, ElementOp::kAbs, Value::of(evaluate(b.engine(), constant)));
  Magnitudes found{extreme(ReduceOp::kMin, sizes), extreme(ReduceOp::kMax, sizes)};
  if (found.smallest >= FLT_MIN) return found;
  const Value is_below = ops::binary(b, ElementOp::kLess, sizes, double{FLT_MIN});
  found.smallest = extreme(ReduceOp::kMin,
                           ops::where(b, is_below, ops::scalar(b, sizes.dtype(), INFINITY), sizes));
  return found;
}

}  // namespace weft
