// What a back end provides: memory, queues, and a kernel for each primitive.
//
// A kernel has two steps. Device::prepare chooses the algorithm for fixed shapes and strides, and
// packs constant weights. Kernel::run then allocates nothing. Eager calls take the same two steps.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "src/core/function_ref.h"
#include "src/core/tensor.h"
#include "src/ir/primitive.h"
#include "src/ir/stored_matrix.h"

namespace weft {

// Where an operand's element at index 0 lies during one run.
struct Binding {
  const Buffer* buffer = nullptr;
  int64_t offset_bytes = 0;

  // For host buffers.
  template <class T = std::byte>
  T* as() const {
    return reinterpret_cast<T*>(buffer->host() + offset_bytes);
  }
};

inline Binding binding_of(const Tensor& tensor) {
  return {tensor.buffer.get(), tensor.offset_bytes};
}

// Work on a device, done in order. The context's queue for eager calls is used by several threads
// at once; a session's queue by one at a time.
class Queue {
 public:
  virtual ~Queue() = default;
  // Both are done with the host memory when they return. Like finish, `download` reports errors.
  virtual void upload(const void* source, Binding target, int64_t bytes) = 0;
  virtual void download(Binding source, void* target, int64_t bytes) = 0;
  // Waits for the queued work, and throws the first error that it met.
  virtual void finish() = 0;
  // Waits until the host sees what was written to a buffer from Device::share.
  virtual void reclaim(const Buffer& /*shared*/) {}
};

// The operands of one run. Inputs that the kernel packed are not bound.
struct Launch {
  std::span<const Binding> inputs;
  std::span<const Binding> outputs;
  Binding scratch;  // Kernel::scratch_bytes of them, uninitialised, aligned to 64 if that large
  Queue& queue;
};

// Immutable once prepared: several sessions run one kernel at the same time.
class Kernel {
 public:
  virtual ~Kernel() = default;
  // The caller holds a FloatMode.
  virtual void run(const Launch& launch) const = 0;
  virtual int64_t scratch_bytes() const { return 0; }
  // True if `run` overwrites part of an input that is also its output. It first saves that part in
  // its scratch, from which `undo` puts it back.
  virtual bool overwrites() const { return false; }
  virtual void undo(const Launch& /*launch*/) const {}
  // Which algorithm was chosen, such as "winograd4"; empty if there is only one.
  virtual std::string variant() const { return {}; }
  // How many commands a run queues on an accelerator.
  virtual size_t launches() const { return 0; }
  // True if the work goes to the CPU because the device cannot do it.
  virtual bool is_fallback() const { return false; }
};

using KernelPtr = std::unique_ptr<Kernel>;

// The inputs whose values are known when a kernel is prepared.
class ConstantInputs {
 public:
  virtual ~ConstantInputs() = default;
  virtual bool is_constant(size_t input) const = 0;
  // The input in a form private to the back end. `pack` gets its values as a host tensor, with any
  // strides, and is skipped if another kernel or shape has packed the same constant under the same
  // `format`, which must name everything else that the result depends on. From then on the input is
  // not bound at run time, and its plain form is not kept.
  virtual BufferPtr packed(size_t input, std::string_view format,
                           FunctionRef<BufferPtr(const Tensor&)> pack) = 0;

  // The input as a matrix whose values need not be widened; see `find_stored_matrix`.
  virtual std::optional<StoredMatrix> stored_matrix(size_t /*input*/) const { return {}; }
  // As `packed`, for an input that has one. `pack` gets the values of the matrix's parts.
  virtual BufferPtr packed_matrix(size_t /*input*/, std::string_view /*format*/,
                                  FunctionRef<BufferPtr(std::span<const Tensor>)> /*pack*/) {
    return nullptr;
  }
};

// A primitive with its operands' shapes and strides. It is valid only during the call it is for.
struct KernelSpec {
  const Primitive& op;
  std::span<const TensorDesc> inputs;
  std::span<const TensorDesc> outputs;
  ConstantInputs* constants = nullptr;  // null in eager calls

  bool is_constant(size_t input) const {
    return constants != nullptr && constants->is_constant(input);
  }
};

// One sample's share of a batch op.
struct BatchItem {
  KernelSpec spec;
  std::span<const Binding> inputs;
  std::span<const Binding> outputs;
};

// One of several steps in a row, of which none touches what another writes. But a step may
// `follow` the first: its input 0 is then the whole of that one's result, which no step outside the
// row reads.
struct JoinedStep {
  const Kernel* kernel;
  bool follows;
};
// Does the work of the first `steps` in one launch, and need not store a result that they follow.
// As its inputs it takes the inputs, outputs and scratch of each in turn.
struct Joint {
  KernelPtr kernel;
  size_t steps = 0;
};

// Thread-safe. Kernels, queues and runs must not outlive their device; buffers may.
class Device {
 public:
  virtual ~Device() = default;

  // "cpu" or "opencl:0".
  virtual std::string id() const = 0;
  // True if kernels work on any host buffer. If not, they need buffers from `allocate`.
  virtual bool is_host() const = 0;
  // Uninitialised; `bytes` may be 0. Queued work keeps a released buffer's memory alive.
  virtual BufferPtr allocate(int64_t bytes) = 0;
  // For a result that work on this queue writes first, so its memory may still have work there.
  virtual BufferPtr allocate_for(Queue& /*queue*/, int64_t bytes) { return allocate(bytes); }
  // A buffer over the host's memory, for the length of one run. Null if it should be copied.
  virtual BufferPtr share(std::byte* /*memory*/, int64_t /*bytes*/, bool /*is_written*/) {
    return nullptr;
  }
  virtual int64_t max_buffer_bytes() const { return INT64_MAX; }
  // Is there a kernel for the primitive, with a first input like x? It guards no extent. Where
  // there is none, a pass does not make the primitive, and an op's is decomposed.
  virtual bool supports(const Primitive& op, const ValueType& /*x*/) const {
    return !is_optional(op);
  }
  // True if Conv, MatMul, Pool, Reduce and Resize take f16 for any f32 operand but a bias.
  virtual bool can_store_half() const { return false; }
  // True if it has the extended convolutions of src/ir/primitives/conv.h.
  virtual bool extends_convolutions() const { return false; }
  // The size of the cache in which a ConvChain keeps its intermediates; 0 without such a kernel.
  virtual int64_t band_cache_bytes() const { return 0; }
  virtual std::unique_ptr<Queue> create_queue() = 0;
  // The queue for a context's eager calls, which may be the host's own.
  virtual std::unique_ptr<Queue> create_eager_queue() { return create_queue(); }

  // Null if this device has no kernel for the primitive in these dtypes.
  virtual KernelPtr prepare(const KernelSpec& spec) = 0;

  // True where launches are dear, and `join` is worth asking.
  virtual bool joins_steps() const { return false; }
  // No kernel, or one that covers at least two steps, and all that follow the first.
  virtual Joint join(std::span<const JoinedStep> /*steps*/) { return {}; }

  KernelPtr prepare_or_fail(const KernelSpec& spec);
  // Prepares and runs one eager call.
  void run_once(const BatchItem& item, Queue& queue);
  // Runs independent items, spreading the work by size. They are Copy, Elementwise or Resize.
  virtual void run_batch(std::span<const BatchItem> items, Queue& queue);
};

}  // namespace weft
