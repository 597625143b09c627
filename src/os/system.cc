#include "src/os/system.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <string_view>

#include "src/os/cgroup.h"

namespace weft {
namespace {

// The rest of the line that holds `marker`.
std::string_view after(std::string_view text, std::string_view marker) {
  const size_t position = text.find(marker);
  if (position == std::string_view::npos) return {};
  text.remove_prefix(position + marker.size());
  return text.substr(0, text.find('\n'));
}

}  // namespace

// Not through stdio, where a lack of memory would pass for a missing file.
std::string read_kernel_file(const std::string& path, size_t enough_bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  const auto close_file = [](const int* open_file) { close(*open_file); };
  const std::unique_ptr<const int, decltype(close_file)> closer(&descriptor, close_file);
  std::string text;
  while (text.size() < enough_bytes) {
    char block[4096];
    const ssize_t count = read(descriptor, block, sizeof block);
    if (count <= 0) break;
    text.append(block, static_cast<size_t>(count));
  }
  return text;
}

int usable_cores() {
  int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::clamp<int64_t>(cores, 1, cgroup_cores()));
}

int64_t usable_memory_bytes() {
  const int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return std::min(bytes > 0 ? bytes : INT64_MAX, cgroup_memory_bytes());
}

std::string cpu_name() {
  const std::string text = read_kernel_file("/proc/cpuinfo", 4096);
  const std::string_view name = after(after(text, "model name"), ": ");
  return std::string(name.empty() ? "CPU" : name);
}

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace weft
