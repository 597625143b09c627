// The devices that kernel tests run on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/ir/device.h"
#include "src/os/allocator.h"

namespace weft::test {

struct Backend {
  std::string name;  // "avx2", "avx2 on 3 threads", "opencl"
  std::shared_ptr<Device> device;
  bool has_subnormals = true;
};

// Each Highway target that this machine runs, the best one again on three threads, and OpenCL where
// there is a driver. WEFT_TEST_BACKEND keeps only those whose name starts with its value.
const std::vector<Backend>& backends();

const std::shared_ptr<Allocator>& allocator();

}  // namespace weft::test
