#include "src/ops/detection.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

struct Box {
  float low[2];
  float high[2];
  float area;
};

Box box_at(const float* values, bool centered) {
  Box box{};
  for (const int i : {0, 1}) {
    const float one = centered ? values[i] - values[i + 2] / 2 : values[i];
    const float other = centered ? values[i] + values[i + 2] / 2 : values[i + 2];
    box.low[i] = std::min(one, other);
    box.high[i] = std::max(one, other);
  }
  box.area = (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
  return box;
}

bool overlaps(const Box& a, const Box& b, float max_overlap) {
  const float rows = std::min(a.high[0], b.high[0]) - std::max(a.low[0], b.low[0]);
  const float columns = std::min(a.high[1], b.high[1]) - std::max(a.low[1], b.low[1]);
  // One branch, rarely taken, is much quicker than one for each axis.
  if (!(std::min(rows, columns) > 0)) return false;
  const float shared = rows * columns;
  return shared / (a.area + b.area - shared) > max_overlap;
}

struct Candidate {
  float score;
  int64_t index;
};

// Most scores fail, so whole blocks are passed over with a test that compilers vectorise.
std::vector<Candidate> find_candidates(std::span<const float> scores,
                                       std::optional<float> min_score) {
  constexpr size_t kBlock = 32;
  std::vector<Candidate> found;
  for (size_t first = 0; first < scores.size(); first += kBlock) {
    const size_t end = std::min(first + kBlock, scores.size());
    if (min_score && end == first + kBlock) {
      int passing = 0;
      for (size_t i = 0; i < kBlock; ++i) passing += scores[first + i] > *min_score ? 1 : 0;
      if (passing == 0) continue;
    }
    for (size_t i = first; i < end; ++i) {
      if (min_score ? scores[i] > *min_score : !std::isnan(scores[i])) {
        found.push_back({scores[i], static_cast<int64_t>(i)});
      }
    }
  }
  return found;
}

// Few boxes are kept as a rule, so the candidates form a heap and are never fully sorted.
void suppress_class(const float* boxes, std::span<const float> scores,
                    const SuppressionOptions& options, FunctionRef<void(int64_t)> keep) {
  std::vector<Candidate> heap = find_candidates(scores, options.min_score);
  const auto is_worse = [](const Candidate& a, const Candidate& b) {
    return a.score < b.score || (a.score == b.score && a.index > b.index);
  };
  std::ranges::make_heap(heap, is_worse);
  std::vector<Box> kept;
  while (!heap.empty() && std::ssize(kept) < options.max_per_class) {
    std::ranges::pop_heap(heap, is_worse);
    const int64_t index = heap.back().index;
    heap.pop_back();
    const Box box = box_at(boxes + 4 * index, options.centered);
    const auto hides = [&](const Box& other) { return overlaps(box, other, options.max_overlap); };
    if (std::ranges::any_of(kept, hides)) continue;
    kept.push_back(box);
    keep(index);
  }
}

// Bilinear samples along one axis of a region. For the mean, a bin is one output with all its
// samples' taps. For the maximum, each tap is an output of its own. Places are worked out as
// `Real`, the type of the image.
template <class Real>
std::shared_ptr<const ResizeTaps> region_taps(double from, double to, int64_t bins, int64_t extent,
                                              const RoiAlignOptions& options) {
  constexpr int64_t kMaxSamples = 1 << 16;
  const Real shift = options.half_pixel ? 0.5 : 0;
  const Real start = static_cast<Real>(from) * options.scale - shift;
  Real length = static_cast<Real>(to) * options.scale - shift - start;
  if (!options.half_pixel) length = std::max<Real>(length, 1);
  const Real bin_length = length / static_cast<Real>(bins);
  const double wanted =
      options.samples > 0 ? static_cast<double>(options.samples) : std::ceil(bin_length);
  if (!(std::max(wanted, 1.0) * static_cast<double>(bins) <= kMaxSamples)) {
    fail(Code::kLimit, "roi_align: a region from ", from, " to ", to,
         " takes more samples than the limit of ", kMaxSamples);
  }
  const auto samples = static_cast<int64_t>(std::max(wanted, 1.0));
  const auto last = static_cast<double>(extent - 1);
  auto taps = std::make_shared<ResizeTaps>();
  const auto end_output = [&] {
    taps->first.push_back(static_cast<int32_t>(taps->indices.size()));
  };
  end_output();
  for (int64_t sample = 0; sample < bins * samples; ++sample) {
    const int64_t bin = sample / samples;
    const Real within = (static_cast<Real>(sample % samples) + Real{0.5}) * bin_length;
    const double place =
        start + static_cast<Real>(bin) * bin_length + within / static_cast<Real>(samples);
    const bool is_inside = wanted >= 1 && place >= -1 && place <= last + 1;
    const double clamped = std::clamp(place, 0.0, last);
    for (const double pixel : {std::floor(clamped), std::floor(clamped) + 1}) {
      if (is_inside) {
        const double weight = 1 - std::abs(clamped - pixel);
        taps->indices.push_back(static_cast<int32_t>(std::min(pixel, last)));
        taps->weights.push_back(options.takes_max ? weight : weight / static_cast<double>(samples));
      }
      if (options.takes_max) end_output();
    }
    if (!options.takes_max && (sample + 1) % samples == 0) end_output();
  }
  return taps;
}

// `image` is [1, H, W, C], and so is the result.
Value align_region(Builder& b, const Value& image, const double* region,
                   const RoiAlignOptions& options) {
  const auto taps = image.dtype() == DType::kF64 ? region_taps<double> : region_taps<float>;
  const Resize resize{1, false, taps(region[1], region[3], options.height, image.dim(1), options),
                      taps(region[0], region[2], options.width, image.dim(2), options)};
  const int64_t rows = std::ssize(resize.rows->first) - 1;
  const int64_t columns = std::ssize(resize.columns->first) - 1;
  const Value sums = b.emit(resize, {&image}, image.dtype(), {1, rows, columns, image.dim(3)});
  if (!options.takes_max) return sums;
  const Value bins = reshape(b, sums,
                             {1, options.height, rows / options.height, options.width,
                              columns / options.width, image.dim(3)});
  return reduce(b, ReduceOp::kMax, bins, axis_bit(2) | axis_bit(4), false);
}

// The largest value in each of `bins` parts of the pixels [from, to] on one axis, and 0 for a part
// outside the image. Corners are rounded to whole pixels, and neighbouring bins may share one.
Value pool_bins(Builder& b, const Value& x, int axis, float from, float to, int64_t bins) {
  const float start = std::round(from);
  const float bin_length = std::max(std::round(to) - start + 1, 1.0F) / static_cast<float>(bins);
  if (!std::isfinite(bin_length)) invalid("max_roi_pool: a region runs from ", from, " to ", to);
  const auto inside = [&](float offset) {
    return static_cast<int64_t>(
        std::clamp<double>(start + offset, 0, static_cast<double>(x.dim(axis))));
  };
  std::vector<Value> parts;
  Dims dims = x.dims();
  dims[axis] = 1;
  for (int64_t bin = 0; bin < bins; ++bin) {
    const int64_t first = inside(std::floor(static_cast<float>(bin) * bin_length));
    const int64_t end = inside(std::ceil(static_cast<float>(bin + 1) * bin_length));
    parts.push_back(first < end ? reduce(b, ReduceOp::kMax, take(b, x, axis, first, end - first),
                                         axis_bit(axis), true)
                                : full(b, x.dtype(), dims, 0));
  }
  return concat(b, parts, axis);
}

}  // namespace

Value max_roi_pool(Builder& b, const Value& x, const Value& regions, const Dims& bins,
                   float scale) {
  const char* op = "max_roi_pool";
  constexpr int64_t kMaxBins = 1 << 16;
  require_dtype(op, "x", x, DTypeSet::kFloats);
  require_rank(op, "x", x.dims(), 4);
  require_shape(op, "regions", regions, {regions.count() / 5, 5});
  if (bins.size() != 2 || std::min(bins[0], bins[1]) < 1 || std::max(bins[0], bins[1]) > kMaxBins) {
    invalid(op, ": the bins ", bins, " must be two counts from 1 to ", kMaxBins);
  }
  if (regions.count() == 0) return full(b, x.dtype(), {0, x.dim(1), bins[0], bins[1]}, 0);
  b.require_eager();
  const std::vector<double> numbers = to_doubles(b.host(regions));
  std::vector<Value> parts;
  for (size_t first = 0; first < numbers.size(); first += 5) {
    const double image = numbers[first];
    if (!(image >= 0 && image < static_cast<double>(x.dim(0)))) {
      invalid(op, ": ", x.dims(), " has no image ", image);
    }
    const auto corner = [&](size_t index) {
      return static_cast<float>(numbers[first + index]) * scale;
    };
    const Value planes = take(b, x, 0, static_cast<int64_t>(image), 1);
    const Value rows = pool_bins(b, planes, 2, corner(2), corner(4), bins[0]);
    parts.push_back(pool_bins(b, rows, 3, corner(1), corner(3), bins[1]));
  }
  return concat(b, parts, 0);
}

Value non_max_suppression(Builder& b, const Value& boxes, const Value& scores,
                          const SuppressionOptions& options) {
  const char* op = "non_max_suppression";
  require_rank(op, "scores", scores.dims(), 3);
  require_shape(op, "boxes", boxes, {scores.dim(0), scores.dim(2), 4});
  b.require_eager();
  const Tensor all_boxes = b.host(cast(b, boxes, DType::kF32));
  const Tensor all_scores = b.host(cast(b, scores, DType::kF32));
  const int64_t classes = scores.dim(1);
  const int64_t count = scores.dim(2);
  std::vector<int64_t> kept;
  for (int64_t row = 0; count > 0 && row < scores.dim(0) * classes; ++row) {
    const int64_t batch = row / classes;
    suppress_class(all_boxes.data<float>() + batch * count * 4,
                   {all_scores.data<float>() + row * count, static_cast<size_t>(count)}, options,
                   [&](int64_t index) { kept.insert(kept.end(), {batch, row % classes, index}); });
  }
  return constant(b, DType::kI64, {std::ssize(kept) / 3, 3}, kept.data());
}

Value roi_align(Builder& b, const Value& x, const Value& regions, const Value& image_indices,
                const RoiAlignOptions& options) {
  const char* op = "roi_align";
  require_dtype(op, "x", x, DTypeSet::kFloats);
  require_rank(op, "x", x.dims(), 4);
  require_rank(op, "image indices", image_indices.dims(), 1);
  require_shape(op, "regions", regions, {image_indices.count(), 4});
  if (options.height < 1 || options.width < 1 || std::max(x.dim(2), x.dim(3)) > INT32_MAX) {
    invalid(op, ": cannot make ", options.height, " by ", options.width, " bins from ", x.dims());
  }
  if (regions.count() == 0 || x.count() == 0) {
    return full(b, x.dtype(), {regions.dim(0), x.dim(1), options.height, options.width}, 0);
  }
  b.require_eager();
  const std::vector<double> corners = to_doubles(b.host(regions));
  const Value images = transpose(b, widen(b, x), {0, 2, 3, 1});
  std::vector<Value> parts;
  for (const int64_t index : to_int64s(b.host(image_indices))) {
    if (index < 0 || index >= x.dim(0)) invalid(op, ": ", x.dims(), " has no image ", index);
    parts.push_back(
        align_region(b, take(b, images, 0, index, 1), &corners[4 * parts.size()], options));
  }
  return narrow(b, transpose(b, concat(b, parts, 0), {0, 3, 1, 2}), x.dtype());
}

}  // namespace weft::ops
