#include "src/runtime/literal.h"

#include <algorithm>
#include <cstring>

#include "src/core/error.h"

namespace weft {
namespace {

void check_size(const char* op, const TensorDesc& desc, const void* data, size_t bytes) {
  if (bytes != static_cast<uint64_t>(desc.bytes())) {
    invalid(op, ": ", desc, " has ", desc.count(), " values in ", desc.bytes(), " bytes, but ",
            bytes, " bytes were given");
  }
  if (data == nullptr && bytes > 0) invalid(op, ": data is NULL");
}

bool is_aligned(const void* data, DType dtype) {
  return reinterpret_cast<uintptr_t>(data) % static_cast<uintptr_t>(size_of(dtype)) == 0;
}

Tensor borrow(const TensorDesc& desc, const void* data) {
  return {desc.dense(), std::make_shared<BorrowedBuffer>(const_cast<void*>(data), desc.bytes()), 0};
}

}  // namespace

TensorDesc describe_layout(const char* op, DType dtype, const Dims& dims,
                           const Dims& minor_to_major) {
  const TensorDesc desc = TensorDesc::row_major(dtype, dims, op);
  if (minor_to_major.empty()) return desc;
  if (!is_permutation(minor_to_major, dims.size())) {
    invalid(op, ": the layout ", minor_to_major, " is no permutation of the axes of ", dims);
  }
  Dims order = minor_to_major;
  std::ranges::reverse(order);
  return desc.dense(order);
}

TensorDesc describe_memory(const char* op, DType dtype, const Dims& dims, const Dims& byte_strides,
                           const void* data, size_t bytes) {
  TensorDesc desc = TensorDesc::row_major(dtype, dims, op);
  const int64_t size = size_of(dtype);
  int64_t needed = byte_strides.empty() ? desc.bytes() : size;
  for (int axis = 0; axis < byte_strides.size(); ++axis) {
    if (byte_strides[axis] < 0 || byte_strides[axis] % size != 0) {
      invalid(op, ": byte_strides ", byte_strides, " must be non-negative multiples of ", size);
    }
    if (dims[axis] <= 1) continue;
    desc.strides[axis] = byte_strides[axis] / size;
    needed = checked_add(needed, checked_mul(dims[axis] - 1, byte_strides[axis], op), op);
  }
  if (desc.count() == 0) return desc.dense();
  if (data == nullptr) invalid(op, ": data is NULL");
  if (!is_aligned(data, dtype))
    invalid(op, ": data is not aligned to the ", size, " bytes of ", dtype);
  if (bytes < static_cast<uint64_t>(needed) || bytes > PTRDIFF_MAX) {
    invalid(op, ": ", desc, " needs ", needed, " bytes, but ", bytes, " were given");
  }
  return desc;
}

bool may_alias_itself(const TensorDesc& desc) {
  int64_t reach = 0;
  for (const int64_t axis : minor_to_major_of(desc)) {
    if (desc.dims[axis] <= 1) continue;
    if (desc.strides[axis] <= reach) return true;
    reach += (desc.dims[axis] - 1) * desc.strides[axis];
  }
  return false;
}

Dims minor_to_major_of(const TensorDesc& desc) {
  Dims axes = desc.order();
  std::ranges::reverse(axes);
  // A tensor that was created in a layout has strides that place its axes of extent 1 as well.
  Dims exact = axes;
  std::ranges::sort(exact, {}, [&](int64_t axis) {
    return std::tuple(desc.strides[axis], desc.dims[axis] > 1, -axis);
  });
  if (describe_layout("layout", desc.dtype, desc.dims, exact).strides == desc.strides) return exact;
  return axes;
}

Tensor make_tensor(const char* op, const Engine& engine, const TensorDesc& desc, const void* data,
                   size_t bytes) {
  if (data == nullptr && bytes == 0) {
    const Tensor zeros = allocate_tensor(engine.host, desc);
    std::memset(zeros.data(), 0, static_cast<size_t>(desc.bytes()));
    return to_device(engine, zeros);
  }
  check_size(op, desc, data, bytes);
  Tensor tensor = allocate_tensor(engine.device, desc);
  write_tensor(op, engine, tensor, data, bytes);
  return tensor;
}

// Copied memory may have any alignment, which only a plain transfer can take.

void read_tensor(const char* op, const Engine& engine, const Tensor& tensor, void* data,
                 size_t bytes) {
  check_size(op, tensor.desc, data, bytes);
  if (bytes == 0) return;
  if (!tensor.desc.is_row_major() && is_aligned(data, tensor.dtype())) {
    return copy_tensor(engine, tensor, borrow(tensor.desc, data));
  }
  const Tensor source = tensor.desc.is_row_major() ? tensor : row_major_on_host(engine, tensor);
  Queue& queue = source.buffer->on_host() ? engine.host_queue : engine.queue;
  queue.download(binding_of(source), data, source.desc.bytes());
}

void write_tensor(const char* op, const Engine& engine, const Tensor& tensor, const void* data,
                  size_t bytes) {
  check_size(op, tensor.desc, data, bytes);
  if (bytes == 0) return;
  if (tensor.desc.is_row_major()) {
    Queue& queue = tensor.buffer->on_host() ? engine.host_queue : engine.queue;
    return queue.upload(data, binding_of(tensor), tensor.desc.bytes());
  }
  // Through a copy, since `data` may be the tensor's own memory.
  copy_tensor(engine, make_tensor(op, engine.on_host(), tensor.desc.dense(), data, bytes), tensor);
}

Tensor element_at(const char* op, const Tensor& tensor, const Dims& index, DType dtype) {
  if (dtype != tensor.dtype())
    invalid(op, ": the value is ", dtype, ", but the tensor ", tensor.desc);
  bool inside = index.size() == tensor.rank();
  for (int axis = 0; inside && axis < index.size(); ++axis) {
    inside = index[axis] >= 0 && index[axis] < tensor.dims()[axis];
  }
  if (!inside) invalid(op, ": index ", index, " is out of range for shape ", tensor.dims());
  const int64_t offset_bytes = tensor.desc.offset_of(index) * size_of(dtype);
  return {{dtype, {}, {}}, tensor.buffer, tensor.offset_bytes + offset_bytes};
}

bool tensors_equal(const Engine& engine, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.dims() != b.dims()) return false;
  return a.count() == 0 ||
         std::memcmp(row_major_on_host(engine, a).data(), row_major_on_host(engine, b).data(),
                     static_cast<size_t>(a.desc.bytes())) == 0;
}

uint64_t hash_tensor(const Engine& engine, const Tensor& tensor) {
  const Tensor host = row_major_on_host(engine, tensor);
  Hash hash = Hash().add(static_cast<uint64_t>(host.dtype())).add(host.dims());
  return hash.add_bytes(host.data(), static_cast<size_t>(host.desc.bytes())).high;
}

}  // namespace weft
