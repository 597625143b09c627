#include "opencl/bound_kernel.h"

namespace weft::opencl {
namespace {

constexpr uint64_t kNotSet = UINT64_MAX;

}  // namespace

BoundKernel::BoundKernel(cl_program program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  handle_.reset(clCreateKernel(program, name.c_str(), &status));
  check(status, "clCreateKernel");
}

void BoundKernel::bind(const Arguments& arguments) {
  serials_.resize(2 + arguments.buffers.size(), kNotSet);
  arguments.table != nullptr ? set_buffer(0, arguments.table) : set_bytes(0, arguments.job);
  set_bytes(1, arguments.offsets);
  cl_uint index = 2;
  for (const Buffer* buffer : arguments.buffers) set_buffer(index++, buffer);
}

void BoundKernel::set_bytes(cl_uint index, std::string_view bytes) {
  if (values_[index] == bytes) return;
  values_[index].clear();
  check(clSetKernelArg(handle(), index, bytes.size(), bytes.data()), "clSetKernelArg");
  values_[index] = bytes;
}

void BoundKernel::set_buffer(cl_uint index, const Buffer* buffer) {
  cl_mem memory = handle_of(buffer);
  if (serials_[index] == serial_of(buffer)) return;
  serials_[index] = kNotSet;
  check(clSetKernelArg(handle(), index, sizeof(cl_mem), static_cast<const void*>(&memory)),
        "clSetKernelArg");
  serials_[index] = serial_of(buffer);
}

}  // namespace weft::opencl
