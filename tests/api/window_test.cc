// Convolution, pooling and their gradients, in every format and with every attribute. References
// work on NHWC and HWIO, and list for each output pixel the taps of its window.
#include <algorithm>
#include <cmath>

#include "tests/api/fixture.h"

namespace weft_test {
namespace {

// One spatial axis.
struct Axis {
  int64_t extent;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before = 0;
  int64_t after = 0;
  int64_t out = 0;

  // Works out pads and output extent; false if the window does not fit.
  bool resolve(weft_padding padding, bool ceil_mode) {
    const int64_t span = (kernel - 1) * dilation + 1;
    if (padding == WEFT_PADDING_SAME || padding == WEFT_PADDING_SAME_LOWER) {
      out = (extent + stride - 1) / stride;
      const int64_t total = std::max<int64_t>(0, (out - 1) * stride + span - extent);
      before = padding == WEFT_PADDING_SAME ? total / 2 : total - total / 2;
      after = total - before;
      return true;
    }
    const int64_t room = extent + before + after - span;
    out = (room + (ceil_mode ? stride - 1 : 0)) / stride + 1;
    if (ceil_mode && (out - 1) * stride >= extent + before) --out;
    return room >= 0;
  }
  int64_t source(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  bool in_image(int64_t i) const { return i >= 0 && i < extent; }
};

struct Tap {
  int64_t pixel;     // of the input, over batch, height and width
  int64_t position;  // within the kernel
};

struct Window {
  std::vector<Tap> taps;     // those in the image, in row-major order
  int64_t padded_count = 0;  // those in the image or on its padding
};

struct Geometry {
  weft_data_format format;
  weft_padding padding;
  int64_t batch;
  Axis h;
  Axis w;

  Shape input(int64_t channels) const { return {batch, h.extent, w.extent, channels}; }
  Shape output(int64_t channels) const { return {batch, h.out, w.out, channels}; }
  Data formatted(const Data& nhwc) const {
    return format == WEFT_NCHW ? transposed(nhwc, {0, 3, 1, 2}) : nhwc;
  }

  std::vector<Window> windows() const {
    std::vector<Window> all(batch * h.out * w.out);
    for (int64_t p = 0; p < std::ssize(all); ++p) {
      for (int64_t k = 0; k < h.kernel * w.kernel; ++k) {
        const int64_t row = h.source(p / w.out % h.out, k / w.kernel);
        const int64_t column = w.source(p % w.out, k % w.kernel);
        if (row < h.extent + h.after && column < w.extent + w.after) ++all[p].padded_count;
        if (!h.in_image(row) || !w.in_image(column)) continue;
        all[p].taps.push_back({(p / (h.out * w.out) * h.extent + row) * w.extent + column, k});
      }
    }
    return all;
  }

  template <class Options>
  void fill(Options& options) const {
    options.data_format = format;
    options.padding = padding;
    for (int i = 0; i < 2; ++i) {
      const Axis& axis = i == 0 ? h : w;
      options.strides[i] = axis.stride;
      options.dilations[i] = axis.dilation;
      if (padding != WEFT_PADDING_EXPLICIT) continue;
      options.pads[2 * i] = axis.before;
      options.pads[2 * i + 1] = axis.after;
    }
  }

  std::string text() const {
    const auto of = [](const Axis& a) {
      return text_of({a.extent, a.kernel, a.stride, a.dilation, a.before, a.after, a.out});
    };
    return "format " + std::to_string(format) + ", padding " + std::to_string(padding) +
           ", [extent,kernel,stride,dilation,before,after,out] " + of(h) + " by " + of(w);
  }
};

// Some rounds have an empty batch or an empty image.
Geometry random_geometry(Random& random, int round, bool ceil_mode) {
  const auto padding = static_cast<weft_padding>(round % 4);
  const auto random_axis = [&](bool empty) {
    for (;;) {
      Axis axis{empty ? 0 : random.integer(1, 11), random.pick<int64_t>({1, 2, 3, 3, 3, 4, 5}),
                random.pick<int64_t>({1, 1, 1, 2, 2, 3}), random.pick<int64_t>({1, 1, 1, 2, 3})};
      if (padding == WEFT_PADDING_EXPLICIT) {
        axis.before = random.integer(0, 4);
        axis.after = random.integer(0, 4);
      }
      if (axis.resolve(padding, ceil_mode)) return axis;
    }
  };
  const weft_data_format format = random.coin() ? WEFT_NCHW : WEFT_NHWC;
  const int64_t batch = round % 11 == 10 ? 0 : random.integer(1, 2);
  const bool empty = round % 9 == 8 && padding != WEFT_PADDING_VALID;
  const bool empty_height = random.coin();
  return {format, padding, batch, random_axis(empty && empty_height),
          random_axis(empty && !empty_height)};
}

weft_dtype dtype_for(int round) {
  constexpr weft_dtype kOthers[] = {WEFT_F64, WEFT_F16, WEFT_BF16};
  return round % 7 == 6 ? kOthers[round / 7 % 3] : WEFT_F32;
}

struct Conv {
  Geometry geometry;
  weft_filter_format filter_format;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;

  Shape filter_shape() const {
    return {geometry.h.kernel, geometry.w.kernel, group_inputs, groups * group_outputs};
  }
  Data formatted_filter(Data hwio) const {
    if (filter_format == WEFT_OIHW) return transposed(hwio, {3, 2, 0, 1});
    if (filter_format == WEFT_HWCM)
      hwio.shape = {hwio.shape[0], hwio.shape[1], groups, group_outputs};
    return hwio;
  }
  weft_conv_options options() const {
    weft_conv_options result = weft::conv_options();
    geometry.fill(result);
    result.filter_format = filter_format;
    if (filter_format != WEFT_HWCM) result.groups = groups;
    return result;
  }
};

struct ConvSums {
  std::vector<double> y;
  std::vector<double> dx;
  std::vector<double> dw;
  std::vector<double> dbias;
};

// Each term of the convolution goes into all three sums.
ConvSums conv_sums(const Conv& conv, const std::vector<double>& x, const std::vector<double>& w,
                   const std::vector<double>& bias, const std::vector<double>& dy) {
  const int64_t channels = conv.groups * conv.group_inputs;
  const int64_t outputs = conv.groups * conv.group_outputs;
  ConvSums sums{std::vector<double>(dy.size()), std::vector<double>(x.size()),
                std::vector<double>(w.size()), std::vector<double>(outputs)};
  const std::vector<Window> windows = conv.geometry.windows();
  for (int64_t at_y = 0; at_y < std::ssize(dy); ++at_y) {
    const int64_t o = at_y % outputs;
    sums.y[at_y] = bias[o];
    sums.dbias[o] += dy[at_y];
    for (const Tap& tap : windows[at_y / outputs].taps) {
      for (int64_t m = 0; m < conv.group_inputs; ++m) {
        const int64_t at_x = tap.pixel * channels + o / conv.group_outputs * conv.group_inputs + m;
        const int64_t at_w = (tap.position * conv.group_inputs + m) * outputs + o;
        sums.y[at_y] += x[at_x] * w[at_w];
        sums.dx[at_x] += dy[at_y] * w[at_w];
        sums.dw[at_w] += x[at_x] * dy[at_y];
      }
    }
  }
  return sums;
}

void check_conv(Random& random, const Conv& conv, weft_dtype dtype, bool direct_only) {
  const Geometry& g = conv.geometry;
  INFO(g.text(), ", groups ", conv.groups, ", filter format ", conv.filter_format);
  const int64_t outputs = conv.groups * conv.group_outputs;
  const bool has_bias = random.coin();
  const Data x = random.values(dtype, g.input(conv.groups * conv.group_inputs));
  const Data w = random.values(dtype, conv.filter_shape());
  const Data bias = has_bias ? random.values(dtype, {outputs}) : Data(dtype, {outputs});
  const Data dy = random.values(dtype, g.output(outputs));
  const ConvSums sums = conv_sums(conv, x.values(), w.values(), bias.values(), dy.values());

  weft_conv_options options = conv.options();
  options.direct_only = direct_only ? 1 : 0;
  const Data given_x = g.formatted(x);
  const Data given_w = conv.formatted_filter(w);
  const Data given_dy = g.formatted(dy);
  Shape input_shape = given_x.shape;
  if (random.coin()) input_shape[0] = WEFT_DIM_KEEP;
  const Op forward = [&](Scope s, In in) {
    return weft_conv2d(s, in[0], in[1], has_bias ? in[2] : nullptr, &options);
  };
  const Op for_input = [&](Scope s, In in) {
    return weft_conv2d_backprop_input(s, in[0], in[1], input_shape.data(), &options);
  };
  const Op for_filter = [&](Scope s, In in) {
    return weft_conv2d_backprop_filter(s, in[0], in[1], given_w.shape.data(), &options);
  };
  const Op for_bias = [&](Scope s, In in) { return weft_conv2d_backprop_bias(s, in[0], &options); };
  const Tolerance tolerance = widened(kConvTolerance, dtype);
  check_op({given_x, given_w, bias}, forward, g.formatted({dtype, dy.shape, sums.y}), tolerance);
  check_op({given_dy, given_w}, for_input, g.formatted({dtype, x.shape, sums.dx}), tolerance);
  check_op({given_x, given_dy}, for_filter, conv.formatted_filter({dtype, w.shape, sums.dw}),
           tolerance);
  check_op({given_dy}, for_bias, {dtype, bias.shape, sums.dbias}, tolerance);
}

Conv random_conv(Random& random, int round) {
  Conv conv{random_geometry(random, round, false), static_cast<weft_filter_format>(round % 3),
            random.pick<int64_t>({1, 1, 1, 2, 3}), random.pick<int64_t>({1, 2, 3, 5, 9}),
            random.pick<int64_t>({1, 2, 3, 8, 17})};
  if (conv.filter_format == WEFT_HWCM || round % 5 == 0) {
    conv.groups = random.pick<int64_t>({1, 3, 8, 19, 33});
    conv.group_inputs = 1;
    conv.group_outputs = random.pick<int64_t>({1, 1, 2, 3});
  } else if (round % 13 == 4) {
    (random.coin() ? conv.group_inputs : conv.group_outputs) = 0;
  }
  return conv;
}

TEST_CASE("conv2d and its three gradients: every format, padding and grouping") {
  Random random(31);
  for (int round = 0; round < scaled_rounds(96); ++round) {
    check_conv(random, random_conv(random, round), dtype_for(round), false);
  }
}

TEST_CASE("conv2d: layers wide enough for the fast algorithms, and with direct sums only") {
  Random random(32);
  for (const int64_t kernel : {1, 3}) {
    Geometry g{WEFT_NCHW, WEFT_PADDING_SAME, 1, {13, kernel, 1, 1}, {10, kernel, 1, 1}};
    g.h.resolve(g.padding, false);
    g.w.resolve(g.padding, false);
    check_conv(random, {g, WEFT_OIHW, 1, 35, 41}, WEFT_F32, false);
    check_conv(random, {g, WEFT_HWIO, 1, 33, 32}, WEFT_F32, true);
  }
}

TEST_CASE("conv2d is adjoint to its gradients") {
  Random random(33);
  for (int round = 0; round < scaled_rounds(24); ++round) {
    const Conv conv = random_conv(random, round);
    INFO(conv.geometry.text());
    const weft_conv_options options = conv.options();
    const Shape nhwc = conv.geometry.input(conv.groups * conv.group_inputs);
    const Data x = conv.geometry.formatted(random.values(WEFT_F32, nhwc));
    const Data w = conv.formatted_filter(random.values(WEFT_F32, conv.filter_shape()));
    check_adjoint(
        x, [&](Scope s, In in) { return weft_conv2d(s, in[0], constant(s, w), nullptr, &options); },
        [&](Scope s, In in) {
          return weft_conv2d_backprop_input(s, in[0], constant(s, w), x.shape.data(), &options);
        });
    check_adjoint(
        w, [&](Scope s, In in) { return weft_conv2d(s, constant(s, x), in[0], nullptr, &options); },
        [&](Scope s, In in) {
          return weft_conv2d_backprop_filter(s, constant(s, x), in[0], w.shape.data(), &options);
        });
  }
}

TEST_CASE("conv2d never hides a NaN, and with direct sums never spreads one") {
  Random random(34);
  Data x = random.values(WEFT_F32, {1, 16, 16, 64});
  x.set(position_of(x.shape, {0, 7, 8, 37}), kNan);
  const Data w = random.values(WEFT_F32, {3, 3, 64, 64});
  weft_conv_options options = weft::conv_options();
  options.padding = WEFT_PADDING_SAME;
  const Op conv = [&](Scope s, In in) { return weft_conv2d(s, in[0], in[1], nullptr, &options); };
  const auto count_wrong = [&](const Data& y) {
    int wrong = 0;
    for (int64_t i = 0; i < y.count(); ++i) {
      const bool reached = std::abs(i / 64 / 16 - 7) <= 1 && std::abs(i / 64 % 16 - 8) <= 1;
      if (std::isnan(y.at(i)) != reached && (reached || options.direct_only != 0)) ++wrong;
    }
    return wrong;
  };
  for (const Backend& backend : backends()) {
    for (const Mode mode : {Mode::kEager, Mode::kConstants}) {
      for (options.direct_only = 0; options.direct_only < 2; ++options.direct_only) {
        INFO(backend.name, ", ", name_of(mode), ", direct_only ", options.direct_only);
        CHECK(count_wrong(run(backend.context, mode, {x, w}, conv)) == 0);
      }
    }
  }
}

struct PoolResults {
  std::vector<double> max;
  std::vector<double> mean;
  std::vector<double> max_grad;
  std::vector<double> mean_grad;
};

PoolResults pool_results(const std::vector<Window>& windows, int64_t channels, bool count_padding,
                         const std::vector<double>& x, const std::vector<double>& dy) {
  const std::vector<double> like_y(dy.size());
  const std::vector<double> like_x(x.size());
  PoolResults results{like_y, like_y, like_x, like_x};
  for (int64_t at_y = 0; at_y < std::ssize(dy); ++at_y) {
    const Window& window = windows[at_y / channels];
    const auto divisor =
        static_cast<double>(count_padding ? window.padded_count : std::ssize(window.taps));
    int64_t best = -1;
    for (const Tap& tap : window.taps) {
      const int64_t at_x = tap.pixel * channels + at_y % channels;
      const bool outranks = best < 0 || (!std::isnan(x[best]) && !(x[at_x] <= x[best]));
      if (outranks) best = at_x;
      results.mean[at_y] += x[at_x] / divisor;
      results.mean_grad[at_x] += dy[at_y] / divisor;
    }
    results.max[at_y] = x[best];
    results.max_grad[best] += dy[at_y];
  }
  return results;
}

void check_pools(Random& random, const Geometry& g, const weft_pool_options& options,
                 weft_dtype dtype, int64_t channels) {
  // Few distinct values, so that windows have ties; and some that are not finite.
  Data x(dtype, g.input(channels));
  const bool special = random.coin();
  for (int64_t i = 0; i < x.count(); ++i) {
    const bool odd = special && random.integer(0, 5) == 0;
    const auto plain = static_cast<double>(random.integer(-6, 2)) + 0.5;
    x.set(i, odd ? random.pick<double>({kNan, -kInf, -kInf, -kInf, kInf}) : plain);
  }
  const Data dy = random.values(dtype, g.output(channels));
  const PoolResults want =
      pool_results(g.windows(), channels, options.count_include_pad != 0, x.values(), dy.values());
  const Data given_x = g.formatted(x);
  const Data given_dy = g.formatted(dy);
  const Op max = [&](Scope s, In in) { return weft_max_pool(s, in[0], &options); };
  const Op mean = [&](Scope s, In in) { return weft_avg_pool(s, in[0], &options); };
  const Op max_grad = [&](Scope s, In in) { return weft_max_pool_grad(s, in[0], in[1], &options); };
  const Op mean_grad = [&](Scope s, In in) {
    return weft_avg_pool_grad(s, in[0], given_x.shape.data(), &options);
  };
  const Tolerance tolerance = widened(kSumTolerance, dtype);
  check_op({given_x}, max, g.formatted({dtype, dy.shape, want.max}));
  check_op({given_x}, mean, g.formatted({dtype, dy.shape, want.mean}), tolerance);
  check_op({given_x, given_dy}, max_grad, g.formatted({dtype, x.shape, want.max_grad}), tolerance);
  check_op({given_dy}, mean_grad, g.formatted({dtype, x.shape, want.mean_grad}), tolerance);
  check_adjoint(random.values(WEFT_F32, given_x.shape), mean, mean_grad);
}

TEST_CASE("pools and their gradients: ceil_mode, count_include_pad, dilation, ties and NaN") {
  Random random(35);
  int checked = 0;
  int refused = 0;
  for (int round = 0; round < 140; ++round) {
    weft_pool_options options = weft::pool_options();
    options.ceil_mode = random.coin() ? 1 : 0;
    options.count_include_pad = random.coin() ? 1 : 0;
    const Geometry g =
        random_geometry(random, round % 2 == 0 ? round / 2 : 4 * round + 1, options.ceil_mode != 0);
    g.fill(options);
    options.window[0] = g.h.kernel;
    options.window[1] = g.w.kernel;
    INFO(g.text(), ", ceil ", options.ceil_mode, ", count_include_pad ", options.count_include_pad);
    Geometry one_image = g;
    one_image.batch = 1;
    const std::vector<Window> windows = one_image.windows();
    if (windows.empty() && g.padding == WEFT_PADDING_EXPLICIT) continue;
    if (std::ranges::none_of(windows, [](const Window& w) { return w.taps.empty(); })) {
      check_pools(random, g, options, dtype_for(round),
                  random.pick<int64_t>({0, 1, 3, 3, 8, 19, 35}));
      ++checked;
      continue;
    }
    ++refused;
    const Data x = g.formatted(Data(WEFT_F32, one_image.input(2)));
    const Op pool = [&](Scope s, In in) { return weft_max_pool(s, in[0], &options); };
    check_throws([&] { run(backends()[0].context, Mode::kEager, {x}, pool); }, {"max_pool"});
  }
  CHECK(refused > 5);
  CHECK(checked > 50);
}

}  // namespace
}  // namespace weft_test
