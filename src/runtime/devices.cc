#include "src/runtime/devices.h"

#include "src/core/error.h"
#include "src/core/system.h"

namespace weft {
namespace {

DeviceInfo cpu_info() {
  std::string targets;
  for (const cpu::Simd simd : cpu::runnable_targets()) {
    targets += cat(targets.empty() ? "" : ", ", name_of(simd));
  }
  return {"cpu", cpu_name(), targets, usable_cores(), usable_memory_bytes()};
}

}  // namespace

std::vector<DeviceInfo> list_devices() { return {cpu_info()}; }

std::unique_ptr<Device> create_accelerator(const ContextOptions& options, cpu::CpuDevice& /*cpu*/) {
  if (options.device == "opencl" || options.device.starts_with("opencl:")) {
    fail(Code::kUnsupported, "device ", Quoted{options.device}, ": this build has no OpenCL");
  }
  invalid("device ", Quoted{options.device}, " is unknown; use cpu, opencl or opencl:N");
}

}  // namespace weft
