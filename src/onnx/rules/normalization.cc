// Normalisations. Statistics are taken in f32, or in f64 for such inputs.
#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/normalize.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/standardize.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

float epsilon_of(Node& node) { return node.real("epsilon", 1e-5F); }

// The precision that a node asks its statistics to have. weft may use more, never less.
class Stash {
 public:
  explicit Stash(Node& node) : dtype_(node.dtype("stash_type").value_or(DType::kF32)) {
    if (!is_float(dtype_)) bad_model("stash_type must be a float, but is ", dtype_);
  }
  DType dtype() const { return dtype_; }
  Value widened(Builder& b, const Value& x) const {
    require_dtype("normalization", "X", x, DTypeSet::kFloats);
    return dtype_ == DType::kF64 ? cast(b, x, dtype_) : widen(b, x);
  }

 private:
  DType dtype_;
};

// `bias` may be absent.
Value scaled_norm(Builder& b, const Norm& op, const Value& x, const Value& scale,
                  const Value& bias) {
  return normalize(b, op, x, cast(b, scale, x.dtype()), bias ? cast(b, bias, x.dtype()) : bias);
}

Value per_channel(Builder& b, const Value& vector, const Value& x) {
  require_shape("normalization", "each of scale and bias", vector, {x.dim(1)});
  return along_axis(b, cast(b, vector, x.dtype()), 1, x.rank());
}

AxisMask axes_from(int64_t first, const Value& x) {
  return axis_bit(x.rank()) - axis_bit(resolve_axis("normalization", first, x.rank()));
}

ReplayFn batch_norm_rule(Node& node) {
  node.mark_inputs(3, Role::kStatistic);
  const float epsilon = epsilon_of(node);
  const double momentum = node.real("momentum", 0.9F);
  if (node.opset() < 7) node.ignore("is_test");  // the number of outputs says the same
  const bool is_per_element = node.opset() < 9 && !node.flag("spatial", true);
  const bool trains = node.opset() >= 14 ? node.flag("training_mode") : node.output_count() > 1;
  if (node.wants_output(3) || node.wants_output(4)) {
    fail(Code::kUnsupported, "the saved statistics of training are not supported");
  }
  if (!trains && node.output_count() > 1) bad_model("only training mode has running statistics");
  return [=](Builder& b, Inputs in, Outputs out) {
    Value x = widen(b, in[0]);
    if (x.rank() == 1 || (is_per_element && x.rank() > 2)) x = merge_axes(b, x, 1, x.rank());
    const auto vector = [&](const Value& v) {
      return reshape(b, cast(b, v, x.dtype()), {v.count()});
    };
    BatchNormParameters parameters{vector(in[1]), vector(in[2]), vector(in[3]), vector(in[4])};
    if (trains) {
      const Statistics stats = moments(b, x, ~axis_bit(1));
      const auto running = [&](const Value& old, const Value& now) {
        const Value kept = mul(b, vector(old), momentum);
        return narrow(b, add(b, kept, mul(b, now, 1 - momentum)), old.dtype());
      };
      parameters.mean = vector(stats.mean);
      parameters.variance = vector(stats.variance);
      out[1] = running(in[3], parameters.mean);
      out[2] = running(in[4], parameters.variance);
    }
    const Value y = batch_norm(b, x, parameters, 1, epsilon);
    out[0] = narrow(b, reshape(b, y, in[0].dims()), in[0].dtype());
  };
}

ReplayFn instance_norm_rule(Node& node) {
  return [epsilon = epsilon_of(node)](Builder& b, Inputs in, Outputs out) {
    const Value x = widen(b, in[0]);
    const Norm op{axes_from(1, x) & ~axis_bit(1), epsilon};
    const Value y = normalize(b, op, x, per_channel(b, in[1], x), per_channel(b, in[2], x));
    out[0] = narrow(b, y, in[0].dtype());
  };
}

ReplayFn group_norm_rule(Node& node) {
  const float epsilon = epsilon_of(node);
  const int64_t groups = node.positive("num_groups");
  const Stash stash(node);
  const bool scales_groups = node.opset() < 21;
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value x = group_normalize(b, stash.widened(b, in[0]), groups, epsilon);
    const auto spread = [&](const Value& vector) {
      const bool is_short = scales_groups && vector.dims() == Dims{groups};
      return per_channel(b, is_short ? repeat(b, vector, 0, x.dim(1) / groups) : vector, x);
    };
    out[0] = narrow(b, add(b, mul(b, x, spread(in[1])), spread(in[2])), in[0].dtype());
  };
}

ReplayFn layer_norm_rule(Node& node) {
  const float epsilon = epsilon_of(node);
  const int64_t axis = node.integer("axis", -1);
  const Stash stash(node);
  const bool shows_statistics = node.wants_output(1) || node.wants_output(2);
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value x = stash.widened(b, in[0]);
    const Norm op{axes_from(axis, x), epsilon};
    out[0] = narrow(b, scaled_norm(b, op, x, in[1], in[2]), in[0].dtype());
    if (!shows_statistics) return;
    const Statistics stats = moments(b, x, op.axes);
    out[1] = cast(b, stats.mean, stash.dtype());
    out[2] = cast(b, inverse_deviation(b, stats.variance, epsilon), stash.dtype());
  };
}

ReplayFn rms_norm_rule(Node& node) {
  const float epsilon = epsilon_of(node);
  const int64_t axis = node.integer("axis", -1);
  const Stash stash(node);
  return [=, shows_statistic = node.wants_output(1)](Builder& b, Inputs in, Outputs out) {
    const Value x = stash.widened(b, in[0]);
    const Norm op{axes_from(axis, x), epsilon, false};
    out[0] = narrow(b, scaled_norm(b, op, x, in[1], {}), in[1].dtype());
    if (!shows_statistic) return;
    const Value mean_square = reduce(b, ReduceOp::kMean, mul(b, x, x), op.axes, true);
    out[1] = cast(b, inverse_deviation(b, mean_square, epsilon), stash.dtype());
  };
}

ReplayFn mean_variance_rule(Node& node) {
  const bool is_old = node.opset() < 9;
  Ints axes = is_old && node.flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
  if (node.has("axes")) axes = node.ints("axes");
  const bool scales = !is_old || node.flag("normalize_variance", true);
  return [=, epsilon = node.real("epsilon", 1e-9F)](Builder& b, Inputs in, Outputs out) {
    const AxisMask mask = axes.empty() ? ~0U : resolve_axes("normalization", axes, in[0].rank());
    const Statistics stats = moments(b, widen(b, in[0]), mask);
    const Value deviation = add(b, unary(b, kSqrt, stats.variance), epsilon);
    out[0] = narrow(b, scales ? div(b, stats.centered, deviation) : stats.centered, in[0].dtype());
  };
}

ReplayFn lp_norm_rule(Node& node) {
  const int64_t axis = node.integer("axis", -1);
  const int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) bad_model("p must be 1 or 2, but is ", p);
  return [=](Builder& b, Inputs in, Outputs out) {
    const AxisMask axes = axis_bit(resolve_axis("normalization", axis, in[0].rank()));
    const auto over = [&](const Value& x, const Value& norm) {
      return div(b, x, where(b, binary(b, kEqual, norm, 0.0), scalar(b, x.dtype(), 1), norm));
    };
    // Dividing by the largest magnitude first keeps the sum from overflowing or vanishing.
    const Value wide = widen(b, in[0]);
    const Value x = over(wide, reduce(b, ReduceOp::kMax, unary(b, kAbs, wide), axes, true));
    const Value sum =
        reduce(b, ReduceOp::kSum, p == 1 ? unary(b, kAbs, x) : mul(b, x, x), axes, true);
    out[0] = narrow(b, over(x, p == 1 ? sum : unary(b, kSqrt, sum)), in[0].dtype());
  };
}

ReplayFn lrn_rule(Node& node) {
  const int64_t size = node.positive("size");
  const LrnGeometry geometry{(size - 1) / 2, size / 2, node.real("bias", 1),
                             node.real("alpha", 1e-4F) / static_cast<float>(size),
                             node.real("beta", 0.75F)};
  return [=](Builder& b, Inputs in, Outputs out) { out[0] = lrn(b, in[0], 1, geometry); };
}

}  // namespace

RuleFamily normalization_rules() {
  static constexpr Rule kRules[] = {
      {"BatchNormalization", 1, 5, 5, 5, batch_norm_rule, "No `saved_mean` or `saved_var`."},
      {"GroupNormalization", 18, 3, 3, 1, group_norm_rule},
      {"InstanceNormalization", 1, 3, 3, 1, instance_norm_rule},
      {"LRN", 1, 1, 1, 1, lrn_rule},
      {"LayerNormalization", 1, 2, 3, 3, layer_norm_rule,
       "Optimisers write it before opset 17 too."},
      {"LpNormalization", 1, 1, 1, 1, lp_norm_rule},
      {"MeanVarianceNormalization", 1, 1, 1, 1, mean_variance_rule},
      {"RMSNormalization", 23, 2, 2, 1, rms_norm_rule},
      {"SimplifiedLayerNormalization", 1, 2, 2, 2, rms_norm_rule,
       "ONNX Runtime's name for `RMSNormalization`."},
  };
  return {"Normalisation", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
