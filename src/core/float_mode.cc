#include "src/core/float_mode.h"

namespace weft {
namespace {

#if defined(__SSE2__)
uintptr_t read_mode() { return __builtin_ia32_stmxcsr(); }
void write_mode(uintptr_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
// All traps are masked. Leaving the status flags alone is quicker.
uintptr_t plain_mode(uintptr_t current) { return 0x1f80U | (current & 0x3fU); }
constexpr uintptr_t kFlushBits = 0x8040;  // results and inputs
#elif defined(__aarch64__)
uintptr_t read_mode() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
uintptr_t plain_mode(uintptr_t /*current*/) { return 0; }
constexpr uintptr_t kFlushBits = 1U << 24;
#elif defined(__arm__) && defined(__ARM_FP)
uintptr_t read_mode() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void write_mode(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode)); }
uintptr_t plain_mode(uintptr_t /*current*/) { return 0; }
constexpr uintptr_t kFlushBits = 1U << 24;
#else
uintptr_t read_mode() { return 0; }
void write_mode(uintptr_t /*mode*/) {}
uintptr_t plain_mode(uintptr_t current) { return current; }
constexpr uintptr_t kFlushBits = 0;
#endif

}  // namespace

FloatMode::FloatMode(bool flushes_subnormals) : saved_(read_mode()) {
  const uintptr_t wanted = plain_mode(saved_) | (flushes_subnormals ? kFlushBits : 0);
  is_changed_ = wanted != saved_;
  if (is_changed_) write_mode(wanted);
}

FloatMode::~FloatMode() {
  if (is_changed_) write_mode(saved_);
}

}  // namespace weft
