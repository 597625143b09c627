// The files of an OpenCL cache folder. The input is read both as such a file and, since few get
// past its checksum, as the tuning inside one. A cached program is parsed by the driver alone.
#include <algorithm>
#include <filesystem>

#include "opencl/cache_folder.h"
#include "opencl/tuning.h"
#include "tests/fuzz/target.h"

namespace weft_fuzz {
namespace {

namespace opencl = weft::opencl;

constexpr const char* kCacheExtension = "tuning";

bool check_cache_file(std::string_view bytes) {
  const opencl::CacheFolder folder(scratch_folder());
  write_scratch_file(std::filesystem::path(folder.path_of({}, kCacheExtension)).filename(), bytes);
  const std::optional<std::string> contents = folder.read({}, kCacheExtension);
  require(!contents || bytes.starts_with(*contents), "the contents are not those of the file");
  return contents.has_value();
}

// Whatever it says, a tuning must shrink to suit a device of any size.
bool check_tuning(std::string_view text) {
  const std::optional<opencl::Tuning> tuning = opencl::parse_tuning(text);
  if (!tuning) return false;
  require(opencl::parse_tuning(opencl::format(*tuning)) == tuning, "it changes when it is stored");
  for (const int max_group : {1, 24, 64, 1024}) {
    const opencl::Tuning fitted = opencl::fit(*tuning, max_group, int64_t{512} * max_group);
    require(opencl::parse_tuning(opencl::format(fitted)) == fitted, "fitting makes it unbuildable");
    for (const opencl::Tile& tile : {fitted.large, fitted.small, fitted.narrow}) {
      require(std::max(tile.group(), fitted.group) <= max_group, "a work-group is too large");
    }
  }
  return true;
}

bool run_kernel_cache(std::string_view bytes) {
  const bool is_file = check_cache_file(bytes);
  return check_tuning(bytes) || is_file;
}

Seeds kernel_cache_seeds() {
  Seeds seeds = {opencl::format(opencl::cpu_tuning(16)), opencl::format(opencl::gpu_tuning(true))};
  const opencl::CacheFolder folder(scratch_folder());
  folder.write({}, kCacheExtension, seeds[0]);
  seeds.push_back(read_whole_file(folder.path_of({}, kCacheExtension)));
  return seeds;
}

// Half of the time, gives one parameter another small value.
std::string mutate_tuning(std::string_view bytes, unsigned seed) {
  const weft::Hash choice = weft::Hash().add(seed);
  const size_t space = bytes.find(' ', choice.low % (bytes.size() + 1));
  if (seed % 2 == 0 || space == std::string_view::npos) return mutate_bytes(bytes, seed);
  return std::string(bytes).replace(space + 1, bytes.find('\n', space) - space - 1,
                                    std::to_string((1U << choice.high % 8) / 2));
}

}  // namespace

Target kernel_cache_target() {
  return {"kernel_cache", run_kernel_cache, kernel_cache_seeds, mutate_tuning};
}

}  // namespace weft_fuzz
