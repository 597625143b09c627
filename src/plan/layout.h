// Layout assignment, one primitive at a time. Eager calls and compiled graphs both use these rules.
//
// Layouts flow forwards. A view only changes strides; a kernel that accepts any order of axes keeps
// its main input's; and an operand is converted only if its kernel cannot take it as it is. So the
// transposes around an NCHW convolution cost nothing, and a whole network stays channels-last.
#pragma once

#include <optional>
#include <span>

#include "src/ir/device.h"

namespace weft {

// The result of a view primitive with shape `dims`. Nothing for a reshape that strides cannot
// express, which a row-major input always allows.
std::optional<View> apply_view(const Primitive& op, const TensorDesc& input, const Dims& dims);

// The order of axes in which a kernel stores its outputs, which have the given rank.
Dims choose_order(const Primitive& op, std::span<const TensorDesc> inputs, int rank);

// The layout that an input must be converted to, if its own will not do.
std::optional<TensorDesc> required_layout(const Device& device, const Primitive& op, size_t index,
                                          const TensorDesc& input, const Dims& order);

// True if the kernel can write its result to `place`, a part of a larger tensor that has gaps.
bool writes_with_gaps(const Device& device, const Primitive& op, const TensorDesc& place);

}  // namespace weft
