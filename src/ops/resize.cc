// An axis's table says which inputs each output is made of. Two neighbouring axes share one Resize,
// and those that shrink go first, so that every intermediate tensor is as small as it can be.
#include "src/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/ops/elementwise.h"
#include "src/ops/memory_charge.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

constexpr int64_t kMaxTaps = int64_t{1} << 26;  // per axis

// The resampling of one axis, from `extent` inputs.
class Sampler {
 public:
  Sampler(int64_t extent, const ResizeAxis& axis, const ResizeOptions& options)
      : axis_(axis),
        options_(options),
        inputs_(static_cast<double>(extent)),
        outputs_(static_cast<double>(axis.extent)),
        scale_(axis.scale > 0 ? axis.scale : outputs_ / inputs_),
        sharpness_(options.antialias ? std::min(scale_, 1.0) : 1.0) {}

  bool changes_nothing() const {
    return inputs_ == outputs_ && scale_ == 1 &&
           (!crops() || (axis_.crop_start == 0 && axis_.crop_end == 1));
  }
  double most_taps() const { return outputs_ * (is_nearest() ? 1 : std::ceil(2 * radius())); }

  bool is_extrapolated(int64_t output) const {
    if (!crops()) return false;
    const double at = position(output);
    return at < 0 || at > inputs_ - 1;
  }

  ResizeTaps taps() const {
    ResizeTaps taps;
    taps.first.reserve(static_cast<size_t>(axis_.extent) + 1);
    taps.indices.reserve(static_cast<size_t>(most_taps()));
    taps.weights.reserve(static_cast<size_t>(most_taps()));
    taps.first.push_back(0);
    for (int64_t output = 0; output < axis_.extent; ++output) {
      // Further out than this, every tap is the edge; and a NaN becomes a number.
      const double at = std::fmin(std::fmax(position(output), -1 - radius()), inputs_ + radius());
      if (is_nearest()) {
        taps.indices.push_back(clamp_to_input(rounded(at)));
        taps.weights.push_back(1);
      } else {
        add_filter(at, taps);
      }
      taps.first.push_back(static_cast<int32_t>(taps.indices.size()));
    }
    return taps;
  }

 private:
  bool is_nearest() const { return options_.interpolation == Interpolation::kNearest; }
  bool is_cubic() const { return options_.interpolation == Interpolation::kCubic; }
  bool crops() const { return options_.coordinates == Coordinates::kCropAndResize; }
  double radius() const { return is_nearest() ? 1 : (is_cubic() ? 2 : 1) / sharpness_; }
  int32_t clamp_to_input(double index) const {
    return static_cast<int32_t>(std::clamp(index, 0.0, inputs_ - 1));
  }

  // Where an output lies among the inputs. A scale or a crop is an f32, and so then is the
  // position, while that can tell every pixel's halves apart: 1 / 0.2F is 5, which in f64 it falls
  // short of.
  double position(int64_t output) const {
    const bool is_f32 = (axis_.scale > 0 || crops()) && std::max(inputs_, outputs_) < 0x1p22;
    return is_f32 ? position_as<float>(output) : position_as<double>(output);
  }

  template <class Real>
  Real position_as(int64_t output) const {
    const auto i = static_cast<Real>(output);
    const auto inputs = static_cast<Real>(inputs_);
    const auto outputs = static_cast<Real>(outputs_);
    const Real half = 0.5;
    const Real last = inputs - 1;
    // Multiplying first keeps a position exact when it is whole or a half.
    const auto unscaled = [&](Real length) {
      return axis_.scale > 0 ? length / static_cast<Real>(axis_.scale) : length * inputs / outputs;
    };
    const Real centered = unscaled(i + half) - half;
    switch (options_.coordinates) {
      case Coordinates::kHalfPixel: break;
      case Coordinates::kAsymmetric: return unscaled(i);
      case Coordinates::kAlignCorners: return outputs > 1 ? i * last / (outputs - 1) : 0;
      case Coordinates::kPytorchHalfPixel: return outputs > 1 ? centered : 0;
      case Coordinates::kHalfPixelSymmetric:
        return (inputs - unscaled(outputs)) / 2 + unscaled(i + half) - half;
      case Coordinates::kTfHalfPixelForNearest: return unscaled(i + half);
      case Coordinates::kCropAndResize: {
        const auto start = static_cast<Real>(axis_.crop_start);
        const auto end = static_cast<Real>(axis_.crop_end);
        if (outputs <= 1) return half * (start + end) * last;
        return start * last + i * (end - start) * last / (outputs - 1);
      }
    }
    return centered;
  }

  double rounded(double at) const {
    switch (options_.rounding) {
      case Rounding::kHalfUp: return std::floor(at + 0.5);
      case Rounding::kHalfDown: return std::ceil(at - 0.5);
      case Rounding::kFloor: return std::floor(at);
      case Rounding::kCeil: break;
    }
    return std::ceil(at);
  }

  // The triangle, or Keys's cubic in factors that make it exactly 0 at whole distances.
  double filter(double distance) const {
    if (!is_cubic()) return std::max(1 - distance, 0.0);
    const double a = options_.cubic_coefficient;
    if (distance <= 1) return (distance - 1) * (((a + 2) * distance - 1) * distance - 1);
    return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
  }

  // A tap of weight 0 is left out: it would spread a neighbour's infinity or NaN.
  void add_filter(double at, ResizeTaps& taps) const {
    const size_t first = taps.indices.size();
    const auto end = static_cast<int64_t>(std::ceil(at + radius()));
    double sum = 0;
    for (auto tap = static_cast<int64_t>(std::floor(at - radius())) + 1; tap < end; ++tap) {
      const double weight = filter(std::abs(static_cast<double>(tap) - at) * sharpness_);
      const int32_t index = clamp_to_input(static_cast<double>(tap));
      if (std::abs(weight) < kNegligibleWeight || (options_.exclude_outside && index != tap)) {
        continue;
      }
      sum += weight;
      if (taps.indices.size() > first && taps.indices.back() == index) {
        taps.weights.back() += weight;
      } else {
        taps.indices.push_back(index);
        taps.weights.push_back(weight);
      }
    }
    for (size_t tap = first; sum != 0 && tap < taps.weights.size(); ++tap) taps.weights[tap] /= sum;
  }

  // What rounding leaves of a weight that should be 0.
  static constexpr double kNegligibleWeight = 1e-14;

  const ResizeAxis& axis_;
  const ResizeOptions& options_;
  double inputs_;
  double outputs_;
  double scale_;
  double sharpness_;  // below 1 it widens the filter
};

using TapsPtr = std::shared_ptr<const ResizeTaps>;

int64_t output_extent(const ResizeTaps& taps) { return std::ssize(taps.first) - 1; }

bool only_picks(const TapsPtr& taps) {
  if (!taps) return true;
  for (size_t i = 0; i < taps->first.size(); ++i) {
    if (taps->first[i] != static_cast<int32_t>(i)) return false;
  }
  return std::ranges::all_of(taps->weights, [](double weight) { return weight == 1; });
}

// Resamples `axis` by `rows` and the next by `columns`, or without those `axis` alone.
struct Step {
  int axis = 0;
  TapsPtr rows;
  TapsPtr columns;
  double growth = 1;

  bool picks() const { return only_picks(rows) && only_picks(columns); }
};

Value apply_step(Builder& b, const Value& x, const Step& step) {
  Shape dims = x.dims();
  dims[step.axis] = output_extent(*step.rows);
  if (step.columns) {
    dims[step.axis + 1] = output_extent(*step.columns);
    return b.emit(Resize{step.axis, step.picks(), step.rows, step.columns}, {&x}, x.dtype(), dims);
  }
  // A new axis of extent 1 is the partner, which suits every layout.
  const Step paired{step.axis, std::make_shared<ResizeTaps>(ResizeTaps{{0, 1}, {0}, {1}}),
                    step.rows};
  if (x.rank() < kMaxRank)
    return reshape(b, apply_step(b, unsqueeze(b, x, step.axis), paired), dims);
  const Shape folded = {dims.product(0, step.axis), 1, x.dim(step.axis),
                        dims.product(step.axis + 1, x.rank())};
  return reshape(b, apply_step(b, reshape(b, x, folded), {1, paired.rows, paired.columns}), dims);
}

TapsPtr taps_of(Builder& b, const Sampler& sampler, const std::string& axis, int64_t extent,
                FunctionRef<void(ResizeTaps&)> adjust) {
  if (sampler.most_taps() > kMaxTaps || extent > INT32_MAX) {
    fail(Code::kLimit, "resize: ", axis, " of extent ", extent, " needs ", sampler.most_taps(),
         " taps; the limits are ", kMaxTaps, " taps and an extent of ", INT32_MAX);
  }
  constexpr int64_t kBytesPerTap = 16;
  const auto most = static_cast<int64_t>(sampler.most_taps());
  BufferPtr charge = charge_memory(b, most, kBytesPerTap, "resize: the table of taps");
  ResizeTaps taps = sampler.taps();
  adjust(taps);
  return share_with_charge(std::move(taps), std::move(charge));
}

// Null if the axis stays as it is.
TapsPtr taps_of(Builder& b, const Value& x, int axis, const Sampler& sampler) {
  return sampler.changes_nothing()
             ? nullptr
             : taps_of(b, sampler, cat("axis ", axis), x.dim(axis), [](ResizeTaps&) {});
}

// Says so without reading the extent, which can then stay dynamic.
bool keeps_axis(Extent extent, const ResizeAxis& axis) {
  return always_equal(extent, axis.extent) && (axis.scale == 0 || axis.scale == 1) &&
         axis.crop_start == 0 && axis.crop_end == 1;
}

std::vector<Step> plan_steps(Builder& b, const Value& x, std::span<const ResizeAxis> axes,
                             const ResizeOptions& options) {
  std::vector<Step> steps;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (keeps_axis(x.dim(axis), axes[axis])) continue;
    TapsPtr taps = taps_of(b, x, axis, Sampler(x.dim(axis), axes[axis], options));
    if (!taps) continue;
    if (steps.empty() || steps.back().axis != axis + 1 || steps.back().columns) {
      steps.emplace_back();
    }
    Step& step = steps.back();
    step.axis = axis;
    step.columns = std::exchange(step.rows, std::move(taps));
    step.growth *= static_cast<double>(axes[axis].extent) / static_cast<double>(x.dim(axis));
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return std::pair(step.growth, step.axis); });
  return steps;
}

Value fill_outside(Builder& b, Value y, const Shape& input, std::span<const ResizeAxis> axes,
                   const ResizeOptions& options) {
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (keeps_axis(input[axis], axes[axis])) continue;
    const Sampler sampler(input[axis], axes[axis], options);
    // Positions run one way, so any that lie outside include an end.
    if (!sampler.is_extrapolated(0) && !sampler.is_extrapolated(y.dim(axis) - 1)) continue;
    Tensor outside = b.allocate_host(DType::kBool, {y.dim(axis)});
    for (int64_t i = 0; i < y.dim(axis); ++i) outside.data<bool>()[i] = sampler.is_extrapolated(i);
    const Value mask = along_axis(b, b.constant(std::move(outside)), axis, y.rank());
    y = where(b, mask, scalar(b, y.dtype(), options.extrapolation), y);
  }
  return y;
}

Shape checked_output_shape(const Value& x, std::span<const ResizeAxis> axes,
                           const ResizeOptions& options) {
  if (std::ssize(axes) != x.rank()) {
    invalid("resize: the shape has ", axes.size(), " extents, but input ", x.dims(), " has rank ",
            x.rank());
  }
  if (!std::isfinite(options.cubic_coefficient)) {
    invalid("resize: cubic_coefficient is ", options.cubic_coefficient);
  }
  Shape dims;
  for (const ResizeAxis& axis : axes) {
    if (!std::isfinite(axis.scale) || axis.scale < 0) {
      invalid("resize: the scale of axis ", dims.size(), " is ", axis.scale);
    }
    if (!std::isfinite(axis.crop_end - axis.crop_start)) {
      invalid("resize: axis ", dims.size(), " is cropped from ", axis.crop_start, " to ",
              axis.crop_end);
    }
    dims.push_back(axis.extent);
  }
  check_shape(dims, "resize");
  if (x.count() == 0 && dims.product() > 0) {
    invalid("resize: input ", x.dims(), " is empty, so it cannot fill shape ", dims);
  }
  return dims;
}

}  // namespace

Value resize(Builder& b, const Value& x, std::span<const ResizeAxis> axes,
             const ResizeOptions& options) {
  const Shape dims = checked_output_shape(x, axes, options);
  if (options.interpolation != Interpolation::kNearest) {
    require_dtype("resize", "x, unless the mode is nearest,", x, DTypeSet::kNumbers);
  }
  if (dims.product() == 0) return full(b, x.dtype(), dims, 0);

  const std::vector<Step> steps = plan_steps(b, x, axes, options);
  const bool computes = !std::ranges::all_of(steps, &Step::picks);
  const bool needs_f64 = size_of(x.dtype()) >= (is_float(x.dtype()) ? 8 : 4);
  Value y = computes ? cast(b, x, needs_f64 ? DType::kF64 : DType::kF32) : x;
  for (const Step& step : steps) y = apply_step(b, y, step);
  if (computes && is_integer(x.dtype())) y = unary(b, ElementOp::kRound, y);
  return fill_outside(b, narrow(b, y, x.dtype()), x.dims(), axes, options);
}

std::shared_ptr<const ResizeTaps> resize_taps(Builder& b, int64_t inputs, int64_t outputs,
                                              const ResizeOptions& options,
                                              FunctionRef<void(ResizeTaps&)> adjust) {
  const ResizeAxis axis{outputs};
  return taps_of(b, Sampler(inputs, axis, options), "a side", inputs, adjust);
}

Value resize(Builder& b, const Value& x, const Dims& dims, const ResizeOptions& options) {
  std::array<ResizeAxis, kMaxRank> axes;
  for (int axis = 0; axis < dims.size(); ++axis) {
    axes[axis].extent =
        dims[axis] == kKeepDim && axis < x.rank() ? x.dim(axis) : Extent(dims[axis]);
  }
  return resize(b, x, std::span(axes).first(dims.size()), options);
}

}  // namespace weft::ops
