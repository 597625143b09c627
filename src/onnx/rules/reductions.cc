// Ops that work along axes: reductions, softmax and its losses, running totals and top-k.
#include <cmath>
#include <tuple>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/lookup.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

enum class Reduction : uint8_t {
  kSum,
  kMean,
  kProduct,
  kMax,
  kMin,
  kL1,
  kSquares,
  kL2,
  kLog,
  kLogExp
};

// Keeps the axes.
Value sum_over(Builder& b, const Value& x, AxisMask axes) {
  return reduce(b, ReduceOp::kSum, x, axes, true);
}

// What to subtract from x so that exp(x) does not overflow.
Value finite_or_zero(Builder& b, const Value& highest) {
  return where(b, unary(b, kIsInf, highest), scalar(b, highest.dtype(), 0), highest);
}

Value reduce_keeping_axes(Builder& b, Reduction kind, const Value& x, AxisMask axes) {
  const auto real = [&] { return is_float(x.dtype()) ? widen(b, x) : cast(b, x, DType::kF64); };
  switch (kind) {
    case Reduction::kSum: return sum_over(b, x, axes);
    case Reduction::kMean: return reduce(b, ReduceOp::kMean, x, axes, true);
    case Reduction::kProduct: return reduce(b, ReduceOp::kProduct, x, axes, true);
    case Reduction::kMax: return reduce(b, ReduceOp::kMax, x, axes, true);
    case Reduction::kMin: return reduce(b, ReduceOp::kMin, x, axes, true);
    case Reduction::kL1: return sum_over(b, unary(b, kAbs, x), axes);
    case Reduction::kSquares: {
      const Value wide = widen(b, x);
      return sum_over(b, mul(b, wide, wide), axes);
    }
    case Reduction::kL2:
      return unary(b, kSqrt, reduce_keeping_axes(b, Reduction::kSquares, real(), axes));
    case Reduction::kLog: return unary(b, kLog, sum_over(b, real(), axes));
    case Reduction::kLogExp: break;
  }
  const Value wide = real();
  const Value shift = finite_or_zero(b, reduce(b, ReduceOp::kMax, wide, axes, true));
  return add(b, unary(b, kLog, sum_over(b, unary(b, kExp, sub(b, wide, shift)), axes)), shift);
}

ReplayFn replay_reduce(Node& node, Reduction kind) {
  const IntsArgument argument = node.ints_or_input("axes", 1);
  const bool keeps_axes = node.flag("keepdims", true);
  const bool none_means_none = node.flag("noop_with_empty_axes");
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    AxisMask axes = 0;
    for (const int64_t axis : argument.find(b, in).value_or(Ints())) {
      axes |= axis_bit(resolve_axis("reduce", axis, x.rank()));
    }
    if (axes == 0 && !none_means_none) axes = axis_bit(x.rank()) - 1;
    const Value result = narrow(b, reduce_keeping_axes(b, kind, x, axes), x.dtype());
    Shape dims;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (keeps_axes || !has_axis(axes, axis)) dims.push_back(result.dim(axis));
    }
    out[0] = reshape(b, result, dims);
  };
}

template <Reduction kind>
ReplayFn reduce_rule(Node& node) {
  return replay_reduce(node, kind);
}

template <bool largest>
ReplayFn arg_rule(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  const bool keeps_axis = node.flag("keepdims", true);
  const bool last_of_ties = node.flag("select_last_index");
  return [=](Builder& b, Inputs in, Outputs out) {
    out[0] = arg_reduce(b, in[0], axis, largest, keeps_axis, last_of_ties);
  };
}

// Before opset 13, the softmax family works on all axes from the given one on.
ReplayFn replay_along_axis(Node& node, Value (*apply)(Builder&, const Value&, int)) {
  const bool is_old = node.opset() < 13;
  const int64_t given_axis = node.integer("axis", is_old ? 1 : -1);
  return [=](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("softmax", given_axis, in[0].rank());
    const Value rows = is_old ? merge_axes(b, in[0], axis, in[0].rank()) : in[0];
    out[0] = reshape(b, apply(b, rows, axis), in[0].dims());
  };
}

template <bool log>
ReplayFn softmax_rule(Node& node) {
  return replay_along_axis(
      node, [](Builder& b, const Value& x, int axis) { return softmax(b, x, axis, log); });
}

ReplayFn hardmax_rule(Node& node) {
  return replay_along_axis(node, [](Builder& b, const Value& x, int axis) {
    if (x.count() == 0) return x;
    const Value best = arg_reduce(b, x, axis, true, true);
    return cast(b, binary(b, kEqual, best, positions(b, x.dim(axis), axis, x.rank())), x.dtype());
  });
}

ReplayFn cum_sum_rule(Node& node) {
  const bool reverse = node.flag("reverse");
  return [reverse, exclusive = node.flag("exclusive")](Builder& b, Inputs in, Outputs out) {
    out[0] = cumulative_sum(b, in[0], host_int(b, in[1], "axis"), reverse, exclusive);
  };
}

// Running totals of an associative op, in log2(extent) passes that double their reach.
Value running_total(Builder& b, Value x, int axis, double identity,
                    Value (*combine)(Builder&, const Value&, const Value&)) {
  for (int64_t reach = 1; reach < x.dim(axis) && x.count() > 0; reach *= 2) {
    x = combine(b, x, pad_axis(b, x, axis, reach, -reach, identity));
  }
  return x;
}

ReplayFn cum_prod_rule(Node& node) {
  const bool reverse = node.flag("reverse");
  return [reverse, exclusive = node.flag("exclusive")](Builder& b, Inputs in, Outputs out) {
    const int64_t axis[] = {resolve_axis("cum_prod", host_int(b, in[1], "axis"), in[0].rank())};
    const auto along = static_cast<int>(axis[0]);
    Value x = widen(b, reverse ? flip(b, in[0], axis) : in[0]);
    if (exclusive && x.count() > 0) x = pad_axis(b, x, along, 1, -1, 1);
    x = running_total(b, x, along, 1, mul<Value>);
    out[0] = narrow(b, reverse ? flip(b, x, axis) : x, in[0].dtype());
  };
}

Value log_add_exp(Builder& b, const Value& x, const Value& y) {
  const Value higher = binary(b, kMaximum, x, y);
  const Value gap = sub(b, binary(b, kMinimum, x, y), higher);
  return where(b, unary(b, kIsInf, higher), higher, add(b, higher, unary(b, kSoftplus, gap)));
}

ReplayFn log_cum_sum_exp_rule(Node& node) {
  return [given_axis = node.integer("axis", 0)](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("log_cum_sum_exp", given_axis, in[0].rank());
    const Value totals = running_total(b, widen(b, in[0]), axis, -INFINITY, log_add_exp);
    out[0] = narrow(b, totals, in[0].dtype());
  };
}

ReplayFn top_k_rule(Node& node) {
  const int64_t axis = node.integer("axis", -1);
  const bool largest = node.flag("largest", true);
  node.ignore("sorted");  // a sorted result serves both
  const int64_t old_k = node.has_input(1) ? 0 : node.integer("k");
  return [=](Builder& b, Inputs in, Outputs out) {
    const int64_t k = in[1] ? host_int(b, in[1], "K") : old_k;
    std::tie(out[0], out[1]) = top_k(b, in[0], axis, k, largest);
  };
}

class LikelihoodLoss {
 public:
  explicit LikelihoodLoss(Node& node)
      : total_(node.choice("reduction", {"mean", "sum", "none"},
                           {Total::kMean, Total::kSum, Total::kNone})),
        ignored_class_(node.optional_integer("ignore_index")) {}

  // `log_chances` [N, C, rest...] is widened; in[1] holds the classes and in[2] their weights.
  Value apply(Builder& b, const Value& log_chances, Inputs in) const {
    Shape dims = log_chances.dims();
    dims.erase(resolve_axis("loss", 1, dims.size()));
    require_shape("loss", "the target", in[1], dims);
    const Value zero = scalar(b, log_chances.dtype(), 0);
    Value classes = cast(b, in[1], DType::kI64);
    Value counts = scalar(b, DType::kBool, 1);
    if (ignored_class_) {
      counts = binary(b, kNotEqual, classes, constant(b, DType::kI64, {}, &*ignored_class_));
      classes = where(b, counts, classes, scalar(b, DType::kI64, 0));
    }
    if (in[2]) require_shape("loss", "the weight", in[2], {log_chances.dim(1)});
    const Value weights =
        in[2] ? gather(b, widen(b, in[2]), classes, 0) : full(b, zero.dtype(), dims, 1);
    const Value picked =
        squeeze(b, gather_elements(b, log_chances, unsqueeze(b, classes, 1), 1), 1);
    const Value losses = where(b, counts, mul(b, unary(b, kNeg, picked), weights), zero);
    if (total_ == Total::kNone) return losses;
    const auto total = [&](const Value& x) { return reduce(b, ReduceOp::kSum, x, ~0U, false); };
    if (total_ == Total::kSum) return total(losses);
    return div(b, total(losses), total(where(b, counts, weights, zero)));
  }

 private:
  enum class Total : uint8_t { kMean, kSum, kNone };
  Total total_;
  std::optional<int64_t> ignored_class_;
};

ReplayFn likelihood_loss_rule(Node& node) {
  return [loss = LikelihoodLoss(node)](Builder& b, Inputs in, Outputs out) {
    out[0] = narrow(b, loss.apply(b, widen(b, in[0]), in), in[0].dtype());
  };
}

ReplayFn cross_entropy_rule(Node& node) {
  return [loss = LikelihoodLoss(node)](Builder& b, Inputs in, Outputs out) {
    const Value log_chances = softmax(b, widen(b, in[0]), 1, true);
    out[0] = narrow(b, loss.apply(b, log_chances, in), in[0].dtype());
    out[1] = narrow(b, log_chances, in[0].dtype());
  };
}

}  // namespace

RuleFamily reduction_rules() {
  static constexpr Rule kRules[] = {
      {"ArgMax", 1, 1, 1, 1, arg_rule<true>},
      {"ArgMin", 1, 1, 1, 1, arg_rule<false>},
      {"CumProd", 26, 2, 2, 1, cum_prod_rule},
      {"CumSum", 11, 2, 2, 1, cum_sum_rule},
      {"Hardmax", 1, 1, 1, 1, hardmax_rule},
      {"LogCumSumExp", 29, 1, 1, 1, log_cum_sum_exp_rule},
      {"LogSoftmax", 1, 1, 1, 1, softmax_rule<true>},
      {"NegativeLogLikelihoodLoss", 12, 2, 3, 1, likelihood_loss_rule},
      {"ReduceL1", 1, 1, 2, 1, reduce_rule<Reduction::kL1>},
      {"ReduceL2", 1, 1, 2, 1, reduce_rule<Reduction::kL2>},
      {"ReduceLogSum", 1, 1, 2, 1, reduce_rule<Reduction::kLog>},
      {"ReduceLogSumExp", 1, 1, 2, 1, reduce_rule<Reduction::kLogExp>},
      {"ReduceMax", 1, 1, 2, 1, reduce_rule<Reduction::kMax>, "NaN if any element is."},
      {"ReduceMean", 1, 1, 2, 1, reduce_rule<Reduction::kMean>},
      {"ReduceMin", 1, 1, 2, 1, reduce_rule<Reduction::kMin>, "NaN if any element is."},
      {"ReduceProd", 1, 1, 2, 1, reduce_rule<Reduction::kProduct>},
      {"ReduceSum", 1, 1, 2, 1, reduce_rule<Reduction::kSum>},
      {"ReduceSumSquare", 1, 1, 2, 1, reduce_rule<Reduction::kSquares>},
      {"Softmax", 1, 1, 1, 1, softmax_rule<false>},
      {"SoftmaxCrossEntropyLoss", 12, 2, 3, 2, cross_entropy_rule},
      {"TopK", 1, 1, 2, 2, top_k_rule, "Always sorted."},
  };
  return {"Reductions, softmax and losses", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
