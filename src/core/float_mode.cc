#include "src/core/float_mode.h"

namespace weft {
namespace {

#if defined(__SSE2__)
uintptr_t read_mode() { return __builtin_ia32_stmxcsr(); }
void write_mode(uintptr_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
// Flush results and inputs, and mask all traps. Leaving the status flags alone is quicker.
uintptr_t kernel_mode(uintptr_t current) { return 0x9fc0U | (current & 0x3fU); }
#elif defined(__aarch64__)
uintptr_t read_mode() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
uintptr_t kernel_mode(uintptr_t /*current*/) { return 1U << 24; }
#elif defined(__arm__) && defined(__ARM_FP)
uintptr_t read_mode() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void write_mode(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode)); }
uintptr_t kernel_mode(uintptr_t /*current*/) { return 1U << 24; }
#else
uintptr_t read_mode() { return 0; }
void write_mode(uintptr_t /*mode*/) {}
uintptr_t kernel_mode(uintptr_t current) { return current; }
#endif

}  // namespace

KernelFloatMode::KernelFloatMode() : saved_(read_mode()) {
  if (kernel_mode(saved_) != saved_) write_mode(kernel_mode(saved_));
}

KernelFloatMode::~KernelFloatMode() {
  if (kernel_mode(saved_) != saved_) write_mode(saved_);
}

}  // namespace weft
