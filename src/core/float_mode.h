// The floating-point modes that the library runs in, whatever the caller's is.
#pragma once

#include <cstdint>

namespace weft {

// The processor's control register. No load or store moves across a write.
namespace float_control {

#if defined(__SSE2__)
inline constexpr uintptr_t kFlushBits = 0x8040;  // results and inputs
inline uintptr_t read() { return __builtin_ia32_stmxcsr(); }
inline void write(uintptr_t mode) {
  const auto word = static_cast<uint32_t>(mode);
  asm volatile("ldmxcsr %0" : : "m"(word) : "memory");
}
// All traps are masked. Leaving the status flags alone is quicker.
inline uintptr_t plain(uintptr_t current) { return 0x1f80U | (current & 0x3fU); }
#elif defined(__aarch64__)
inline constexpr uintptr_t kFlushBits = 1U << 24;
inline uintptr_t read() {
  uintptr_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void write(uintptr_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
inline uintptr_t plain(uintptr_t /*current*/) { return 0; }
#elif defined(__arm__) && defined(__ARM_FP)
inline constexpr uintptr_t kFlushBits = 1U << 24;
inline uintptr_t read() {
  uintptr_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
inline void write(uintptr_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(mode) : "memory"); }
inline uintptr_t plain(uintptr_t /*current*/) { return 0; }
#elif defined(__riscv_flen)
// RISC-V neither traps nor flushes, so this is the rounding mode alone.
inline constexpr uintptr_t kFlushBits = 0;
inline uintptr_t read() {
  uintptr_t mode = 0;
  asm volatile("frrm %0" : "=r"(mode));
  return mode;
}
inline void write(uintptr_t mode) { asm volatile("fsrm %0" : : "r"(mode) : "memory"); }
inline uintptr_t plain(uintptr_t /*current*/) { return 0; }
#else
inline constexpr uintptr_t kFlushBits = 0;
inline uintptr_t read() { return 0; }
inline void write(uintptr_t /*mode*/) {}
inline uintptr_t plain(uintptr_t current) { return current; }
#endif

inline bool is_flushing() { return (read() & kFlushBits) != 0; }

}  // namespace float_control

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

// For sums of products alone, which subnormals would slow many times over.
struct FlushingMode : FloatMode {
  FlushingMode() : FloatMode(true) {}
};

// Suspends a FlushingMode without a call, which would make a tile spill its registers.
class FlushingPause {
 public:
  [[gnu::always_inline]] explicit FlushingPause(bool is_needed) : is_needed_(is_needed) {
    if (is_needed_) [[unlikely]] {
      float_control::write(float_control::read() & ~float_control::kFlushBits);
    }
  }
  FlushingPause(const FlushingPause&) = delete;
  FlushingPause& operator=(const FlushingPause&) = delete;
  [[gnu::always_inline]] ~FlushingPause() {
    if (is_needed_) [[unlikely]] {
      float_control::write(float_control::read() | float_control::kFlushBits);
    }
  }

 private:
  bool is_needed_;
};

// A sum of two f32, of which one is at least this large, is the same with and without flushing.
inline constexpr float kSafeFromFlushing = 0x1p-100F;

}  // namespace weft
