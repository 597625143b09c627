// The primitives that every op is made of. Each file in primitives/ holds one family, with the
// contract of each member with a back end; primitives/facts.h says what else a member can state.
//
// src/ops validates before it emits one, and src/plan/layout.cc gives operands the layouts that it
// asks for. So a kernel never sees an invalid or empty operand, nor an output that overlaps an
// input. Shapes in comments are logical; "row-major" operands are also stored that way.
#pragma once

#include <string>
#include <variant>

#include "src/core/hash.h"
#include "src/ir/primitives/axes.h"
#include "src/ir/primitives/channel_norms.h"
#include "src/ir/primitives/conv.h"
#include "src/ir/primitives/copy.h"
#include "src/ir/primitives/elementwise.h"
#include "src/ir/primitives/frame.h"
#include "src/ir/primitives/host.h"
#include "src/ir/primitives/indexing.h"
#include "src/ir/primitives/layers.h"
#include "src/ir/primitives/matrices.h"
#include "src/ir/primitives/movement.h"
#include "src/ir/primitives/pool.h"
#include "src/ir/primitives/resize.h"
#include "src/ir/primitives/sources.h"
#include "src/ir/primitives/views.h"

namespace weft {

template <class... Families>
struct VariantOf;
template <class... Ops>
struct VariantOf<Family<Ops...>> {
  using Type = std::variant<Ops...>;
};
template <class... Ops, class... Next, class... Rest>
struct VariantOf<Family<Ops...>, Family<Next...>, Rest...>
    : VariantOf<Family<Ops..., Next...>, Rest...> {};

using Primitive =
    VariantOf<ViewFamily, SourceFamily, MovementFamily, CopyFamily, ElementwiseFamily, ConvFamily,
              MatrixFamily, PoolFamily, ChannelNormFamily, AxisFamily, LayerFamily, IndexingFamily,
              ResizeFamily, FrameFamily, HostFamily>::Type;

template <class... Ops>
bool is_in(const Primitive& op, Family<Ops...> /*family*/) {
  return (std::holds_alternative<Ops>(op) || ...);
}
inline bool is_source(const Primitive& op) { return is_in(op, SourceFamily()); }
inline bool is_view(const Primitive& op) { return is_in(op, ViewFamily()); }
inline bool is_movement(const Primitive& op) { return is_in(op, MovementFamily()); }

// "conv", "reduce_max", or an elementwise program's ops, as in "mul+add+relu".
std::string name_of(const Primitive& op);
// The fused work, as in "+bias+relu"; empty for other primitives.
std::string epilogue_name(const Primitive& op);
// Follows from the primitive's fields.
Hash hash_of(const Primitive& op);
// Visits the attributes that may depend on dynamic dimensions.
void for_each_extent(Primitive& op, ExtentVisitor visit);
// Floating-point operations of the plain algorithm.
double flops_of(const Primitive& op, Descs inputs, const TensorDesc& output);
bool stops_gradient(const Primitive& op);
bool is_optional(const Primitive& op);

}  // namespace weft
