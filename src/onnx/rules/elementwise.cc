// Arithmetic, comparisons, activations and casts. A node that is just one elementwise op needs no
// rule here: it gets one from its row in src/ir/elementwise_ops.inc.
#include "src/ops/elementwise.h"

#include <algorithm>
#include <cmath>

#include "src/onnx/import/rules.h"
#include "src/onnx/proto/element_nodes.h"
#include "src/onnx/proto/tensor_proto.h"
#include "src/ops/host_ops.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

ReplayFn replay_unary(ElementOp op, float alpha = 0, float beta = 0) {
  return [=](Builder& b, Inputs in, Outputs out) { out[0] = unary(b, op, in[0], alpha, beta); };
}

// Applies a formula of several steps with one rounding to f16 or bf16, at the end.
using Formula = Value (*)(Builder& b, const Value& x, double alpha, double beta);
ReplayFn replay_formula(Formula formula, double alpha = 0, double beta = 0) {
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value x = is_float(in[0].dtype()) ? widen(b, in[0]) : cast(b, in[0], DType::kF64);
    out[0] = narrow(b, formula(b, x, alpha, beta), in[0].dtype());
  };
}

// Before opset 7, the second operand could be aligned with a given axis of the first.
class OldBroadcast {
 public:
  explicit OldBroadcast(Node& node) {
    if (node.opset() >= 7) return;
    const std::optional<int64_t> axis = node.optional_integer("axis");
    if (node.flag("broadcast")) axis_ = axis;
  }

  Value second_operand(Builder& b, Inputs in) const {
    if (!axis_ || in[1].count() == 1) return in[1];
    const int axis = resolve_axis("broadcast", *axis_, in[0].rank());
    Shape dims = in[1].dims();
    while (axis + dims.size() < in[0].rank()) dims.push_back(1);
    return reshape(b, in[1], dims);
  }

 private:
  std::optional<int64_t> axis_;
};

ReplayFn replay_binary(Node& node, ElementOp op) {
  return [op, old = OldBroadcast(node)](Builder& b, Inputs in, Outputs out) {
    out[0] = binary(b, op, in[0], old.second_operand(b, in));
  };
}

ReplayFn replay_row(Node& node, ElementOp op) {
  if (info_of(op).arity == 2) return replay_binary(node, op);
  const auto read = [&](const ElementAttribute& attribute) {
    return attribute.name != nullptr ? node.real(attribute.name, attribute.default_value) : 0;
  };
  const auto [alpha, beta] = attributes_of(op);
  const float first = read(alpha);
  return replay_unary(op, first, read(beta));
}

template <ElementOp op>
ReplayFn row_rule(Node& node) {
  return replay_row(node, op);
}

ReplayFn mod_rule(Node& node) { return replay_binary(node, node.flag("fmod") ? kFmod : kMod); }

ReplayFn bit_shift_rule(Node& node) {
  if (!node.has("direction")) bad_model("the attribute 'direction' is missing");
  return replay_binary(node,
                       node.choice("direction", {"LEFT", "RIGHT"}, {kShiftLeft, kShiftRight}));
}

Value power(Builder& b, const Value& base, const Value& exponent) {
  if (exponent.constant && exponent.count() == 1 && exponent.rank() <= base.rank()) {
    // Exporters write squares and cubes this way, and a product is far cheaper.
    const double value = host_real(b, exponent, "the exponent");
    if (value == 2) return mul(b, base, base);
    if (value == 3) return mul(b, mul(b, base, base), base);
  }
  const bool is_mixed = !is_float(base.dtype()) && is_float(exponent.dtype());
  const DType dtype = is_mixed ? DType::kF64 : base.dtype();
  return binary(b, kPow, cast(b, base, dtype), cast(b, exponent, dtype));
}

ReplayFn pow_rule(Node& node) {
  node.mark_inputs(1);
  return [old = OldBroadcast(node)](Builder& b, Inputs in, Outputs out) {
    const Value base = is_float(in[0].dtype()) ? widen(b, in[0]) : in[0];
    out[0] = narrow(b, power(b, base, old.second_operand(b, in)), in[0].dtype());
  };
}

ReplayFn replay_fold(ElementOp op, bool averages) {
  return [=](Builder& b, Inputs in, Outputs out) {
    Value result = in[0];
    for (const Value& operand : in.subspan(1)) result = binary(b, op, result, operand);
    out[0] = averages ? div(b, result, static_cast<double>(in.size())) : result;
  };
}

template <ElementOp op, bool averages = false>
ReplayFn fold_rule(Node&) {
  return replay_fold(op, averages);
}

ReplayFn prelu_rule(Node& node) {
  return [is_old = node.opset() < 7](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    const bool is_per_channel = is_old && x.rank() > 2 && in[1].rank() == 1;
    const Value slope = is_per_channel ? along_axis(b, in[1], 1, x.rank()) : in[1];
    out[0] = is_float(x.dtype()) ? binary(b, kPrelu, x, slope)
                                 : where(b, binary(b, kLess, x, 0.0), mul(b, x, slope), x);
  };
}

ReplayFn where_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) { out[0] = where(b, in[0], in[1], in[2]); };
}

ReplayFn clip_rule(Node& node) {
  node.mark_inputs(1);
  if (node.opset() < 11) return replay_row(node, kClamp);
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = clamp(b, in[0], one_number(b, in[1]), one_number(b, in[2]));
  };
}

ElementOp gelu_of(Node& node) {
  return node.choice("approximate", {"none", "tanh"}, {kGelu, kGeluTanh});
}
ReplayFn gelu_rule(Node& node) { return replay_unary(gelu_of(node)); }

ReplayFn selu_rule(Node& node) {
  const bool is_old = node.opset() < 6;
  return replay_formula(
      [](Builder& b, const Value& x, double alpha, double gamma) {
        return mul(b, unary(b, kElu, x, static_cast<float>(alpha)), gamma);
      },
      node.real("alpha", is_old ? 1.6732F : 1.67326319F),
      node.real("gamma", is_old ? 1.0507F : 1.05070102F));
}

ReplayFn celu_rule(Node& node) {
  return replay_formula(
      [](Builder& b, const Value& x, double alpha, double) {
        const Value below = mul(b, unary(b, kExpm1, div(b, x, alpha)), alpha);
        return where(b, binary(b, kLess, x, 0.0), below, x);
      },
      node.real("alpha", 1));
}

ReplayFn thresholded_relu_rule(Node& node) {
  return replay_formula(
      [](Builder& b, const Value& x, double alpha, double) {
        return where(b, binary(b, kGreater, x, alpha), x, scalar(b, x.dtype(), 0));
      },
      node.real("alpha", 1));
}

ReplayFn shrink_rule(Node& node) {
  return replay_formula(
      [](Builder& b, const Value& x, double lambda, double bias) {
        const Value above =
            where(b, binary(b, kGreater, x, lambda), sub(b, x, bias), scalar(b, x.dtype(), 0));
        return where(b, binary(b, kLess, x, -lambda), add(b, x, bias), above);
      },
      node.real("lambd", 0.5F), node.real("bias", 0));
}

ReplayFn softsign_rule(Node&) {
  return replay_formula([](Builder& b, const Value& x, double, double) {
    return div(b, x, add(b, unary(b, kAbs, x), 1.0));
  });
}

Value swish(Builder& b, const Value& x, double alpha, double) {
  return alpha == 1 ? unary(b, kSilu, x) : mul(b, x, unary(b, kSigmoid, mul(b, x, alpha)));
}
ReplayFn swish_rule(Node& node) { return replay_formula(swish, node.real("alpha", 1)); }

// activation(gate) * value
ReplayFn replay_gated(ReplayFn activation) {
  return [activation = std::move(activation)](Builder& b, Inputs in, Outputs out) {
    require_shape("gated unit", "B", in[1], in[0].dims());
    const Value gate = widen(b, in[0]);
    activation(b, {&gate, 1}, out);
    out[0] = narrow(b, mul(b, out[0], widen(b, in[1])), in[0].dtype());
  };
}
ReplayFn swiglu_rule(Node& node) { return replay_gated(swish_rule(node)); }
ReplayFn geglu_rule(Node& node) { return replay_gated(gelu_rule(node)); }

ReplayFn is_inf_rule(Node& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (negative && positive) return replay_unary(kIsInf);
  // Nothing equals NaN.
  const double wanted = negative ? -INFINITY : positive ? INFINITY : NAN;
  return [=](Builder& b, Inputs in, Outputs out) {
    require_dtype("is_inf", "x", in[0], DTypeSet::kFloats);
    out[0] = binary(b, kEqual, in[0], wanted);
  };
}

// Both only matter for 8-bit floats.
void ignore_float8_attributes(Node& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

ReplayFn cast_rule(Node& node) {
  ignore_float8_attributes(node);
  const int64_t data_type =
      node.opset() >= 6
          ? node.integer("to")
          : static_cast<int64_t>(node.choice(
                "to", {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64",
                       "STRING", "BOOL", "FLOAT16", "DOUBLE", "UINT32", "UINT64"}));
  const DType dtype = to_dtype(data_type);
  if (!is_float(dtype)) node.mark_inputs(0);
  return [dtype](Builder& b, Inputs in, Outputs out) { out[0] = cast(b, in[0], dtype); };
}

ReplayFn cast_like_rule(Node& node) {
  ignore_float8_attributes(node);
  return [](Builder& b, Inputs in, Outputs out) { out[0] = cast(b, in[0], in[1].dtype()); };
}

ReplayFn bit_cast_rule(Node& node) {
  return [dtype = to_dtype(node.integer("to"))](Builder& b, Inputs in, Outputs out) {
    out[0] = bit_cast(b, in[0], dtype);
  };
}

// These take precedence over the rows.
constexpr Rule kOwnElementwiseRules[] = {
    {"BitCast", 26, 1, 1, 1, bit_cast_rule, "Eager, to or from a float."},
    {"BitShift", 11, 2, 2, 1, bit_shift_rule},
    {"BitwiseAnd", 18, 2, 2, 1, row_rule<kAnd>},
    {"BitwiseNot", 18, 1, 1, 1, row_rule<kNot>},
    {"BitwiseOr", 18, 2, 2, 1, row_rule<kOr>},
    {"BitwiseXor", 18, 2, 2, 1, row_rule<kXor>},
    {"Cast", 1, 1, 1, 1, cast_rule, "Float to integer saturates, with NaN as 0."},
    {"CastLike", 15, 2, 2, 1, cast_like_rule},
    {"Celu", 12, 1, 1, 1, celu_rule},
    {"Clip", 1, 1, 3, 1, clip_rule},
    {"GeGLU", 29, 2, 2, 1, geglu_rule},
    {"Gelu", 20, 1, 1, 1, gelu_rule},
    {"IsInf", 10, 1, 1, 1, is_inf_rule},
    {"Max", 1, 1, kMany, 1, fold_rule<kMaximum>},
    {"Mean", 1, 1, kMany, 1, fold_rule<kAdd, true>},
    {"Min", 1, 1, kMany, 1, fold_rule<kMinimum>},
    {"Mod", 10, 2, 2, 1, mod_rule, "An integer divisor of 0 gives 0."},
    {"PRelu", 1, 2, 2, 1, prelu_rule},
    {"Pow", 1, 2, 2, 1, pow_rule},
    {"Selu", 1, 1, 1, 1, selu_rule},
    {"Shrink", 9, 1, 1, 1, shrink_rule},
    {"Softsign", 1, 1, 1, 1, softsign_rule},
    {"Sum", 1, 1, kMany, 1, fold_rule<kAdd>},
    {"SwiGLU", 28, 2, 2, 1, swiglu_rule},
    {"Swish", 24, 1, 1, 1, swish_rule},
    {"ThresholdedRelu", 1, 1, 1, 1, thresholded_relu_rule},
    {"Where", 9, 3, 3, 1, where_rule},
};

struct RuleList {
  std::array<Rule, UINT8_MAX> rules{};
  size_t count = 0;

  constexpr void add(const Rule& rule) {
    const auto known = std::span(rules).first(count);
    if (std::ranges::find(known, rule.op, &Rule::op) == known.end()) rules[count++] = rule;
  }
  constexpr void add_row(const ElementNode& node, uint8_t arity, ReplayFn (*import)(Node&)) {
    if (node.first_opset != 0)
      add({node.type, node.first_opset, arity, arity, 1, import, node.note});
  }
};

constexpr RuleList list_elementwise_rules() {
  RuleList list;
  for (const Rule& rule : kOwnElementwiseRules) list.add(rule);
#define WEFT_OP(id, value, name, arity, ...) list.add_row(node_of(k##id), arity, row_rule<k##id>);
#include "src/ir/elementwise_ops.inc"
  std::ranges::sort(std::span(list.rules).first(list.count), {}, &Rule::op);
  return list;
}

}  // namespace

RuleFamily elementwise_rules() {
  static constexpr auto kRules = [] {
    constexpr RuleList kList = list_elementwise_rules();
    std::array<Rule, kList.count> rules{};
    std::copy_n(kList.rules.begin(), kList.count, rules.begin());
    return rules;
  }();
  return {"Elementwise", kBuiltRules<kRules>, Takes::kElements};
}

}  // namespace weft::onnx
