#include "src/cpu/cpu_device.h"

#include "src/core/parts.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <vector>

#include "src/cpu/product/product.h"
#include "src/ir/visit.h"

namespace weft::cpu {

namespace {

// CPU kernels run as they are launched, so there is nothing to wait for.
class HostQueue final : public Queue {
 public:
  void upload(const void* source, Binding target, int64_t bytes) override {
    if (bytes > 0) std::memmove(target.as(), source, static_cast<size_t>(bytes));
  }
  void download(Binding source, void* target, int64_t bytes) override {
    if (bytes > 0) std::memmove(target, source.as(), static_cast<size_t>(bytes));
  }
  void finish() override {}
};

// The work of a batch's item is measured in bytes moved.
constexpr int64_t kPrepareCost = 16 << 10;
constexpr int64_t kGrainCost = 128 << 10;
// An item that costs more than this part of one thread's work would keep the others waiting.
constexpr int64_t kPartsPerThread = 4;

int64_t cost_of(const BatchItem& item) {
  return kPrepareCost + item.spec.inputs[0].bytes() + item.spec.outputs[0].bytes();
}

template <class Op, class... Kinds>
constexpr bool kIsAmong = (std::is_same_v<Op, Kinds> || ...);

// Which part of a trimmed build has the kernel.
template <class Op>
constexpr Part part_with() {
  if (kIsAmong<Op, Copy, Elementwise>) return "f32";
  if (kIsAmong<Op, Conv, ConvChain>) return "conv";
  if (kIsAmong<Op, MatMul>) return "matmul";
  if (kIsAmong<Op, QuantizedConv, ByteTable>) return "bytes";
  if (kIsAmong<Op, Pool>) return "pool";
  if (kIsAmong<Op, Reduce>) return "rows";
  if (kIsAmong<Op, ArgReduce, Softmax>) return "softmax";
  if (kIsAmong<Op, Norm, Rotary>) return "layers";
  if (kIsAmong<Op, Attention, WriteRows, CheckRange>) return "attention";
  if (kIsAmong<Op, Gather>) return "gather";
  if (kIsAmong<Op, Resize>) return "resize";
  if (kIsAmong<Op, Frame>) return "camera";
  if (kIsAmong<Op, Custom>) return "custom";
  if (kIsAmong<Op, Trees>) return "trees";
  if (kIsAmong<Op, Moments, BatchNorm>) return "moments";
  if (kIsAmong<Op, ConvBackpropFilter, PoolGrad, LrnGrad, BatchNormGrad>) return "gradients";
  return "others";
}

}  // namespace

CpuDevice::CpuDevice(std::shared_ptr<Allocator> allocator, const CpuOptions& options)
    : allocator_(std::move(allocator)),
      pool_(options.threads, options.parallel_for, options.has_uneven_cores),
      machine_{choose_target(options.max_simd), pool_, *allocator_} {}

bool CpuDevice::supports(const Primitive& op, const ValueType& x) const {
  if (!is_optional(op) || is_in(op, Family<ByteTable, Frame, CheckRange, WriteRows>())) return true;
  if (const auto* layer = std::get_if<QuantizedConv>(&op)) return !layer->has_factor;
  if (x.dtype != DType::kF32 || std::holds_alternative<DynamicQuantize>(op)) return false;
  const auto* norm = std::get_if<Norm>(&op);
  return norm == nullptr || (x.rank() > 0 && norm->axes == axis_bit(x.rank() - 1));
}

int64_t CpuDevice::band_cache_bytes() const { return 4 * dense::cache_block_bytes(); }

std::unique_ptr<Queue> CpuDevice::create_queue() { return std::make_unique<HostQueue>(); }

KernelPtr CpuDevice::prepare(const KernelSpec& spec) {
  const auto by_primitive = [&](const auto& op) -> KernelPtr {
    if constexpr (requires { cpu::prepare(op, spec, machine_); }) {
      constexpr Part kPart = part_with<std::decay_t<decltype(op)>>();
      require_part(kPart);
      return cpu::prepare(op, spec, machine_);
    }
    return nullptr;
  };
  return visit_kind(by_primitive, spec.op);
}

// A large item gets all the threads. The small ones make one job, which is cut by their cost, and
// in which each is prepared and run by a single thread.
void CpuDevice::run_batch(std::span<const BatchItem> items, Queue& queue) {
  require_part("batches");
  if (pool_.threads() == 1) return Device::run_batch(items, queue);
  int64_t total_cost = 0;
  for (const BatchItem& item : items) total_cost += cost_of(item);
  const int64_t large_cost =
      std::max(total_cost / (pool_.threads() * kPartsPerThread), 2 * kGrainCost);

  struct SmallItem {
    const BatchItem* item;
    int64_t cost_before;
  };
  std::vector<SmallItem> small;
  int64_t small_cost = 0;
  for (const BatchItem& item : items) {
    if (cost_of(item) > large_cost) {
      run_once(item, queue);
    } else {
      small.push_back({&item, small_cost});
      small_cost += cost_of(item);
    }
  }

  CpuDevice single_threaded(allocator_, {.threads = 1, .max_simd = machine_.simd});
  std::atomic<bool> failed = false;
  std::exception_ptr first_error;
  pool_.for_ranges(small_cost, kGrainCost, [&](int64_t begin, int64_t end, int /*slot*/) {
    try {
      auto next = std::ranges::lower_bound(small, begin, {}, &SmallItem::cost_before);
      for (; next != small.end() && next->cost_before < end; ++next) {
        single_threaded.run_once(*next->item, queue);
      }
    } catch (...) {
      if (!failed.exchange(true)) first_error = std::current_exception();
    }
  });
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace weft::cpu
