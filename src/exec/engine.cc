#include "src/exec/engine.h"

#include "src/core/error.h"
#include "src/core/small_vector.h"

namespace weft {
namespace {

// A tensor with the same strides in fresh memory that just covers its elements.
Tensor allocate_like(Device& device, const TensorDesc& desc) {
  const ByteRange range = byte_range(desc);
  return {desc, device.allocate(range.count), -range.first};
}

}  // namespace

void Engine::throw_if_cancelled() const {
  if (cancelled == nullptr || !cancelled->load(std::memory_order_relaxed)) return;
  fail(Code::kCancelled, "the run was cancelled");
}

void copy_bytes(const Engine& engine, const Tensor& source, const Tensor& target) {
  const auto [first, count] = byte_range(source.desc);
  if (count == 0) return;
  if (source.buffer->on_host()) {
    Queue& queue = target.buffer->on_host() ? engine.host_queue : engine.queue;
    queue.upload(source.data() + first, {target.buffer.get(), target.offset_bytes + first}, count);
  } else {
    engine.queue.download({source.buffer.get(), source.offset_bytes + first}, target.data() + first,
                          count);
  }
}

Tensor allocate_tensor(Device& device, const TensorDesc& desc) {
  return {desc, device.allocate(desc.bytes()), 0};
}

ByteRange byte_range(const TensorDesc& desc) {
  if (desc.count() == 0) return {};
  const int64_t size = size_of(desc.dtype);
  return {desc.min_offset() * size, (desc.max_offset() - desc.min_offset() + 1) * size};
}

Tensor to_device(const Engine& engine, const Tensor& tensor) {
  if (engine.reaches(tensor)) return tensor;
  Tensor copy = allocate_like(engine.device, tensor.desc);
  copy_bytes(engine, tensor, copy);
  return copy;
}

Tensor to_host(const Engine& engine, const Tensor& tensor) {
  if (tensor.buffer->on_host()) return tensor;
  Tensor copy = allocate_like(engine.host, tensor.desc);
  copy_bytes(engine, tensor, copy);
  return copy;
}

void copy_tensor(const Engine& engine, const Tensor& source, const Tensor& target) {
  if (source.count() == 0) return;
  const bool source_on_host = source.buffer->on_host();
  const bool target_on_host = target.buffer->on_host();
  const bool same_layout = source.desc.same_strides(target.desc) && target.desc.is_dense();
  if (same_layout && (source_on_host || target_on_host)) return copy_bytes(engine, source, target);
  if (source_on_host && !target_on_host) {
    return copy_bytes(engine, copy_as(engine.on_host(), source, target.desc), target);
  }
  const Tensor near = target_on_host ? to_host(engine, source) : source;
  run_primitive(target_on_host ? engine.on_host() : engine, relayout_copy(near.desc, target.desc),
                {&near, 1}, {&target, 1});
}

Tensor copy_as(const Engine& engine, const Tensor& source, const TensorDesc& desc) {
  Tensor copy = allocate_tensor(engine.device, desc);
  copy_tensor(engine, source, copy);
  return copy;
}

Tensor row_major_on_host(const Engine& engine, const Tensor& tensor) {
  if (tensor.desc.is_row_major()) return to_host(engine, tensor);
  Tensor copy = allocate_tensor(engine.host, tensor.desc.dense());
  copy_tensor(engine, tensor, copy);
  return copy;
}

void run_primitive(const Engine& engine, const Primitive& op, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs) {
  SmallVector<TensorDesc, 6> descs(inputs.size() + outputs.size());
  SmallVector<Binding, 6> bindings(inputs.size() + outputs.size());
  for (const std::span<const Tensor> operands : {inputs, outputs}) {
    for (const Tensor& operand : operands) {
      descs.emplace_back(operand.desc);
      bindings.emplace_back(binding_of(operand));
    }
  }
  const std::span<const TensorDesc> all_descs = descs;
  const std::span<const Binding> all_bindings = bindings;
  const size_t split = inputs.size();
  const KernelSpec spec{op, all_descs.first(split), all_descs.subspan(split)};
  engine.device.run_once({spec, all_bindings.first(split), all_bindings.subspan(split)},
                         engine.queue);
}

}  // namespace weft
