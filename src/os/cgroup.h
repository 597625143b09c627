// The limits that Linux's control groups, of version 1 or 2, set on this process.
#pragma once

#include <cstdint>
#include <string>

namespace weft {

// Each is the lowest among the process's group and its ancestors, or INT64_MAX. `root` goes before
// every path that is read.
int64_t cgroup_cores(const std::string& root = "");  // the CPU quota, rounded up
int64_t cgroup_memory_bytes(const std::string& root = "");

}  // namespace weft
