#include "tests/support/backends.h"

#include <cstdlib>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"

#if WEFT_HAS_OPENCL
#include "opencl/device.h"
#include "src/runtime/fallback_device.h"
#endif

namespace weft::test {
namespace {

std::vector<Backend> make_backends() {
  std::vector<Backend> all;
  const auto add_cpu = [&](std::string name, cpu::Simd simd, int threads) {
    const cpu::CpuOptions options{
        .threads = threads, .max_simd = simd, .has_uneven_cores = threads == 2};
    const bool is_neon32 = simd == cpu::Simd::kNeon && sizeof(void*) == 4;
    all.push_back(
        {std::move(name), std::make_shared<cpu::CpuDevice>(allocator(), options), !is_neon32});
  };
  const std::vector<cpu::Simd> targets = cpu::runnable_targets();
  for (const cpu::Simd simd : targets) add_cpu(name_of(simd), simd, 1);
  add_cpu(cat(name_of(targets[0]), " on 3 threads"), targets[0], 3);
  add_cpu(cat(name_of(targets[0]), " on uneven cores"), targets[0], 2);
#if WEFT_HAS_OPENCL
  if (!opencl::find_devices().empty()) {
    static cpu::CpuDevice host(allocator(), {});
    opencl::DeviceOptions options = opencl::choose_device("opencl");
    options.cache_folder = WEFT_TEST_CACHE;
    auto device = std::make_unique<opencl::OpenClDevice>(std::move(options));
    if (const char* forced = std::getenv("WEFT_TEST_OPENCL_CLASS")) {
      device->set_tuning(opencl::gpu_tuning(std::string_view(forced) == "gpu"));
    }
    all.push_back({"opencl", std::make_shared<FallbackDevice>(std::move(device), host)});
  }
#endif

  if (const char* only = std::getenv("WEFT_TEST_BACKEND")) {
    std::erase_if(all, [&](const Backend& backend) { return !backend.name.starts_with(only); });
    if (all.empty()) invalid("WEFT_TEST_BACKEND=", only, " matches no back end");
  }
  return all;
}

}  // namespace

const std::vector<Backend>& backends() {
  // Never destroyed: by then a driver that was opened later may have destroyed its own statics.
  static const auto* const all = new std::vector<Backend>(make_backends());
  return *all;
}

const std::shared_ptr<Allocator>& allocator() {
  static const auto shared = std::make_shared<Allocator>(INT64_MAX);
  return shared;
}

}  // namespace weft::test
