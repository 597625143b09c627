#include "src/ops/reduce.h"

#include <limits>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

double empty_result(ReduceOp op, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case ReduceOp::kMean: return std::numeric_limits<double>::quiet_NaN();
    case ReduceOp::kProduct: return 1;
    case ReduceOp::kMax: return dtype == DType::kBool ? 0 : -kInfinity;
    case ReduceOp::kMin: return kInfinity;
    case ReduceOp::kSum: break;
  }
  return 0;
}

// Gives `dims`, which has extent 1 on the reduced axes.
Value reduce_to(Builder& b, ReduceOp op, const Value& x, AxisMask axes, const Shape& dims) {
  if (x.count() == 0) return full(b, x.dtype(), dims, empty_result(op, x.dtype()));
  if (dims == x.dims()) return x;
  if (op == ReduceOp::kMean && !is_float(x.dtype())) {
    const DType wide = is_signed_integer(x.dtype()) ? DType::kI64 : DType::kU64;
    const Value sum = reduce_to(b, ReduceOp::kSum, cast(b, x, wide), axes, dims);
    return cast(b, div(b, sum, x.count() / dims.product()), x.dtype());
  }
  const bool compares = op == ReduceOp::kMax || op == ReduceOp::kMin;
  const Value wide = compares ? widen_ordered(b, x) : widen(b, x);
  const Value result = b.emit(Reduce{op, axes}, {&wide}, wide.dtype(), dims);
  return compares ? narrow_ordered(b, result, x.dtype()) : narrow(b, result, x.dtype());
}

}  // namespace

Value reduce(Builder& b, ReduceOp op, const Value& x, AxisMask axes, bool keep_dims) {
  if (op != ReduceOp::kMax && op != ReduceOp::kMin) {
    require_dtype("reduce", "x", x, DTypeSet::kNumbers);
  }
  Shape kept = x.dims();
  Shape dropped;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(axes, axis)) {
      kept[axis] = 1;
    } else {
      dropped.push_back(x.dim(axis));
    }
  }
  const Value result = reduce_to(b, op, x, axes & (axis_bit(x.rank()) - 1), kept);
  return keep_dims ? result : reshape(b, result, dropped);
}

Value arg_reduce(Builder& b, const Value& x, int64_t axis, bool largest, bool keep_dims,
                 bool last_of_ties) {
  const int reduced = resolve_axis("arg_reduce", axis, x.rank());
  if (x.dim(reduced) == 0) invalid("arg_reduce: axis ", axis, " of ", x.dims(), " is empty");
  Shape dims = x.dims();
  dims[reduced] = 1;
  const Value wide = widen_ordered(b, x);
  const Value result =
      b.emit(ArgReduce{reduced, largest, last_of_ties}, {&wide}, DType::kI64, dims);
  return keep_dims ? result : squeeze(b, result, reduced);
}

Value softmax(Builder& b, const Value& x, int64_t axis, bool log) {
  const char* op = log ? "log_softmax" : "softmax";
  require_dtype(op, "x", x, DTypeSet::kFloats);
  const Softmax primitive{resolve_axis(op, axis, x.rank()), log};
  const Value wide = widen(b, x);
  return narrow(b, b.emit(primitive, {&wide}, wide.dtype(), x.dims()), x.dtype());
}

Value cumulative_sum(Builder& b, const Value& x, int64_t axis, bool reverse, bool exclusive) {
  require_dtype("cumulative_sum", "x", x, DTypeSet::kNumbers);
  const Scan primitive{resolve_axis("cumulative_sum", axis, x.rank()), reverse, exclusive};
  const Value wide = widen(b, x);
  return narrow(b, b.emit(primitive, {&wide}, wide.dtype(), x.dims()), x.dtype());
}

std::pair<Value, Value> top_k(Builder& b, const Value& x, int64_t axis, Extent k, bool largest) {
  const int sorted = resolve_axis("top_k", axis, x.rank());
  if (k < 0 || k > x.dim(sorted)) {
    invalid("top_k: k is ", k, ", but axis ", axis, " of ", x.dims(), " has ", x.dim(sorted));
  }
  Shape dims = x.dims();
  dims[sorted] = k;
  const Value wide = widen_ordered(b, x);
  const Value* inputs[] = {&wide};
  std::array outputs = {Value::of(ValueType{wide.dtype(), dims}),
                        Value::of(ValueType{DType::kI64, dims})};
  b.emit(TopK{sorted, largest}, inputs, outputs);
  return {narrow_ordered(b, outputs[0], x.dtype()), outputs[1]};
}

}  // namespace weft::ops
