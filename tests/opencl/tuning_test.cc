// The stored form of a tuning, and fitting one to a device. command_test.py runs the tuner.
#include "opencl/tuning.h"

#include <doctest/doctest.h>

#include <filesystem>

#include "opencl/device.h"
#include "opencl/tuner.h"
#include "tests/api/temporary_folder.h"

namespace weft::opencl {
namespace {

const Tuning kDefaults[] = {cpu_tuning(4), cpu_tuning(8), cpu_tuning(16), gpu_tuning(true),
                            gpu_tuning(false)};

TEST_CASE("every tuning that the tuner may choose reads back") {
  for (Tuning tuning : kDefaults) {
    CHECK(parse_tuning(format(tuning)) == tuning);
    for (const Tile& tile : candidate_tiles(tuning)) {
      tuning.large = tile;
      CHECK(parse_tuning(format(tuning)) == tuning);
    }
  }
}

TEST_CASE("a tuning that is cut short or cannot be built is not read") {
  const Tuning good = gpu_tuning(true);
  const std::string text = format(good);
  for (size_t size = 0; size < text.size(); ++size) CHECK(!parse_tuning(text.substr(0, size)));
  CHECK(!parse_tuning(text + "more 1\n"));
  std::vector<Tuning> bad(4, good);
  bad[0].vector_width = 6;
  bad[1].group = 0;
  bad[2].large.slice = 2;
  bad[3].small.slice = 0;
  for (const Tuning& tuning : bad) CHECK(!parse_tuning(format(tuning)));
}

TEST_CASE("a switch that a tuning does not name keeps the device's default") {
  opencl::DeviceFacts adreno;
  adreno.is_adreno = adreno.has_fast_local_memory = true;
  const Tuning usual = default_tuning(adreno);
  CHECK(!usual.large.uses_local_memory());
  Tuning tuned = gpu_tuning(false);
  tuned.group = 32;
  std::string text = format(tuned);
  CHECK(parse_tuning(text, usual) == tuned);
  text.erase(text.find("image_weights"), sizeof "image_weights 0");
  tuned.image_weights = 1;
  CHECK(parse_tuning(text, usual) == tuned);
}

TEST_CASE("a fitted tuning keeps to the device's limits") {
  for (const int max_group : {1, 8, 48, 128, 256, 384}) {
    for (const int64_t local_bytes : {1024, 8192, 32768}) {
      const Tuning tuning = fit(gpu_tuning(true), max_group, local_bytes);
      CHECK(parse_tuning(format(tuning)) == tuning);
      CHECK_LE(tuning.group, max_group);
      for (const Tile& tile : {tuning.large, tuning.small, tuning.narrow}) {
        CHECK_LE(tile.group(), max_group);
        CHECK_LE(4 * tile.slice * (tile.pixels() + tile.panel(tuning.vector_width)), local_bytes);
      }
    }
  }
}

TEST_CASE("a stored tuning serves the same device later, and no other") {
  DeviceOptions options = choose_device("opencl");
  const weft_test::TemporaryFolder folder;
  options.cache_folder = folder.path(".");
  OpenClDevice device(options);
  const Tuning usual = device.tuning();
  Tuning changed = usual;
  changed.winograd_channels += 1;
  device.set_tuning(changed);
  device.store_tuning();
  CHECK(OpenClDevice(options).tuning() == changed);

  DeviceOptions other = options;
  other.facts.identity += "2";
  CHECK(OpenClDevice(other).tuning() == usual);
  std::filesystem::resize_file(device.tuning_path(), 40);
  CHECK(OpenClDevice(options).tuning() == usual);
}

TEST_CASE("tuning without a cache folder is refused before any work") {
  OpenClDevice device(choose_device("opencl"));
  CHECK_THROWS_WITH(tune(device), "tune: the context has no cache folder to store in");
}

}  // namespace
}  // namespace weft::opencl
