// What Linux tells through files. `root` goes before every path that is read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft {

// A file under /proc or /sys, or at least `enough_bytes` of it; empty if there is none.
std::string read_kernel_file(const std::string& path, size_t enough_bytes = SIZE_MAX);

// As `core_speeds`, for the hardware threads with these numbers.
std::vector<int> speeds_of_cores(std::span<const int> cpus, const std::string& root = "");

// The limits of control groups, of version 1 or 2. Each is the lowest among the process's group and
// its ancestors, or INT64_MAX.
int64_t cgroup_cores(const std::string& root = "");  // the CPU quota, rounded up
int64_t cgroup_memory_bytes(const std::string& root = "");

}  // namespace weft
