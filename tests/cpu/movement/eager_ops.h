// Calls ops at once on one back end.
#pragma once

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/exec/eager.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {

// The op's result as a row-major host tensor.
inline Tensor run_op(const Backend& backend, FunctionRef<Value(Builder&)> op) {
  cpu::CpuDevice host(allocator(), {});
  const std::unique_ptr<Queue> queue = backend.device->create_queue();
  const std::unique_ptr<Queue> host_queue = host.create_queue();
  EagerBuilder builder({*backend.device, *queue, host, *host_queue});
  return builder.host(op(builder));
}

// The message of the error that `work` throws, or "".
inline std::string error_of(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

inline bool op_fails_with(std::string_view text, FunctionRef<Value(Builder&)> op) {
  return error_of([&] { run_op(backends()[0], op); }).find(text) != std::string::npos;
}

}  // namespace weft::test
