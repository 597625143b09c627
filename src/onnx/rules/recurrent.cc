// RNN, GRU and LSTM: their activations, directions and layouts.
#include "src/ops/recurrent.h"

#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

// Hands out activation_alpha or activation_beta, in order, to the activations that take one.
class Parameters {
 public:
  Parameters(Node& node, const char* name) : values_(node.reals(name)) {}
  float next(float fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<float> values_;
  size_t used_ = 0;
};

Activation plain(ElementOp op, float alpha = 0, float beta = 0) {
  return [=](Builder& b, const Value& x) { return unary(b, op, x, alpha, beta); };
}

Activation activation_of(const std::string& given, Parameters& alphas, Parameters& betas) {
  std::string name = given;
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (name == "sigmoid") return plain(kSigmoid);
  if (name == "tanh") return plain(kTanh);
  if (name == "relu") return plain(kRelu);
  if (name == "softplus") return plain(kSoftplus);
  if (name == "leakyrelu") return plain(kLeakyRelu, alphas.next(0.01F));
  if (name == "elu") return plain(kElu, alphas.next(1));
  if (name == "hardsigmoid") return plain(kHardSigmoid, alphas.next(0.2F), betas.next(0.5F));
  if (name == "softsign") {
    return [](Builder& b, const Value& x) { return div(b, x, add(b, unary(b, kAbs, x), 1.0)); };
  }
  if (name == "thresholdedrelu") {
    return [alpha = alphas.next(1)](Builder& b, const Value& x) {
      return where(b, binary(b, kGreater, x, alpha), x, scalar(b, x.dtype(), 0));
    };
  }
  if (name == "affine") {
    return [alpha = alphas.next(1), beta = betas.next(0)](Builder& b, const Value& x) {
      return add(b, mul(b, x, alpha), beta);
    };
  }
  if (name == "scaledtanh") {
    return [alpha = alphas.next(1), beta = betas.next(1)](Builder& b, const Value& x) {
      return mul(b, unary(b, kTanh, mul(b, x, beta)), alpha);
    };
  }
  bad_model("the activation ", Quoted{given}, " is unknown");
}

// One for each direction.
std::vector<RecurrentLayer> layers_of(Node& node, CellKind kind) {
  const size_t direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const size_t count = direction == 2 ? 2 : 1;
  CellOptions options{kind};
  options.clip = node.real("clip", 0);
  options.linear_before_reset = kind == CellKind::kGru && node.flag("linear_before_reset");
  options.couples_gates = kind == CellKind::kLstm && node.flag("input_forget");

  const size_t per_layer = kind == CellKind::kPlain ? 1 : kind == CellKind::kGru ? 2 : 3;
  const std::vector<std::string> names = node.texts("activations");
  // RNN's default lists two even for one direction, and some exporters write it out.
  if (!names.empty() && names.size() != count * per_layer && names.size() != 2 * per_layer) {
    bad_model("it has ", names.size(), " activations, but needs ", count * per_layer);
  }
  Parameters alphas(node, "activation_alpha");
  Parameters betas(node, "activation_beta");
  std::vector<RecurrentLayer> layers;
  for (size_t layer = 0; layer < count; ++layer) {
    for (size_t i = 0; i < per_layer; ++i) {
      options.activations[i] = names.empty()
                                   ? plain(i == 0 && per_layer > 1 ? kSigmoid : kTanh)
                                   : activation_of(names[layer * per_layer + i], alphas, betas);
    }
    options.reverse = direction == 1 || layer == 1;
    options.direction = static_cast<int64_t>(layer);
    layers.emplace_back(options);
  }
  return layers;
}

// With `batch_first`, X and the states have their first two axes swapped.
RecurrentOperands operands_of(Builder& b, Inputs in, int64_t direction, int64_t directions,
                              bool batch_first) {
  const auto whole = [&](size_t input, int axis) {
    const Value all = input < in.size() ? in[input] : Value();
    if (all && (all.rank() < 2 || all.dim(axis) != directions)) {
      invalid("input ", input, ", ", all.dims(), ", does not have ", directions, " directions");
    }
    return all;
  };
  const auto state = [&](size_t input) {
    const int axis = batch_first ? 1 : 0;
    const Value all = whole(input, axis);
    return all ? widen(b, pick(b, all, axis, direction)) : all;
  };
  return {.x = widen(b, batch_first ? move_axis(b, in[0], 1, 0) : in[0]),
          .input_weights = whole(1, 0),
          .recurrent_weights = whole(2, 0),
          .bias = whole(3, 0),
          .lengths = in[4],
          .hidden = state(5),
          .cell = state(6),
          .peepholes = whole(7, 0)};
}

ReplayFn replay_recurrent(Node& node, CellKind kind) {
  const auto layers = std::make_shared<const std::vector<RecurrentLayer>>(layers_of(node, kind));
  const std::optional<int64_t> hidden_size = node.optional_integer("hidden_size");
  const bool batch_first = node.flag("layout");
  if (node.opset() < 7) node.ignore("output_sequence");  // whether Y is listed says the same
  return [=](Builder& b, Inputs in, Outputs out) {
    if (hidden_size && (in[2].rank() == 0 || in[2].dims().back() != *hidden_size)) {
      invalid("hidden_size ", *hidden_size, " does not suit R ", in[2].dims());
    }
    std::vector<Value> parts[3];
    for (int64_t i = 0; i < std::ssize(*layers); ++i) {
      const RecurrentResults results =
          (*layers)[i].apply(b, operands_of(b, in, i, std::ssize(*layers), batch_first));
      parts[0].push_back(results.sequence);
      parts[1].push_back(results.hidden);
      parts[2].push_back(results.cell);
    }
    for (size_t i = 0; i < out.size(); ++i) {
      // The direction goes just before the batch.
      const int direction_axis = i == 0 ? 1 : 0;
      const Value all = narrow(b, stack(b, parts[i], direction_axis), in[0].dtype());
      out[i] = batch_first ? move_axis(b, all, direction_axis + 1, 0) : all;
    }
  };
}

template <CellKind kind>
ReplayFn recurrent_rule(Node& node) {
  return replay_recurrent(node, kind);
}

}  // namespace

RuleFamily recurrent_rules() {
  static constexpr const char* kNote = "Eager above 256 steps.";
  static constexpr Rule kRules[] = {
      {"GRU", 1, 3, 6, 2, recurrent_rule<CellKind::kGru>, kNote},
      {"LSTM", 1, 3, 8, 3, recurrent_rule<CellKind::kLstm>, kNote},
      {"RNN", 1, 3, 6, 2, recurrent_rule<CellKind::kPlain>, kNote},
  };
  return {"Recurrent layers", kRules};
}

}  // namespace weft::onnx
