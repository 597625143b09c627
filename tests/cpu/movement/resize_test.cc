// The Resize kernel against its definition, and the op's tables against known results.
#include "src/ops/resize.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "src/ops/views.h"
#include "tests/cpu/movement/eager_ops.h"

namespace weft::test {
namespace {

using ops::Coordinates;
using ops::Interpolation;
using ops::ResizeAxis;
using ops::ResizeOptions;
using ops::Rounding;

enum class TapsKind { kUntouched, kPicks, kNearby, kAnywhere };

std::shared_ptr<ResizeTaps> random_taps(Random& random, TapsKind kind, int64_t inputs,
                                        int64_t outputs) {
  auto taps = std::make_shared<ResizeTaps>();
  const bool picks = kind <= TapsKind::kPicks;
  taps->first = {0};
  for (int64_t i = 0; i < outputs; ++i) {
    for (int64_t count = picks ? 1 : random.integer(0, 4); count > 0; --count) {
      int64_t index = i * inputs / outputs;
      if (kind != TapsKind::kUntouched) index += random.integer(-1, 1);
      if (kind == TapsKind::kAnywhere) index = random.integer(0, inputs);
      taps->indices.push_back(static_cast<int32_t>(std::clamp<int64_t>(index, 0, inputs - 1)));
      taps->weights.push_back(picks ? 1 : random.real(-1, 1));
    }
    taps->first.push_back(static_cast<int32_t>(taps->indices.size()));
  }
  return taps;
}

// For [outer, rows, columns, inner].
Tensor resize_plainly(const Resize& op, const Tensor& x, const TensorDesc& output) {
  const Tensor y = guarded_tensor(output);
  Dims at = {0, 0, 0, 0};
  do {
    double sum = 0;
    for (int32_t r = op.rows->first[at[1]]; r < op.rows->first[at[1] + 1]; ++r) {
      for (int32_t c = op.columns->first[at[2]]; c < op.columns->first[at[2] + 1]; ++c) {
        sum += op.rows->weights[r] * op.columns->weights[c] *
               get(x, {at[0], op.rows->indices[r], op.columns->indices[c], at[3]});
      }
    }
    set(y, at, sum);
  } while (next_index(at, y.dims()));
  return y;
}

void check_kernel(Random& random, bool picks, const Dims& input, Dims output) {
  const auto taps_along = [&](int axis) {
    auto kind = picks ? TapsKind::kPicks : static_cast<TapsKind>(random.integer(2, 3));
    if (random.integer(0, 3) == 0) {
      kind = TapsKind::kUntouched;
      output[axis] = input[axis];
    }
    return random_taps(random, kind, input[axis], output[axis]);
  };
  const Resize op{1, picks, taps_along(1), taps_along(2)};
  const DType dtypes[] = {DType::kF32, DType::kF64, DType::kI8, DType::kF16};
  const DType dtype = dtypes[random.integer(0, picks ? 3 : 1)];
  const Tensor x = random_tensor(random, TensorDesc::row_major(dtype, input), -9, 9);
  const Tensor want = resize_plainly(op, x, TensorDesc::row_major(dtype, output));
  const double tolerance = dtype == DType::kF32 ? 2e-5 : 1e-13;
  for (const Backend& backend : backends()) {
    INFO(cat(backend.name, ": ", x.desc, " to ", output));
    const Tensor got = run_kernel(*backend.device, op, {x}, {want.desc}).outputs[0];
    REQUIRE_EQ(mismatch(got, want, picks ? 0 : tolerance, 0), "");
  }
}

TEST_CASE("resize kernel: any taps") {
  Random random(1);
  for (int round = 0; round < scaled_rounds(160); ++round) {
    const int64_t outer = random.integer(1, 2);
    const int64_t inner = round % 8 == 0 ? random.integer(16, 70) : random.integer(1, 9);
    check_kernel(random, round % 3 == 0,
                 {outer, random.integer(1, 12), random.integer(1, 7), inner},
                 {outer, random.integer(1, 14), random.integer(1, 7), inner});
  }
}

TEST_CASE("resize kernel: enough for several threads") {
  Random random(2);
  for (int round = 0; round < 8; ++round) {
    const Dims small = {2, 47, 59, 3};
    const Dims large = {2, 67, 71, 3};
    check_kernel(random, round % 4 == 0, round < 4 ? small : large, round < 4 ? large : small);
  }
}

void check_line(const std::vector<double>& x, ResizeAxis axis, const ResizeOptions& options,
                const std::vector<double>& want, DType dtype = DType::kF32) {
  axis.extent = std::ssize(want);
  const Value input = Value::of(tensor_of(dtype, {std::ssize(x)}, x));
  for (const Backend& backend : backends()) {
    INFO(cat(backend.name, ", coordinates ", static_cast<int>(options.coordinates)));
    const Tensor got = run_op(
        backend, [&](Builder& b) { return ops::resize(b, input, std::span(&axis, 1), options); });
    CHECK_EQ(mismatch(got, tensor_of(dtype, {axis.extent}, want), 2e-6, 0), "");
  }
}

TEST_CASE("pitfall 9: the coordinate modes differ") {
  check_line({0, 12}, {}, {.coordinates = Coordinates::kHalfPixel}, {0, 3, 9, 12});
  check_line({0, 12}, {}, {.coordinates = Coordinates::kAsymmetric}, {0, 6, 12, 12});
  check_line({0, 12}, {}, {.coordinates = Coordinates::kAlignCorners}, {0, 4, 8, 12});
}

// The expected values come from ONNX's reference evaluator.
TEST_CASE("resize op: every mode of ONNX") {
  const std::vector<double> x = {1, 5, 2, 9, 4, 7, 3};
  constexpr Interpolation kCubic = Interpolation::kCubic;
  check_line(x, {.scale = 0.6}, {}, {2.333333, 2, 5.666667, 5.666667});
  check_line(x, {.scale = 0.6}, {.coordinates = Coordinates::kHalfPixelSymmetric},
             {3, 3.166667, 4.833333, 5});
  check_line(x, {.scale = 0.8}, {.coordinates = Coordinates::kAlignCorners}, {1, 3.5, 9, 5.5, 3});
  check_line(x, {}, {.coordinates = Coordinates::kPytorchHalfPixel}, {1});
  check_line(x, {}, {kCubic},
             {0.7366255, 4.074074, 3.522634, 3.229081, 9, 4.890261, 5.687243, 6.074074, 2.736626});
  check_line(x, {}, {.interpolation = kCubic, .exclude_outside = true, .cubic_coefficient = -0.5},
             {0.8106509, 3.928571, 3.59808, 3.113855, 9, 4.803841, 5.707819, 5.928571, 2.810651});
  check_line(x, {}, {.antialias = true}, {2.6875, 5.823529, 4.6875});
  check_line(x, {.scale = 0.45}, {.interpolation = kCubic, .antialias = true},
             {2.586348, 5.904583, 5.283049});
  check_line(x, {}, {kCubic, Coordinates::kAsymmetric, {}, true, true},
             {2.137712, 4.14673, 6.493333, 4.912281});

  const ResizeOptions crop{.coordinates = Coordinates::kCropAndResize, .extrapolation = -8};
  check_line(x, {.crop_start = 0.25, .crop_end = 1.25}, crop, {3.5, 9, 5.5, 3, -8});
  check_line(x, {.crop_start = 0.25, .crop_end = 0.5}, crop, {3.75});

  const auto nearest = [](Rounding rounding) {
    return ResizeOptions{Interpolation::kNearest, Coordinates::kAlignCorners, rounding};
  };
  check_line(x, {}, nearest(Rounding::kHalfDown), {1, 5, 5, 2, 9, 4, 4, 7, 3});
  check_line(x, {}, nearest(Rounding::kHalfUp), {1, 5, 2, 2, 9, 4, 7, 7, 3});
  check_line(x, {}, nearest(Rounding::kFloor), {1, 1, 5, 2, 9, 9, 4, 7, 3});
  check_line(x, {}, nearest(Rounding::kCeil), {1, 5, 2, 9, 9, 4, 7, 3, 3});
}

TEST_CASE("resize op: a tap of weight 0 spreads nothing") {
  const ResizeOptions linear{.coordinates = Coordinates::kAlignCorners};
  check_line({1, INFINITY, 3}, {}, linear, {1, INFINITY, INFINITY, INFINITY, 3});
  const ResizeOptions cubic{
      Interpolation::kCubic, Coordinates::kAlignCorners, {}, false, false, -0.7};
  check_line({1, NAN, 3}, {}, cubic, {1, NAN, NAN, NAN, 3});
}

TEST_CASE("resize op: integers round and saturate") {
  check_line({0, 13}, {}, {}, {0, 3, 10, 13}, DType::kU8);
  check_line({0, 255}, {}, {Interpolation::kCubic}, {0, 58, 197, 255}, DType::kU8);
  check_line({1e9, 1e9 + 4}, {}, {}, {1e9, 1e9 + 1, 1e9 + 3, 1e9 + 4}, DType::kI32);
  check_line({0, 12}, {}, {}, {0, 3, 9, 12}, DType::kF16);
  check_line({0, 1}, {}, {Interpolation::kNearest}, {0, 0, 1, 1}, DType::kBool);
}

// Linear interpolation with aligned corners reproduces a linear function of the position.
TEST_CASE("resize op: any axes of any rank and layout") {
  const auto ramp = [](const TensorDesc& desc, const Dims& input) {
    const Tensor tensor = guarded_tensor(desc);
    Dims at = Dims::filled(desc.rank(), 0);
    do {
      double sum = 0;
      for (int axis = 0; axis < desc.rank(); ++axis) {
        const auto last = static_cast<double>(std::max<int64_t>(desc.dims[axis] - 1, 1));
        sum += static_cast<double>((axis + 1) * at[axis] * (input[axis] - 1)) / last;
      }
      set(tensor, at, sum);
    } while (next_index(at, desc.dims));
    return tensor;
  };
  Random random(3);
  for (int round = 0; round < scaled_rounds(90); ++round) {
    const int rank = round % (kMaxRank + 1);
    Dims input;
    Dims output;
    for (int axis = 0; axis < rank; ++axis) {
      input.push_back(random.integer(1, 3));
      output.push_back(random.coin() ? input.back() : random.integer(1, 4));
    }
    const TensorDesc desc = TensorDesc::row_major(DType::kF32, input);
    const Value x = Value::of(ramp(desc.dense(random.permutation(rank)), input));
    const Tensor want = ramp(TensorDesc::row_major(DType::kF32, output), input);
    for (const Backend& backend : backends()) {
      INFO(cat(backend.name, ": ", input, " with strides ", x.tensor.desc.strides, " to ", output));
      const Tensor got = run_op(backend, [&](Builder& b) {
        return ops::resize(b, x, output, {.coordinates = Coordinates::kAlignCorners});
      });
      REQUIRE_EQ(mismatch(got, want, 0, 1e-6), "");
    }
  }
}

TEST_CASE("resize op: empty tensors and bad arguments") {
  const Value x = Value::of(tensor_of(DType::kF32, {1, 2}, {1, 2}));
  const Value empty = Value::of(tensor_of(DType::kF32, {0, 2}, {}));
  const auto to = [](const Value& input, const Dims& dims) {
    return [=](Builder& b) { return ops::resize(b, input, dims, {}); };
  };
  CHECK(run_op(backends()[0], to(x, {0, 1LL << 40})).dims() == Dims{0, 1LL << 40});
  CHECK(run_op(backends()[0], to(empty, {ops::kKeepDim, 5})).dims() == Dims{0, 5});
  CHECK(op_fails_with("is empty", to(empty, {1, 2})));
  CHECK(op_fails_with("has rank 2", to(x, {2})));
  CHECK(op_fails_with("negative", to(x, {1, -1})));
  CHECK(op_fails_with("limit", to(x, {1, 1LL << 40})));
  CHECK(op_fails_with("limit", to(x, {1LL << 40, 1LL << 40})));
  const Value flags = Value::of(tensor_of(DType::kBool, {2}, {0, 1}));
  CHECK(op_fails_with("numbers", to(flags, {3})));
  for (const double scale : {1e-300, -1.0, double{NAN}}) {
    const ResizeAxis axes[] = {{1}, {1, scale}};
    CHECK(op_fails_with("axis 1",
                        [&](Builder& b) { return ops::resize(b, x, axes, {.antialias = true}); }));
  }
}

}  // namespace
}  // namespace weft::test
