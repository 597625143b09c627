#include "tests/support/backends.h"

#include <cstdlib>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"

namespace weft::test {
namespace {

std::vector<Backend> make_backends() {
  std::vector<Backend> all;
  const auto add_cpu = [&](std::string name, cpu::Simd simd, int threads) {
    const cpu::CpuOptions options{.threads = threads, .max_simd = simd};
    all.push_back({std::move(name), std::make_shared<cpu::CpuDevice>(allocator(), options)});
  };
  const std::vector<cpu::Simd> targets = cpu::runnable_targets();
  for (const cpu::Simd simd : targets) add_cpu(name_of(simd), simd, 1);
  add_cpu(cat(name_of(targets[0]), " on 3 threads"), targets[0], 3);

  if (const char* only = std::getenv("WEFT_TEST_BACKEND")) {
    std::erase_if(all, [&](const Backend& backend) { return !backend.name.starts_with(only); });
    if (all.empty()) invalid("WEFT_TEST_BACKEND=", only, " matches no back end");
  }
  return all;
}

}  // namespace

const std::vector<Backend>& backends() {
  static const std::vector<Backend> all = make_backends();
  return all;
}

const std::shared_ptr<Allocator>& allocator() {
  static const auto shared = std::make_shared<Allocator>(INT64_MAX);
  return shared;
}

}  // namespace weft::test
