// What the operating system grants this process.
#pragma once

#include <cstdint>
#include <string>

namespace weft {

// A file under /proc or /sys, or at least `enough_bytes` of it; empty if there is none.
std::string read_kernel_file(const std::string& path, size_t enough_bytes = SIZE_MAX);

// Cores allowed by the affinity mask and by any cgroup CPU quota; at least 1.
int usable_cores();
// Physical memory, or a cgroup's limit if that is lower.
int64_t usable_memory_bytes();
std::string cpu_name();
// A clock that never goes back.
int64_t now_ns();

}  // namespace weft
