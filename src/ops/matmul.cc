#include "src/ops/matmul.h"

#include <algorithm>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft::ops {

Value matmul(Builder& b, const Value& x, const Value& y, bool may_round_input) {
  require_same_dtype("matmul", x, y);
  require_dtype("matmul", "each operand", x, DTypeSet::kNumbers);
  if (x.rank() == 0 || y.rank() == 0) {
    invalid("matmul: operands ", x.dims(), " and ", y.dims(), " need a rank of at least 1");
  }
  const Extent depth = y.dim(std::max(0, y.rank() - 2));
  if (x.dims().back() != depth) {
    invalid("matmul: ", x.dims(), " has ", x.dims().back(), " columns, but ", y.dims(), " has ",
            depth, " rows");
  }
  if (x.rank() == 1) {
    const Value row = matmul(b, unsqueeze(b, x, 0), y, may_round_input);
    return squeeze(b, row, std::max(0, row.rank() - 2));
  }
  if (y.rank() == 1) return squeeze(b, matmul(b, x, unsqueeze(b, y, 1)), x.rank() - 1);

  const std::optional<Shape> batch =
      common_shape(x.dims().slice(0, x.rank() - 2), y.dims().slice(0, y.rank() - 2));
  if (!batch) {
    invalid("matmul: the batch axes of ", x.dims(), " and ", y.dims(), " do not broadcast");
  }
  Shape dims = *batch;
  dims.push_back(x.dim(x.rank() - 2));
  dims.push_back(y.dims().back());
  if (depth == 0) return full(b, x.dtype(), dims, 0);
  const Value left = expand_rank(b, widen(b, x), dims.size());
  const Value right = expand_rank(b, widen(b, y), dims.size());
  return narrow(b, b.emit(MatMul{{}, may_round_input}, {&left, &right}, left.dtype(), dims),
                x.dtype());
}

Value determinant(Builder& b, const Value& x) {
  require_dtype("determinant", "x", x, DTypeSet::kFloats);
  if (x.rank() < 2 || x.dim(x.rank() - 2) != x.dims().back()) {
    invalid("determinant: ", x.dims(), " holds no square matrices");
  }
  const Shape batch = x.dims().slice(0, x.rank() - 2);
  if (x.dims().back() == 0) return full(b, x.dtype(), batch, 1);
  const Value wide = widen(b, x);
  return narrow(b, b.emit(Determinant(), {&wide}, wide.dtype(), batch), x.dtype());
}

}  // namespace weft::ops
