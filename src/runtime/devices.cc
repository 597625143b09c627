#include "src/runtime/devices.h"

#include "src/core/error.h"
#include "src/os/cores.h"
#include "src/os/system.h"

#if WEFT_HAS_OPENCL
#include "opencl/device.h"
#include "src/runtime/fallback_device.h"
#endif

namespace weft {
namespace {

DeviceInfo cpu_info() {
  std::string targets;
  for (const cpu::Simd simd : cpu::runnable_targets()) {
    targets += cat(targets.empty() ? "" : ", ", name_of(simd));
  }
  return {"cpu", cpu_name(), targets, Cores().default_threads(), usable_memory_bytes()};
}

}  // namespace

#if WEFT_HAS_OPENCL

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = {cpu_info()};
  for (const opencl::DeviceFacts& facts : opencl::find_devices()) {
    devices.push_back({cat("opencl:", devices.size() - 1), facts.name, features_of(facts),
                       facts.compute_units, facts.memory_bytes});
  }
  return devices;
}

std::unique_ptr<Device> create_accelerator(const ContextOptions& options, cpu::CpuDevice& cpu) {
  opencl::DeviceOptions chosen =
      opencl::choose_device(options.device, static_cast<cl_command_queue>(options.opencl_queue));
  chosen.cache_folder = options.cache_folder;
  chosen.log = options.log;
  if (options.memory_limit_bytes > 0 || chosen.facts.shares_host_memory) {
    chosen.memory_limit_bytes = cpu.machine().allocator.limit_bytes();
  }
  return std::make_unique<FallbackDevice>(std::make_unique<opencl::OpenClDevice>(std::move(chosen)),
                                          cpu);
}

#else

std::vector<DeviceInfo> list_devices() { return {cpu_info()}; }

std::unique_ptr<Device> create_accelerator(const ContextOptions& options, cpu::CpuDevice& /*cpu*/) {
  if (options.device == "opencl" || options.device.starts_with("opencl:")) {
    fail(Code::kUnsupported, "device ", Quoted{options.device},
         ": this build has no OpenCL (-Dopencl=disabled)");
  }
  invalid("device ", Quoted{options.device}, " is unknown; use cpu, opencl or opencl:N");
}

#endif

}  // namespace weft
