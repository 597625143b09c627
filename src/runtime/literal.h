// Tensors as arrays of values: making, reading, writing and comparing them, for any rank, layout
// and device. `op` starts the message of an error.
#pragma once

#include "src/exec/engine.h"

namespace weft {

// A dense description in the given layout; an empty `minor_to_major` means row-major.
TensorDesc describe_layout(const char* op, DType dtype, const Dims& dims,
                           const Dims& minor_to_major);
// The same for caller memory of `bytes` bytes; empty `byte_strides` mean row-major.
TensorDesc describe_memory(const char* op, DType dtype, const Dims& dims, const Dims& byte_strides,
                           const void* data, size_t bytes);
// False if no two indices can share an address.
bool may_alias_itself(const TensorDesc& desc);
Dims minor_to_major_of(const TensorDesc& desc);

// `data` is in row-major order, and must have exactly the tensor's size. Null data makes zeros.
Tensor make_tensor(const char* op, const Engine& engine, const TensorDesc& desc, const void* data,
                   size_t bytes);
void read_tensor(const char* op, const Engine& engine, const Tensor& tensor, void* data,
                 size_t bytes);
void write_tensor(const char* op, const Engine& engine, const Tensor& tensor, const void* data,
                  size_t bytes);

// A rank-0 view of one element.
Tensor element_at(const char* op, const Tensor& tensor, const Dims& index, DType dtype);

// By dtype, shape and bits, whatever the layouts.
bool tensors_equal(const Engine& engine, const Tensor& a, const Tensor& b);
uint64_t hash_tensor(const Engine& engine, const Tensor& tensor);

}  // namespace weft
