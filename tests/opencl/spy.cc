#include "tests/opencl/spy.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace {

using weft_test::Spy;

Spy unobserved;
Spy* spy = &unobserved;

// Without a spy nothing is written, so any number of threads may call the driver.
void note(int Spy::* counter, int change) {
  if (spy != &unobserved) spy->*counter += change;
}

template <class Function, class... Arguments>
auto in_driver(Function function, Arguments... arguments) {
  note(&Spy::calls_in_progress, 1);
  const auto result = function(arguments...);
  note(&Spy::calls_in_progress, -1);
  return result;
}

template <class Function, class... Arguments>
cl_int call(Function function, Arguments... arguments) {
  const cl_int status = spy->next_status();
  return status != CL_SUCCESS ? status : in_driver(function, arguments...);
}

template <class Function, class... Arguments>
auto create(Function function, cl_int* status, Arguments... arguments) {
  *status = spy->next_status();
  const auto object = *status != CL_SUCCESS ? nullptr : in_driver(function, arguments..., status);
  if (object != nullptr) note(&Spy::references, 1);
  return object;
}

cl_int answer(const void* value, size_t bytes, void* target, size_t* target_bytes) {
  if (target != nullptr) std::memcpy(target, value, bytes);
  if (target_bytes != nullptr) *target_bytes = bytes;
  return CL_SUCCESS;
}

}  // namespace

weft_test::Spy::Spy() { spy = this; }
weft_test::Spy::~Spy() { spy = &unobserved; }

namespace {

// Gives the function that it replaces.
template <class Function>
Function* stand_in(Function*& call, Function* replacement) {
  weft::opencl::load_calls();
  return std::exchange(call, replacement);
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define SPY_ON(result, name)                                         \
  decltype(name) spy_##name;                                         \
  const auto real_##name = stand_in(weft::opencl::name, spy_##name); \
  result spy_##name

#define SPY_ON_RETAIN(name, Object)                      \
  SPY_ON(cl_int, name)(Object object) {                  \
    const cl_int status = call(real_##name, object);     \
    if (status == CL_SUCCESS) note(&Spy::references, 1); \
    return status;                                       \
  }

#define SPY_ON_RELEASE(name, Object)       \
  SPY_ON(cl_int, name)(Object object) {    \
    note(&Spy::references, -1);            \
    return in_driver(real_##name, object); \
  }

#define SPY_ON_QUERY(name, Object)                                                             \
  SPY_ON(cl_int, name)(Object object, cl_uint what, size_t room, void* value, size_t* bytes) { \
    return call(real_##name, object, what, room, value, bytes);                                \
  }

SPY_ON_RETAIN(clRetainContext, cl_context)
SPY_ON_RETAIN(clRetainCommandQueue, cl_command_queue)
SPY_ON_RETAIN(clRetainMemObject, cl_mem)
SPY_ON_RELEASE(clReleaseContext, cl_context)
SPY_ON_RELEASE(clReleaseCommandQueue, cl_command_queue)
SPY_ON_RELEASE(clReleaseMemObject, cl_mem)
SPY_ON_RELEASE(clReleaseProgram, cl_program)
SPY_ON_RELEASE(clReleaseEvent, cl_event)
SPY_ON_RELEASE(clReleaseKernel, cl_kernel)
SPY_ON_QUERY(clGetCommandQueueInfo, cl_command_queue)
SPY_ON_QUERY(clGetMemObjectInfo, cl_mem)
SPY_ON_QUERY(clGetPlatformInfo, cl_platform_id)
SPY_ON_QUERY(clGetProgramInfo, cl_program)

SPY_ON(cl_int, clGetPlatformIDs)(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  if (!spy->has_broken_twin) return call(real_clGetPlatformIDs, room, platforms, count);
  if (count != nullptr) *count = 2;
  if (room == 0) return CL_SUCCESS;
  platforms[0] = nullptr;
  return call(real_clGetPlatformIDs, 1, platforms + 1, nullptr);
}

SPY_ON(cl_int, clGetDeviceIDs)
(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* devices,
 cl_uint* count) {
  if (platform != nullptr) return call(real_clGetDeviceIDs, platform, type, room, devices, count);
  // The broken twin has one device, which answers no question.
  if (count != nullptr) *count = 1;
  if (room > 0) devices[0] = nullptr;
  return CL_SUCCESS;
}

SPY_ON(cl_int, clGetProgramBuildInfo)
(cl_program program, cl_device_id device, cl_uint what, size_t room, void* value, size_t* bytes) {
  return call(real_clGetProgramBuildInfo, program, device, what, room, value, bytes);
}

SPY_ON(cl_int, clSetKernelArg)(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
  note(&Spy::arguments, 1);
  return call(real_clSetKernelArg, kernel, index, bytes, value);
}

SPY_ON(cl_int, clFlush)(cl_command_queue queue) { return call(real_clFlush, queue); }

SPY_ON(cl_context, clCreateContext)
(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
 void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
  return create(real_clCreateContext, status, properties, count, devices, notify, data);
}

SPY_ON(cl_command_queue, clCreateCommandQueue)
(cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int* status) {
  return create(real_clCreateCommandQueue, status, context, device, properties);
}

SPY_ON(cl_mem, clCreateBuffer)
(cl_context context, cl_mem_flags flags, size_t bytes, void* contents, cl_int* status) {
  note(&Spy::buffers, 1);
  return create(real_clCreateBuffer, status, context, flags, bytes, contents);
}

SPY_ON(cl_mem, clCreateImage)
(cl_context context, cl_mem_flags flags, const cl_image_format* format, const cl_image_desc* layout,
 void* contents, cl_int* status) {
  return create(real_clCreateImage, status, context, flags, format, layout, contents);
}

SPY_ON(cl_program, clCreateProgramWithSource)
(cl_context context, cl_uint /*count*/, const char** texts, const size_t* lengths, cl_int* status) {
  note(&Spy::builds, 1);
  std::string text = texts[0] + spy->spoiler;
  const size_t at = spy->misread.empty() ? std::string::npos : text.find(spy->misread);
  if (at != std::string::npos) text.replace(at, spy->misread.size(), spy->misread_as);
  const char* characters = text.c_str();
  return create(real_clCreateProgramWithSource, status, context, 1, &characters, lengths);
}

SPY_ON(cl_program, clCreateProgramWithBinary)
(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* sizes,
 const unsigned char** binaries, cl_int* statuses, cl_int* status) {
  *status = CL_INVALID_BINARY;
  if (spy->rejects_binaries) return nullptr;
  return create(real_clCreateProgramWithBinary, status, context, count, devices, sizes, binaries,
                statuses);
}

SPY_ON(cl_int, clBuildProgram)
(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
 void (*notify)(cl_program, void*), void* data) {
  return call(real_clBuildProgram, program, count, devices, options, notify, data);
}

SPY_ON(cl_kernel, clCreateKernel)(cl_program program, const char* name, cl_int* status) {
  return create(real_clCreateKernel, status, program, name);
}

SPY_ON(cl_int, clEnqueueNDRangeKernel)
(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offsets, const size_t* items,
 const size_t* group, cl_uint count, const cl_event* events, cl_event* event) {
  note(&Spy::launches, 1);
  if (spy->drops_launches) return CL_SUCCESS;
  if (spy != &unobserved) spy->largest_group = std::max(spy->largest_group, group[0]);
  return call(real_clEnqueueNDRangeKernel, queue, kernel, rank, offsets, items, group, count,
              events, event);
}

SPY_ON(cl_int, clEnqueueReadBuffer)
(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t bytes, void* target,
 cl_uint count, const cl_event* events, cl_event* event) {
  note(&Spy::transfers, 1);
  return call(real_clEnqueueReadBuffer, queue, memory, blocks, offset, bytes, target, count, events,
              event);
}

SPY_ON(cl_int, clEnqueueWriteBuffer)
(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t bytes,
 const void* source, cl_uint count, const cl_event* events, cl_event* event) {
  note(&Spy::transfers, 1);
  return call(real_clEnqueueWriteBuffer, queue, memory, blocks, offset, bytes, source, count,
              events, event);
}

SPY_ON(void*, clEnqueueMapBuffer)
(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t offset,
 size_t bytes, cl_uint count, const cl_event* events, cl_event* event, cl_int* status) {
  *status = spy->next_status();
  if (*status != CL_SUCCESS) return nullptr;
  return in_driver(real_clEnqueueMapBuffer, queue, memory, blocks, flags, offset, bytes, count,
                   events, event, status);
}

SPY_ON(cl_int, clEnqueueUnmapMemObject)
(cl_command_queue queue, cl_mem memory, void* mapped, cl_uint count, const cl_event* events,
 cl_event* event) {
  return call(real_clEnqueueUnmapMemObject, queue, memory, mapped, count, events, event);
}

SPY_ON(cl_int, clEnqueueMarkerWithWaitList)
(cl_command_queue queue, cl_uint count, const cl_event* events, cl_event* event) {
  const cl_int status = call(real_clEnqueueMarkerWithWaitList, queue, count, events, event);
  if (status == CL_SUCCESS) note(&Spy::references, 1);
  return status;
}

SPY_ON(cl_int, clWaitForEvents)(cl_uint count, const cl_event* events) {
  return call(real_clWaitForEvents, count, events);
}

// The real device is still there, and must not be left at work.
SPY_ON(cl_int, clFinish)(cl_command_queue queue) {
  const cl_int status = in_driver(real_clFinish, queue);
  return status != CL_SUCCESS ? status : spy->next_status();
}

SPY_ON(cl_int, clGetDeviceInfo)
(cl_device_id device, cl_device_info what, size_t room, void* value, size_t* bytes) {
  const std::string& version = spy->driver_version;
  const cl_bool yes = CL_TRUE;
  const cl_device_type gpu = CL_DEVICE_TYPE_GPU;
  const cl_device_local_mem_type local = CL_LOCAL;
  if (what == CL_DRIVER_VERSION && !version.empty()) {
    return answer(version.c_str(), version.size() + 1, value, bytes);
  }
  if (what == CL_DEVICE_HOST_UNIFIED_MEMORY) return answer(&yes, sizeof yes, value, bytes);
  if (what == CL_DEVICE_EXTENSIONS && spy->hides_f64) return answer("", 1, value, bytes);
  if (what == CL_DEVICE_TYPE && spy->poses_as_gpu) return answer(&gpu, sizeof gpu, value, bytes);
  if (what == CL_DEVICE_LOCAL_MEM_TYPE && spy->poses_as_gpu) {
    return answer(&local, sizeof local, value, bytes);
  }
  return call(real_clGetDeviceInfo, device, what, room, value, bytes);
}

SPY_ON(cl_int, clGetKernelWorkGroupInfo)
(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info what, size_t room, void* value,
 size_t* bytes) {
  if (what == CL_KERNEL_WORK_GROUP_SIZE && spy->kernel_group_limit != SIZE_MAX) {
    return answer(&spy->kernel_group_limit, sizeof(size_t), value, bytes);
  }
  return call(real_clGetKernelWorkGroupInfo, kernel, device, what, room, value, bytes);
}
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

}  // namespace
