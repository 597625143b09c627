// Tells AddressSanitizer about memory that weft divides up itself. In other builds it does nothing.
#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define WEFT_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_ADDRESS_SANITIZER 1
#endif
#endif

#ifdef WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace weft {

#ifdef WEFT_ADDRESS_SANITIZER
inline constexpr bool kAddressSanitizer = true;
// Touching poisoned memory is reported as an overrun.
inline void poison(const void* memory, size_t bytes) { __asan_poison_memory_region(memory, bytes); }
inline void unpoison(const void* memory, size_t bytes) {
  __asan_unpoison_memory_region(memory, bytes);
}
#else
inline constexpr bool kAddressSanitizer = false;
inline void poison(const void* /*memory*/, size_t /*bytes*/) {}
inline void unpoison(const void* /*memory*/, size_t /*bytes*/) {}
#endif

}  // namespace weft
