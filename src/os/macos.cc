// macOS.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/sysctl.h>

#include "src/os/system.h"

namespace weft {
namespace {

// 0 if there is none. A number of 32 bits fills the low half.
int64_t system_number(const char* name) {
  int64_t value = 0;
  size_t bytes = sizeof value;
  return sysctlbyname(name, &value, &bytes, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

// The system gives only the order of its kinds of core. The second takes about three times as long.
std::vector<int> core_speeds() {
  const auto slow = static_cast<size_t>(system_number("hw.perflevel1.physicalcpu"));
  std::vector<int> speeds(slow, 1);
  speeds.resize(static_cast<size_t>(system_number("hw.physicalcpu")), 3);
  return speeds;
}

int64_t core_quota() { return INT64_MAX; }

int64_t usable_memory_bytes() {
  const int64_t bytes = system_number("hw.memsize");
  return bytes > 0 ? bytes : INT64_MAX;
}

int64_t level2_cache_bytes() { return system_number("hw.l2cachesize"); }

std::string cpu_name() {
  char name[128] = "CPU";
  size_t bytes = sizeof name - 1;
  sysctlbyname("machdep.cpu.brand_string", name, &bytes, nullptr, 0);
  return name;
}

ArmExtensions arm_extensions() {
  return {system_number("hw.optional.arm.FEAT_DotProd") != 0,
          system_number("hw.optional.arm.FEAT_I8MM") != 0};
}

void prefer_huge_pages(void* /*pages*/, size_t /*bytes*/) {}

void name_this_thread(const char* name) { pthread_setname_np(name); }

void* open_opencl_library() {
  return dlopen("/System/Library/Frameworks/OpenCL.framework/OpenCL", RTLD_NOW | RTLD_LOCAL);
}

}  // namespace weft
