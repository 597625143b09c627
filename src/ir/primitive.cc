#include "src/ir/primitive.h"

#include <algorithm>
#include <iterator>

#include "src/core/error.h"

namespace weft {
namespace {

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
                                           "quantized_conv",
                                           "sizes",
                                           "iota"};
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

void for_each_extent(Primitive& op, FunctionRef<void(Extent&)> visit) {
  const auto visit_all = [&](std::span<Extent> extents) { std::ranges::for_each(extents, visit); };
  if (auto* sizes = std::get_if<Sizes>(&op)) visit_all(sizes->values);
  if (auto* slice = std::get_if<Slice>(&op)) visit_all(slice->starts);
  if (auto* pad = std::get_if<Pad>(&op)) {
    visit_all(pad->before);
    visit_all(pad->after);
  }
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
