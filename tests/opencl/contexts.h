// OpenCL contexts, and small pieces of work for them.
#pragma once

#include "tests/api/fixture.h"

namespace weft_test {

inline weft_context_options opencl_options(const char* cache_folder = WEFT_TEST_CACHE) {
  weft_context_options options = weft::context_options();
  options.device = "opencl";
  options.cache_folder = cache_folder;
  return options;
}

inline weft::Context opencl_context(const char* cache_folder = WEFT_TEST_CACHE) {
  return weft::Context::create(opencl_options(cache_folder));
}

// Needs one program, which is quick to build.
inline void check_flip(const weft::Context& context) {
  const int32_t axis = 0;
  const auto flip = [&](Scope s, In in) { return weft_flip(s, in[0], &axis, 1); };
  const Data flipped = run(context, Mode::kOptimized, {f32({3}, {1, 2, 3})}, flip);
  CHECK_EQ(mismatch(flipped, f32({3}, {3, 2, 1})), "");
}

inline weft_tensor* multiply(Scope scope, In in) { return weft_matmul(scope, in[0], in[1]); }

}  // namespace weft_test
