// The floating-point mode that kernels run in.
#pragma once

#include <cstdint>

namespace weft {

// While it lives, this thread rounds to nearest, traps on nothing, and flushes subnormals to zero,
// which would otherwise slow arithmetic many times over. The earlier mode comes back afterwards.
class KernelFloatMode {
 public:
  KernelFloatMode();
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode();

 private:
  uintptr_t saved_;
};

}  // namespace weft
