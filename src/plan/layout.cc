#include "src/plan/layout.h"

#include "src/ir/primitive_fact.h"

namespace weft {
namespace {

// The input's own order if `axes` are adjacent in it; otherwise they go last.
Dims order_along(const TensorDesc& input, AxisMask axes) {
  const Dims order = input.order();
  int runs = 0;
  bool inside = false;
  for (const int64_t axis : order) {
    if (input.dims[axis] == 1) continue;
    if (has_axis(axes, axis) && !inside) ++runs;
    inside = has_axis(axes, axis);
  }
  if (runs <= 1) return order;
  Dims grouped;
  for (const bool masked : {false, true}) {
    for (const int64_t axis : order) {
      if (has_axis(axes, axis) == masked) grouped.push_back(axis);
    }
  }
  return grouped;
}

AxisMask working_axes(const Primitive& op) { return WEFT_FACT(op, working_axes()).value_or(0); }

}  // namespace

std::optional<View> apply_view(const Primitive& op, const TensorDesc& input, const Dims& dims) {
  return WEFT_FACT(op, view(input, dims)).value_or(std::nullopt);
}

Dims choose_order(const Primitive& op, std::span<const TensorDesc> inputs, int rank) {
  if (const std::optional<Dims> own = WEFT_FACT(op, order(inputs))) return *own;
  const AxisMask axes = working_axes(op);
  return axes != 0 ? order_along(inputs[0], axes) : Dims::iota(rank);
}

std::optional<TensorDesc> required_layout(const Device& device, const Primitive& op, size_t index,
                                          const TensorDesc& input, const Dims& order) {
  const OperandSite operand{index, input, device.is_host()};
  const Layout usual = working_axes(op) != 0 ? Layout::kOutputOrder : Layout::kRowMajor;
  const Layout needed = WEFT_FACT(op, layout(operand)).value_or(usual);
  if (needed == Layout::kAny) return std::nullopt;
  const TensorDesc wanted = needed == Layout::kOutputOrder ? input.dense(order) : input.dense();
  return input.same_strides(wanted) ? std::nullopt : std::optional(wanted);
}

bool writes_with_gaps(const Device& device, const Primitive& op, const TensorDesc& place) {
  return WEFT_FACT(op, writes_with_gaps(place, device.is_host())).value_or(false);
}

}  // namespace weft
