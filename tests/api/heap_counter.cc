// Replaces glibc's allocation functions, which operator new calls as well, by ones that count.
#include "tests/api/heap_counter.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace {

std::atomic<int64_t> allocations;
std::atomic<int64_t> frees;

}  // namespace

#if defined(__GLIBC__) && !defined(WEFT_TEST_SANITIZED)
extern "C" {

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* memory);

void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}

void* calloc(size_t count, size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}

void* realloc(void* memory, size_t bytes) noexcept {
  ++allocations;
  if (memory != nullptr) ++frees;
  return __libc_realloc(memory, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}

int posix_memalign(void** memory, size_t alignment, size_t bytes) noexcept {
  *memory = aligned_alloc(alignment, bytes);
  return *memory == nullptr ? ENOMEM : 0;
}

void free(void* memory) noexcept {
  if (memory != nullptr) ++frees;
  __libc_free(memory);
}

}  // extern "C"

bool weft_test::counts_heap() { return true; }
#else
bool weft_test::counts_heap() { return false; }
#endif

int64_t weft_test::heap_allocations() { return allocations; }
int64_t weft_test::heap_frees() { return frees; }
