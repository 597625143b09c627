#include "src/onnx/rules/microsoft/shared.h"

#include <algorithm>
#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {

using namespace ops;

Value replayed(Builder& b, const ReplayFn& replay, std::initializer_list<Value> inputs) {
  Value result;
  replay(b, {inputs.begin(), inputs.size()}, {&result, 1});
  return result;
}

void require_inputs(const Node& node, std::initializer_list<size_t> inputs) {
  for (const size_t input : inputs) {
    if (!node.has_input(input)) bad_model("input ", input, " is missing");
  }
}

void require_together(const Node& node, std::initializer_list<size_t> inputs, const char* names) {
  for (const size_t input : inputs) {
    if (node.has_input(input) != node.has_input(*inputs.begin())) bad_model(names, " go together");
  }
}

Value plus_bias(Builder& b, const Value& x, const Value& bias) {
  if (!bias) return x;
  require_shape("bias", "the vector", bias, {x.dim(resolve_axis("bias", -1, x.rank()))});
  return add(b, x, cast(b, bias, x.dtype()));
}

Value checked_up_to(Builder& b, const Value& x, Extent highest, const char* what) {
  if (!is_integer(x.dtype())) invalid(what, " must be an integer, but is from ", x.type());
  return check_range(b, x, scalar(b, DType::kI64, 0), size_as(b, DType::kI64, highest), what);
}

Value rows_at(Builder& b, const Value& table, const Value& indices, const char* what) {
  require_rank("lookup", "each table", table.dims(), 2);
  return gather(b, table, checked_up_to(b, indices, table.dim(0) - 1, what), 0);
}

Value to_heads(Builder& b, const Value& x, Extent heads, const char* name) {
  if (x.rank() != 3 || heads < 1 || x.dim(2) % heads != 0) {
    invalid(name, " ", x.dims(), " is not [batch, positions, ", heads, " heads * size]");
  }
  return transpose(b, split_axis(b, x, 2, {heads, x.dim(2) / heads}), {0, 2, 1, 3});
}

Value from_heads(Builder& b, const Value& x) {
  return merge_axes(b, transpose(b, x, {0, 2, 1, 3}), 2, 4);
}

double score_scale(double scale, const Value& q) {
  return scale != 0 ? scale : 1 / std::sqrt(static_cast<double>(q.dim(3)));
}

Value key_ranges(Builder& b, const Value& first, const Value& end) {
  const Value bounds[] = {broadcast(b, first, end.dims()), end};
  return unsqueeze(b, stack(b, bounds, 2), 1);
}

Value past_for(Builder& b, const Value& past, const Value& rows) {
  if (past) {
    require_rank("attention", "each past", past.dims(), 4);
    if (past.dim(3) == rows.dim(3) || past.dim(2) != 0) return past;
  }
  return take(b, rows, 2, 0, 0);
}

}  // namespace weft::onnx
