// One small kernel that shows whether a driver computes rightly what the others rely on.
#pragma once

#include "opencl/plan.h"

namespace weft::opencl {

// Stands for the test and the driver that it ran on.
Hash self_test_key(const DeviceFacts& device);

// Adds the job of kernels/self_test.cl.
void add_self_test(Plan& plan);
// Fails with Code::kDevice, naming the first check whose result is wrong. The results are read
// through another queue, as a model's are.
void run_self_test(const Kernel& kernel, const Machine& machine, Queue& other_queue);

}  // namespace weft::opencl
