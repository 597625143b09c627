// The graph is rebuilt node by node through a builder that looks at the producers of each new
// node's operands. A rule calls ordinary ops, whose nodes pass through the rules in turn.
//
// Most rules move a free node (a view, a narrowing cast) after its user. Those then meet their
// inverses and vanish, which leaves a convolution next to the ops that can be fused into it.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "src/ops/conv.h"
#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

// Which axes count as having extent 1. Asking for the present extents records guards.
enum class Ones : uint8_t { kAlways, kAtPresent };

bool counts_as_one(Extent extent, Ones ones) {
  return ones == Ones::kAlways ? always_equal(extent, 1) : extent == 1;
}

Shape without_ones(const Shape& dims, Ones ones) {
  Shape result;
  for (const Extent extent : dims) {
    if (!counts_as_one(extent, ones)) result.push_back(extent);
  }
  return result;
}

// Nothing if the shapes differ in more than axes of extent 1.
std::optional<Ones> differing_ones(const Shape& a, const Shape& b) {
  using enum Ones;
  if (always_equal(without_ones(a, kAlways), without_ones(b, kAlways))) return kAlways;
  if (without_ones(a, kAtPresent) == without_ones(b, kAtPresent)) return kAtPresent;
  return {};
}

// `operand` broadcasts to `from`, which differs from `to` only in axes of extent 1. Gives the shape
// with which it broadcasts to `to` in the same way.
Shape realign(const Shape& operand, const Shape& from, const Shape& to, Ones ones) {
  Shape result = to;
  int axis = 0;
  for (Extent& extent : result) {
    if (counts_as_one(extent, ones)) continue;
    while (counts_as_one(from[axis], ones)) ++axis;
    extent = operand[axis++];
  }
  return result;
}

constexpr Pattern kTransposeOfRest = node<Transpose>(kRest);
constexpr Pattern kReshapeOfRest = node<Reshape>(kRest);

class Simplifier final : public GraphBuilder {
 public:
  Simplifier(Graph& graph, const Engine& engine, WeightCache& weights)
      : GraphBuilder(graph, engine), p_(graph, *this), weights_(weights) {}

  using GraphBuilder::emit;
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override {
    Hash key = hash_of(op).add(static_cast<uint64_t>(outputs[0].dtype()));
    for (const Extent extent : outputs[0].dims()) add_to_hash(key, extent);
    for (const Value* input : inputs) {
      input->constant ? key.add(input->constant->key) : key.add(input->id);
    }
    if (const auto found = emitted_.find(key); found != emitted_.end()) {
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = recalled(found->second + i);
      return;
    }
    // Rules recurse along chains of views, whose length the model decides.
    constexpr int kMaxRuleDepth = 16;
    ++depth_;
    Value rewritten = depth_ <= kMaxRuleDepth ? rewrite(op, inputs, outputs[0].type()) : Value();
    --depth_;
    if (rewritten) {
      outputs[0] = std::move(rewritten);
    } else {
      GraphBuilder::emit(op, inputs, outputs);
    }
    emitted_.emplace(key, results_.size());
    for (const Value& output : outputs) results_.emplace_back(output.id, output.constant);
  }

 private:
  struct LowWord {
    size_t operator()(const Hash& key) const noexcept { return static_cast<size_t>(key.low); }
  };

  Value recalled(size_t result) const {
    const auto& [id, constant] = results_[result];
    return constant ? Value::of(constant) : graph().value(id);
  }

  // kRest of a pattern that the value matches; otherwise absent.
  Value behind(const Value& value, const Pattern& pattern) const {
    const auto found = p_.match(value.id, pattern);
    return found ? graph().value((*found)[kRest]) : Value();
  }

  // The f32 value that `value` is the 16-bit storage of; otherwise absent.
  Value before_narrowing(const Value& value) const {
    static constexpr Pattern kCast = cast(kRest);
    const Value wide = is_half(value.dtype()) ? behind(value, kCast) : Value();
    return wide && p_.op<Elementwise>(value.id).code[0].is_narrowing ? wide : Value();
  }

  // Each rule gives the node's replacement, or an absent value.
  Value rewrite(const Primitive& op, Operands inputs, const ValueType& output) {
    if (is_source(op)) return {};
    const Value& x = *inputs[0];
    if (is_view(op) || std::holds_alternative<Concat>(op)) {
      if (Value result = delay_narrowing(op, inputs, output)) return result;
    }
    if (is_in(op, Family<Concat, Slice>())) {
      if (Value result = keep_channels_last(op, inputs, output)) return result;
    }
    if (const auto* concat = std::get_if<Concat>(&op)) return rejoin(*concat, inputs);
    if (const auto* transpose = std::get_if<Transpose>(&op)) {
      const Value source = behind(x, kTransposeOfRest);
      if (!source) return {};
      return ops::transpose(*this, source,
                            p_.op<Transpose>(x.id).permutation.permuted(transpose->permutation));
    }
    if (std::holds_alternative<Reshape>(op)) {
      if (always_equal(x.dims(), output.dims)) return x;
      const Value source = behind(x, kReshapeOfRest);
      return source ? ops::reshape(*this, source, output.dims) : Value();
    }
    if (const auto* program = std::get_if<Elementwise>(&op)) {
      return rewrite_elementwise(*program, inputs, output);
    }
    if (const auto* conv = std::get_if<Conv>(&op)) return absorb_pad(*conv, inputs, output);
    if (const auto* shuffle = std::get_if<BlockShuffle>(&op)) return dilate(*shuffle, x, output);
    return {};
  }

  Value delay_narrowing(const Primitive& op, Operands inputs, const ValueType& output) {
    if (std::holds_alternative<Broadcast>(op)) return {};
    std::vector<Value> wide;
    for (const Value* input : inputs) {
      if (!wide.emplace_back(before_narrowing(*input))) return {};
    }
    return ops::narrow(*this, emit(op, ops::pointers_to(wide), DType::kF32, output.dims),
                       output.dtype);
  }

  // Between convolutions, images are split and joined as those have them. The ops after that can
  // then fuse with the next convolution.
  Value keep_channels_last(Primitive op, Operands inputs, const ValueType& output) {
    const Dims to_first = {0, 3, 1, 2};
    const Dims to_last = inverse_permutation(to_first);
    std::vector<Value> sources;
    for (const Value* input : inputs) {
      if (!sources.emplace_back(behind(*input, kTransposeOfRest)) ||
          p_.op<Transpose>(input->id).permutation != to_first) {
        return {};
      }
    }
    if (auto* slice = std::get_if<Slice>(&op)) {
      *slice = {slice->starts.permuted(to_last), slice->steps.permuted(to_last)};
    } else {
      int& axis = std::get<Concat>(op).axis;
      axis = static_cast<int>(to_first[axis]);
    }
    const Value moved =
        emit(op, ops::pointers_to(sources), output.dtype, output.dims.permuted(to_last));
    return ops::transpose(*this, moved, to_first);
  }

  // Two neighbours that are the halves of one value, in their order, are that value.
  Value rejoin(const Concat& concat, Operands inputs) {
    static constexpr Pattern kSliceOfRest = node<Slice>(kRest);
    const auto starts_at = [&](const Value& part, const Value& whole, Extent position) {
      const Slice& slice = p_.op<Slice>(part.id);
      for (int axis = 0; axis < whole.rank(); ++axis) {
        const bool fits = axis == concat.axis ? always_equal(slice.starts[axis], position)
                                              : always_equal(part.dim(axis), whole.dim(axis));
        if (!fits || slice.steps[axis] != 1) return false;
      }
      return true;
    };
    for (size_t i = 0; i + 1 < inputs.size(); ++i) {
      const Value& first = *inputs[i];
      const Value& second = *inputs[i + 1];
      const Value whole = behind(first, kSliceOfRest);
      if (!whole || whole.constant || behind(second, kSliceOfRest).id != whole.id) continue;
      const Extent half = first.dim(concat.axis);
      if (!starts_at(first, whole, 0) || !starts_at(second, whole, half) ||
          !always_equal(half + second.dim(concat.axis), whole.dim(concat.axis))) {
        continue;
      }
      std::vector<Value> parts;
      for (size_t k = 0; k < inputs.size(); ++k) {
        if (k != i + 1) parts.push_back(k == i ? whole : *inputs[k]);
      }
      return ops::concat(*this, parts, concat.axis);
    }
    return {};
  }

  Value rewrite_elementwise(const Elementwise& program, Operands inputs, const ValueType& output) {
    const Instruction& step = program.code[0];
    if (step.is_narrowing) return {};
    if (step.op == ElementOp::kCast && output.dtype == DType::kF32) {
      if (Value wide = before_narrowing(*inputs[0])) return wide;
    }
    for (const Value* input : inputs) {
      if (!always_equal(input->dims(), output.dims)) continue;
      if (Value result = delay_transpose(program, inputs, *input, output.dtype)) return result;
      if (Value result = delay_reshape(program, inputs, *input, output.dtype)) return result;
    }
    if (step.op != ElementOp::kMul) return {};
    if (Value result = gated_activation(*inputs[0], *inputs[1])) return result;
    return gated_activation(*inputs[1], *inputs[0]);
  }

  // The main input, and so the layout of the result, stays the same.
  Value delay_transpose(const Elementwise& program, Operands inputs, const Value& main,
                        DType dtype) {
    const Value source = behind(main, kTransposeOfRest);
    if (!source || &main != first_computed(inputs, main.dims())) return {};
    const Dims permutation = p_.op<Transpose>(main.id).permutation;
    const Dims inverse = inverse_permutation(permutation);
    std::vector<Value> sources;
    for (const Value* input : inputs) sources.push_back(ops::transpose(*this, *input, inverse));
    const Value result = emit(program, ops::pointers_to(sources), dtype, source.dims());
    return ops::transpose(*this, result, permutation);
  }

  // Only where the other operands can follow at no cost, and are not inputs that would then have to
  // be read in the main operand's layout.
  Value delay_reshape(const Elementwise& program, Operands inputs, const Value& main, DType dtype) {
    const Value source = behind(main, kReshapeOfRest);
    if (!source || &main != first_computed(inputs, main.dims())) return {};
    const Shape& dims = source.dims();
    const std::optional<Ones> ones = differing_ones(dims, main.dims());
    std::vector<Value> sources;
    for (const Value* input : inputs) {
      if (ones) {
        sources.push_back(
            ops::reshape(*this, *input, realign(input->dims(), main.dims(), dims, *ones)));
      } else if (input->count() == 1) {
        sources.push_back(ops::reshape(*this, *input, Shape::filled(dims.size(), 1)));
      } else if (const Value other = behind(*input, kReshapeOfRest);
                 other && always_equal(other.dims(), dims) && is_computed(other)) {
        sources.push_back(other);
      } else {
        return {};
      }
    }
    return ops::reshape(*this, emit(program, ops::pointers_to(sources), dtype, dims), main.dims());
  }

  bool is_computed(const Value& value) const {
    return !value.constant && graph().values[value.id].producer >= 0;
  }

  // The first operand of full size that a node computes. Following one operand only keeps two that
  // were transposed differently from undoing each other's move.
  const Value* first_computed(Operands inputs, const Shape& dims) const {
    for (const Value* input : inputs) {
      if (is_computed(*input) && always_equal(input->dims(), dims)) return input;
    }
    return nullptr;
  }

  // x * sigmoid(x) and x * hard_sigmoid(x)
  Value gated_activation(const Value& x, const Value& gate) {
    static constexpr Pattern kGate =
        apply(ElementOp::kSigmoid, kRest) | apply(ElementOp::kHardSigmoid, kRest);
    if (x.constant || behind(gate, kGate).id != x.id) return {};
    const Instruction step = p_.op<Elementwise>(gate.id).code[0];
    if (step.op == ElementOp::kSigmoid) return ops::unary(*this, ElementOp::kSilu, x);
    const bool standard = step.alpha == 1.0F / 6 && step.beta == 0.5F && x.dtype() == DType::kF32;
    if (!standard) return {};
    return ops::unary(*this, ElementOp::kHardSwish, x);
  }

  // A convolution skips its own padding, where a zero that was padded on would meet each weight and
  // make NaN of an infinite one.
  bool is_known_finite(const Value& weights) {
    if (!is_float(weights.dtype())) return true;
    return weights.constant &&
           std::isfinite(weights_.magnitudes(engine(), *weights.constant).largest);
  }

  // A zero pad of height and width becomes the convolution's own padding. Pools are left alone:
  // their padding is not zero.
  Value absorb_pad(Conv conv, Operands inputs, const ValueType& output) {
    constexpr Name kPad{0}, kX{1};
    constexpr Pattern kZeroPadded = named(kPad, node<Pad>(kX, 0));
    static constexpr Pattern kImages = kZeroPadded | node<Transpose>(kZeroPadded);
    const ValueId images = inputs[0]->id;
    const auto found = p_.match(images, kImages);
    if (!found) return {};
    const Pad pad = p_.op<Pad>((*found)[kPad]);
    const Dims permutation =
        (*found)[kPad] == images ? Dims::iota(4) : p_.op<Transpose>(images).permutation;
    if (!is_fixed(pad.before) || !is_fixed(pad.after)) return {};
    const Dims before = pad.before.permuted(permutation);
    const Dims after = pad.after.permuted(permutation);
    if (before[0] + after[0] + before[3] + after[3] != 0) return {};
    if (!is_known_finite(*inputs[1])) return {};

    conv.window.height.pad_before += before[1];
    conv.window.height.pad_after += after[1];
    conv.window.width.pad_before += before[2];
    conv.window.width.pad_after += after[2];
    const Value x = ops::transpose(*this, graph().value((*found)[kX]), permutation);
    std::vector<const Value*> operands(inputs.begin(), inputs.end());
    operands[0] = &x;
    return emit(conv, operands, output.dtype, output.dims);
  }

  // batch_to_space(conv(space_to_batch(x))) is one convolution, dilated by the block.
  Value dilate(const BlockShuffle& to_space, const Value& y, const ValueType& output) {
    constexpr Name kBlocks{0}, kX{1}, kFilter{2};
    static constexpr Pattern kOfBlocks =
        node<Conv>(named(kBlocks, node<BlockShuffle>(kX)), kFilter);
    const auto found = p_.match(y.id, kOfBlocks);
    if (to_space.to_batch || to_space.block.size() > 2 || !found) return {};
    const Conv conv = p_.op<Conv>(y.id);
    const BlockShuffle to_batch = p_.op<BlockShuffle>((*found)[kBlocks]);
    const Value filter = graph().value((*found)[kFilter]);
    if (!to_batch.to_batch || to_batch.block != to_space.block) return {};
    if (filter.constant && !is_known_finite(filter)) return {};

    ops::ConvOptions options;
    options.padding = ops::Padding::kExplicit;
    options.groups = conv.groups;
    options.direct_only = conv.direct_only;
    std::array<ops::SliceRange, 2> kept;
    for (const int i : {0, 1}) {
      const WindowAxis& axis = i == 0 ? conv.window.height : conv.window.width;
      if (axis.stride != 1) return {};
      const auto entry = [&](const Dims& list) { return i < list.size() ? list[i] : 0; };
      const int64_t block = std::max<int64_t>(entry(to_space.block), 1);
      // Crops cancel pads; what they remove beyond those is sliced off afterwards.
      const int64_t before =
          axis.pad_before * block + entry(to_batch.before) - entry(to_space.before);
      const int64_t after = axis.pad_after * block + entry(to_batch.after) - entry(to_space.after);
      options.dilations[i] = axis.dilation * block;
      options.pad_before[i] = std::max<int64_t>(before, 0);
      options.pad_after[i] = std::max<int64_t>(after, 0);
      const int64_t start = options.pad_before[i] - before;
      kept[i] = {i + 1, start, start + output.dims[i + 1]};
    }
    const Value bias = conv.epilogue.has_bias
                           ? graph().value(graph().producer(y.id)->inputs[Epilogue::kBiasInput])
                           : Value();
    const Value dilated = ops::conv2d(*this, graph().value((*found)[kX]), filter, bias, options);
    return ops::slice(*this, dilated, kept);
  }

  const Matcher p_;  // of the new graph, whose users it does not know
  WeightCache& weights_;
  std::unordered_map<Hash, size_t, LowWord> emitted_;  // where each node's results start
  std::vector<std::pair<ValueId, ConstantPtr>> results_;
  int depth_ = 0;
};

}  // namespace

Graph simplify(const Graph& graph, const Engine& engine, WeightCache& weights) {
  Graph result;
  Simplifier b(result, engine, weights);
  Rebuilder(graph, result, b).run([](Builder&, const Node&, std::span<const Value>) {
    return std::vector<Value>();
  });
  return result;
}

}  // namespace weft
