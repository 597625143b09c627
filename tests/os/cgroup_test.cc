// The limits of control groups, read from trees of files such as the kernel shows.
#include "src/os/linux.h"

#include <doctest/doctest.h>

#include "tests/onnx/onnx_writer.h"

namespace weft {
namespace {

struct System {
  void join(const std::string& groups) const { root.write("proc/self/cgroup", groups); }
  // `top` is the part of the hierarchy that shows at `place`. No controllers mean version 2.
  void mount(const std::string& top, const std::string& place,
             const std::string& controllers = "") {
    mounts += "37 36 0:33 " + top + " " + place + " rw,nosuid shared:9 - " +
              (controllers.empty() ? "cgroup2 cgroup2 rw" : "cgroup cgroup rw," + controllers) +
              "\n";
    root.write("proc/self/mountinfo", mounts);
  }
  void set_quota_1(const std::string& folder, int microseconds) const {
    root.write(folder + "/cpu.cfs_quota_us", std::to_string(microseconds) + "\n");
    root.write(folder + "/cpu.cfs_period_us", "100000\n");
  }
  int64_t cores() const { return cgroup_cores(root.path("")); }
  int64_t memory_bytes() const { return cgroup_memory_bytes(root.path("")); }

  weft_test::TemporaryFolder root;
  std::string mounts = "22 1 8:1 / / rw - ext4 /dev/sda1 rw,cpu\n";
};

TEST_CASE_FIXTURE(System, "cgroup 2: a quota is rounded up to whole cores") {
  CHECK_EQ(cores(), INT64_MAX);
  join("0::/\n");
  mount("/", "/sys/fs/cgroup");
  CHECK_EQ(cores(), INT64_MAX);
  const std::pair<std::string, int64_t> cases[] = {
      {"200000 100000\n", 2}, {"250000 100000\n", 3},
      {"1000 100000\n", 1},   {"max 100000\n", INT64_MAX},
      {"5 0\n", INT64_MAX},   {"5", INT64_MAX},
      {"", INT64_MAX}};
  for (const auto& [text, want] : cases) {
    root.write("sys/fs/cgroup/cpu.max", text);
    CHECK_EQ(cores(), want);
  }
}

TEST_CASE_FIXTURE(System, "cgroup 2: the lowest limit among the ancestors holds") {
  join("0::/pods/a:b/app\n");
  mount("/", "/sys/fs/cgroup");
  root.write("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  root.write("sys/fs/cgroup/pods/a:b/app/child/cpu.max", "100000 100000\n");
  root.write("sys/fs/cgroup/pods/a:b/app/cpu.max", "600000 100000\n");
  root.write("sys/fs/cgroup/pods/a:b/app/memory.max", "max\n");
  CHECK_EQ(cores(), 6);
  CHECK_EQ(memory_bytes(), INT64_MAX);
  root.write("sys/fs/cgroup/pods/a:b/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/pods/cpu.max", "150000 50000\n");
  root.write("sys/fs/cgroup/pods/memory.max", "8589934592\n");
  CHECK_EQ(cores(), 3);
  CHECK_EQ(memory_bytes(), int64_t{8} << 30);
}

TEST_CASE("cgroup 1: the controller may be mounted alone or with others") {
  for (const std::string controllers : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    CAPTURE(controllers);
    System system;
    system.join("10:cpuset:/wrong\n4:memory:/m\n3:" + controllers + ":/jobs/one\n0::/\n");
    system.mount("/", "/cg/unified");
    system.mount("/", "/cg/cpuset", "cpuset");
    system.mount("/", "/cg/memory", "memory");
    system.mount("/", "/cg/" + controllers, controllers);
    system.set_quota_1("cg/cpuset/wrong", 100000);
    system.set_quota_1("cg/" + controllers + "/wrong", 100000);
    system.set_quota_1("cg/" + controllers + "/jobs/one", -1);
    CHECK_EQ(system.cores(), INT64_MAX);
    system.set_quota_1("cg/" + controllers + "/jobs", 400000);
    CHECK_EQ(system.cores(), 4);
    system.set_quota_1("cg/" + controllers + "/jobs/one", 150000);
    CHECK_EQ(system.cores(), 2);
    system.root.write("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    system.root.write("cg/memory/m/memory.limit_in_bytes", "1048576\n");
    CHECK_EQ(system.memory_bytes(), 1 << 20);
  }
}

TEST_CASE_FIXTURE(System, "cgroup: a container sees its own part, among many mounts") {
  for (int i = 0; i < 300; ++i)
    mounts += "23 1 0:5 / /mnt/" + std::to_string(i) + " rw - tmpfs a rw\n";
  mount("/docker/abc", "/my\\040groups", "cpu");
  set_quota_1("my groups", 500000);
  set_quota_1("my groups/inner", 200000);
  join("1:cpu:/docker/abc\n");
  CHECK_EQ(cores(), 5);
  join("1:cpu:/docker/abc/inner\n");
  CHECK_EQ(cores(), 2);
  join("1:cpu:/docker/abcd\n");
  CHECK_EQ(cores(), INT64_MAX);
}

}  // namespace
}  // namespace weft
