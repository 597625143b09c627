// Products and convolutions with what follows them, and the table of all the optimiser's ops. Each
// is spelled out again, and weft's own passes fuse the parts.
#include "src/onnx/rules/activations.h"
#include "src/onnx/rules/microsoft/rules.h"
#include "src/onnx/rules/microsoft/shared.h"
#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

template <ElementOp gelu>
ReplayFn biased_gelu_rule(Node& /*node*/) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Value x = plus_bias(b, widen(b, in[0]), in.size() > 1 ? in[1] : Value());
    out[0] = narrow(b, unary(b, gelu, x), in[0].dtype());
  };
}

ReplayFn quick_gelu_rule(Node& node) {
  return [alpha = double{node.real("alpha", 1.702F)}](Builder& b, Inputs in, Outputs out) {
    const Value x = widen(b, in[0]);
    const Value y =
        alpha == 1 ? unary(b, kSilu, x) : mul(b, x, unary(b, kSigmoid, mul(b, x, alpha)));
    out[0] = narrow(b, y, in[0].dtype());
  };
}

struct FactorOrder {
  bool has_rows_first;  // [rows, batch..., columns]
  bool is_transposed;

  Value arranged(Builder& b, const Value& x) const {
    const int last = x.rank() - 1;
    if (last < 1) return x;
    const Value matrices = has_rows_first ? move_axis(b, x, 0, last - 1) : x;
    return is_transposed ? move_axis(b, matrices, last, last - 1) : matrices;
  }
};

ReplayFn fused_matmul_rule(Node& node) {
  const double alpha = node.real("alpha", 1);
  const FactorOrder left{node.flag("transBatchA"), node.flag("transA")};
  const FactorOrder right{node.flag("transBatchB"), node.flag("transB")};
  return [=](Builder& b, Inputs in, Outputs out) {
    require_dtype("matmul", "A", in[0], DTypeSet::kFloats);
    require_same_dtype("matmul", in[0], in[1]);
    const Value y =
        matmul(b, widen(b, left.arranged(b, in[0])), widen(b, right.arranged(b, in[1])));
    out[0] = narrow(b, alpha == 1 ? y : mul(b, y, alpha), in[0].dtype());
  };
}

// The layer takes the first three inputs. A fourth is added to its result, before the activation.
ReplayFn replay_activated(Node& node, const char* op, ActivationParameters alphas,
                          ActivationParameters betas) {
  const std::string name = node.text("activation", "");
  const Activation activation = name.empty() ? nullptr : activation_of(name, alphas, betas);
  return [activation, layer = plain_rule(op, node)](Builder& b, Inputs in, Outputs out) {
    Value y = widen(b, replayed(b, layer, {in[0], in[1], in[2]}));
    if (in.size() > 3 && in[3]) {
      require_shape("conv", "Z", in[3], y.dims());
      y = add(b, y, widen(b, in[3]));
    }
    out[0] = narrow(b, activation ? activation(b, y) : y, in[0].dtype());
  };
}

ReplayFn fused_gemm_rule(Node& node) {
  std::vector<float> alphas;
  std::vector<float> betas;
  if (const auto alpha = node.optional_real("activation_alpha")) alphas.push_back(*alpha);
  for (const char* name : {"activation_beta", "activation_gamma"}) {
    if (const auto beta = node.optional_real(name)) betas.push_back(*beta);
  }
  return replay_activated(node, "Gemm", ActivationParameters(alphas), ActivationParameters(betas));
}

ReplayFn fused_conv_rule(Node& node) {
  const std::vector<float> given = node.reals("activation_params");
  if (given.size() > 2) bad_model("it has ", given.size(), " activation_params, but takes 2");
  return replay_activated(
      node, "Conv", ActivationParameters(given),
      ActivationParameters({given.begin() + (given.empty() ? 0 : 1), given.end()}));
}

}  // namespace

RuleFamily optimizer_output_rules() {
  static constexpr Rule kRules[] = {
      {"com.microsoft.Attention", 1, 2, 7, 2, projecting_attention_rule, "No `do_rotary`."},
      {"com.microsoft.BiasGelu", 1, 2, 2, 1, biased_gelu_rule<kGelu>},
      {"com.microsoft.DynamicQuantizeLSTM", 1, 3, 12, 3, dynamic_quantize_lstm_rule,
       "Activations stay f32. Eager above 256 steps."},
      {"com.microsoft.DynamicQuantizeMatMul", 1, 3, 5, 1, dynamic_quantize_matmul_rule},
      {"com.microsoft.EmbedLayerNormalization", 1, 1, 9, 3, embed_layer_norm_rule},
      {"com.microsoft.FastGelu", 1, 1, 2, 1, biased_gelu_rule<kGeluTanh>},
      {"com.microsoft.FusedConv", 1, 2, 4, 1, fused_conv_rule},
      {"com.microsoft.FusedGemm", 1, 2, 3, 1, fused_gemm_rule},
      {"com.microsoft.FusedMatMul", 1, 2, 2, 1, fused_matmul_rule},
      {"com.microsoft.Gelu", 1, 1, 1, 1, biased_gelu_rule<kGelu>},
      {"com.microsoft.GroupQueryAttention", 1, 1, 17, 4, group_query_attention_rule,
       "No quantised cache. With `sliding_window_cache`, a full cache grows."},
      {"com.microsoft.MatMulIntegerToFloat", 1, 4, 7, 1, matmul_integer_to_float_rule},
      {"com.microsoft.MultiHeadAttention", 1, 1, 10, 4, multi_head_attention_rule,
       "`cache_indirection` with one beam only."},
      {"com.microsoft.QAttention", 1, 5, 9, 2, quantized_attention_rule,
       "No `do_rotary` or `past_present_share_buffer`."},
      {"com.microsoft.QEmbedLayerNormalization", 1, 1, 18, 2, quantized_embed_layer_norm_rule},
      {"com.microsoft.QuickGelu", 1, 1, 1, 1, quick_gelu_rule},
      {"com.microsoft.RotaryEmbedding", 1, 4, 4, 1, own_rotary_rule, "No `scale`."},
      {"com.microsoft.SkipLayerNormalization", 1, 3, 5, 4, skip_layer_norm_rule},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 1, 3, 4, 4, skip_rms_norm_rule},
  };
  return {"What ONNX Runtime's optimiser and model builder write", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
