#include "src/onnx/rules/window_attributes.h"

#include <algorithm>

namespace weft::onnx {
namespace {

using ops::Padding;

Dims positive_list(Node& node, const char* name) {
  const Dims values(node.ints(name));
  if (std::ranges::any_of(values, [](int64_t value) { return value < 1; })) {
    bad_model("the attribute ", Quoted{name}, " must be positive, but is ", values);
  }
  return values;
}

}  // namespace

WindowAttributes::WindowAttributes(Node& node)
    : sizes_(positive_list(node, "kernel_shape")),
      strides_(positive_list(node, "strides")),
      dilations_(positive_list(node, "dilations")),
      pads_(node.ints("pads")),
      padding_(node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""},
                           {Padding::kExplicit, Padding::kSame, Padding::kSameLower,
                            Padding::kValid, Padding::kExplicit})) {
  if (padding_ != Padding::kExplicit) pads_.clear();
  for (const int64_t pad : pads_) {
    if (pad < 0) bad_model("the pad ", pad, " is negative");
  }
}

ops::SpatialWindow WindowAttributes::own_window() const {
  if (sizes_.empty()) bad_model("the attribute 'kernel_shape' is missing");
  return window(sizes_);
}

ops::SpatialWindow WindowAttributes::filter_window(const Value& filter) const {
  if (filter.rank() < 3) invalid("the filter ", filter.dims(), " has no spatial axis");
  return window(filter.dims().slice(2, filter.rank()));
}

ops::SpatialWindow WindowAttributes::window(const Dims& sizes) const {
  const int count = sizes.size();
  if (!sizes_.empty() && sizes_ != sizes) {
    invalid("kernel_shape ", sizes_, " differs from the filter's ", sizes);
  }
  const auto fits = [&](int64_t length, int64_t wanted) { return length == 0 || length == wanted; };
  if (!fits(strides_.size(), count) || !fits(dilations_.size(), count) ||
      !fits(std::ssize(pads_), int64_t{2} * count)) {
    invalid(strides_.size(), " strides, ", dilations_.size(), " dilations and ", pads_.size(),
            " pads do not suit the window ", sizes);
  }
  ops::SpatialWindow result{{}, padding_};
  for (int i = 0; i < count; ++i) {
    result.axes.push_back({sizes[i], strides_.empty() ? 1 : strides_[i],
                           dilations_.empty() ? 1 : dilations_[i], pads_.empty() ? 0 : pads_[i],
                           pads_.empty() ? 0 : pads_[count + i]});
  }
  return result;
}

}  // namespace weft::onnx
