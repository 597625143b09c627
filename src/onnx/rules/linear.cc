// Matrix products and their relatives.
#include <cmath>

#include "src/onnx/import/rules.h"
#include "src/ops/einsum.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/lookup.h"
#include "src/ops/matmul.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

ReplayFn matmul_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) { out[0] = matmul(b, in[0], in[1]); };
}

Value swap_last_axes(Builder& b, const Value& x) {
  return x.rank() < 2 ? x : move_axis(b, x, x.rank() - 2, x.rank() - 1);
}

ReplayFn gemm_rule(Node& node) {
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  const bool swaps_a = node.flag("transA");
  const bool swaps_b = node.flag("transB");
  if (node.opset() < 7) node.ignore("broadcast");  // C may always broadcast
  const bool needs_matrix = node.opset() < 29;
  const bool has_fractions = alpha != std::trunc(alpha) || beta != std::trunc(beta);
  return [=](Builder& b, Inputs in, Outputs out) {
    if (needs_matrix) require_rank("gemm", "A", in[0].dims(), 2);
    require_rank("gemm", "B", in[1].dims(), 2);
    require_same_dtype("gemm", in[0], in[1]);
    const auto scaled = [&](const Value& x, double factor) {
      const Value wide = has_fractions && !is_float(x.dtype()) ? cast(b, x, DType::kF64) : x;
      return factor == 1 ? wide : mul(b, wide, factor);
    };
    const Value left = widen(b, swaps_a ? swap_last_axes(b, in[0]) : in[0]);
    const Value right = widen(b, swaps_b ? swap_last_axes(b, in[1]) : in[1]);
    Value sum = scaled(matmul(b, left, right), alpha);
    if (in[2] && beta != 0) {
      const Shape dims = sum.dims();
      sum = add(b, sum, scaled(widen(b, in[2]), beta));
      if (sum.dims() != dims) invalid("C ", in[2].dims(), " does not broadcast to ", dims);
    }
    out[0] = narrow(b, sum, in[0].dtype());
  };
}

// Each row of a mixture of experts, times the matrices of the groups that it chose.
ReplayFn grouped_matmul_rule(Node& node) {
  return [swaps = node.flag("transB")](Builder& b, Inputs in, Outputs out) {
    const char* op = "grouped_matmul";
    const Value& choices = in[2];
    require_rank(op, "the input", in[0].dims(), 2);
    require_rank(op, "weights", in[1].dims(), 3);
    require_rank(op, "group_indices", choices.dims(), 2);
    require_shape(op, "group_indices", choices, {in[0].dim(0), choices.dim(1)});
    const Value x = widen(b, in[0]);
    const auto as_factor = [&](const Value& w) {
      return widen(b, swaps ? swap_last_axes(b, w) : w);
    };
    Value y;
    // Few rows read only their own groups. Many share one pass over all the weights.
    if (choices.count() <= in[1].dim(0)) {
      const Value rows = reshape(b, x, {x.dim(0), 1, 1, x.dim(1)});
      y = squeeze(b, matmul(b, rows, as_factor(gather(b, in[1], choices, 0))), 2);
    } else {
      const Value all = move_axis(b, matmul(b, x, as_factor(in[1])), 0, 1);
      y = gather_nd(b, all, unsqueeze(b, choices, 2), 1);
    }
    if (in[3]) {
      require_shape(op, "bias", in[3], {in[1].dim(0), y.dim(2)});
      y = add(b, y, widen(b, gather(b, in[3], choices, 0)));
    }
    out[0] = narrow(b, y, in[0].dtype());
  };
}

ReplayFn einsum_rule(Node& node) {
  return [equation = parse_einsum(node.text("equation"))](Builder& b, Inputs in, Outputs out) {
    out[0] = einsum(b, equation, in);
  };
}

ReplayFn det_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) { out[0] = determinant(b, in[0]); };
}

}  // namespace

RuleFamily linear_rules() {
  static constexpr Rule kRules[] = {
      {"Det", 11, 1, 1, 1, det_rule},
      {"Einsum", 12, 1, kMany, 1, einsum_rule, "Contracts from left to right."},
      {"Gemm", 1, 2, 3, 1, gemm_rule},
      {"GroupedMatMul", 29, 3, 4, 1, grouped_matmul_rule},
      {"MatMul", 1, 2, 2, 1, matmul_rule},
  };
  return {"Linear algebra", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
