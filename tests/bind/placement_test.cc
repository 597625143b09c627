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

weft_tensor* per_channel(Scope s, const weft_tensor* x, uint64_t seed) {
  return constant(s, Random(seed).values(WEFT_F32, {weft_tensor_shape(x)[1], 1, 1}, 0.5, 1));
}

weft_tensor* pre_activated(Scope s, const weft_tensor* x) {
  const weft_tensor* centered = weft_binary(s, WEFT_SUB, x, per_channel(s, x, 1));
  const weft_tensor* scaled = weft_binary(s, WEFT_MUL, per_channel(s, x, 2), centered);
  return weft_unary(s, WEFT_RELU, weft_binary(s, WEFT_ADD, scaled, per_channel(s, x, 3)));
}

TEST_CASE("a dense block's concatenations are one buffer, and its norms join the convolutions") {
  for (const bool lists_every_part : {true, false}) {
    const Op op = [&](Scope s, In in) {
      std::vector<weft_tensor*> parts = {layer(s, in[0], 20, 3)};
      weft_tensor* all = parts[0];
      for (int i = 0; i < 3; ++i) {
        parts.push_back(layer(s, layer(s, pre_activated(s, all), 18 + i, 1), 5 + i, 3));
        all = joined(s, lists_every_part ? parts : std::vector{all, parts.back()}, 1);
      }
      return layer(s, all, 4, 1);
    };
    for (const Backend& backend : backends()) {
      const Compiled compiled =
          compile_and_compare(backend, Random(4).values(WEFT_F32, {2, 3, 6, 5}), op);
      INFO(backend.name, "\n", compiled.listing);
      if (!backend.is_cpu) continue;
      CHECK(compiled.count("conv/staged") == 3);
      CHECK(compiled.count("conv") + compiled.count("relayout") == std::ssize(compiled.kernels));
    }
  }
}

TEST_CASE("random concatenations of concatenations, slices and layers") {
  for (int round = 0; round < scaled_rounds(40); ++round) {
    CAPTURE(round);
    const Op op = [&](Scope s, In in) {
      Random random(static_cast<uint64_t>(round));
      std::vector<weft_tensor*> values = {in[0], layer(s, in[0], 4, 1)};
      for (int step = 0; step < 9; ++step) {
        weft_tensor* const x = random.pick(values);
        const int64_t kind = random.integer(0, 4);
        const int64_t channels = weft_tensor_shape(x)[1];
        const auto part = [&](int64_t first, int64_t end) {
          const int32_t axis = 1;
          return weft_slice(s, x, &axis, &first, &end, nullptr, 1);
        };
        const auto from =
            values.end() - random.integer(1, std::min<int64_t>(3, std::ssize(values)));
        const int64_t cut = random.integer(0, channels);
        values.push_back(kind == 0 || channels > 40 ? layer(s, x, random.integer(1, 5), 1)
                         : kind == 1 ? joined(s, {x, layer(s, random.pick(values), 3, 1)}, 1)
                         : kind == 2 ? joined(s, {part(0, cut), part(cut, channels), values[1]}, 1)
                         : kind == 3 ? joined(s, {part(cut, channels), part(0, cut)}, 1)
                                     : joined(s, {from, values.end()}, 1));
      }
      return joined(s, {values.end() - 4, values.end()}, 1);
    };
    compile_and_compare(backends()[0], Random(5).values(WEFT_F32, {1 + round % 2, 2, 3, 2}), op);
  }
}

TEST_CASE("a gate and a PReLU join their convolutions") {
  const Op op = [](Scope s, In in) {
    const weft_tensor* x = layer(s, in[0], 24, 3);
    const int32_t axes[] = {2, 3};
    const weft_tensor* gate = layer(s, weft_reduce(s, WEFT_REDUCE_MEAN, x, axes, 2, 1), 24, 1);
    weft_conv_options options = weft::conv_options();
    options.data_format = WEFT_NCHW;
    const weft_tensor* w = constant(s, Random(6).values(WEFT_F32, {1, 1, 24, 10}));
    const weft_tensor* y = weft_conv2d(s, weft_binary(s, WEFT_MUL, gate, x), w, nullptr, &options);
    return weft_binary(s, WEFT_PRELU, y, per_channel(s, y, 7));
  };
  for (const Backend& backend : backends()) {
    const Compiled compiled =
        compile_and_compare(backend, Random(8).values(WEFT_F32, {3, 2, 4, 5}), op);
    INFO(backend.name, "\n", compiled.listing);
    if (backend.is_cpu) CHECK(compiled.count("conv/staged+prelu") == 1);
  }
}

TEST_CASE("a transposed convolution takes its bias, scale and activation") {
  for (const int64_t stride : {1, 2, 5}) {
    const Op op = [&](Scope s, In in) {
      weft_conv_options options = weft::conv_options();
      options.data_format = WEFT_NCHW;
      options.padding = WEFT_PADDING_SAME;
      options.strides[0] = options.strides[1] = stride;
      const weft_tensor* w = constant(s, Random(9).values(WEFT_F32, {3, 3, 40, 32}, -0.1, 0.1));
      const weft::Shape shape = {1, 40, 12 * stride, 12 * stride};
      const weft_tensor* y = weft_conv2d_backprop_input(s, in[0], w, shape.data(), &options);
      weft_tensor* const made = pre_activated(s, y);
      return layer(s, joined(s, {layer(s, made, 3, 1), made}, 1), 2, 1);
    };
    for (const Backend& backend : backends()) {
      const Compiled compiled =
          compile_and_compare(backend, Random(10).values(WEFT_F32, {1, 32, 12, 12}), op);
      INFO(backend.name, "\n", compiled.listing);
      if (!backend.is_cpu) continue;
      CHECK(compiled.count("conv") + compiled.count("relayout") == std::ssize(compiled.kernels));
    }
  }
}

TEST_CASE("a pixel shuffle between convolutions is one copy") {
  const Op op = [](Scope s, In in) {
    const weft_tensor* x = layer(s, in[0], 20, 1);
    x = weft_reshape(s, x, weft::Shape{2, 5, 2, 2, 3, 4}.data(), 6);
    x = weft_transpose(s, x, weft::Layout{0, 1, 4, 2, 5, 3}.data(), 6);
    return layer(s, weft_reshape(s, x, weft::Shape{2, 5, 6, 8}.data(), 4), 1, 3);
  };
  for (const Backend& backend : backends()) {
    const Compiled compiled =
        compile_and_compare(backend, Random(11).values(WEFT_F32, {2, 1, 3, 4}), op);
    INFO(backend.name, "\n", compiled.listing);
    if (backend.is_cpu) CHECK(std::ssize(compiled.kernels) == 3);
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
