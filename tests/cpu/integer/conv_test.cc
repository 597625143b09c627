// The 8-bit convolution against plain sums. Scales are small dyadic numbers, so that every step is
// exact in f32 and the results must agree to the bit, ties in the rounding included.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "src/core/error.h"
#include "src/cpu/cpu_device.h"
#include "src/cpu/integer/layer.h"
#include "tests/support/backends.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

using cpu::integer::Block;
using cpu::integer::Patches;
using cpu::integer::Staging;
using cpu::integer::Word;

// The fallback target with dot products spelled out, so that any machine tests both kinds of quad.
template <class ImageByte>
class QuadDevice final : public Device {
 public:
  std::string id() const override { return cpu_.id(); }
  bool is_host() const override { return true; }
  BufferPtr allocate(int64_t bytes) override { return cpu_.allocate(bytes); }
  std::unique_ptr<Queue> create_queue() override { return cpu_.create_queue(); }

  KernelPtr prepare(const KernelSpec& spec) override {
    cpu::integer::Routines routines = cpu::integer::routines_for(cpu::Simd::kFallback);
    const Word word = std::is_signed_v<ImageByte> ? Word::kSignedQuad : Word::kUnsignedQuad;
    routines.quads = {word, 4, {multiply<1>, multiply<2>, multiply<3>, multiply<4>}, stage};
    routines.quads.add_shifts = add_shifts;
    routines.patches[0] = multiply_patches<1>;
    routines.patches[1] = multiply_patches<2>;
    return cpu::integer::prepare_for(std::get<QuantizedConv>(spec.op), spec, cpu_.machine(),
                                     routines,
                                     {cpu::Simd::kFallback, routines, cpu::dense::Extension::kDot});
  }

 private:
  static void stage(const Staging& staging) {
    for (int64_t i = 0; i < staging.count; ++i) {
      staging.target[i] = static_cast<std::byte>(staging.source[i] ^ staging.flip);
    }
  }

  template <int kVectors>
  static void multiply(Block& block) {
    const int64_t columns = kVectors * cpu::integer::routines_for(cpu::Simd::kFallback).lanes;
    std::fill_n(block.sums, block.pixels * columns, 0);
    for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
      const auto* weights = reinterpret_cast<const int8_t*>(block.weights);
      for (int64_t word = 0; word < block.runs * block.words; ++word) {
        const std::byte* run =
            block.image + block.pixel_offsets[pixel] + block.run_offsets[word / block.words];
        const ImageByte* image = reinterpret_cast<const ImageByte*>(run) + word % block.words * 4;
        for (int64_t i = 0; i < 4 * columns; ++i) {
          block.sums[pixel * columns + i / 4] += image[i % 4] * *weights++;
        }
      }
    }
  }

  static void add_shifts(const Block& block, const int32_t* shifts, int64_t columns) {
    const int64_t stride =
        round_up(columns, cpu::integer::routines_for(cpu::Simd::kFallback).lanes);
    for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
      for (int64_t i = 0; i < block.runs * block.run_values; ++i) {
        const std::byte* run =
            block.image + block.pixel_offsets[pixel] + block.run_offsets[i / block.run_values];
        const auto value = static_cast<ImageByte>(run[i % block.run_values]);
        for (int64_t c = 0; c < columns; ++c) block.sums[pixel * stride + c] += value * shifts[c];
      }
    }
  }

  template <int kStride>
  static void multiply_patches(const Patches& p) {
    const int64_t stride =
        round_up(p.columns, cpu::integer::routines_for(cpu::Simd::kFallback).lanes);
    std::fill_n(p.sums, p.rows * p.row_pixels * stride, 0);
    for (int64_t pixel = 0; pixel < p.rows * p.row_pixels; ++pixel) {
      for (int64_t tap = 0; tap < 9; ++tap) {
        const int64_t y = p.top + pixel / p.row_pixels * p.row_stride + tap / 3 * p.row_dilation;
        const int64_t x = p.left + pixel % p.row_pixels * kStride + tap % 3;
        const bool is_inside = y >= 0 && y < p.height && x >= 0 && x < p.width;
        const auto* weights =
            reinterpret_cast<const int8_t*>(p.weights) + tap % 3 * stride * 4 + tap / 3;
        for (int64_t c = 0; c < p.columns; ++c) {
          const int byte =
              is_inside ? p.image[(y * p.width + x) * p.channels + c] ^ p.flip : p.zero;
          p.sums[pixel * stride + c] += static_cast<ImageByte>(byte) * weights[4 * c];
        }
      }
    }
  }

  cpu::CpuDevice cpu_{allocator(), {.threads = 2}};
};

// A target as it is on a CPU without a dot product.
class PlainDevice final : public Device {
 public:
  explicit PlainDevice(cpu::Simd simd) : cpu_(allocator(), {.threads = 2, .max_simd = simd}) {}

  std::string id() const override { return cpu_.id(); }
  bool is_host() const override { return true; }
  BufferPtr allocate(int64_t bytes) override { return cpu_.allocate(bytes); }
  std::unique_ptr<Queue> create_queue() override { return cpu_.create_queue(); }

  KernelPtr prepare(const KernelSpec& spec) override {
    const cpu::Simd simd = cpu_.machine().simd;
    const cpu::integer::Routines& routines = cpu::integer::routines_for(simd);
    return cpu::integer::prepare_for(std::get<QuantizedConv>(spec.op), spec, cpu_.machine(),
                                     routines, {simd, routines, cpu::dense::Extension::kNone});
  }

 private:
  cpu::CpuDevice cpu_;
};

std::vector<Backend> integer_backends() {
  std::vector<Backend> list = {{"unsigned quads", std::make_shared<QuadDevice<uint8_t>>()},
                               {"signed quads", std::make_shared<QuadDevice<int8_t>>()}};
  for (const cpu::Simd simd : cpu::runnable_targets()) {
    list.push_back({cat("plain ", name_of(simd)), std::make_shared<PlainDevice>(simd)});
  }
  list.insert(list.end(), backends().begin(), backends().end());
  return list;
}

struct Layer {
  QuantizedConv op;
  std::vector<Tensor> inputs;
  TensorDesc output;
};

int64_t lowest(DType dtype) { return dtype == DType::kI8 ? -128 : 0; }

Tensor random_bytes(Random& random, DType dtype, const Dims& dims) {
  const auto low = static_cast<double>(lowest(dtype));
  return random_tensor(random, TensorDesc::row_major(dtype, dims), low - 0.99, low + 255.99);
}

// Those of i16 have had a zero point taken off each column.
Tensor random_weights(Random& random, const Dims& filter) {
  const DType dtype = random.integer(0, 2) > 0 ? DType::kI8 : DType::kI16;
  const TensorDesc desc = TensorDesc::row_major(dtype, filter).dense(random.permutation(4));
  Tensor weights = random_tensor(random, desc, -128.99, 127.99);
  if (dtype == DType::kI8) return weights;
  std::vector<double> zeros(static_cast<size_t>(filter[3]));
  for (double& zero : zeros) zero = static_cast<double>(random.integer(-128, 127));
  Dims at = Dims::filled(4, 0);
  do {
    set(weights, at, get(weights, at) - zeros[at[3]]);
  } while (next_index(at, filter));
  return weights;
}

int64_t outputs_along(const WindowAxis& axis, int64_t extent) {
  const int64_t span = (axis.size - 1) * axis.dilation + 1;
  return (extent + axis.pad_before + axis.pad_after - span) / axis.stride + 1;
}

Layer random_layer(Random& random, const ConvGeometry& geometry, const Dims& x, int64_t columns) {
  const auto byte_dtype = [&] { return random.coin() ? DType::kU8 : DType::kI8; };
  const auto vector = [&](DType dtype, double unit, int64_t limit) {
    std::vector<double> values(static_cast<size_t>(columns));
    for (double& value : values) value = unit * static_cast<double>(random.integer(-limit, limit));
    return tensor_of(dtype, {columns}, values);
  };
  const Window& window = geometry.window;
  const Dims filter = {window.height.size, window.width.size, x[3] / geometry.groups, columns};
  const Dims y = {x[0], outputs_along(window.height, x[1]), outputs_along(window.width, x[2]),
                  columns};
  const DType x_dtype = byte_dtype();
  const DType outputs[] = {DType::kI32, DType::kF32, DType::kU8, DType::kI8};

  Layer layer{{geometry}, {}, TensorDesc::row_major(outputs[random.integer(0, 3)], y)};
  layer.inputs = {random_bytes(random, x_dtype, x),  random_weights(random, filter),
                  random_bytes(random, x_dtype, {}), vector(DType::kI32, 1, 5000),
                  vector(DType::kF32, 0x1p-10, 2),   vector(DType::kF32, 0.5, 40)};
  const DType dtype = layer.output.dtype;
  if (dtype == DType::kF32 && random.coin()) layer.op.range = {0, 60};
  if (size_of(dtype) > 1) return layer;
  layer.op.zero_point = static_cast<int32_t>(lowest(dtype) + random.integer(0, 255));
  const auto low = static_cast<float>(lowest(dtype) - layer.op.zero_point);
  layer.op.range = {low, low + 255};
  if (random.coin()) {
    const DType other = byte_dtype();
    const auto other_zero = static_cast<int32_t>(lowest(other) + random.integer(0, 255));
    layer.op.residual = {0.75F, 0.5F, other_zero, layer.op.range};
    layer.op.range = {-100, 155};
    layer.inputs.push_back(random_bytes(random, other, y));
  }
  return layer;
}

double plain_sum(const Layer& layer, const Dims& at) {
  const Tensor& x = layer.inputs[0];
  const Tensor& w = layer.inputs[1];
  const auto [down, across] = layer.op.window;
  const int64_t group = at[3] / (w.dims()[3] / layer.op.groups);
  const double zero = get(layer.inputs[QuantizedConv::kZeroPointInput], {});
  double sum = get(layer.inputs[QuantizedConv::kOffsetInput], {at[3]});
  for (int64_t u = 0; u < down.size; ++u) {
    for (int64_t v = 0; v < across.size; ++v) {
      const int64_t row = at[1] * down.stride + u * down.dilation - down.pad_before;
      const int64_t column = at[2] * across.stride + v * across.dilation - across.pad_before;
      if (row < 0 || row >= x.dims()[1] || column < 0 || column >= x.dims()[2]) continue;
      for (int64_t m = 0; m < w.dims()[2]; ++m) {
        const double value = get(x, {at[0], row, column, group * w.dims()[2] + m});
        sum += (value - zero) * get(w, {u, v, m, at[3]});
      }
    }
  }
  return sum;
}

double plain_output(const Layer& layer, const Dims& at) {
  const QuantizedConv& op = layer.op;
  const double sum = plain_sum(layer, at);
  if (layer.output.dtype == DType::kI32) return sum;
  double value = sum * get(layer.inputs[QuantizedConv::kScaleInput], {at[3]}) +
                 get(layer.inputs[QuantizedConv::kBiasInput], {at[3]});
  value = std::clamp<double>(value, op.range.low, op.range.high);
  if (layer.output.dtype == DType::kF32) return value;
  if (op.residual) {
    const double other = get(layer.inputs.back(), at) - op.residual->zero_point;
    value = std::nearbyint(value) * op.residual->own_scale + other * op.residual->other_scale;
    value = std::clamp<double>(value, op.residual->range.low, op.residual->range.high);
  }
  return std::nearbyint(value) + op.zero_point;
}

// Gives the variants that ran.
std::set<std::string> check_layer(const Layer& layer) {
  static const std::vector<Backend> all = integer_backends();
  const Tensor want = guarded_tensor(layer.output);
  Dims at = Dims::filled(4, 0);
  do {
    set(want, at, plain_output(layer, at));
  } while (next_index(at, want.dims()));

  std::set<std::string> variants;
  for (const Backend& backend : all) {
    const KernelResult got = run_kernel(*backend.device, layer.op, layer.inputs, {layer.output}, 2);
    INFO(cat(backend.name, ": ", layer.inputs[0].desc, " * ", layer.inputs[1].desc, " -> ",
             layer.output));
    CHECK_EQ(mismatch(got.outputs[0], want, 0, 0), "");
    if (backend.device->is_host()) variants.insert(got.variant);
  }
  return variants;
}

WindowAxis random_axis(Random& random, int64_t extent) {
  WindowAxis axis;
  if (random.integer(0, 3) == 0) return axis;
  axis = {random.integer(1, 3), random.integer(1, 3), random.integer(1, 2)};
  if (random.coin()) axis.pad_before = random.integer(0, 4);
  if (random.coin()) axis.pad_after = random.integer(0, 4);
  const int64_t span = (axis.size - 1) * axis.dilation + 1;
  axis.pad_after = std::max(axis.pad_after, span - extent - axis.pad_before);
  return axis;
}

TEST_CASE("8-bit convolution: any window, grouping, signedness, tail and output") {
  Random random(1);
  std::set<std::string> variants;
  for (int round = 0; round < 150; ++round) {
    CAPTURE(round);
    Dims x = {random.integer(1, 2), random.coin() ? 1 : random.integer(1, 7), random.integer(1, 7),
              0};
    ConvGeometry geometry{{random_axis(random, x[1]), random_axis(random, x[2])}};
    int64_t columns = random.integer(1, 70);
    if (round % 3 == 0) {
      x[3] = geometry.groups = columns;
    } else {
      geometry.groups = random.coin() ? 1 : random.integer(1, 3);
      x[3] = geometry.groups * (random.coin() ? 4 * random.integer(1, 2) : random.integer(1, 7));
      columns = round_up(columns, geometry.groups);
    }
    variants.merge(check_layer(random_layer(random, geometry, x, columns)));
  }
  variants.erase("depthwise3x3");  // which few of these rounds have
  variants.erase("bounded");
  std::set<std::string> expected{"depthwise", "dot", "pairs"};
  expected.insert(cpu::dense::TileTable(cpu::choose_target(cpu::Simd::kBest))
                      .best(cpu::dense::kByteImages, 1)
                      ->name);
  if (const char* named = std::getenv("WEFT_TEST_BYTE_TILES")) expected.insert(named);
  CHECK(variants == expected);
}

TEST_CASE("8-bit convolution: depthwise 3x3 with any padding, row length and tail") {
  Random random(4);
  std::set<std::string> variants;
  for (int round = 0; round < 80; ++round) {
    CAPTURE(round);
    const bool is_long = round % 8 == 0;
    const Dims x = {random.integer(1, 3), random.integer(1, is_long ? 3 : 12),
                    is_long ? random.integer(53, 130) : random.integer(1, 9),
                    random.integer(2, round % 4 == 1 ? 140 : 35)};
    Window window{
        {3, random.integer(1, 3), random.integer(1, 2), random.integer(0, 5), random.integer(0, 5)},
        {3, random.integer(1, 2), 1, random.integer(0, 4), random.integer(0, 4)}};
    window.height.pad_after = std::max(window.height.pad_after, 5 - x[1]);
    window.width.pad_after = std::max(window.width.pad_after, 3 - x[2]);
    variants.merge(check_layer(random_layer(random, {window, x[3]}, x, x[3])));
  }
  CHECK(variants.contains("depthwise3x3"));
}

TEST_CASE(
    "8-bit convolution: whole vectors of bytes, with narrow ranges and sums far beyond them") {
  Random random(5);
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const Dims x = {1, random.integer(1, 9), random.integer(1, 9), 4 * random.integer(1, 3)};
    const int64_t columns = 8 * random.integer(1, 16);
    Layer layer = random_layer(random, {}, x, columns);
    while (size_of(layer.output.dtype) > 1) layer = random_layer(random, {}, x, columns);
    auto& range = layer.op.residual ? layer.op.residual->range : layer.op.range;
    range.low += static_cast<float>(random.integer(0, 200)) / 2;
    range.high -= static_cast<float>(random.integer(0, 200)) / 2;
    for (const double scale : {0x1p40, -0x1p40, 1.0}) {
      set(layer.inputs[QuantizedConv::kScaleInput], {random.integer(0, columns - 1)}, scale);
    }
    check_layer(layer);
  }
}

TEST_CASE("8-bit convolution: cut into bands, chunks of weights and threads") {
  Random random(2);
  const WindowAxis three{3, 1, 1, 1, 1};
  check_layer(random_layer(random, {{three, three}}, {1, 45, 41, 3}, 9));
  check_layer(random_layer(random, {{three, {3, 2, 1, 0, 1}}, 19}, {1, 70, 41, 19}, 19));
  check_layer(random_layer(random, {{{1, 2}, {1, 2}}}, {2, 91, 60, 8}, 5));
  check_layer(random_layer(random, {}, {1, 3, 3, 700}, 210));
  check_layer(random_layer(random, {{{}, three}}, {1, 1, 2500, 2}, 17));
  check_layer(random_layer(random, {{{17}, {17}}, 3}, {1, 18, 17, 3}, 3));
}

TEST_CASE("8-bit convolution: small weights, among which a few pairs would saturate") {
  Random random(6);
  std::set<std::string> variants;
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    const int64_t groups = random.integer(1, 2);
    const Dims x = {1, random.integer(1, 5), random.integer(1, 5), groups * random.integer(2, 60)};
    const ConvGeometry geometry{{random_axis(random, x[1]), random_axis(random, x[2])}, groups};
    Layer layer = random_layer(random, geometry, x, groups * random.integer(1, 80));
    Tensor& weights = layer.inputs[1];
    const Dims filter = weights.dims();
    weights = random_tensor(random, weights.desc, -64.99, 64.99);
    for (int64_t left = weights.desc.count() / 1000; left >= 0; --left) {
      Dims at = filter;
      for (int64_t& index : at) index = random.integer(0, index - 1);
      const double extreme = random.coin() ? -128 : 127;
      set(weights, at, extreme);
      at[2] = std::min(at[2] + 1, filter[2] - 1);
      set(weights, at, extreme);
    }
    variants.merge(check_layer(layer));
  }
  const cpu::Simd best = cpu::choose_target(cpu::Simd::kBest);
  CHECK_EQ(variants.contains("bounded"), best == cpu::Simd::kAvx2 || best == cpu::Simd::kAvx512);
}

TEST_CASE("8-bit convolution: the largest products never saturate") {
  constexpr int64_t kDepth = 256;
  Random random(3);
  for (const double weight : {-128, 127, -255, 255}) {
    for (const double zero : {0, 255}) {
      const DType dtype = std::abs(weight) == 255 ? DType::kI16 : DType::kI8;
      Layer layer = random_layer(random, {}, {1, 1, 1, kDepth}, 2);
      layer.op = {};
      layer.inputs.resize(QuantizedConv::kResidualInput);
      layer.inputs[0] = tensor_of(DType::kU8, {1, 1, 1, kDepth}, std::vector(kDepth, 255 - zero));
      layer.inputs[1] = tensor_of(dtype, {1, 1, kDepth, 2}, std::vector(2 * kDepth, weight));
      layer.inputs[QuantizedConv::kZeroPointInput] = tensor_of(DType::kU8, {}, {zero});
      layer.output.dtype = DType::kI32;
      check_layer(layer);
    }
  }
}

}  // namespace
}  // namespace weft::test
