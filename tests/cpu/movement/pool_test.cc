// Pools and their gradients against loops that follow the definition.
#include <doctest/doctest.h>

#include <cmath>
#include <vector>

#include "src/core/error.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {
namespace {

struct AxisTaps {
  std::vector<int64_t> inside;
  int counted = 0;  // those on the padding too
};

AxisTaps taps_of(const WindowAxis& axis, int64_t extent, int64_t output) {
  AxisTaps taps;
  for (int64_t tap = 0; tap < axis.size; ++tap) {
    const int64_t at = output * axis.stride + tap * axis.dilation - axis.pad_before;
    if (at >= 0 && at < extent) taps.inside.push_back(at);
    if (at < extent + axis.pad_after) ++taps.counted;
  }
  return taps;
}

struct Pooled {
  Tensor y;
  Tensor dx;
};

Pooled pool_plainly(const PoolGeometry& op, const Tensor& x, const Tensor& dy) {
  Pooled result{guarded_tensor(dy.desc),
                tensor_of(x.dtype(), x.dims(), std::vector(x.count(), 0.))};
  const auto add_to_dx = [&](const Dims& at, double value) {
    set(result.dx, at, get(result.dx, at) + value);
  };
  Dims out = {0, 0, 0, 0};
  do {
    const AxisTaps rows = taps_of(op.window.height, x.dims()[1], out[1]);
    const AxisTaps columns = taps_of(op.window.width, x.dims()[2], out[2]);
    const double divisor = op.count_include_pad
                               ? rows.counted * columns.counted
                               : static_cast<double>(rows.inside.size() * columns.inside.size());
    double sum = 0;
    Dims best = {out[0], rows.inside[0], columns.inside[0], out[3]};
    for (const int64_t row : rows.inside) {
      for (const int64_t column : columns.inside) {
        const Dims at = {out[0], row, column, out[3]};
        sum += get(x, at);
        if (!std::isnan(get(x, best)) && !(get(x, at) <= get(x, best))) best = at;
        if (op.kind == PoolKind::kAverage) add_to_dx(at, get(dy, out) / divisor);
      }
    }
    if (op.kind == PoolKind::kMax) add_to_dx(best, get(dy, out));
    set(result.y, out, op.kind == PoolKind::kMax ? get(x, best) : sum / divisor);
  } while (next_index(out, dy.dims()));
  return result;
}

void check_against(const PoolGeometry& op, const Tensor& x, const Tensor& dy, const Pooled& want) {
  const double tolerance = x.dtype() == DType::kF32 ? 1e-5 : 1e-13;
  const bool is_max = op.kind == PoolKind::kMax;
  for (const Backend& backend : backends()) {
    INFO(cat(backend.name, ": ", name_of(Pool{op}), " of ", x.desc, " to ", dy.desc));
    const Tensor y = run_kernel(*backend.device, Pool{op}, {x}, {dy.desc}).outputs[0];
    REQUIRE_EQ(mismatch(y, want.y, is_max ? 0 : tolerance, 0), "");
    const std::vector<Tensor> inputs = is_max ? std::vector{dy, x} : std::vector{dy};
    const Tensor dx = run_kernel(*backend.device, PoolGrad{op}, inputs, {x.desc}).outputs[0];
    REQUIRE_EQ(mismatch(dx, want.dx, tolerance, 0), "");
  }
}

// Returns the output's extent. Like ceil mode, it sometimes adds a window that overhangs the pads.
int64_t randomize_axis(Random& random, int64_t extent, WindowAxis& axis) {
  while (true) {
    axis = {random.integer(1, 4), random.integer(1, 3), random.coin() ? 1 : random.integer(1, 3),
            random.integer(0, 2), random.integer(0, 2)};
    const int64_t room =
        extent + axis.pad_before + axis.pad_after - (axis.size - 1) * axis.dilation - 1;
    if (room < 0) continue;
    const int64_t outputs = (random.coin() ? room / axis.stride : ceil_div(room, axis.stride)) + 1;
    bool valid = true;
    for (int64_t i = 0; i < outputs; ++i) valid &= !taps_of(axis, extent, i).inside.empty();
    if (valid) return outputs;
  }
}

// Few distinct values make ties; the special ones land in every lane.
Tensor random_image(Random& random, const TensorDesc& desc, bool has_specials) {
  std::vector<double> values(desc.count());
  for (double& value : values) {
    const int64_t kind = has_specials ? random.integer(0, 15) : 15;
    const double specials[] = {NAN, INFINITY, -INFINITY, -INFINITY, -INFINITY};
    value = kind < 5 ? specials[kind] : static_cast<double>(random.integer(-4, 4)) / 4;
  }
  return tensor_of(desc.dtype, desc.dims, values);
}

void check_pool(Random& random, const PoolGeometry& op, const TensorDesc& x, const Dims& y) {
  const Tensor image = random_image(random, x, random.integer(0, 2) == 0);
  const Tensor dy = random_tensor(random, TensorDesc::row_major(x.dtype, y));
  check_against(op, image, dy, pool_plainly(op, image, dy));
}

void check_random_pools(uint64_t seed, int rounds, int64_t max_side) {
  Random random(seed);
  for (int round = 0; round < scaled_rounds(rounds); ++round) {
    const Dims x = {random.integer(1, 2), random.integer(1, max_side), random.integer(1, max_side),
                    round % 5 == 0 ? random.integer(32, 83) : random.integer(1, 17)};
    PoolGeometry op{round % 2 == 0 ? PoolKind::kMax : PoolKind::kAverage, {}, random.coin()};
    const Dims y = {x[0], randomize_axis(random, x[1], op.window.height),
                    randomize_axis(random, x[2], op.window.width), x[3]};
    const DType dtype = round % 3 == 0 ? DType::kF64 : DType::kF32;
    check_pool(random, op, TensorDesc::row_major(dtype, x), y);
  }
}

TEST_CASE("pool kernels: any window") { check_random_pools(1, 120, 7); }

TEST_CASE("pool kernels: any window, at length" * doctest::test_suite("slow")) {
  check_random_pools(2, 300, 40);
}

TEST_CASE("pool kernels: the maximum of bytes, on the CPU") {
  Random random(6);
  for (int round = 0; round < 40; ++round) {
    const Dims x = {random.integer(1, 2), random.integer(1, 6), random.integer(1, 6),
                    random.integer(1, 150)};
    PoolGeometry op;
    const Dims y = {x[0], randomize_axis(random, x[1], op.window.height),
                    randomize_axis(random, x[2], op.window.width), x[3]};
    const DType dtype = round % 2 == 0 ? DType::kU8 : DType::kI8;
    const double low = dtype == DType::kU8 ? 0 : -128.99;
    const Tensor image = random_tensor(random, TensorDesc::row_major(dtype, x), low, low + 255.99);
    const Tensor want =
        pool_plainly(op, image, tensor_of(dtype, y, std::vector(y.product(), 0.))).y;
    for (const Backend& backend : backends()) {
      if (!backend.device->is_host()) continue;
      INFO(cat(backend.name, ": ", image.desc, " to ", want.desc));
      REQUIRE_EQ(mismatch(run_kernel(*backend.device, Pool{op}, {image}, {want.desc}).outputs[0],
                          want, 0, 0),
                 "");
    }
  }
}

TEST_CASE("pool kernels: windows that straddle the threads' bands") {
  Random random(3);
  const Window window{{5, 1, 2, 4, 4}, {3, 1, 1, 1, 1}};
  for (const PoolKind kind : {PoolKind::kMax, PoolKind::kAverage}) {
    const Dims dims = {2, 61, 10, 9};
    check_pool(random, {kind, window}, TensorDesc::row_major(DType::kF32, dims), dims);
  }
}

// One row of pixels, with the same values in each of many channels.
Tensor in_every_channel(const std::vector<double>& pixels) {
  constexpr int64_t kChannels = 83;
  std::vector<double> values;
  for (const double pixel : pixels) values.insert(values.end(), kChannels, pixel);
  return tensor_of(DType::kF32, {1, 1, std::ssize(pixels), kChannels}, values);
}

TEST_CASE("pitfalls 3, 5 and 11: NaN, ceil mode and overlapping windows") {
  const Tensor ones = in_every_channel({1, 1});
  check_against({PoolKind::kMax, {{}, {2, 2}}}, in_every_channel({1, NAN, 3, 2}), ones,
                {in_every_channel({NAN, 3}), in_every_channel({0, 1, 1, 0})});
  check_against({PoolKind::kAverage, {{}, {2, 2}}, true}, in_every_channel({2, 4, 9}), ones,
                {in_every_channel({3, 9}), in_every_channel({0.5, 0.5, 1})});
  check_against({PoolKind::kMax, {{}, {2, 1}}}, in_every_channel({1, 5, 2}), ones,
                {in_every_channel({5, 5}), in_every_channel({0, 2, 0})});
}

}  // namespace
}  // namespace weft::test
