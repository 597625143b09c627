// Memory that ends at a page which may not be touched.
#pragma once

#ifdef _WIN32
#include <memoryapi.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <cstddef>
#include <cstring>
#include <new>

namespace weft_test {

// Filled with 0xff bytes, which are NaN in every float type.
class GuardedMemory {
 public:
  explicit GuardedMemory(size_t bytes) {
    const size_t page = page_bytes();
    const size_t usable = (bytes + page - 1) / page * page;
    mapped_bytes_ = usable + 2 * page;
    mapped_ = static_cast<std::byte*>(reserve(mapped_bytes_));
    // qemu refuses an empty range.
    if (mapped_ == nullptr || (usable > 0 && !allow(mapped_ + page, usable)))
      throw std::bad_alloc();
    std::memset(mapped_ + page, 0xff, usable);
    data_ = mapped_ + page + usable - bytes;
  }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory() { give_back(); }

  std::byte* data() const { return data_; }

 private:
#ifdef _WIN32
  static size_t page_bytes() { return 4096; }
  static void* reserve(size_t bytes) {
    return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
  }
  static bool allow(void* first, size_t bytes) {
    return VirtualAlloc(first, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
  }
  void give_back() const { VirtualFree(mapped_, 0, MEM_RELEASE); }
#else
  static size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
  static void* reserve(size_t bytes) {
    void* mapped = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapped == MAP_FAILED ? nullptr : mapped;
  }
  static bool allow(void* first, size_t bytes) {
    return mprotect(first, bytes, PROT_READ | PROT_WRITE) == 0;
  }
  void give_back() const { munmap(mapped_, mapped_bytes_); }
#endif

  std::byte* mapped_;
  size_t mapped_bytes_;
  std::byte* data_;
};

}  // namespace weft_test
