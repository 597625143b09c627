// The floating-point modes that the library runs in, whatever the caller's is.
#pragma once

#include <cstdint>

namespace weft {

// While it lives, this thread rounds to nearest and traps on nothing. The earlier mode comes back
// afterwards.
class FloatMode {
 public:
  explicit FloatMode(bool flushes_subnormals = false);
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

 private:
  uintptr_t saved_;
  bool is_changed_;
};

// Kernels also flush subnormals to zero, which would otherwise slow arithmetic many times over.
struct KernelFloatMode : FloatMode {
  KernelFloatMode() : FloatMode(true) {}
};

}  // namespace weft
