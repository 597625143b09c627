// What the operating system tells of the machine, and its memory, threads and libraries.
//
// This header and files.h are all that differs between systems. windows.cc implements them for
// Windows; elsewhere posix.cc does, with linux.cc (Android too) or macos.cc.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace weft {

// The relative speed of each core that the process may use, in any order. A core counts once,
// however many hardware threads it has.
std::vector<int> core_speeds();
// How many cores' worth of time the process may take.
int64_t core_quota();
// Physical memory, or the process's limit if that is lower.
int64_t usable_memory_bytes();
// 0 if the system does not say.
int64_t level2_cache_bytes();
std::string cpu_name();

// What 64-bit Arm lets only the system find out.
struct ArmExtensions {
  bool dot = false;
  bool i8mm = false;
};
ArmExtensions arm_extensions();

// A clock that never goes back.
int64_t now_ns();

// Fresh pages, or null.
void* map_pages(size_t bytes);
void unmap_pages(void* pages, size_t bytes);
void prefer_huge_pages(void* pages, size_t bytes);

// Never 0.
int64_t process_id();
// `handler` runs in the child of each later fork.
bool call_after_fork(void (*handler)());
void yield_core();
// Returns once `word` holds something else. Whoever changes it must then call wake_sleepers.
void sleep_while(std::atomic<int32_t>& word, int32_t value);
void wake_sleepers(std::atomic<int32_t>& word);

// A thread that leaves the host's signals to the host's threads. It must not move once started.
class Thread {
 public:
  // False if the system refuses another thread.
  bool start(void (*body)(void*), void* data);
  void join() const;

 private:
  static constexpr size_t kMinStackBytes = size_t{1} << 20;

  void (*body_)(void*) = nullptr;
  void* data_ = nullptr;
  uintptr_t handle_ = 0;
};
void name_this_thread(const char* name);

// A shared library, which stays open. Null finds only what the program has loaded already.
// Only for builds that load OpenCL, as a static program with glibc must not even link dlopen.
void* open_opencl_library();
void* find_function(void* library, const char* name);

}  // namespace weft
