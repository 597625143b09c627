#include "src/onnx/import/parameter_finder.h"

#include <algorithm>
#include <string>

namespace weft::onnx {
namespace {

constexpr uint8_t kFirstAxis = 1;
constexpr uint8_t kSecondAxis = 2;
constexpr uint8_t kLastAxis = 4;

}  // namespace

enum class ParameterFinder::Kind : uint8_t {
  kOther,
  kView,     // keeps all that is known of its first input
  kPick,     // takes parts of its first input
  kLookup,   // the same, and makes a table of a constant
  kProduct,  // a layer if one of its first two inputs is known
  kLayer,
  kAdd,
  kSub,
  kMul,
  kDiv,
  kConcat,
  kMean,
  kRoot,
  kBound,  // keeps a norm's divisor from zero, or inverts it
  kLength,
  kNormalize,
  kSoftmax,
  kWave,
  kSelect,
};

struct ParameterFinder::OpInfo {
  std::string_view names;  // each between spaces
  Kind kind = Kind::kOther;
  uint16_t weight_inputs = 0;  // a bit for each
  uint8_t output_axes = 0;     // the weight's axes that may count the outputs
};

const ParameterFinder::OpInfo& ParameterFinder::info_of(std::string_view op_type) {
  static constexpr OpInfo kOps[] = {
      {" Cast CastLike DequantizeLinear Dropout Expand Flatten QuantizeLinear Reshape Squeeze Tile "
       "Transpose Unsqueeze ",
       Kind::kView},
      {" GatherElements GatherND GridSample MaxRoiPool RoiAlign Slice Split ", Kind::kPick},
      {" Gather ", Kind::kLookup},
      {" Conv FusedConv ", Kind::kProduct, 0b111, kFirstAxis},
      {" ConvTranspose ", Kind::kProduct, 0b111, kSecondAxis},
      {" Einsum FusedGemm FusedMatMul Gemm MatMul ", Kind::kProduct, 0b111, kFirstAxis | kLastAxis},
      {" BatchNormalization CausalConvWithState GroupNormalization InstanceNormalization "
       "LayerNormalization PRelu RMSNormalization SimplifiedLayerNormalization BiasGelu FastGelu ",
       Kind::kLayer, 0b110},
      {" Attention QAttention ", Kind::kLayer, 0b111},
      {" DeformConv GroupedMatMul ", Kind::kLayer, 0b1010},
      {" DynamicQuantizeLSTM GRU LSTM RNN ", Kind::kLayer, 0b10001110},
      {" MultiHeadAttention ", Kind::kLayer, 0b1111},
      {" GroupQueryAttention ", Kind::kLayer, 0b1100'1000'0000'0000},
      {" SkipLayerNormalization SkipSimplifiedLayerNormalization ", Kind::kLayer, 0b11111},
      {" EmbedLayerNormalization ", Kind::kLayer, 0b1111100},
      {" DynamicQuantizeMatMul ", Kind::kLayer, 0b10000},
      {" MatMulIntegerToFloat ", Kind::kLayer, 0b1000000},
      {" Add Sum ", Kind::kAdd},
      {" Sub ", Kind::kSub},
      {" Mul ", Kind::kMul},
      {" Div ", Kind::kDiv},
      {" Concat ", Kind::kConcat},
      {" GlobalAveragePool ReduceMean ReduceSum ReduceSumSquare ", Kind::kMean},
      {" Pow Sqrt ", Kind::kRoot},
      {" Clip Max Reciprocal ", Kind::kBound},
      {" ReduceL2 ", Kind::kLength},
      {" LpNormalization MeanVarianceNormalization ", Kind::kNormalize},
      {" Softmax ", Kind::kSoftmax},
      {" Cos RotaryEmbedding Sin ", Kind::kWave},
      {" Where ", Kind::kSelect},
  };
  static constexpr OpInfo kOtherOp;
  const std::string word = " " + std::string(op_type) + " ";
  for (const OpInfo& op : kOps) {
    if (op.names.find(word) != std::string_view::npos) return op;
  }
  return kOtherOp;
}

ParameterFinder::Facts ParameterFinder::facts(Slot slot) const {
  const auto found = facts_.find(slot);
  return found != facts_.end() ? found->second : Facts();
}

ParameterFinder::Facts ParameterFinder::operand(const Step& step, size_t index) const {
  return index < step.inputs.size() ? facts(step.inputs[index]) : Facts();
}

void ParameterFinder::add_known(Slot slot, const Dims& dims) {
  Facts& known = facts_[slot] = {.is_known = true};
  // A vector as the weight of a product gives one output too.
  if (dims.size() == 1) known.unit_axes = kLastAxis;
  if (dims.size() < 2) return;
  known.unit_axes = (dims[0] == 1 ? kFirstAxis : 0) | (dims[1] == 1 ? kSecondAxis : 0) |
                    (dims[dims.size() - 1] == 1 ? kLastAxis : 0);
}

void ParameterFinder::mark(Slot slot, Learned learned) {
  facts_[slot].learned = std::max(facts_[slot].learned, learned);
}

bool ParameterFinder::is_layer(const Step& step) const {
  const bool has_weight = operand(step, 0).is_known || operand(step, 1).is_known;
  return step.op->kind == Kind::kLayer || (step.op->kind == Kind::kProduct && has_weight);
}

void ParameterFinder::add_call(const Call& call, std::string_view op_type) {
  const Step& step = steps_.emplace_back(Step{&info_of(op_type), call.inputs, call.outputs});
  const Kind kind = step.op->kind;
  Facts result{.is_known = true, .origin = origin_of(step)};
  for (const Slot slot : step.inputs) {
    if (slot == kNoSlot) continue;
    const Facts input = facts(slot);
    result.is_known &= input.is_known;
    result.stage = std::max(result.stage, input.stage);
    result.has_one_channel |= input.has_one_channel && kind != Kind::kProduct;
  }
  if (kind == Kind::kView) result.unit_axes = operand(step, 0).unit_axes;
  if (kind == Kind::kLookup && operand(step, 0).is_known && !result.is_known) {
    result.stage = std::max(result.stage, Stage::kLookup);
  }
  if (!result.is_known && (is_layer(step) || result.origin == Origin::kNormed)) {
    result.stage = Stage::kLayer;
    result.has_one_channel = (operand(step, 1).unit_axes & step.op->output_axes) != 0;
  }
  for (const Slot slot : step.outputs) {
    if (slot != kNoSlot) facts_[slot] = result;
  }
}

ParameterFinder::Origin ParameterFinder::origin_of(const Step& step) const {
  if (is_layer(step)) {
    const bool has_bias = step.inputs.size() > 2 && step.inputs[2] != kNoSlot;
    return has_bias ? Origin::kBiasedLayer : Origin::kUnbiasedLayer;
  }
  const Origin first = operand(step, operand(step, 0).is_known ? 1 : 0).origin;
  const bool is_statistic = first == Origin::kMean || first == Origin::kDeviation;
  switch (step.op->kind) {
    case Kind::kView: return operand(step, 0).origin;
    case Kind::kProduct: return Origin::kScores;
    case Kind::kAdd:
    case Kind::kSub:
    case Kind::kMul:
    case Kind::kDiv: return origin_of_arithmetic(step);
    case Kind::kMean: return Origin::kMean;
    case Kind::kRoot: return is_statistic ? Origin::kDeviation : Origin::kOther;
    case Kind::kBound: return is_statistic ? first : Origin::kOther;
    case Kind::kLength: return Origin::kDeviation;
    case Kind::kNormalize: return Origin::kNormed;
    case Kind::kSoftmax: return Origin::kSoftmax;
    case Kind::kSelect:
      return operand(step, 1).origin == Origin::kScores ||
                     operand(step, 2).origin == Origin::kScores
                 ? Origin::kScores
                 : Origin::kOther;
    default: return Origin::kOther;
  }
}

ParameterFinder::Origin ParameterFinder::origin_of_arithmetic(const Step& step) const {
  const Kind kind = step.op->kind;
  const Facts left = operand(step, 0);
  const Facts right = operand(step, 1);
  if (!left.is_known && !right.is_known) {
    const auto either = [&](Origin origin) {
      return left.origin == origin || right.origin == origin;
    };
    if (left.origin == Origin::kMean && right.origin == Origin::kMean) return Origin::kMean;
    if (kind == Kind::kMul || kind == Kind::kDiv) {
      return either(Origin::kDeviation) ? Origin::kNormed : Origin::kOther;
    }
    return either(Origin::kScores) ? Origin::kScores : Origin::kOther;
  }
  const Origin origin = left.is_known ? right.origin : left.origin;
  const bool awaits_bias =
      origin == Origin::kUnbiasedLayer || origin == Origin::kNormed || origin == Origin::kScaled;
  if (kind == Kind::kAdd && awaits_bias) return Origin::kBiasedLayer;
  return kind == Kind::kMul && origin == Origin::kNormed ? Origin::kScaled : origin;
}

// For the known operand at `index`, whose partner is `data`.
Learned ParameterFinder::judge_arithmetic(Kind kind, size_t index, const Facts& data,
                                          bool feeds_layer) {
  const auto vector_if = [](bool condition) {
    return condition ? Learned::kIfVector : Learned::kNever;
  };
  const bool is_between_layers = data.stage != Stage::kInput && feeds_layer;
  const Origin origin = data.origin;
  switch (kind) {
    case Kind::kAdd:
      if (origin == Origin::kUnbiasedLayer && data.has_one_channel) return Learned::kAlways;
      if (origin == Origin::kScores || origin == Origin::kDeviation) return Learned::kNever;
      if (is_between_layers || origin == Origin::kNormed || origin == Origin::kScaled) {
        return Learned::kIfSeveralNumbers;
      }
      return vector_if(origin == Origin::kUnbiasedLayer);
    case Kind::kMul:
      if (origin == Origin::kNormed) return Learned::kIfSeveralNumbers;
      return vector_if(origin == Origin::kUnbiasedLayer || origin == Origin::kDeviation ||
                       origin == Origin::kScaled ||
                       (origin == Origin::kBiasedLayer && feeds_layer));
    // TensorFlow's norm is x * k + (bias - mean * k), with k = scale / deviation.
    case Kind::kSub: return vector_if(index == 0 && origin == Origin::kNormed);
    case Kind::kDiv: return vector_if(index == 0 && origin == Origin::kDeviation);
    default: return Learned::kNever;
  }
}

// Is this layer a bank of frequencies, or the mean of a distribution in a detector's head?
bool ParameterFinder::is_fixed_transform(const Step& step, const Facts& result) const {
  if (step.op->kind != Kind::kProduct || origin_of(step) != Origin::kUnbiasedLayer) return false;
  const Facts data = operand(step, operand(step, 0).is_known ? 1 : 0);
  const bool is_convolution = step.op->output_axes == kFirstAxis;
  return (result.is_wave && data.stage == Stage::kInput) ||
         (is_convolution && data.origin == Origin::kSoftmax);
}

// For the known input at `index` of a step that data flows into.
Learned ParameterFinder::judge_operand(const Step& step, size_t index, const Facts& result) const {
  const Kind kind = step.op->kind;
  const Facts partner = operand(step, index == 0 ? 1 : 0);
  if (is_layer(step)) {
    const bool is_weight = index < 16 && (step.op->weight_inputs >> index & 1U) != 0;
    return is_weight && !is_fixed_transform(step, result) ? Learned::kAlways : Learned::kNever;
  }
  if (kind == Kind::kLookup) {
    const bool is_embedding = index == 0 && !result.is_factor && partner.stage != Stage::kLayer;
    return is_embedding ? Learned::kIfSeveralNumbers : Learned::kNever;
  }
  if (kind == Kind::kConcat) {
    const bool is_token = result.stage != Stage::kInput && result.feeds_layer;
    return is_token ? Learned::kIfVector : Learned::kNever;
  }
  return judge_arithmetic(kind, index, partner, result.feeds_layer);
}

void ParameterFinder::visit_backwards(const Step& step) {
  Facts result;
  for (const Slot slot : step.outputs) {
    if (slot == kNoSlot) continue;
    const Facts output = facts(slot);
    result.is_known = output.is_known;
    result.stage = output.stage;
    result.learned = std::max(result.learned, output.learned);
    result.feeds_layer |= output.feeds_layer || output.origin == Origin::kNormed;
    result.is_factor |= output.is_factor;
    result.is_raised |= output.is_raised;
    result.is_wave |= output.is_wave;
  }
  const Kind kind = step.op->kind;
  const bool takes_first = kind == Kind::kView || kind == Kind::kPick || kind == Kind::kLookup;
  const bool moves = takes_first || kind == Kind::kConcat;
  const bool combines =
      kind == Kind::kAdd || kind == Kind::kMul || kind == Kind::kProduct || kind == Kind::kConcat;
  const bool passes_on = kind != Kind::kWave && kind != Kind::kSelect && kind != Kind::kRoot;
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    const Slot slot = step.inputs[index];
    if (slot == kNoSlot) continue;
    if (result.is_known) {
      // A single number in the making of a weight is a factor or an epsilon.
      if (combines) {
        mark(slot, std::min(result.learned, Learned::kIfSeveralNumbers));
      } else if (index == 0 && passes_on) {
        mark(slot, result.learned);
      }
    } else if (facts(slot).is_known) {
      mark(slot, judge_operand(step, index, result));
    } else if (index == 0 || !takes_first) {
      const bool scales_layer =
          kind == Kind::kMul && operand(step, index == 0 ? 1 : 0).stage == Stage::kLayer;
      Facts& data = facts_[slot];
      data.feeds_layer |=
          result.feeds_layer || (is_layer(step) && !is_fixed_transform(step, result));
      data.is_factor |= scales_layer || kind == Kind::kWave || (moves && result.is_factor);
      data.is_raised |= kind == Kind::kRoot || (moves && result.is_raised);
      data.is_wave |= kind == Kind::kWave || (moves && result.is_wave) ||
                      (kind == Kind::kPick && result.is_raised);
    }
  }
}

void ParameterFinder::finish() {
  for (size_t index = steps_.size(); index-- > 0;) visit_backwards(steps_[index]);
  steps_.clear();
}

}  // namespace weft::onnx
