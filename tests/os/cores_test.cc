// The default number of threads, from trees of files such as Linux shows.
#include "src/os/cores.h"

#include <doctest/doctest.h>

#include "src/os/linux.h"
#include "tests/onnx/onnx_writer.h"

namespace weft {
namespace {

struct Chip {
  void add(const std::string& siblings, const std::string& capacity = "") {
    const std::string folder = "sys/devices/system/cpu/cpu" + std::to_string(all.size());
    root.write(folder + "/topology/thread_siblings_list", siblings + "\n");
    if (!capacity.empty()) root.write(folder + "/cpu_capacity", capacity + "\n");
    all.push_back(static_cast<int>(all.size()));
  }
  Cores cores(const std::vector<int>& allowed, int64_t quota = INT64_MAX) const {
    return Cores(speeds_of_cores(allowed, root.path("")), quota);
  }

  weft_test::TemporaryFolder root;
  std::vector<int> all;
};

TEST_CASE_FIXTURE(Chip,
                  "cores: the hardware threads of one count once, however they are numbered") {
  for (const char* siblings : {"0,2", "1,3", "0,2", "1,3", "4-5", "4-5", "6"}) add(siblings);
  CHECK_EQ(cores(all).default_threads(), 4);
  CHECK_EQ(cores({0, 2}).default_threads(), 1);
  CHECK_EQ(cores({2, 3, 5}).default_threads(), 3);
  CHECK_EQ(cores(all, 3).default_threads(), 3);
  CHECK_FALSE(cores(all).are_uneven(7));
}

TEST_CASE_FIXTURE(Chip, "cores: little ones are passed over, and middle ones get less") {
  for (const char* capacity : {"325", "325", "325", "325", "828", "828", "828", "1024"}) {
    add(std::to_string(all.size()), capacity);
  }
  CHECK_EQ(cores(all).default_threads(), 4);
  CHECK(cores(all).are_uneven(4));
  CHECK_FALSE(cores(all).are_uneven(1));
  CHECK_EQ(cores({0, 1, 2}).default_threads(), 3);
  CHECK_FALSE(cores({0, 4, 5, 6}).are_uneven(3));
  CHECK(cores({0, 4, 5, 6}).are_uneven(4));
}

TEST_CASE_FIXTURE(Chip, "cores: without the files, each hardware thread is one") {
  CHECK_EQ(cores({0, 1, 9}).default_threads(), 3);
  CHECK_EQ(cores({}).default_threads(), 1);
}

}  // namespace
}  // namespace weft
