// The linker's --wrap sends the library's calls here; meson.build lists the same functions.
#include "tests/faults/injector.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "tests/api/heap_counter.h"

namespace weft_test {
namespace {

std::atomic<Decider> decider = nullptr;
std::atomic<bool> wraps_heap = false;
std::atomic<int64_t> host_bytes = 0;
std::atomic<int> files = 0;

bool heap_fails() { return wraps_heap && must_fail(Source::kHeap); }

bool system_fails(int error) {
  if (!must_fail(Source::kSystem)) return false;
  errno = error;
  return true;
}

}  // namespace

Injector::Injector(Decider fails, Reach reach) {
  wraps_heap = reach == Reach::kLinkedCode || !counts_heap();
  decider = fails;
  if (!wraps_heap) set_heap_fault([] { return must_fail(Source::kHeap); });
}

Injector::~Injector() {
  set_heap_fault(nullptr);
  decider = nullptr;
}

bool must_fail(Source source) {
  const Decider fails = decider;
  return fails != nullptr && fails(source);
}

void use_host_allocator(weft_context_options& options) {
  options.allocate = [](void*, size_t bytes, size_t alignment) -> void* {
    void* memory = nullptr;
    if (must_fail(Source::kHostAllocator) || posix_memalign(&memory, alignment, bytes) != 0) {
      return nullptr;
    }
    host_bytes += static_cast<int64_t>(bytes);
    return memory;
  };
  options.free = [](void*, void* memory, size_t bytes, size_t) {
    host_bytes -= static_cast<int64_t>(bytes);
    std::free(memory);
  };
}

int64_t host_allocator_bytes() { return host_bytes; }
int open_files() { return files; }

// Starts the wrapper of `symbol`, in which real_NAME is the original.
#define WRAP(symbol, result, name, ...)                     \
  result real_##name(__VA_ARGS__) asm("__real_" symbol);    \
  result wrapped_##name(__VA_ARGS__) asm("__wrap_" symbol); \
  result wrapped_##name(__VA_ARGS__)

WRAP("_Znw" WEFT_SIZE_CODE, void*, new, size_t bytes) {
  if (heap_fails()) throw std::bad_alloc();
  return real_new(bytes);
}

WRAP("_Zna" WEFT_SIZE_CODE, void*, new_array, size_t bytes) {
  if (heap_fails()) throw std::bad_alloc();
  return real_new_array(bytes);
}

WRAP("_Znw" WEFT_SIZE_CODE "St11align_val_t", void*, new_aligned, size_t bytes, size_t alignment) {
  if (heap_fails()) throw std::bad_alloc();
  return real_new_aligned(bytes, alignment);
}

WRAP("_Znw" WEFT_SIZE_CODE "RKSt9nothrow_t", void*, new_nothrow, size_t bytes, const void* tag) {
  return heap_fails() ? nullptr : real_new_nothrow(bytes, tag);
}

WRAP("malloc", void*, malloc, size_t bytes) { return heap_fails() ? nullptr : real_malloc(bytes); }

WRAP("posix_memalign", int, posix_memalign, void** memory, size_t alignment, size_t bytes) {
  return heap_fails() ? ENOMEM : real_posix_memalign(memory, alignment, bytes);
}

WRAP("mmap" WEFT_OFFSET_SUFFIX, void*, mmap, void* place, size_t bytes, int access, int flags,
     int file, off_t offset) {
  return system_fails(ENOMEM) ? MAP_FAILED : real_mmap(place, bytes, access, flags, file, offset);
}

WRAP("pthread_create", int, pthread_create, pthread_t* thread, const pthread_attr_t* attributes,
     void* (*start)(void*), void* data) {
  return system_fails(EAGAIN) ? EAGAIN : real_pthread_create(thread, attributes, start, data);
}

WRAP("open" WEFT_OFFSET_SUFFIX, int, open, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const int file = system_fails(EMFILE) ? -1 : real_open(path, flags, mode);
  if (file >= 0) ++files;
  return file;
}

// As in Linux, the descriptor is gone even after an error.
WRAP("close", int, close, int file) {
  const int status = real_close(file);
  if (status == 0) --files;
  return system_fails(EIO) ? -1 : status;
}

WRAP("pread" WEFT_OFFSET_SUFFIX, ssize_t, pread, int file, void* data, size_t bytes, off_t offset) {
  return system_fails(EIO) ? -1 : real_pread(file, data, bytes, offset);
}

WRAP("write", ssize_t, write, int file, const void* data, size_t bytes) {
  return system_fails(ENOSPC) ? -1 : real_write(file, data, bytes);
}

WRAP("fsync", int, fsync, int /*file*/) {
  return system_fails(EIO) ? -1 : 0;  // no test outlasts the machine, so none need wait for a disk
}

WRAP("rename", int, rename, const char* from, const char* to) {
  return system_fails(EIO) ? -1 : real_rename(from, to);
}

}  // namespace weft_test
