// Each axis gives a few taps: an offset and a weight per output. A combination of one tap from each
// axis is one gather of whole pixels from the channels-last image.
#include "src/ops/sample.h"

#include <vector>

#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

constexpr int kMaxSpatialAxes = 4;

// All are [N, P].
struct Tap {
  Value offset;  // in pixels, i64
  Value weight;
  Value is_inside;  // absent unless zeros lie outside
};

Tap make_tap(Builder& b, Value pixel, const Value& weight, int64_t extent, int64_t stride,
             const SampleOptions& options) {
  const auto last = static_cast<double>(extent - 1);
  if (options.outside == Outside::kReflection && extent > 1) {
    const double period = options.align_corners ? 2 * last : 2 * last + 2;
    const Value phase = binary(b, ElementOp::kMod, pixel, period);
    const Value mirror = scalar(b, pixel.dtype(), options.align_corners ? period : period - 1);
    pixel = binary(b, ElementOp::kMinimum, phase, sub(b, mirror, phase));
  }
  const Value index = cast(b, pixel, DType::kI64);
  const Value inside = clamp(b, index, scalar(b, DType::kI64, 0), scalar(b, DType::kI64, last));
  return {
      mul(b, inside, static_cast<double>(stride)), weight,
      options.outside == Outside::kZeros ? binary(b, ElementOp::kEqual, index, inside) : Value()};
}

// Keys' cubic with a = -0.75, for distances up to 1 and from 1 to 2.
Value near_weight(Builder& b, const Value& distance) {
  return add(b, mul(b, mul(b, sub(b, mul(b, distance, 1.25), 2.25), distance), distance), 1.0);
}
Value far_weight(Builder& b, const Value& distance) {
  const Value quadratic = sub(b, mul(b, add(b, mul(b, distance, -0.75), 3.75), distance), 6.0);
  return add(b, mul(b, quadratic, distance), 3.0);
}

std::vector<Tap> sampling_taps(Builder& b, const Value& place, int64_t extent, int64_t stride,
                               const SampleOptions& options) {
  const Value one = scalar(b, place.dtype(), 1);
  if (options.interpolation == Interpolation::kNearest) {
    return {make_tap(b, unary(b, ElementOp::kRound, place), one, extent, stride, options)};
  }
  const Value below = unary(b, ElementOp::kFloor, place);
  const Value past = sub(b, place, below);
  const Value short_of = sub(b, one, past);
  const auto tap = [&](double step, const Value& weight) {
    return make_tap(b, add(b, below, step), weight, extent, stride, options);
  };
  if (options.interpolation == Interpolation::kLinear) return {tap(0, short_of), tap(1, past)};
  return {tap(-1, far_weight(b, add(b, past, one))), tap(0, near_weight(b, past)),
          tap(1, near_weight(b, short_of)), tap(2, far_weight(b, add(b, short_of, one)))};
}

// Sums over the taps of the remaining axes, given one tap of those before them.
Value sum_taps(Builder& b, const Value& pixels, std::span<const std::vector<Tap>> axes,
               const Tap& chosen) {
  if (axes.empty()) {
    Value read = gather(b, pixels, chosen.offset, 0);
    if (chosen.is_inside) {
      read = where(b, unsqueeze(b, chosen.is_inside, 2), read, scalar(b, read.dtype(), 0));
    }
    return mul(b, read, unsqueeze(b, chosen.weight, chosen.weight.rank()));
  }
  Value sum;
  for (const Tap& tap : axes[0]) {
    const Tap both{add(b, chosen.offset, tap.offset), mul(b, chosen.weight, tap.weight),
                   chosen.is_inside ? binary(b, ElementOp::kAnd, chosen.is_inside, tap.is_inside)
                                    : tap.is_inside};
    const Value term = sum_taps(b, pixels, axes.subspan(1), both);
    sum = sum ? add(b, sum, term) : term;
  }
  return sum;
}

}  // namespace

Value sample_pixels(Builder& b, const Value& x, std::span<const Value> places,
                    const SampleOptions& options) {
  if (x.rank() > 2 + kMaxSpatialAxes) {
    fail(Code::kLimit, "sample: ", x.dims(), " is past the limit of ", kMaxSpatialAxes,
         " spatial axes");
  }
  const int64_t image_pixels = x.dims().product(2, x.rank());
  if (image_pixels == 0) invalid("sample: the images of ", x.dims(), " are empty");
  std::vector<std::vector<Tap>> axes;
  for (int axis = 2; axis < x.rank(); ++axis) {
    axes.push_back(sampling_taps(b, places[axis - 2], x.dim(axis),
                                 x.dims().product(axis + 1, x.rank()), options));
  }
  const Value pixels = merge_axes(b, move_axis(b, x, 1, x.rank() - 1), 0, x.rank() - 1);
  const Value starts = mul(b, positions(b, x.dim(0), 0, 2), static_cast<double>(image_pixels));
  return sum_taps(b, pixels, axes, {starts, scalar(b, x.dtype(), 1), {}});
}

Value grid_sample(Builder& b, const Value& x, const Value& grid, const SampleOptions& options) {
  require_dtype("grid_sample", "x", x, DTypeSet::kFloats);
  require_dtype("grid_sample", "grid", grid, DTypeSet::kFloats);
  const int last = x.rank() - 1;
  if (last < 2 || grid.rank() != x.rank() || grid.dim(0) != x.dim(0) ||
      grid.dim(last) != last - 1) {
    invalid("grid_sample: the grid ", grid.dims(), " does not suit ", x.dims());
  }
  const Value points = merge_axes(b, grid, 1, last);
  const DType dtype = grid.dtype() == DType::kF64 ? DType::kF64 : x.dtype();
  std::vector<Value> places;
  for (int axis = 2; axis <= last; ++axis) {
    const auto extent = static_cast<double>(x.dim(axis));
    const Value from_edge = add(b, pick(b, points, 2, last - axis), 1.0);
    // The grid's own type decides which pixels are read.
    const Value place = options.align_corners ? mul(b, from_edge, (extent - 1) / 2)
                                              : sub(b, mul(b, from_edge, extent / 2), 0.5);
    places.push_back(cast(b, place, dtype));
  }
  const Value sampled = cast(b, sample_pixels(b, cast(b, x, dtype), places, options), x.dtype());
  return move_axis(b, split_axis(b, sampled, 1, grid.dims().slice(1, last)), last, 1);
}

Value affine_grid(Builder& b, const Value& theta, const Dims& extents, bool align_corners) {
  const int axes = extents.size();
  require_rank("affine_grid", "theta", theta.dims(), 3);
  require_shape("affine_grid", "theta", theta, {theta.dim(0), axes, axes + 1});
  const int64_t points = TensorDesc::row_major(theta.dtype(), extents, "affine_grid").count();
  const Value base = tabulate(b, theta.dtype(), {points, axes + 1}, [&](int64_t position) {
    const int axis = axes - 1 - static_cast<int>(position % (axes + 1));
    if (axis < 0) return 1.0;
    const int64_t index = position / (axes + 1) / extents.product(axis + 1, axes) % extents[axis];
    const auto twice = static_cast<double>(2 * index);
    const auto extent = static_cast<double>(extents[axis]);
    if (!align_corners) return (twice + 1) / extent - 1;
    return extent > 1 ? twice / (extent - 1) - 1 : -1.0;
  });
  return split_axis(b, matmul(b, base, transpose(b, theta, {0, 2, 1})), 1, extents);
}

}  // namespace weft::ops
