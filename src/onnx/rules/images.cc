// Resizing, sampling and boxes.
#include <algorithm>
#include <cmath>

#include "src/onnx/import/rules.h"
#include "src/ops/detection.h"
#include "src/ops/elementwise.h"
#include "src/ops/sample.h"

namespace weft::onnx {
namespace {

using namespace ops;
using Reals = std::vector<double>;

// An empty tensor stands for an input that is left out.
bool is_given(const Value& value) { return value && value.count() > 0; }

Interpolation interpolation_of(Node& node) {
  using enum Interpolation;
  return node.choice("mode", {"nearest", "linear", "bilinear", "cubic"},
                     {kNearest, kLinear, kLinear, kCubic});
}

// Every axis as it is.
std::vector<ResizeAxis> unchanged_axes(const Value& x) {
  std::vector<ResizeAxis> axes;
  for (const Extent extent : x.dims()) axes.push_back({extent});
  return axes;
}

int64_t to_extent(double value) {
  if (!(value >= 0 && value < 0x1p62)) invalid("the output's extent would be ", value);
  return static_cast<int64_t>(value);
}

void scale_axis(ResizeAxis& axis, double scale) {
  if (!(scale > 0)) invalid("the scale ", scale, " is not positive");
  // In f32, as exporters count: 10 times 0.7F is 7.
  const bool fits_float = axis.extent < (1 << 20);
  const double exact = static_cast<double>(axis.extent) * scale;
  axis.extent = to_extent(fits_float ? static_cast<float>(exact) : exact);
  axis.scale = scale;
}

void require_count(const char* name, size_t count, size_t wanted) {
  if (count != wanted) invalid(name, " has ", count, " values, but should have ", wanted);
}

// Upsample, and Resize in opset 10. Their nearest neighbour rounds up where an axis shrinks.
ReplayFn old_resize_rule(Node& node) {
  node.mark_inputs(1);
  ResizeOptions options{interpolation_of(node), Coordinates::kAsymmetric};
  const std::vector<float> listed = node.reals("scales");
  Reals fixed(listed.begin(), listed.end());
  if (node.opset() < 7) fixed = {1, 1, node.real("height_scale"), node.real("width_scale")};
  return [=](Builder& b, Inputs in, Outputs out) {
    const Reals scales = in[1] ? to_doubles(b.host(in[1])) : fixed;
    require_count("scales", scales.size(), static_cast<size_t>(in[0].rank()));
    out[0] = in[0];
    for (const bool shrinks : {true, false}) {
      std::vector<ResizeAxis> axes = unchanged_axes(out[0]);
      for (size_t i = 0; i < axes.size(); ++i) {
        if ((scales[i] < 1) == shrinks) scale_axis(axes[i], scales[i]);
      }
      ResizeOptions pass = options;
      pass.rounding = shrinks ? Rounding::kCeil : Rounding::kFloor;
      out[0] = resize(b, out[0], axes, pass);
    }
  };
}

ResizeOptions resize_options(Node& node) {
  using enum Coordinates;
  using enum Rounding;
  ResizeOptions options;
  options.interpolation = interpolation_of(node);
  options.coordinates =
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel",
                   "half_pixel_symmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"},
                  {kHalfPixel, kAsymmetric, kAlignCorners, kPytorchHalfPixel, kHalfPixelSymmetric,
                   kTfHalfPixelForNearest, kCropAndResize});
  options.rounding =
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                  {kHalfDown, kHalfUp, kFloor, kCeil});
  options.antialias = node.flag("antialias");
  options.exclude_outside = node.flag("exclude_outside");
  options.cubic_coefficient = node.real("cubic_coeff_a", -0.75F);
  options.extrapolation = node.real("extrapolation_value", 0);
  return options;
}

enum class Aspect : uint8_t { kStretch, kNotLarger, kNotSmaller };

void size_axes(std::span<ResizeAxis* const> axes, const Dims& sizes, Aspect aspect) {
  require_count("sizes", static_cast<size_t>(sizes.size()), axes.size());
  Reals ratios;
  for (int i = 0; i < sizes.size(); ++i) {
    ratios.push_back(static_cast<double>(sizes[i]) / static_cast<double>(axes[i]->extent));
    if (aspect == Aspect::kStretch) axes[i]->extent = sizes[i];
  }
  if (aspect == Aspect::kStretch) return;
  const double scale =
      aspect == Aspect::kNotLarger ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (ResizeAxis* axis : axes) {
    axis->extent = to_extent(scale * static_cast<double>(axis->extent) + 0.5);
    axis->scale = scale;
  }
}

ReplayFn resize_rule(Node& node) {
  node.mark_inputs(1);
  if (node.opset() < 11) return old_resize_rule(node);
  const ResizeOptions options = resize_options(node);
  const Dims listed_axes(node.ints("axes"));
  const Aspect aspect =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"},
                  {Aspect::kStretch, Aspect::kNotLarger, Aspect::kNotSmaller});
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    if (is_given(in[2]) == is_given(in[3])) invalid("it needs either scales or sizes");
    std::vector<ResizeAxis> axes = unchanged_axes(x);
    std::vector<ResizeAxis*> chosen;
    resolve_axes("resize", listed_axes, x.rank());
    for (const int64_t axis : listed_axes.empty() ? Dims::iota(x.rank()) : listed_axes) {
      chosen.push_back(&axes[resolve_axis("resize", axis, x.rank())]);
    }
    if (options.coordinates == Coordinates::kCropAndResize && is_given(in[1])) {
      const Reals roi = to_doubles(b.host(in[1]));
      require_count("roi", roi.size(), 2 * chosen.size());
      for (size_t i = 0; i < chosen.size(); ++i) {
        chosen[i]->crop_start = roi[i];
        chosen[i]->crop_end = roi[chosen.size() + i];
      }
    }
    if (is_given(in[3])) {
      size_axes(chosen, to_shape(host_ints(b, in[3], "sizes"), "sizes"), aspect);
    } else {
      const Reals scales = to_doubles(b.host(in[2]));
      require_count("scales", scales.size(), chosen.size());
      for (size_t i = 0; i < chosen.size(); ++i) scale_axis(*chosen[i], scales[i]);
    }
    out[0] = resize(b, x, axes, options);
  };
}

ReplayFn grid_sample_rule(Node& node) {
  using enum Interpolation;
  const SampleOptions options{
      node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"},
                  {kLinear, kLinear, kNearest, kCubic, kCubic}),
      node.choice("padding_mode", {"zeros", "border", "reflection"},
                  {Outside::kZeros, Outside::kBorder, Outside::kReflection}),
      node.flag("align_corners")};
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value x = is_float(in[0].dtype()) ? widen(b, in[0]) : cast(b, in[0], DType::kF64);
    out[0] = narrow(b, grid_sample(b, x, widen(b, in[1]), options), in[0].dtype());
  };
}

ReplayFn affine_grid_rule(Node& node) {
  return [align_corners = node.flag("align_corners")](Builder& b, Inputs in, Outputs out) {
    const Dims size = to_shape(host_ints(b, in[1], "size"), "size");
    if (size.size() < 3) invalid("size ", size, " has no spatial axis");
    const Value grid = affine_grid(b, widen(b, in[0]), size.slice(2, size.size()), align_corners);
    out[0] = narrow(b, grid, in[0].dtype());
  };
}

ReplayFn roi_align_rule(Node& node) {
  RoiAlignOptions options;
  options.height = node.positive("output_height", 1);
  options.width = node.positive("output_width", 1);
  options.samples = node.integer("sampling_ratio", 0);
  options.scale = node.real("spatial_scale", 1);
  options.half_pixel = node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                                         {"half_pixel", "output_half_pixel"}) == 0;
  options.takes_max = node.choice("mode", {"avg", "max"}) == 1;
  return [=](Builder& b, Inputs in, Outputs out) {
    out[0] = roi_align(b, in[0], in[1], in[2], options);
  };
}

ReplayFn max_roi_pool_rule(Node& node) {
  const Dims bins(node.ints("pooled_shape"));
  return [bins, scale = node.real("spatial_scale", 1)](Builder& b, Inputs in, Outputs out) {
    out[0] = max_roi_pool(b, in[0], in[1], bins, scale);
  };
}

ReplayFn suppression_rule(Node& node) {
  node.mark_inputs(2);
  return [centered = node.flag("center_point_box")](Builder& b, Inputs in, Outputs out) {
    b.require_eager();
    SuppressionOptions options{.centered = centered};
    if (is_given(in[2])) options.max_per_class = host_int(b, in[2], "max_output_boxes_per_class");
    if (is_given(in[3]))
      options.max_overlap = static_cast<float>(host_real(b, in[3], "iou_threshold"));
    if (is_given(in[4])) options.min_score = host_real(b, in[4], "score_threshold");
    if (!(options.max_overlap >= 0 && options.max_overlap <= 1)) {
      invalid("iou_threshold ", options.max_overlap, " is not in [0, 1]");
    }
    out[0] = non_max_suppression(b, in[0], in[1], options);
  };
}

}  // namespace

RuleFamily image_rules() {
  static constexpr Rule kRules[] = {
      {"AffineGrid", 20, 2, 2, 1, affine_grid_rule},
      {"GridSample", 16, 2, 2, 1, grid_sample_rule, "Up to 4 spatial axes."},
      {"MaxRoiPool", 1, 2, 2, 1, max_roi_pool_rule, "Eager."},
      {"NonMaxSuppression", 10, 2, 5, 1, suppression_rule, "Eager."},
      {"Resize", 10, 1, 4, 1, resize_rule},
      {"RoiAlign", 10, 3, 3, 1, roi_align_rule, "Eager."},
      {"Upsample", 1, 1, 2, 1, old_resize_rule},
  };
  return {"Resizing, sampling and boxes", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
