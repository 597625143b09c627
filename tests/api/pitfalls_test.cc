// Small inputs on which other runtimes have been reported to go wrong. Each runs fused and unfused.
// Those that concern the host's process are in host_test.cc.
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

using List = std::vector<int64_t>;
using Values = std::vector<double>;

// An NHWC image of one row, with the same values in each channel.
Data row(const Values& values, int64_t channels = 1) {
  Data image(WEFT_F32, {1, 1, std::ssize(values), channels});
  for (int64_t i = 0; i < image.count(); ++i) image.set(i, values[i / channels]);
  return image;
}

weft_pool_options pairs(int64_t stride) {
  weft_pool_options options = weft::pool_options();
  options.window[0] = 1;
  options.window[1] = 2;
  options.strides[1] = stride;
  return options;
}

Op pad_row(int64_t before, int64_t after, weft_pad_mode mode) {
  return [=](Scope s, In in) {
    return weft_pad(s, in[0], List{0, 0, 0, 0, before, after, 0, 0}.data(), 4, mode, nullptr);
  };
}

TEST_CASE("pitfall: with ceil_mode, a lone window may be larger than the image") {
  weft_pool_options options = weft::pool_options();
  options.ceil_mode = 1;
  options.window[0] = options.window[1] = options.strides[0] = options.strides[1] = 1280;
  const Data x = f32({1, 2, 2, 1}, {1, 2, 3, 10});
  const Op average = [&](Scope s, In in) { return weft_avg_pool(s, in[0], &options); };
  const Op largest = [&](Scope s, In in) { return weft_max_pool(s, in[0], &options); };
  const Op gradient = [&](Scope s, In in) {
    return weft_avg_pool_grad(s, in[0], x.shape.data(), &options);
  };
  check_op({x}, average, row({4}));
  check_op({x}, largest, row({10}));
  check_op({row({4})}, gradient, f32(x.shape, {1, 1, 1, 1}));

  // The divisor counts the padding, but nothing beyond it.
  options.count_include_pad = 1;
  options.padding = WEFT_PADDING_EXPLICIT;
  options.pads[1] = 2;
  check_op({x}, average, row({2}));
  options.strides[0] = 1276;
  check_throws([&] { run(backends()[0].context, Mode::kEager, {x}, average); }, {"does not fit"});
}

TEST_CASE("pitfall: relu keeps NaN, also behind a convolution or a product") {
  constexpr Tolerance kAnyZero{0, 0, false};
  const Op relu = [](Scope s, In in) { return weft_unary(s, WEFT_RELU, in[0]); };
  for (const int64_t channels : {1, 19, 67}) {
    const Data want = row({kNan, 0, 2}, channels);
    check_op({row({kNan, -1, 2}, channels)}, relu, want);

    weft_conv_options options = weft::conv_options();
    const Op conv_relu = [&](Scope s, In in) {
      return weft_unary(s, WEFT_RELU, weft_conv2d(s, in[0], in[1], nullptr, &options));
    };
    const Data ones = row({1}, channels);
    check_op({row({kNan, -1, 2}), ones}, conv_relu, want, kAnyZero);
    options.groups = channels;
    check_op({row({kNan, -1, 2}, channels), ones}, conv_relu, want, kAnyZero);

    const Op matmul_clamp = [](Scope s, In in) {
      return weft_clamp(s, weft_matmul(s, in[0], in[1]), weft_scalar(s, WEFT_F32, 0),
                        weft_scalar(s, WEFT_F32, 6));
    };
    check_op({row({kNan, -1, 2}), f32({1, channels}, ones.values())}, matmul_clamp, want, kAnyZero);
  }
}

TEST_CASE("pitfall: the maximum of a list or a window with a NaN is NaN") {
  const Op max = [](Scope s, In in) {
    return weft_reduce(s, WEFT_REDUCE_MAX, in[0], nullptr, 0, 0);
  };
  check_op({f32({3}, {1, kNan, 5})}, max, f32({}, {kNan}));
  const weft_pool_options options = pairs(2);
  const Op pool = [&](Scope s, In in) { return weft_max_pool(s, in[0], &options); };
  for (const int64_t channels : {1, 19, 67}) {
    check_op({row({1, kNan, 3, 2}, channels)}, pool, row({kNan, 3}, channels));
    check_op({row({kNan, 1, 3, 2}, channels)}, pool, row({kNan, 3}, channels));
  }
}

TEST_CASE("pitfall: SAME padding allows for dilation") {
  weft_conv_options options = weft::conv_options();
  options.padding = WEFT_PADDING_SAME;
  options.dilations[1] = 2;
  const Op conv = [&](Scope s, In in) { return weft_conv2d(s, in[0], in[1], nullptr, &options); };
  check_op({row({1, 2, 3, 4, 5}), f32({1, 3, 1, 1}, {1, 1, 1})}, conv, row({4, 6, 9, 6, 8}));
}

TEST_CASE("pitfall: an average does not count what ceil_mode adds beyond the padding") {
  weft_pool_options options = pairs(2);
  options.ceil_mode = 1;
  options.count_include_pad = 1;
  const Op pool = [&](Scope s, In in) { return weft_avg_pool(s, in[0], &options); };
  check_op({row({2, 4, 9})}, pool, row({3, 9}));
}

TEST_CASE("pitfall: a negative pad removes, and a reflection has a limit") {
  check_op({row({1, 2, 3, 4})}, pad_row(-1, 2, WEFT_PAD_CONSTANT), row({2, 3, 4, 0, 0}));
  for (const Mode mode : kModes) {
    const Op too_far = pad_row(4, 0, WEFT_PAD_REFLECT);
    check_throws([&] { run(backends()[0].context, mode, {row({1, 2, 3})}, too_far); },
                 {"pad", "4", "limit of 2"});
  }
}

TEST_CASE("pitfall: zeros that were padded take part in a pool") {
  const weft_pool_options options = pairs(2);
  const auto pad_then = [&](decltype(weft_max_pool) pool) -> Op {
    return [&, pool](Scope s, In in) {
      return pool(s, pad_row(1, 1, WEFT_PAD_CONSTANT)(s, in), &options);
    };
  };
  check_op({row({-3, -5})}, pad_then(weft_max_pool), row({0, 0}));
  check_op({row({-3, -5})}, pad_then(weft_avg_pool), row({-1.5, -2.5}));
}

TEST_CASE("pitfall: linear resize in the three coordinate systems") {
  const std::vector<Values> want = {{0, 3, 9, 12}, {0, 6, 12, 12}, {0, 4, 8, 12}};
  weft_resize_options options = weft::resize_options();
  const Op resize = [&](Scope s, In in) {
    return weft_resize(s, in[0], List{4}.data(), 1, &options);
  };
  for (const weft_coordinates system : {WEFT_HALF_PIXEL, WEFT_ASYMMETRIC, WEFT_ALIGN_CORNERS}) {
    options.coordinates = system;
    check_op({f32({2}, {0, 12})}, resize, f32({4}, want[system]), {0, 1e-6, false});
  }
}

TEST_CASE("pitfall: ONNX's LRN with an even size") {
  weft_lrn_options options;
  weft_lrn_options_init_onnx(&options, sizeof options, 2, 2);
  options.beta = 1;
  check_op({f32({1, 3, 1, 1}, {1, 2, 3})},
           [&](Scope s, In in) { return weft_lrn(s, in[0], &options); },
           f32({1, 3, 1, 1}, {1.0 / 6, 1.0 / 7, 0.3}), {0, 1e-6});
}

TEST_CASE("pitfall: overlapping windows add up in max_pool_grad") {
  const weft_pool_options options = pairs(1);
  const Op grad = [&](Scope s, In in) { return weft_max_pool_grad(s, in[0], in[1], &options); };
  check_op({row({1, 5, 2}), row({1, 1})}, grad, row({0, 2, 0}));
}

TEST_CASE("pitfall: integer division never traps") {
  const Op divide = [](Scope s, In in) { return weft_binary(s, WEFT_DIV, in[0], in[1]); };
  check_op({{WEFT_I32, {3}, {6, 7, INT32_MIN}}, {WEFT_I32, {3}, {3, 0, -1}}}, divide,
           {WEFT_I32, {3}, {2, 0, INT32_MIN}});
}

TEST_CASE("pitfall: 2^32 elements are not counted as 0") {
  weft_context_options options = weft::context_options();
  options.memory_limit_bytes = 1 << 20;
  const weft::Context context = weft::Context::create(options);
  const Shape shape = {65536, 65536};
  CHECK(weft::Scope(context).input("x", WEFT_U8, shape).element_count() == int64_t{1} << 32);
  char byte = 0;
  check_throws([&] { weft::Tensor::wrap(context, WEFT_U8, shape, &byte, 0); }, {"4294967296"});
  check_throws([&] { weft::Tensor::create(context, WEFT_U8, shape); }, {"4294967296"},
               WEFT_ERROR_OUT_OF_MEMORY);
}

TEST_CASE("pitfall: a convolution of a huge image needs little scratch" *
          doctest::test_suite("slow")) {
  constexpr int64_t kSide = 2048;
  constexpr int64_t kChannels = 64;
  constexpr int64_t kOutputs = 4;
  const auto pixel = [](int64_t c, int64_t h, int64_t w) {
    const bool inside = h >= 0 && h < kSide && w >= 0 && w < kSide;
    return inside ? static_cast<float>((c * 7 + h * 3 + w) % 17 - 8) / 8 : 0;
  };
  const weft::Context context = weft::Context::create();
  const auto x = weft::Tensor::create(context, WEFT_F32, {1, kChannels, kSide, kSide});
  {
    const weft::Mapping mapping(x, WEFT_ACCESS_READ_WRITE);
    auto* values = static_cast<float*>(mapping.data());
    for (int64_t line = 0; line < kChannels * kSide; ++line) {
      for (int64_t w = 0; w < kSide; ++w) *values++ = pixel(line / kSide, line % kSide, w);
    }
  }
  Random random(61);
  const Data filter = random.values(WEFT_F32, {kOutputs, kChannels, 3, 3});
  weft_conv_options options = weft::conv_options();
  options.data_format = WEFT_NCHW;
  options.filter_format = WEFT_OIHW;
  options.padding = WEFT_PADDING_SAME;
  weft::Scope scope(context);
  const weft::Tensor input = scope.input("x", WEFT_F32, x.shape());
  const weft::Tensor recorded =
      scope.call(weft_conv2d, input, constant(scope, filter), nullptr, &options);
  const weft::Tensor compiled = weft::Model::compile(scope, {recorded}).run({x})[0];
  const weft::Tensor eager = scope.call(weft_conv2d, x, constant(scope, filter), nullptr, &options);
  CHECK(context.info().peak_bytes < x.byte_size() + 2 * eager.byte_size() + x.byte_size() / 8);

  for (int probe = 0; probe < 400; ++probe) {
    const auto place = [&] {
      return random.pick<int64_t>({0, kSide - 1, random.integer(0, kSide - 1)});
    };
    const Index index = {0, probe % kOutputs, place(), place()};
    double want = 0;
    for (int64_t k = 0; k < kChannels * 9; ++k) {
      want += filter.at(index[1] * kChannels * 9 + k) *
              pixel(k / 9, index[2] + k / 3 % 3 - 1, index[3] + k % 3 - 1);
    }
    for (const weft::Tensor& y : {compiled, eager}) {
      const float got = weft::Array<float>::from_tensor(context, y).at(index);
      CHECK(mismatch(f32({}, {got}), f32({}, {want}), kConvTolerance) == "");
    }
  }
}

TEST_CASE("pitfall: a zero that is padded on still meets a weight that is not finite") {
  const Op padded_conv = [](Scope s, In in) {
    const List paddings = {0, 0, 0, 0, 1, 0, 0, 0};
    const weft_tensor* x = weft_pad(s, in[0], paddings.data(), 4, WEFT_PAD_CONSTANT, nullptr);
    return weft_conv2d(s, x, in[1], nullptr, nullptr);
  };
  for (const double weight : {double{NAN}, double{INFINITY}, 5.0}) {
    check_op({f32({1, 1, 2, 1}, {1, 2}), f32({1, 2, 1, 1}, {weight, 3})}, padded_conv,
             f32({1, 1, 2, 1}, {0 * weight + 3, weight + 6}));
  }
}

TEST_CASE("pitfall: a large NCHW image is converted in bands, with the same result") {
  constexpr int64_t kChannels = 16;
  const Shape shape = {2, kChannels, 1031, 521};
  weft_context_options two_threads = weft::context_options();
  two_threads.threads = 2;
  const weft::Context context = weft::Context::create(two_threads);
  // Small integers, so that every order of summing gives the same bits.
  std::vector<float> values(static_cast<size_t>(shape[0] * shape[1] * shape[2] * shape[3]));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 13) - 6;
  const auto x = weft::Array<float>::from_values(context, shape, values);
  const weft::Tensor channels_last = x.relayout({1, 3, 2, 0});
  values.resize(2 * kChannels * 9);
  const auto filter = weft::Array<float>::from_values(context, {3, 3, kChannels, 2}, values);

  for (const int64_t step : {1, 2}) {
    weft_conv_options options = weft::conv_options();
    options.data_format = WEFT_NCHW;
    options.padding = WEFT_PADDING_SAME;
    options.strides[0] = options.dilations[0] = step;
    options.direct_only = 1;
    weft::Scope s(context);
    const weft::Tensor want = s.call(weft_conv2d, channels_last, filter, nullptr, &options);
    const bool eager_agrees = s.call(weft_conv2d, x, filter, nullptr, &options) == want;
    CHECK(eager_agrees);

    const weft::Tensor input = s.input("x", WEFT_F32, shape);
    const weft::Tensor y = s.call(weft_conv2d, input, filter, nullptr, &options);
    weft::Session session(weft::Model::compile(s, {s.call(weft_binary, WEFT_ADD, y, want)}));
    const bool fused_agrees = session.run({x})[0] == s.call(weft_binary, WEFT_ADD, want, want);
    CHECK(fused_agrees);
    CHECK(session.info().arena_bytes < x.byte_size() / 3);
  }
}

TEST_CASE("pitfall: a block of 0, -1 or 65536 is an error") {
  for (const int64_t size : {0, -1, 65536}) {
    for (const auto op : {weft_space_to_batch_nd, weft_batch_to_space_nd}) {
      const Op call = [&](Scope s, In in) {
        return op(s, in[0], List{size, size}.data(), nullptr, 2);
      };
      for (const Mode mode : kModes) {
        check_throws(
            [&] { run(backends()[0].context, mode, {Data(WEFT_F32, {4, 2, 2, 1})}, call); },
            {"block", std::to_string(size)});
      }
    }
  }
}

TEST_CASE("pitfall: an error has both shapes, and the next call works") {
  const Op add = [](Scope s, In in) { return weft_binary(s, WEFT_ADD, in[0], in[1]); };
  const Data two = f32({2}, {1, 2});
  for (const Backend& backend : backends()) {
    for (const Mode mode : kModes) {
      check_throws([&] { run(backend.context, mode, {two, f32({3}, {1, 2, 3})}, add); },
                   {"add", "[2]", "[3]"});
      CHECK(mismatch(run(backend.context, mode, {two, two}, add), f32({2}, {2, 4})) == "");
    }
  }
}

}  // namespace
}  // namespace weft_test
