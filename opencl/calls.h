// The OpenCL functions that weft calls. Within this namespace each name is a pointer, so that a
// program starts on a machine that has no OpenCL.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// clang-format off
#define WEFT_OPENCL_CALLS(CALL)                                                                   \
  CALL(clBuildProgram) CALL(clCreateBuffer) CALL(clCreateCommandQueue) CALL(clCreateContext)      \
  CALL(clCreateKernel) CALL(clCreateProgramWithBinary) CALL(clCreateProgramWithSource)            \
  CALL(clEnqueueMapBuffer) CALL(clEnqueueMarkerWithWaitList) CALL(clEnqueueNDRangeKernel)         \
  CALL(clEnqueueReadBuffer) CALL(clEnqueueUnmapMemObject) CALL(clEnqueueWriteBuffer)              \
  CALL(clFinish) CALL(clFlush) CALL(clGetCommandQueueInfo) CALL(clGetDeviceIDs)                   \
  CALL(clGetDeviceInfo) CALL(clGetKernelWorkGroupInfo) CALL(clGetMemObjectInfo)                   \
  CALL(clGetPlatformIDs) CALL(clGetPlatformInfo) CALL(clGetProgramBuildInfo)                      \
  CALL(clGetProgramInfo) CALL(clReleaseCommandQueue) CALL(clReleaseContext) CALL(clReleaseEvent)  \
  CALL(clReleaseKernel) CALL(clReleaseMemObject) CALL(clReleaseProgram)                           \
  CALL(clRetainCommandQueue) CALL(clRetainContext) CALL(clRetainMemObject) CALL(clSetKernelArg)   \
  CALL(clWaitForEvents) CALL(clCreateImage)
// clang-format on

namespace weft::opencl {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEFT_DECLARE_CALL(name) inline decltype(&::name) name = nullptr;
WEFT_OPENCL_CALLS(WEFT_DECLARE_CALL)
#undef WEFT_DECLARE_CALL

// Sets them all, once. False if the machine has no OpenCL 1.2 loader. For one thread at a time.
bool load_calls();

}  // namespace weft::opencl
