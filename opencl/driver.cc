#include "opencl/driver.h"

#include <algorithm>
#include <mutex>

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft::opencl {
namespace {

constexpr cl_int kNoPlatform = -1001;  // CL_PLATFORM_NOT_FOUND_KHR

const char* meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_OUT_OF_RESOURCES: return "the device is out of resources, or was lost";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of host memory";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "queued work failed";
    case CL_INVALID_CONTEXT:
    case CL_INVALID_COMMAND_QUEUE: return "the device was lost, or a handle is not valid";
    default: return "the driver refused";
  }
}

template <class Value>
Value ask(cl_device_id device, cl_device_info what) {
  return query<Value>("clGetDeviceInfo", clGetDeviceInfo, device, what);
}

std::string ask_text(cl_device_id device, cl_device_info what) {
  return query_text("clGetDeviceInfo", clGetDeviceInfo, device, what);
}

int largest_group(cl_device_id device) {
  std::vector<size_t> sizes(std::max(ask<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 1U));
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof(size_t),
                        sizes.data(), nullptr),
        "clGetDeviceInfo");
  const auto total = ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return static_cast<int>(std::min({sizes[0], total, size_t{1024}}));
}

bool is_usable(cl_device_id device) {
  return ask<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0 &&
         ask_text(device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2";
}

// A broken driver must not hide the others. But a passing lack of memory is an error, since it must
// not change which device has which number.
void add_devices(cl_platform_id platform, std::vector<DeviceFacts>& found) {
  const auto list = [&](cl_uint room, cl_device_id* devices, cl_uint* count) {
    const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, room, devices, count);
    if (status == CL_OUT_OF_HOST_MEMORY) check(status, "clGetDeviceIDs");
    return status == CL_SUCCESS;
  };
  cl_uint count = 0;
  if (!list(0, nullptr, &count) || count == 0) return;
  std::vector<cl_device_id> devices(count);
  if (!list(count, devices.data(), nullptr)) return;
  for (cl_device_id device : devices) {
    try {
      if (is_usable(device)) found.push_back(facts_of(device));
    } catch (const Error& error) {
      if (error.code() == Code::kOutOfMemory) throw;
    }
  }
}

}  // namespace

bool is_forked() {
  static const int64_t parent = process_id();
  return process_id() != parent;
}

void require_unforked() {
  if (is_forked()) fail(Code::kDevice, "opencl: a driver cannot be used in the child of a fork");
}

void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  const bool is_memory =
      status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  fail(is_memory ? Code::kOutOfMemory : Code::kDevice, "opencl: ", meaning_of(status), " (", call,
       " gave ", status, ")");
}

std::vector<DeviceFacts> find_devices() {
  require_unforked();
  // Some drivers start up on the first query, and not safely on two threads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!load_calls()) return {};
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status == kNoPlatform || (status == CL_SUCCESS && count == 0)) return {};
  check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");

  std::vector<DeviceFacts> found;
  for (cl_platform_id platform : platforms) add_devices(platform, found);
  std::ranges::stable_partition(found, [](const DeviceFacts& device) { return !device.is_cpu; });
  return found;
}

DeviceFacts facts_of(cl_device_id device) {
  const std::string version = ask_text(device, CL_DEVICE_VERSION);
  const std::string extensions = ask_text(device, CL_DEVICE_EXTENSIONS);
  const auto has_extension = [&](const char* name) {
    return extensions.find(name) != std::string::npos;
  };
  const auto floats = ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const auto type = ask<cl_device_type>(device, CL_DEVICE_TYPE);

  DeviceFacts facts;
  facts.id = device;
  facts.name = ask_text(device, CL_DEVICE_NAME);
  facts.version = version.substr(0, version.find(' ', sizeof "OpenCL"));
  facts.identity = cat(facts.name, "\n", version, "\n", ask_text(device, CL_DRIVER_VERSION), "\n",
                       query_text("clGetPlatformInfo", clGetPlatformInfo,
                                  ask<cl_platform_id>(device, CL_DEVICE_PLATFORM),
                                  cl_platform_info{CL_PLATFORM_VERSION}));
  facts.is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0 && (type & CL_DEVICE_TYPE_GPU) == 0;
  facts.has_i64 =
      ask_text(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" || has_extension("cles_khr_int64");
  facts.has_f64 = facts.has_i64 && has_extension("cl_khr_fp64");
  facts.has_fma = (floats & CL_FP_FMA) != 0;
  facts.has_subnormals = (floats & CL_FP_DENORM) != 0;
  facts.has_exact_division = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  facts.has_fast_local_memory =
      ask<cl_device_local_mem_type>(device, CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL;
  facts.shares_host_memory = ask<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  facts.is_adreno = cat(facts.name, version).find("Adreno") != std::string::npos;
  // With rounding towards zero, an overflow would give no infinity.
  constexpr cl_device_info kHalfConfig = 0x1033;  // CL_DEVICE_HALF_FP_CONFIG
  facts.has_f16 = has_extension("cl_khr_fp16") &&
                  (ask<cl_device_fp_config>(device, kHalfConfig) & CL_FP_ROUND_TO_NEAREST) != 0;
  facts.has_subgroups = has_extension("cl_intel_subgroups") ||
                        (has_extension("cl_khr_subgroups") && facts.version >= "OpenCL 2");
  facts.has_byte_dots = has_extension("cl_khr_integer_dot_product") ||
                        has_extension("cl_arm_integer_dot_product_int8");
  facts.extended_standard = facts.version >= "OpenCL 3"   ? "CL3.0"
                            : facts.version >= "OpenCL 2" ? "CL2.0"
                                                          : "CL1.2";
  if (ask<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != 0) {
    facts.max_image_pixels =
        static_cast<int64_t>(ask<size_t>(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE));
  }
  facts.compute_units = static_cast<int>(ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  facts.vector_width = static_cast<int>(ask<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
  facts.max_group = largest_group(device);
  facts.local_bytes = static_cast<int64_t>(ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE));
  facts.argument_bytes = static_cast<int64_t>(ask<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE));
  facts.memory_bytes = static_cast<int64_t>(ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE));
  facts.max_buffer_bytes =
      static_cast<int64_t>(ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  return facts;
}

std::string features_of(const DeviceFacts& device) {
  const std::pair<bool, const char*> features[] = {{device.is_cpu, "cpu"},
                                                   {!device.is_cpu, "gpu"},
                                                   {device.has_f16, "f16"},
                                                   {device.has_f64, "f64"},
                                                   {device.has_i64, "i64"},
                                                   {device.has_fma, "fma"},
                                                   {device.has_subnormals, "subnormals"},
                                                   {device.has_exact_division, "exact division"},
                                                   {device.has_fast_local_memory, "local memory"},
                                                   {device.has_subgroups, "subgroups"},
                                                   {device.has_byte_dots, "dot products"},
                                                   {device.max_image_pixels > 0, "images"}};
  std::string text = device.version;
  for (const auto& [is_present, name] : features) {
    if (is_present) text.append(", ").append(name);
  }
  return cat(text, ", work-groups of ", device.max_group, ", buffers of ",
             device.max_buffer_bytes >> 20, " MiB");
}

}  // namespace weft::opencl
