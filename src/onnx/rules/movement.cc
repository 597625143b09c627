// Ops that pick, repeat or pad elements without looking at them.
#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/movement.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;

ReplayFn expand_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    const Shape shape = to_shape(host_extents(b, in[1], "shape"), "shape");
    out[0] = bounded_broadcast(b, in[0], broadcast_shapes("expand", in[0].dims(), shape));
  };
}

ReplayFn tile_rule(Node& node) {
  node.mark_inputs(1);
  if (node.opset() >= 6 && node.has_input(2)) bad_model("it takes 2 inputs from opset 6 on");
  return [](Builder& b, Inputs in, Outputs out) {
    Shape times = Shape::filled(in[0].rank(), 1);
    if (in[2]) {
      const int axis = resolve_axis("tile", host_int(b, in[2], "axis"), in[0].rank());
      times[axis] = host_extent(b, in[1], "tiles");
    } else {
      times = Shape(host_extents(b, in[1], "repeats"));
    }
    out[0] = tile(b, in[0], times);
  };
}

ReplayFn concat_rule(Node& node) {
  const int64_t axis = node.opset() < 4 ? node.integer("axis", 1) : node.integer("axis");
  return [=](Builder& b, Inputs in, Outputs out) { out[0] = concat(b, in, axis); };
}

ReplayFn split_rule(Node& node) {
  const int64_t given_axis = node.integer("axis", 0);
  const IntsArgument argument = node.ints_or_input("split", 1);
  const auto count = static_cast<int64_t>(node.output_count());
  if (node.integer("num_outputs", count) != count) {
    bad_model("'num_outputs' differs from its ", count, " outputs");
  }
  const bool may_be_uneven = node.opset() >= 18;
  return [=](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("split", given_axis, in[0].rank());
    const Extent extent = in[0].dim(axis);
    Extents sizes = argument.find_extents(b, in).value_or(Extents());
    if (sizes.empty()) {
      sizes.assign(out.size(), may_be_uneven ? ceil_div(extent, count) : extent / count);
      if (may_be_uneven) sizes.back() = extent - sizes[0] * (count - 1);
    }
    if (sizes.size() != out.size())
      invalid("there are ", sizes.size(), " sizes for ", count, " parts");
    std::ranges::copy(split(b, in[0], axis, sizes), out.begin());
  };
}

// A list of axes that defaults to 0, 1, 2 ...
Ints axes_or_leading(const std::optional<Ints>& given, size_t count) {
  if (given && !given->empty()) {
    if (given->size() != count)
      invalid("there are ", given->size(), " axes for ", count, " values");
    return *given;
  }
  Ints axes(count);
  for (size_t i = 0; i < count; ++i) axes[i] = static_cast<int64_t>(i);
  return axes;
}

ReplayFn slice_rule(Node& node) {
  const IntsArgument arguments[] = {node.ints_or_input("starts", 1), node.ints_or_input("ends", 2),
                                    node.ints_or_input("axes", 3)};
  return [=](Builder& b, Inputs in, Outputs out) {
    const Extents starts = arguments[0].get_extents(b, in);
    const Extents ends = arguments[1].get_extents(b, in);
    const Ints axes = axes_or_leading(arguments[2].find(b, in), starts.size());
    const Ints steps = in[4] ? host_ints(b, in[4], "steps") : Ints(starts.size(), 1);
    if (ends.size() != starts.size() || steps.size() != starts.size()) {
      invalid("there are ", starts.size(), " starts, ", ends.size(), " ends and ", steps.size(),
              " steps");
    }
    std::vector<SliceRange> ranges;
    for (size_t i = 0; i < starts.size(); ++i) {
      // Going backwards, a start before the first element means that element; Python has nothing.
      const Extent extent = in[0].dim(resolve_axis("slice", axes[i], in[0].rank()));
      const Extent start = steps[i] < 0 ? larger_of(starts[i], -extent) : starts[i];
      ranges.push_back({axes[i], start, ends[i], steps[i]});
    }
    out[0] = slice(b, in[0], ranges);
  };
}

ReplayFn pad_rule(Node& node) {
  node.mark_inputs(1);
  using enum PadMode;
  const PadMode mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"},
                                   {kConstant, kReflect, kEdge, kWrap});
  const IntsArgument argument = node.ints_or_input(node.opset() < 2 ? "paddings" : "pads", 1);
  const float old_fill = node.opset() < 11 ? node.real("value", 0) : 0;
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    const Extents pads = argument.get_extents(b, in);
    const Ints axes = in[3] ? host_ints(b, in[3], "axes")
                            : axes_or_leading(std::nullopt, static_cast<size_t>(x.rank()));
    resolve_axes("pad", axes, x.rank());
    if (pads.size() != 2 * axes.size()) {
      invalid("there are ", pads.size(), " pads for ", axes.size(), " axes of ", x.dims());
    }
    Shape before = Shape::filled(x.rank(), 0);
    Shape after = before;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int axis = resolve_axis("pad", axes[i], x.rank());
      before[axis] = pads[i];
      after[axis] = pads[axes.size() + i];
    }
    const bool has_fill = in[2] && in[2].count() > 0;
    const Value fill = has_fill ? reshape(b, in[2], {}) : scalar(b, x.dtype(), old_fill);
    out[0] = pad(b, x, before, after, mode, fill);
  };
}

ReplayFn center_crop_pad_rule(Node& node) {
  return [given_axes = node.ints("axes")](Builder& b, Inputs in, Outputs out) {
    const Shape shape = to_shape(host_extents(b, in[1], "shape"), "shape");
    const Ints axes = axes_or_leading(given_axes, static_cast<size_t>(shape.size()));
    resolve_axes("crop", axes, in[0].rank());
    Shape before = Shape::filled(in[0].rank(), 0);
    Shape after = before;
    for (int i = 0; i < shape.size(); ++i) {
      const int axis = resolve_axis("crop", axes[i], in[0].rank());
      const Extent growth = shape[i] - in[0].dim(axis);
      before[axis] = growth / 2;
      after[axis] = growth - growth / 2;
    }
    out[0] = pad(b, in[0], before, after, PadMode::kConstant);
  };
}

template <Value (*shuffle)(Builder&, const Value&, int64_t, bool)>
ReplayFn block_rule(Node& node) {
  const int64_t block = node.positive("blocksize");
  const bool channel_major = node.choice("mode", {"DCR", "CRD"}) == 1;
  return
      [=](Builder& b, Inputs in, Outputs out) { out[0] = shuffle(b, in[0], block, channel_major); };
}

}  // namespace

RuleFamily movement_rules() {
  static constexpr Rule kRules[] = {
      {"CenterCropPad", 18, 2, 2, 1, center_crop_pad_rule},
      {"Concat", 1, 1, kMany, 1, concat_rule},
      {"DepthToSpace", 1, 1, 1, 1, block_rule<depth_to_space>},
      {"Expand", 8, 2, 2, 1, expand_rule},
      {"Pad", 1, 1, 4, 1, pad_rule, "Reflection by the whole extent or more is an error."},
      {"Slice", 1, 1, 5, 1, slice_rule},
      {"SpaceToDepth", 1, 1, 1, 1, block_rule<space_to_depth>},
      {"Split", 1, 1, 2, kMany, split_rule},
      {"Tile", 1, 2, 3, 1, tile_rule},
  };
  return {"Data movement", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
