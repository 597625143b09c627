// How much of the process is in memory.
#pragma once

#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace weft_bench {

inline long long resident_bytes() {
  long long total_pages = 0;
  long long resident_pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> total_pages >> resident_pages)) {
    throw std::runtime_error("cannot read /proc/self/statm");
  }
  return resident_pages * sysconf(_SC_PAGESIZE);
}

inline long long peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (long long kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes * 1024;
  }
  throw std::runtime_error("cannot read /proc/self/status");
}

inline double resident_mib() { return static_cast<double>(resident_bytes()) / (1 << 20); }

}  // namespace weft_bench
