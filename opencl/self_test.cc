#include "opencl/self_test.h"

#include <array>

namespace weft::opencl {
namespace {

// Mesa's llvmpipe leaves every loop once a work-item has made 65,535 steps.
constexpr int32_t kLoopSteps = 70000;

struct SelfCheck {
  const char* subject;
  int32_t right_result;
};

// In the order of kernels/self_test.cl.
constexpr std::array<SelfCheck, 6> kSelfChecks = {{{"a structure passed as an argument", 7531},
                                                   {"a switch within a switch", 2 * 1515 + 1},
                                                   {"a vector that is loaded in part", 10},
                                                   {"arithmetic on floats", 2718},
                                                   {"NaN and infinity", 7},
                                                   {"a long loop", kLoopSteps / 2 * 3}}};
constexpr std::array<float, 4> kSelfTestInputs = {1, 2, 7, 100};

}  // namespace

Hash self_test_key(const DeviceFacts& device) {
  return Hash().add(device.identity).add(kernel_file("self_test"));
}

void add_self_test(Plan& plan) {
  Source source = plan.source("self_test");
  source.use_vectors(DType::kF32, plan.width(DType::kF32)).include({"self_test"});
  plan.add({source,
            kSelfChecks.size(),
            {1, 3, 5, 7, 15, 3, 0.0F, kLoopSteps},
            {plan.table(kSelfTestInputs.data(), sizeof kSelfTestInputs), plan.output()}});
}

void run_self_test(const Kernel& kernel, const Machine& machine, Queue& other_queue) {
  std::array<int32_t, kSelfChecks.size()> results{};
  const BufferPtr buffer = machine.memory.allocate(sizeof results, results.data());
  const Binding output{buffer.get(), 0};
  kernel.run({{}, {&output, 1}, {}, machine.queue});
  check(clFlush(machine.queue.handle()), "clFlush");
  machine.queue.finish();
  other_queue.download(output, results.data(), sizeof results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] == kSelfChecks[i].right_result) continue;
    fail(Code::kDevice, "opencl: the driver of ", Quoted{machine.device.name},
         " computes wrongly: in the self-test, ", kSelfChecks[i].subject, " gives ", results[i],
         " instead of ", kSelfChecks[i].right_result);
  }
}

}  // namespace weft::opencl
