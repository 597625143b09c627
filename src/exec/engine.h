// Where work runs, and how tensors get there and back.
#pragma once

#include <atomic>
#include <span>

#include "src/ir/device.h"

namespace weft {

// A device with a queue, and the CPU beside it. On a CPU context both pairs are the same.
struct Engine {
  Device& device;
  Queue& queue;
  Device& host;
  Queue& host_queue;
  std::atomic<uint64_t>* conversions = nullptr;  // counts the layout conversions of eager calls
  const std::atomic<bool>* cancelled = nullptr;  // of the session that the work is for

  Engine on_host() const { return {host, host_queue, host, host_queue, nullptr, cancelled}; }
  void throw_if_cancelled() const;
  // Can the device's kernels use this tensor where it is?
  bool reaches(const Tensor& tensor) const { return tensor.buffer->on_host() == device.is_host(); }
};

// Uninitialised, for a dense description.
Tensor allocate_tensor(Device& device, const TensorDesc& desc);

// The bytes from a tensor's lowest element to its highest, relative to its index 0.
struct ByteRange {
  int64_t first = 0;
  int64_t count = 0;
};
ByteRange byte_range(const TensorDesc& desc);

// Copies the whole byte range between tensors with equal strides, one of which is on the host.
void copy_bytes(const Engine& engine, const Tensor& source, const Tensor& target);
// Both keep the strides, and copy nothing if the tensor is there already.
Tensor to_device(const Engine& engine, const Tensor& tensor);
Tensor to_host(const Engine& engine, const Tensor& tensor);

// Copies values between tensors of one dtype and shape, in any layouts. Either may be on the host,
// but a target on a device must be dense. Between equal dense layouts, with at least one tensor on
// the host, it allocates nothing.
void copy_tensor(const Engine& engine, const Tensor& source, const Tensor& target);
// A new tensor on the engine's device with the source's values in the dense layout `desc`.
Tensor copy_as(const Engine& engine, const Tensor& source, const TensorDesc& desc);
// The tensor itself if it is row-major on the host, and otherwise such a copy.
Tensor row_major_on_host(const Engine& engine, const Tensor& tensor);

// Prepares and runs one kernel on tensors that the device reaches.
void run_primitive(const Engine& engine, const Primitive& op, std::span<const Tensor> inputs,
                   std::span<const Tensor> outputs);

}  // namespace weft
