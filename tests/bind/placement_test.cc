// Concatenation in place and band-by-band chains, through the public API: the steps that they save,
// and results equal to those of eager calls.
#include <algorithm>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

struct Compiled {
  std::string listing;
  uint64_t arena_bytes = 0;
  std::vector<std::string> kernels;

  int64_t count(const std::string& name) const {
    return std::ranges::count_if(kernels, [&](auto& kernel) { return kernel.starts_with(name); });
  }
};

Compiled compile_and_compare(const Backend& backend, const Data& x, const Op& op) {
  weft::Session session(compile(backend.context, Mode::kOptimized, {x}, op));
  const Data got = download(session.run({upload(backend.context, x)})[0]);
  Compiled compiled{session.describe(), session.info().arena_bytes};
  INFO(backend.name, "\n", compiled.listing);
  CHECK(mismatch(got, run(backend.context, Mode::kEager, {x}, op), kConvTolerance) == "");
  for (size_t i = 0; i < session.info().step_count; ++i) {
    compiled.kernels.emplace_back(session.step_info(i).kernel);
  }
  return compiled;
}

// An NCHW convolution with same padding, and an activation.
weft_tensor* layer(Scope s, const weft_tensor* x, int64_t channels, int64_t size,
                   int64_t groups = 1) {
  weft_conv_options options = weft::conv_options();
  options.data_format = WEFT_NCHW;
  options.padding = WEFT_PADDING_SAME;
  options.groups = groups;
  const weft::Shape shape = {size, size, weft_tensor_shape(x)[1] / groups, channels};
  const weft_tensor* w = constant(s, Random(channels).values(WEFT_F32, shape, -0.2, 0.2));
  return weft_unary(s, WEFT_TANH, weft_conv2d(s, x, w, nullptr, &options));
}

weft_tensor* joined(Scope s, const std::vector<weft_tensor*>& parts, int32_t axis) {
  return weft_concat(s, parts.data(), parts.size(), axis);
}

TEST_CASE("convolutions write into a concatenation along any axis, and read from it") {
  for (const Backend& backend : backends()) {
    for (const int32_t axis : {0, 1, 2, 3}) {
      const Op op = [&](Scope s, In in) {
        weft_tensor* first = layer(s, in[0], 12, 1);
        weft_tensor* second = layer(s, first, 12, 3, 12);
        return layer(s, joined(s, {second, first, layer(s, second, 12, 3)}, axis), 5, 1);
      };
      const Compiled compiled =
          compile_and_compare(backend, Random(1).values(WEFT_F32, {2, 3, 6, 9}), op);
      INFO(backend.name, "\n", compiled.listing);
      if (backend.is_cpu && axis <= 1)
        CHECK(compiled.count("concat") + compiled.count("copy") == 0);
    }
  }
}

TEST_CASE("a concatenation copies the parts that cannot be made in place") {
  const Op op = [](Scope s, In in) {
    weft_tensor* plain = layer(s, in[0], 3, 3);
    weft_tensor* with_residual = weft_binary(s, WEFT_ADD, plain, in[0]);
    weft_tensor* inner = joined(s, {plain, in[0], plain, with_residual}, 1);
    weft_tensor* outer = joined(s, {layer(s, inner, 4, 1), inner, plain}, 1);
    return weft_binary(s, WEFT_MUL, outer, joined(s, {inner, plain, layer(s, plain, 4, 1)}, 1));
  };
  for (const Backend& backend : backends()) {
    for (const weft::Shape& shape : {weft::Shape{2, 3, 4, 5}, {1, 3, 1, 1}, {3, 3, 1, 7}}) {
      compile_and_compare(backend, Random(2).values(WEFT_F32, shape), op);
    }
  }
}

TEST_CASE("the large images inside a bottleneck are never stored") {
  constexpr int64_t kSide = 160;
  constexpr int64_t kChannels = 96;
  const Op op = [](Scope s, In in) {
    return layer(s, layer(s, layer(s, in[0], kChannels, 1), kChannels, 3, kChannels), 4, 1);
  };
  for (const Backend& backend : backends()) {
    if (!backend.is_cpu) continue;
    const Compiled compiled =
        compile_and_compare(backend, Random(3).values(WEFT_F32, {1, 4, kSide, kSide}), op);
    INFO(backend.name, "\n", compiled.listing);
    CHECK(compiled.count("chain") == 1);
    CHECK(compiled.arena_bytes < kSide * kSide * kChannels * sizeof(float));
  }
}

}  // namespace
}  // namespace weft_test
