// Replaces glibc's allocation functions, which operator new calls as well, by ones that count.
#include "tests/api/heap_counter.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace {

std::atomic<int64_t> allocations;
std::atomic<int64_t> frees;
std::atomic<bool (*)()> heap_fault;

}  // namespace

#if defined(__GLIBC__) && !defined(WEFT_TEST_SANITIZED)
namespace {

// Counts an allocation, unless it is to fail.
bool may_allocate() {
  bool (*const fails)() = heap_fault;
  if (fails != nullptr && fails()) {
    errno = ENOMEM;
    return false;
  }
  ++allocations;
  return true;
}

}  // namespace

extern "C" {

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* memory, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* memory);

void* malloc(size_t bytes) noexcept { return may_allocate() ? __libc_malloc(bytes) : nullptr; }

void* calloc(size_t count, size_t bytes) noexcept {
  return may_allocate() ? __libc_calloc(count, bytes) : nullptr;
}

void* realloc(void* memory, size_t bytes) noexcept {
  if (!may_allocate()) return nullptr;
  if (memory != nullptr) ++frees;
  return __libc_realloc(memory, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return may_allocate() ? __libc_memalign(alignment, bytes) : nullptr;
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
void weft_test::set_heap_fault(bool (*fails)()) { heap_fault = fails; }
