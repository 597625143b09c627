#include "src/ir/primitive.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "src/core/error.h"
#include "src/core/secret_hash.h"

namespace weft {
namespace {

// Feeds a primitive's attributes to a hash.
class AttributeHasher {
 public:
  explicit AttributeHasher(Hash& hash) : hash_(hash) {}

  void operator()(const Transpose& op) { add(op.permutation); }
  void operator()(const Reshape& /*op*/) {}
  void operator()(const Broadcast& /*op*/) {}
  void operator()(const Slice& op) { add(op.starts, op.steps); }
  void operator()(const Pad& op) { add(op.mode, op.before, op.after); }
  void operator()(const Concat& op) { add(op.axis); }
  void operator()(const BlockShuffle& op) { add(op.to_batch, op.block, op.before, op.after); }
  void operator()(const Copy& op) {
    for (const CopyRegion& region : op.regions) {
      add(region.input, region.source_offset, region.target_offset, region.loops);
    }
  }
  void operator()(const Elementwise& op) {
    for (const Instruction& step : op.instructions()) {
      add(step.op, step.dtype, step.operands[0], step.operands[1], step.operands[2], step.alpha,
          step.beta);
    }
  }
  void operator()(const ConvGeometry& op) { add(op.window, op.groups, op.direct_only); }
  void operator()(const Conv& op) { add(op.window, op.groups, op.direct_only, op.epilogue); }
  void operator()(const QuantizedConv& op) {
    add(op.window, op.groups, op.range.low, op.range.high, op.zero_point);
    if (const auto& sum = op.residual) {
      add(sum->own_scale, sum->other_scale, sum->zero_point, sum->range.low, sum->range.high);
    }
  }
  void operator()(const MatMul& op) { add(op.epilogue); }
  void operator()(const PoolGeometry& op) { add(op.kind, op.window, op.count_include_pad); }
  void operator()(const ConvChain& op) {
    for (const ConvChain::Link& link : op.links) {
      add(link.op.index(), link.output);
      std::visit(*this, link.op);
    }
  }
  void operator()(const LrnGeometry& op) { add(op.below, op.above, op.bias, op.scale, op.beta); }
  void operator()(const Moments& /*op*/) {}
  void operator()(const BatchNorm& op) { add(op.epsilon, op.has_relu); }
  void operator()(const Reduce& op) { add(op.op, op.axes); }
  void operator()(const ArgReduce& op) { add(op.axis, op.largest, op.last_of_ties); }
  void operator()(const Softmax& op) { add(op.axis, op.log); }
  void operator()(const Scan& op) { add(op.axis, op.reverse, op.exclusive); }
  void operator()(const TopK& op) { add(op.axis, op.largest); }
  void operator()(const LayerNorm& op) { add(op.epsilon); }
  void operator()(const Attention& op) { add(op.scale, op.query_scale, op.key_scale); }
  void operator()(const Gather& op) { add(op.axis); }
  void operator()(const Scatter& op) { add(op.axis, op.op); }
  void operator()(const Resize& op) { add(op.axis, op.picks_only, *op.rows, *op.columns); }

 private:
  template <class... Fields>
  void add(const Fields&... fields) {
    (add_field(fields), ...);
  }
  template <class Integer>
  void add_field(Integer value) {
    hash_.add(static_cast<uint64_t>(value));
  }
  template <class T>
  void add_field(const std::vector<T>& values) {
    hash_.add_bytes(values.data(), values.size() * sizeof(T));
  }
  void add_field(float value) { hash_.add(std::bit_cast<uint32_t>(value)); }
  void add_field(const Dims& dims) { hash_.add(dims); }
  void add_field(const Window& window) { hash_.add_bytes(&window, sizeof window); }
  void add_field(const ResizeTaps& taps) { add(taps.first, taps.indices, taps.weights); }
  void add_field(const Epilogue& tail) {
    add(tail.has_bias, tail.has_residual, tail.activation, tail.alpha, tail.beta);
  }

  Hash& hash_;
};

double window_taps(const Window& window) {
  return static_cast<double>(window.height.size) * static_cast<double>(window.width.size);
}

double chain_flops(const ConvChain& chain, std::span<const TensorDesc> inputs) {
  double flops = 0;
  size_t weights = 1;
  for (const ConvChain::Link& link : chain.links) {
    const auto outputs = static_cast<double>(link.output.product());
    if (const auto* conv = std::get_if<Conv>(&link.op)) {
      flops += 2 * outputs * static_cast<double>(inputs[weights].dims.product(0, 3));
      weights += conv->epilogue.residual_input() - (conv->epilogue.has_residual ? 0 : 1);
    } else {
      flops += outputs * window_taps(std::get<Pool>(link.op).window);
    }
  }
  return flops;
}

}  // namespace

std::string name_of(const Primitive& op) {
  static constexpr const char* kNames[] = {"transpose",
                                           "reshape",
                                           "broadcast",
                                           "slice",
                                           "pad",
                                           "concat",
                                           "block_shuffle",
                                           "copy",
                                           "",
                                           "conv",
                                           "conv_backprop_input",
                                           "conv_backprop_filter",
                                           "matmul",
                                           "pool",
                                           "pool_grad",
                                           "lrn",
                                           "lrn_grad",
                                           "reduce",
                                           "arg_reduce",
                                           "softmax",
                                           "scan",
                                           "top_k",
                                           "layer_norm",
                                           "attention",
                                           "gather",
                                           "scatter",
                                           "resize",
                                           "moments",
                                           "batch_norm",
                                           "batch_norm_grad",
                                           "chain",
                                           "quantized_conv"};
  static_assert(std::size(kNames) == std::variant_size_v<Primitive>);
  std::string name = kNames[op.index()];
  if (const auto* program = std::get_if<Elementwise>(&op)) {
    for (const Instruction& step : program->instructions()) {
      name += cat(name.empty() ? "" : "+", info_of(step.op).name);
    }
  } else if (const auto* reduce = std::get_if<Reduce>(&op)) {
    static constexpr const char* kKinds[] = {"", "_sum", "_mean", "_product", "_max", "_min"};
    name += kKinds[static_cast<size_t>(reduce->op)];
  } else if (const auto* pool = std::get_if<Pool>(&op)) {
    name = cat(pool->kind == PoolKind::kMax ? "max_" : "avg_", name);
  }
  return name;
}

std::string epilogue_name(const Primitive& op) {
  Epilogue epilogue;
  if (const auto* conv = std::get_if<Conv>(&op)) epilogue = conv->epilogue;
  if (const auto* matmul = std::get_if<MatMul>(&op)) epilogue = matmul->epilogue;
  if (const auto* conv = std::get_if<QuantizedConv>(&op)) {
    epilogue.has_residual = conv->residual.has_value();
  }
  const bool activates = epilogue.activation != ElementOp::kNone;
  return cat(epilogue.has_bias ? "+bias" : "", epilogue.has_residual ? "+residual" : "",
             activates ? "+" : "", activates ? info_of(epilogue.activation).name : "");
}

Hash hash_of(const Primitive& op) {
  Hash hash = secret_hash();
  hash.add(op.index());
  std::visit(AttributeHasher(hash), op);
  return hash;
}

double flops_of(const Primitive& op, std::span<const TensorDesc> inputs, const TensorDesc& output) {
  const auto count = [](const TensorDesc& desc) { return static_cast<double>(desc.count()); };
  const auto conv_flops = [&](const TensorDesc& y, const TensorDesc& filter) {
    return 2 * count(y) * static_cast<double>(filter.dims.product(0, 3));
  };
  if (std::holds_alternative<Conv>(op) || std::holds_alternative<QuantizedConv>(op)) {
    return conv_flops(output, inputs[1]);
  }
  if (std::holds_alternative<ConvBackpropInput>(op)) return conv_flops(inputs[0], inputs[1]);
  if (std::holds_alternative<ConvBackpropFilter>(op)) return conv_flops(inputs[1], output);
  if (const auto* chain = std::get_if<ConvChain>(&op)) return chain_flops(*chain, inputs);
  if (std::holds_alternative<MatMul>(op)) {
    return 2 * count(output) * static_cast<double>(inputs[0].dims.back());
  }
  if (std::holds_alternative<Attention>(op)) {
    const double scores = count(output) / static_cast<double>(output.dims.back()) *
                          static_cast<double>(inputs[1].dims.back());
    return 2 * scores * static_cast<double>(inputs[0].dims.back() + output.dims.back());
  }
  if (const auto* pool = std::get_if<Pool>(&op)) return count(output) * window_taps(pool->window);
  if (const auto* program = std::get_if<Elementwise>(&op)) return count(output) * program->length;
  if (std::holds_alternative<Reduce>(op)) return count(inputs[0]);
  return 0;
}

bool converts_in_bands(const Primitive& op, const TensorDesc& x) {
  constexpr int64_t kMinImageBytes = int64_t{32} << 20;
  const auto* conv = std::get_if<Conv>(&op);
  if (conv == nullptr || x.bytes() / x.dims[0] < kMinImageBytes || x.is_row_major()) return false;
  // Every row of the output has to read a row of the image.
  const WindowAxis& down = conv->window.height;
  return std::max(down.pad_before, down.pad_after) <= (down.size - 1) * down.dilation;
}

AxisSplit resize_split(const Resize& op, const TensorDesc& input, const TensorDesc& output) {
  // A single pixel does not tell where the two axes lie in memory.
  const AxisMask axes = axis_bit(op.axis) | axis_bit(op.axis + 1);
  const AxisSplit split = split_at(input, axes);
  return split.extent > 1 ? split : split_at(output, axes);
}

void add_region(Copy& copy, CopyRegion region) {
  std::vector<CopyLoop>& loops = region.loops;
  if (std::ranges::any_of(loops, [](const CopyLoop& loop) { return loop.count <= 0; })) return;
  std::erase_if(loops, [](const CopyLoop& loop) { return loop.count == 1; });
  std::ranges::sort(loops, std::greater(), &CopyLoop::target_stride);
  size_t kept = 0;
  for (const CopyLoop loop : loops) {
    const bool merges = kept > 0 &&
                        loops[kept - 1].source_stride == loop.source_stride * loop.count &&
                        loops[kept - 1].target_stride == loop.target_stride * loop.count;
    const int64_t outer_count = merges ? loops[--kept].count : 1;
    loops[kept++] = {outer_count * loop.count, loop.source_stride, loop.target_stride};
  }
  loops.resize(kept);
  copy.regions.push_back(std::move(region));
}

Copy relayout_copy(const TensorDesc& source, const TensorDesc& target) {
  CopyRegion region;
  for (int axis = 0; axis < source.rank(); ++axis) {
    region.loops.push_back({source.dims[axis], source.strides[axis], target.strides[axis]});
  }
  Copy copy;
  add_region(copy, std::move(region));
  return copy;
}

}  // namespace weft
