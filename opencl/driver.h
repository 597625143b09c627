// The OpenCL 1.2 API: owning handles, errors, and what each device can do.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "opencl/calls.h"

namespace weft::opencl {

// A driver's threads do not survive a fork, so a call in the child could hang. There, this fails,
// and handles are abandoned instead of released. The first call says which process is the parent.
void require_unforked();
bool is_forked();

// Throws Code::kOutOfMemory or Code::kDevice, naming the call and the status.
void check(cl_int status, const char* call);

template <class Object, auto& kRelease>
struct Releaser {
  void operator()(Object object) const {
    if (!is_forked()) kRelease(object);
  }
};
template <class Object, auto& kRelease>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, Releaser<Object, kRelease>>;

using ContextHandle = Handle<cl_context, clReleaseContext>;
using QueueHandle = Handle<cl_command_queue, clReleaseCommandQueue>;
using MemoryHandle = Handle<cl_mem, clReleaseMemObject>;
using ProgramHandle = Handle<cl_program, clReleaseProgram>;
using EventHandle = Handle<cl_event, clReleaseEvent>;
using KernelHandle = Handle<cl_kernel, clReleaseKernel>;

// A fixed-size answer of a clGet...Info function.
template <class Value, class Query, class... Subject>
Value query(const char* call, Query function, Subject... subject) {
  Value value{};
  check(function(subject..., sizeof(Value[1]), &value, nullptr), call);
  return value;
}

template <class Query, class... Subject>
std::string query_text(const char* call, Query function, Subject... subject) {
  size_t bytes = 0;
  check(function(subject..., 0, nullptr, &bytes), call);
  std::string text(bytes, '\0');
  if (bytes > 0) check(function(subject..., bytes, text.data(), nullptr), call);
  return text.substr(0, text.find('\0'));
}

struct DeviceFacts {
  cl_device_id id = nullptr;
  std::string name;
  std::string version;   // "OpenCL 1.2"
  std::string identity;  // everything that a built program depends on
  bool is_cpu = false;
  bool is_adreno = false;
  bool has_f16 = false;  // arithmetic; any device can store it
  bool has_f64 = false;
  bool has_i64 = false;
  bool has_fma = false;
  bool has_subnormals = false;  // of floats
  bool has_exact_division = false;
  bool has_fast_local_memory = false;
  bool shares_host_memory = false;
  bool has_subgroups = false;
  bool has_byte_dots = false;  // Khronos's extension, or Arm's
  // The version of OpenCL C that those two need, as "CL2.0".
  std::string extended_standard;
  int compute_units = 1;
  int vector_width = 1;  // of floats
  int max_group = 1;
  int64_t local_bytes = 0;
  int64_t argument_bytes = 0;
  int64_t memory_bytes = 0;
  int64_t max_buffer_bytes = 0;
  int64_t max_image_pixels = 0;  // over a buffer
};

// The devices that have OpenCL 1.2 and a compiler, with CPUs last. Empty if there is no driver.
std::vector<DeviceFacts> find_devices();
DeviceFacts facts_of(cl_device_id device);
// "OpenCL 3.0, gpu, f64, i64", say.
std::string features_of(const DeviceFacts& device);

}  // namespace weft::opencl
