// RNN, GRU and LSTM: their activations, directions and layouts.
#include "src/ops/recurrent.h"

#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/onnx/rules/activations.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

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
  ActivationParameters alphas(node.reals("activation_alpha"));
  ActivationParameters betas(node.reals("activation_beta"));
  std::vector<RecurrentLayer> layers;
  for (size_t layer = 0; layer < count; ++layer) {
    for (size_t i = 0; i < per_layer; ++i) {
      const char* usual = i == 0 && per_layer > 1 ? "Sigmoid" : "Tanh";
      options.activations[i] =
          activation_of(names.empty() ? usual : names[layer * per_layer + i], alphas, betas);
    }
    options.reverse = direction == 1 || layer == 1;
    options.direction = static_cast<int64_t>(layer);
    layers.emplace_back(options);
  }
  return layers;
}

// With `batch_first`, X and the states have their first two axes swapped. The inputs past an LSTM's
// own are DynamicQuantizeLSTM's.
RecurrentOperands operands_of(Builder& b, Inputs in, int64_t direction, int64_t directions,
                              bool batch_first) {
  const auto whole = [&](size_t input, int axis) {
    const Value all = input < in.size() ? in[input] : Value();
    if (all && (all.rank() <= axis || all.dim(axis) != directions)) {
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
          .peepholes = whole(7, 0),
          .input_scale = whole(8, 0),
          .input_zero_point = whole(9, 0),
          .recurrent_scale = whole(10, 0),
          .recurrent_zero_point = whole(11, 0)};
}

ReplayFn replay_recurrent(Node& node, CellKind kind) {
  const auto layers = std::make_shared<const std::vector<RecurrentLayer>>(layers_of(node, kind));
  const std::optional<int64_t> hidden_size = node.optional_integer("hidden_size");
  const bool batch_first = node.flag("layout");
  if (node.opset() < 7) node.ignore("output_sequence");  // whether Y is listed says the same
  return [=](Builder& b, Inputs in, Outputs out) {
    const int size_axis = in.size() > 8 ? 1 : 2;
    if (hidden_size && (in[2].rank() != 3 || in[2].dim(size_axis) != *hidden_size)) {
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
  return {"Recurrent layers", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
