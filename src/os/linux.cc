// Linux and Android, with glibc, musl or bionic.
#include "src/os/linux.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <string_view>

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft {
namespace {

// The rest of the line that holds `marker`.
std::string_view after(std::string_view text, std::string_view marker) {
  const size_t position = text.find(marker);
  if (position == std::string_view::npos) return {};
  text.remove_prefix(position + marker.size());
  return text.substr(0, text.find('\n'));
}

int number_in(const std::string& path, int fallback) {
  const std::string text = read_kernel_file(path);
  std::from_chars(text.data(), text.data() + text.size(), fallback);
  return fallback;
}

}  // namespace

// Not through stdio, where a lack of memory would pass for a missing file.
std::string read_kernel_file(const std::string& path, size_t enough_bytes) {
  const int number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) return {};
  const auto close_file = [](const int* open_file) { close(*open_file); };
  const std::unique_ptr<const int, decltype(close_file)> closer(&number, close_file);
  std::string text;
  while (text.size() < enough_bytes) {
    char block[4096];
    const ssize_t count = read(number, block, sizeof block);
    if (count <= 0) break;
    text.append(block, static_cast<size_t>(count));
  }
  return text;
}

std::vector<int> speeds_of_cores(std::span<const int> cpus, const std::string& root) {
  constexpr int kFullCapacity = 1024;
  std::vector<int> cores;
  std::vector<int> speeds;
  for (const int cpu : cpus) {
    const std::string folder = cat(root, "/sys/devices/system/cpu/cpu", cpu);
    // A core goes by the first of its threads.
    const int core = number_in(folder + "/topology/thread_siblings_list", cpu);
    if (std::ranges::count(cores, core) > 0) continue;
    cores.push_back(core);
    speeds.push_back(number_in(folder + "/cpu_capacity", kFullCapacity));
  }
  return speeds;
}

std::vector<int> core_speeds() {
  cpu_set_t allowed;
  const bool has_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int64_t count = has_mask ? CPU_SETSIZE : sysconf(_SC_NPROCESSORS_ONLN);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < count; ++cpu) {
    if (!has_mask || CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return speeds_of_cores(cpus);
}

int64_t core_quota() { return cgroup_cores(); }

int64_t usable_memory_bytes() {
  const int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(bytes > 0 ? bytes : INT64_MAX, cgroup_memory_bytes());
}

int64_t level2_cache_bytes() {
#ifdef __GLIBC__
  return std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0);
#else
  return int64_t{number_in("/sys/devices/system/cpu/cpu0/cache/index2/size", 0)} << 10;
#endif
}

std::string cpu_name() {
  const std::string text = read_kernel_file("/proc/cpuinfo", 4096);
  const std::string_view name = after(after(text, "model name"), ": ");
  return std::string(name.empty() ? "CPU" : name);
}

ArmExtensions arm_extensions() {
  // HWCAP_ASIMDDP and HWCAP2_I8MM, which older headers lack.
  return {(getauxval(AT_HWCAP) >> 20 & 1) != 0, (getauxval(AT_HWCAP2) >> 13 & 1) != 0};
}

void prefer_huge_pages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_HUGEPAGE); }

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

#if WEFT_LOADS_OPENCL
void* open_opencl_library() {
  // Android has no common loader: each vendor ships its driver under a name of its own.
  for (const char* name :
       {"libOpenCL.so.1", "libOpenCL.so", "libGLES_mali.so", "libmali.so", "libPVROCL.so"}) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library != nullptr && dlsym(library, "clGetPlatformIDs") != nullptr) return library;
  }
  return nullptr;
}
#endif

}  // namespace weft
