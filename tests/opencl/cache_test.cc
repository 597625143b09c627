// The program cache within one process; command_test.py has several.
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/api/hook_watch.h"
#include "tests/api/temporary_folder.h"
#include "tests/opencl/contexts.h"
#include "tests/opencl/spy.h"

namespace weft_test {
namespace {

namespace fs = std::filesystem;

// A cache folder that holds the self-test's program and result, and one more program: `file`.
struct FilledCache {
  FilledCache() {
    opencl_context(folder.c_str());
    const std::set<fs::path> of_self_test(fs::directory_iterator(folder), {});
    REQUIRE_EQ(builds(), 1);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (!of_self_test.contains(entry)) file = entry;
    }
  }

  // Those that a new context needs.
  int builds() {
    spy.builds = 0;
    check_flip(opencl_context(folder.c_str()));
    return spy.builds;
  }

  Spy spy;
  TemporaryFolder root;
  std::string folder = root.path("new é/cache");
  fs::path file;
};

TEST_CASE_FIXTURE(FilledCache, "a warm cache builds nothing") {
  CHECK_EQ(builds(), 0);
  CHECK_EQ(std::distance(fs::directory_iterator(folder), {}), 3);
}

TEST_CASE_FIXTURE(FilledCache, "the self-test runs once for each driver") {
  const auto launches_to_open = [&] {
    spy.launches = 0;
    opencl_context(folder.c_str());
    return spy.launches;
  };
  CHECK_EQ(launches_to_open(), 0);
  spy.driver_version = "another";
  spy.drops_launches = true;
  for (int round = 0; round < 2; ++round) {
    check_throws(launches_to_open, {"computes wrongly"}, WEFT_ERROR_DEVICE);
  }
  spy.drops_launches = false;
  CHECK_EQ(launches_to_open(), 1);
  CHECK_EQ(launches_to_open(), 0);
}

TEST_CASE_FIXTURE(FilledCache, "a damaged program is built again, and replaced") {
  const std::string whole = read_file(file);
  std::string changed = whole;
  changed[whole.size() / 2] ^= 1;
  for (const std::string& bytes : {whole.substr(0, whole.size() / 2), changed, std::string()}) {
    std::ofstream(file, std::ios::binary) << bytes;
    CHECK_EQ(builds(), 1);
    CHECK_EQ(builds(), 0);
  }
}

TEST_CASE_FIXTURE(FilledCache, "a program of another driver is stale, also under the new name") {
  spy.driver_version = "another";
  CHECK_EQ(builds(), 2);
  for (const fs::directory_entry& other : fs::directory_iterator(folder)) {
    if (other.path() != file) fs::copy_file(file, other, fs::copy_options::overwrite_existing);
  }
  CHECK_EQ(builds(), 2);
  CHECK_EQ(builds(), 0);
}

TEST_CASE_FIXTURE(FilledCache, "a binary that the driver rejects is built again") {
  spy.rejects_binaries = true;
  CHECK_EQ(builds(), 1);
  CHECK_EQ(spy.references, 0);
}

TEST_CASE_FIXTURE(FilledCache, "a cache that cannot be written is noted, and no error") {
  const std::string under_a_file = file / "cache";
  std::string notes;
  weft_context_options options = opencl_options(under_a_file.c_str());
  options.log = [](void* text, const char* note) { *static_cast<std::string*>(text) += note; };
  options.log_data = &notes;
  check_flip(weft::Context::create(options));
  CHECK_NE(notes.find("stays out of the cache"), std::string::npos);
}

TEST_CASE("a build is logged in the default floating-point mode") {
  HookWatch watch;
  check_flip(weft::Context::create(watch.install(opencl_options(nullptr))));
  CHECK_GE(watch.log.all.load(), 2);  // the program, and then the model
  CHECK_EQ(watch.log.flushing.load(), 0);
}

}  // namespace
}  // namespace weft_test
