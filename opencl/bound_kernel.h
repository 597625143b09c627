// A kernel object that remembers its arguments, so that only those that change are set.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opencl/memory.h"

namespace weft::opencl {

// Of an entry point, as source.h describes it.
struct Arguments {
  std::string_view job;
  const Buffer* table;  // in place of the job, unless it is null
  std::string_view offsets;
  std::span<const Buffer* const> buffers;
};

class BoundKernel {
 public:
  BoundKernel(cl_program program, const std::string& name);

  cl_kernel handle() const { return handle_.get(); }
  void bind(const Arguments& arguments);

 private:
  void set_bytes(cl_uint index, std::string_view bytes);
  void set_buffer(cl_uint index, const Buffer* buffer);

  KernelHandle handle_;
  std::string values_[2];
  // A handle will not do: a new buffer may get that of a released one.
  std::vector<uint64_t> serials_;
};

}  // namespace weft::opencl
