#include "src/core/system.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <memory>
#include <string_view>

#include "src/core/function_ref.h"
#include "src/core/shape.h"

namespace weft {
namespace {

// The start of a file under /proc or /sys; empty if there is none.
std::string read_start(const std::string& path) {
  const auto close = [](FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string text(4096, '\0');
  text.resize(file ? std::fread(text.data(), 1, text.size(), file.get()) : 0);
  return text;
}

// The rest of the line that holds `marker`.
std::string_view after(std::string_view text, std::string_view marker) {
  const size_t position = text.find(marker);
  if (position == std::string_view::npos) return {};
  text.remove_prefix(position + marker.size());
  return text.substr(0, text.find('\n'));
}

// 0 for "max" and for anything else that is no number.
int64_t leading_number(std::string_view text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// Visits this process's cgroup and its ancestors, whose limits all apply. `marker` finds the
// hierarchy's line in /proc/self/cgroup.
void visit_cgroups(const std::string& mount, std::string_view marker,
                   FunctionRef<void(const std::string&)> visit) {
  const std::string groups = read_start("/proc/self/cgroup");
  std::string_view path = after(groups, marker);
  for (; path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
    visit(mount + std::string(path));
  }
  visit(mount);
}

}  // namespace

int usable_cores() {
  int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  const auto apply_quota = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
  };
  visit_cgroups("/sys/fs/cgroup", "0::", [&](const std::string& folder) {
    const std::string text = read_start(folder + "/cpu.max");
    apply_quota(leading_number(text), leading_number(after(text, " ")));
  });
  visit_cgroups("/sys/fs/cgroup/cpu", "cpu,cpuacct:", [&](const std::string& folder) {
    apply_quota(leading_number(read_start(folder + "/cpu.cfs_quota_us")),
                leading_number(read_start(folder + "/cpu.cfs_period_us")));
  });
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

int64_t usable_memory_bytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  if (bytes <= 0) bytes = INT64_MAX;
  const auto apply_limit = [&](const std::string& path) {
    const int64_t limit = leading_number(read_start(path));
    if (limit > 0) bytes = std::min(bytes, limit);
  };
  visit_cgroups("/sys/fs/cgroup",
                "0::", [&](const std::string& folder) { apply_limit(folder + "/memory.max"); });
  visit_cgroups("/sys/fs/cgroup/memory", ":memory:", [&](const std::string& folder) {
    apply_limit(folder + "/memory.limit_in_bytes");
  });
  return bytes;
}

std::string cpu_name() {
  const std::string text = read_start("/proc/cpuinfo");
  const std::string_view name = after(after(text, "model name"), ": ");
  return std::string(name.empty() ? "CPU" : name);
}

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace weft
