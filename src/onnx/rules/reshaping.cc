// Ops that read shapes or rearrange axes. They take tensors of a high rank too.
#include <algorithm>
#include <numeric>

#include "src/onnx/import/high_rank.h"
#include "src/onnx/import/rules.h"
#include "src/ops/common.h"

namespace weft::onnx {
namespace {

using namespace ops;

ReplayFn shape_rule(Node& node) {
  node.mark_shape_only();
  const int64_t start = node.integer("start", 0);
  const int64_t end = node.integer("end", INT64_MAX);
  return [=](Builder& b, Inputs in, Outputs out) {
    const Extents extents = extents_of(in[0]);
    const int64_t rank = std::ssize(extents);
    const auto position = [&](int64_t axis) {
      return extents.data() + std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const std::span part(position(start), std::max(position(start), position(end)));
    out[0] = sizes(b, {std::ssize(part)}, part);
  };
}

ReplayFn size_rule(Node& node) {
  node.mark_shape_only();
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = size_as(b, DType::kI64, product_of(extents_of(in[0])));
  };
}

ReplayFn reshape_rule(Node& node) {
  const IntsArgument shape = node.ints_or_input("shape", 1);
  const bool allows_zero = node.flag("allowzero");
  return [=](Builder& b, Inputs in, Outputs out) {
    const Extents old_extents = extents_of(in[0]);
    const Extents given = shape.get_extents(b, in);
    Extents extents = given;
    for (size_t axis = 0; axis < extents.size() && extents.size() <= kMaxInnerRank; ++axis) {
      const bool may_copy = !allows_zero && axis < old_extents.size();
      // Exporters compute most extents from the old ones, and then a 0 means the same either way.
      if (may_copy && always_equal(given[axis], old_extents[axis])) continue;
      const bool copies = !allows_zero && given[axis] == 0;
      if (given[axis] < -1 || (copies && !may_copy)) {
        invalid("the shape ", list_text(given), " is not valid for ", list_text(old_extents));
      }
      if (copies) extents[axis] = old_extents[axis];
    }
    out[0] = reshape_any(b, in[0], extents);
  };
}

ReplayFn flatten_rule(Node& node) {
  return [axis = node.integer("axis", 1)](Builder& b, Inputs in, Outputs out) {
    const Extents extents = extents_of(in[0]);
    const auto rank = static_cast<int>(extents.size());
    const auto cut = static_cast<size_t>(axis == rank ? rank : resolve_axis("flatten", axis, rank));
    const std::span all(extents);
    out[0] = reshape_any(b, in[0], {product_of(all.first(cut)), product_of(all.subspan(cut))});
  };
}

ReplayFn squeeze_rule(Node& node) {
  return [argument = node.ints_or_input("axes", 1)](Builder& b, Inputs in, Outputs out) {
    constexpr int64_t kGone = -1;
    const Extents old_extents = extents_of(in[0]);
    const Ints axes = argument.find(b, in).value_or(Ints());
    Extents extents = old_extents;
    for (const int64_t given : axes) {
      const int axis = resolve_axis("squeeze", given, static_cast<int>(extents.size()));
      if (old_extents[axis] != 1)
        invalid("axis ", axis, " of ", list_text(old_extents), " is not 1");
      extents[axis] = kGone;
    }
    std::erase(extents, Extent(axes.empty() ? 1 : kGone));
    out[0] = reshape_any(b, in[0], extents);
  };
}

ReplayFn unsqueeze_rule(Node& node) {
  return [argument = node.ints_or_input("axes", 1)](Builder& b, Inputs in, Outputs out) {
    constexpr int64_t kOld = 0;
    const Extents old_extents = extents_of(in[0]);
    const Ints axes = argument.get(b, in);
    Extents extents(old_extents.size() + axes.size(), kOld);
    for (const int64_t given : axes) {
      const int axis = resolve_axis("unsqueeze", given, static_cast<int>(extents.size()));
      if (extents[axis] != kOld) invalid("unsqueeze: axis ", axis, " is listed twice");
      extents[axis] = 1;
    }
    auto next = old_extents.begin();
    for (Extent& extent : extents) {
      if (extent == kOld) extent = *next++;
    }
    out[0] = reshape_any(b, in[0], extents);
  };
}

ReplayFn transpose_rule(Node& node) {
  return [given = node.ints("perm")](Builder& b, Inputs in, Outputs out) {
    Ints reversed(extents_of(in[0]).size());
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    out[0] = transpose_any(b, in[0], given.empty() ? reversed : given);
  };
}

}  // namespace

RuleFamily reshaping_rules() {
  static constexpr Rule kRules[] = {
      {"Flatten", 1, 1, 1, 1, flatten_rule},
      {"Reshape", 1, 1, 2, 1, reshape_rule},
      {"Shape", 1, 1, 1, 1, shape_rule},
      {"Size", 1, 1, 1, 1, size_rule},
      {"Squeeze", 1, 1, 2, 1, squeeze_rule, "An empty list of axes counts as none given."},
      {"Transpose", 1, 1, 1, 1, transpose_rule},
      {"Unsqueeze", 1, 1, 2, 1, unsqueeze_rule},
  };
  return {"Shapes", kBuiltRules<kRules>, Takes::kAnything};
}

}  // namespace weft::onnx
