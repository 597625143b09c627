// Joins convolutions and pools that do little arithmetic on large images. The device runs such a
// chain band by band, so the images between its links stay in the cache and take no memory.
#include <algorithm>

#include "src/passes/passes.h"

namespace weft {
namespace {

// Each link needs rows of its own in the cache.
constexpr size_t kMaxLinks = 4;
// Per element of an intermediate. Beyond this the time that a chain saves is lost in the noise, and
// a dense convolution has faster algorithms for whole images.
constexpr double kMaxFlopsPerElement = 256;
// An image that overflows the cache by less than this costs no more than the bands would.
constexpr int64_t kFreeSpillBytes = int64_t{512} << 10;

class ChainFinder {
 public:
  ChainFinder(Graph& graph, int64_t cache_bytes)
      : graph_(graph), cache_bytes_(cache_bytes), users_(count_users(graph)) {}

  void run() {
    // By node: the chain that ends with it.
    std::vector<std::vector<size_t>> chains(graph_.nodes.size());
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      if (!can_be_link(node)) continue;
      const int32_t producer = graph_.values[node.inputs[0]].producer;
      if (producer >= 0 && continues(chains[producer], node)) chains[index].swap(chains[producer]);
      chains[index].push_back(index);
    }
    for (const std::vector<size_t>& chain : chains) {
      if (chain.size() > 1) graph_.nodes[chain.back()] = join(chain);
    }
    remove_dead_nodes(graph_);
  }

 private:
  TensorDesc desc(ValueId id) const { return graph_.values[id].type.row_major(); }

  // Every band reads all the weights, and each row of output has rows of input.
  bool can_be_link(const Node& node) const {
    const auto* conv = std::get_if<Conv>(&node.op);
    const auto* pool = std::get_if<Pool>(&node.op);
    if ((!conv && !pool) || desc(node.outputs[0]).dtype != DType::kF32) return false;
    if (conv && (conv->prologue || conv->epilogue.activation == ElementOp::kPrelu)) return false;
    if (conv && (!graph_.values[node.inputs[1]].constant ||
                 desc(node.inputs[1]).bytes() > cache_bytes_ / 8)) {
      return false;
    }
    constexpr int64_t kMaxReach = 8;
    const WindowAxis& rows = conv ? conv->window.height : pool->window.height;
    const int64_t reach = (rows.size - 1) * rows.dilation;
    return reach <= kMaxReach && rows.stride <= kMaxReach && rows.pad_before <= reach &&
           rows.pad_after <= reach;
  }

  double flops(const Node& node) const {
    std::vector<TensorDesc> inputs;
    for (const ValueId id : node.inputs) inputs.push_back(desc(id));
    return flops_of(node.op, inputs, desc(node.outputs[0]));
  }

  bool continues(const std::vector<size_t>& chain, const Node& node) const {
    constexpr int64_t kMinRows = 8;
    if (chain.empty() || chain.size() == kMaxLinks) return false;
    const TensorDesc between = desc(node.inputs[0]);
    if (users_[node.inputs[0]] != 1 || std::ranges::count(node.inputs, node.inputs[0]) != 1) {
      return false;
    }
    const int64_t tolerated_bytes = cache_bytes_ + std::min(cache_bytes_, kFreeSpillBytes);
    if (between.bytes() <= tolerated_bytes || between.dims[1] < kMinRows) return false;
    // A chain is best cut where its images are smallest.
    if (chain.size() > 1 && desc(node.outputs[0]).count() > between.count()) return false;
    return std::max(flops(graph_.nodes[chain.back()]), flops(node)) <=
           kMaxFlopsPerElement * static_cast<double>(between.count());
  }

  Node join(const std::vector<size_t>& chain) const {
    const Node& first = graph_.nodes[chain.front()];
    ConvChain op;
    std::vector<ValueId> inputs = {first.inputs[0]};
    for (const size_t index : chain) {
      const Node& node = graph_.nodes[index];
      ConvChain::Link& link = op.links.emplace_back();
      if (const auto* conv = std::get_if<Conv>(&node.op)) link.op = *conv;
      if (const auto* pool = std::get_if<Pool>(&node.op)) link.op = *pool;
      link.output = desc(node.outputs[0]).dims;
      inputs.insert(inputs.end(), node.inputs.begin() + 1, node.inputs.end());
    }
    return {std::move(op), std::move(inputs), graph_.nodes[chain.back()].outputs, first.label};
  }

  Graph& graph_;
  const int64_t cache_bytes_;
  const std::vector<int> users_;
};

}  // namespace

void fuse_chains(Graph& graph, int64_t cache_bytes) { ChainFinder(graph, cache_bytes).run(); }

}  // namespace weft
