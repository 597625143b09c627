// The library as it is built without OpenCL.
#include <weft/opencl.h>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

TEST_CASE("without OpenCL the CPU is the only device, and works") {
  CHECK_EQ(weft::devices().size(), 1);
  const auto negate = [](Scope s, In in) { return weft_unary(s, WEFT_NEG, in[0]); };
  const Data negated = run(weft::Context::create(), Mode::kOptimized, {f32({1}, {2})}, negate);
  CHECK_EQ(mismatch(negated, f32({1}, {-2})), "");
}

TEST_CASE("without OpenCL, each way to ask for it says so") {
  const std::vector<std::string> words = {"this build has no OpenCL"};
  weft_context_options options = weft::context_options();
  for (const char* device : {"opencl", "opencl:1"}) {
    options.device = device;
    check_throws([&] { weft::Context::create(options); }, words, WEFT_ERROR_UNSUPPORTED);
  }
  for (weft_error* error :
       {weft_opencl_context_create(nullptr, nullptr, nullptr),
        weft_opencl_context_queue(nullptr, nullptr),
        weft_opencl_tensor_wrap(nullptr, WEFT_F32, nullptr, 0, nullptr, 0, nullptr),
        weft_opencl_tensor_memory(nullptr, nullptr, nullptr, nullptr),
        weft_opencl_tune(nullptr, nullptr)}) {
    check_error(error, words, WEFT_ERROR_UNSUPPORTED);
  }
}

}  // namespace
}  // namespace weft_test
