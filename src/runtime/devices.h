// The devices that a context can be made for.
#pragma once

#include <string>
#include <vector>

#include "src/runtime/context.h"

namespace weft {

struct DeviceInfo {
  std::string id;
  std::string name;
  std::string features;
  int compute_units = 0;
  int64_t memory_bytes = 0;
};

// The CPU comes first.
std::vector<DeviceInfo> list_devices();

// The device that `options.device` names, other than the CPU, which outlives it.
std::unique_ptr<Device> create_accelerator(const ContextOptions& options, cpu::CpuDevice& cpu);

}  // namespace weft
