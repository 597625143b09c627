// Ops that pick or place elements by index or by value.
#include "src/ops/indexing.h"

#include "src/onnx/import/rules.h"
#include "src/ops/elementwise.h"
#include "src/ops/host_ops.h"
#include "src/ops/lookup.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

ReplayFn gather_rule(Node& node) {
  return [given_axis = node.integer("axis", 0)](Builder& b, Inputs in, Outputs out) {
    const int axis = resolve_axis("gather", given_axis, in[0].rank());
    const Extent extent = in[0].dim(axis);
    // One known index makes a view, which moves nothing.
    if (in[1].constant && in[1].rank() == 0 && is_signed_integer(in[1].dtype())) {
      const int64_t index = host_int(b, in[1], "the index");
      if (index >= -extent && index < extent) {
        out[0] = pick(b, in[0], axis, index < 0 ? index + extent : Extent(index));
        return;
      }
    }
    out[0] = gather(b, in[0], in[1], axis);
  };
}

ReplayFn gather_elements_rule(Node& node) {
  return [axis = node.integer("axis", 0)](Builder& b, Inputs in, Outputs out) {
    out[0] = gather_elements(b, in[0], in[1], axis);
  };
}

ReplayFn gather_nd_rule(Node& node) {
  return [batch_axes = node.integer("batch_dims", 0)](Builder& b, Inputs in, Outputs out) {
    out[0] = gather_nd(b, in[0], in[1], batch_axes);
  };
}

using Scatterer = std::function<Value(Builder& b, const Value& x, const Value& indices,
                                      const Value& updates, ScatterOp op)>;

// A mean takes in the old value too. That of integers rounds down.
ReplayFn replay_scatter(Node& node, const Scatterer& place) {
  constexpr ScatterOp kOps[] = {ScatterOp::kReplace, ScatterOp::kAdd, ScatterOp::kMul,
                                ScatterOp::kMax, ScatterOp::kMin};
  const size_t reduction = node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction < std::size(kOps)) {
    return [place, op = kOps[reduction]](Builder& b, Inputs in, Outputs out) {
      out[0] = place(b, in[0], in[1], in[2], op);
    };
  }
  return [place](Builder& b, Inputs in, Outputs out) {
    const DType dtype = in[0].dtype();
    require_dtype("scatter", "data", in[0], DTypeSet::kNumbers);
    require_same_dtype("scatter", in[0], in[2]);
    const DType wide = is_float(dtype) ? DType::kF64 : dtype == DType::kU64 ? dtype : DType::kI64;
    const auto total = [&](const Value& x, const Value& updates) {
      return place(b, x, in[1], updates, ScatterOp::kAdd);
    };
    const Value sums = total(cast(b, in[0], wide), cast(b, in[2], wide));
    const Value counts = total(full(b, wide, in[0].dims(), 1), full(b, wide, in[2].dims(), 1));
    out[0] = cast(b, binary(b, is_float(dtype) ? kDiv : kFloorDiv, sums, counts), dtype);
  };
}

ReplayFn scatter_elements_rule(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  return replay_scatter(
      node, [axis](Builder& b, const Value& x, const Value& indices, const Value& updates,
                   ScatterOp op) { return scatter_elements(b, x, indices, updates, axis, op); });
}

ReplayFn scatter_nd_rule(Node& node) { return replay_scatter(node, scatter_nd); }

ReplayFn tensor_scatter_rule(Node& node) {
  const int64_t given_axis = node.integer("axis", -2);
  const bool wraps = node.choice("mode", {"linear", "circular"}) == 1;
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& cache = in[0];
    const int axis = resolve_axis("tensor_scatter", given_axis, cache.rank());
    if (axis == 0) invalid("the sequence axis cannot be the batch axis");
    const Value starts = in[2] ? in[2] : full(b, DType::kI64, {cache.dim(0)}, 0);
    out[0] = write_rows(b, cache, in[1], starts, axis, cache.dim(axis), wraps);
  };
}

ReplayFn reverse_sequence_rule(Node& node) {
  const int64_t batch_axis = node.integer("batch_axis", 1);
  const int64_t time_axis = node.integer("time_axis", 0);
  if (batch_axis < 0 || batch_axis > 1 || time_axis != 1 - batch_axis) {
    bad_model("its axes must be 0 and 1, but are ", batch_axis, " and ", time_axis);
  }
  return [from = static_cast<int>(batch_axis)](Builder& b, Inputs in, Outputs out) {
    resolve_axis("reverse_sequence", 1, in[0].rank());
    const Value x = move_axis(b, in[0], from, 0);
    require_shape("reverse_sequence", "sequence_lens", in[1], {x.dim(0)});
    const Value lengths = along_axis(b, in[1], 0, 3);
    const Value times = positions(b, x.dim(1), 1, 3);
    const Value mirrored = sub(b, sub(b, lengths, 1.0), times);
    const Value sources = where(b, binary(b, kLess, times, lengths), mirrored, times);
    out[0] = move_axis(b, gather_nd(b, x, sources, 1), 0, from);
  };
}

ReplayFn one_hot_rule(Node& node) {
  node.mark_inputs(0);
  return [given_axis = node.integer("axis", -1)](Builder& b, Inputs in, Outputs out) {
    const int rank = in[0].rank() + 1;
    const int axis = resolve_axis("one_hot", given_axis, rank);
    const int64_t depth = host_int(b, in[1], "depth");
    require_shape("one_hot", "values", in[2], {2});
    const Value indices = unsqueeze(b, cast(b, in[0], DType::kI64), axis);
    const Value wrapped = add(b, indices, static_cast<double>(depth));
    const Value classes = where(b, binary(b, kLess, indices, 0.0), wrapped, indices);
    const Value is_hot = binary(b, kEqual, classes, positions(b, depth, axis, rank));
    out[0] = where(b, is_hot, pick(b, in[2], 0, 1), pick(b, in[2], 0, 0));
  };
}

ReplayFn trilu_rule(Node& node) {
  const ElementOp keeps = node.flag("upper", true) ? kGreaterEqual : kLessEqual;
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    const Extent rows = x.dim(resolve_axis("trilu", -2, x.rank()));
    const Value lag = sub(b, positions(b, x.dims().back(), 1, 2), positions(b, rows, 0, 2));
    const Value shift = in[1] ? reshape(b, in[1], {}) : scalar(b, DType::kI64, 0);
    out[0] = where(b, binary(b, keeps, lag, shift), x, scalar(b, x.dtype(), 0));
  };
}

ReplayFn non_zero_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) { out[0] = non_zero(b, in[0]); };
}

// Without an axis, these two work on the flattened input.
ReplayFn compress_rule(Node& node) {
  return [axis = node.optional_integer("axis")](Builder& b, Inputs in, Outputs out) {
    require_rank("compress", "condition", in[1].dims(), 1);
    const Value x = axis ? in[0] : reshape(b, in[0], {in[0].count()});
    // The condition may be shorter or longer than the axis.
    const int64_t extent = x.dim(resolve_axis("compress", axis.value_or(0), x.rank()));
    const Value kept = squeeze(b, non_zero(b, slice(b, in[1], SliceRange{.stop = extent})), 0);
    out[0] = gather(b, x, kept, axis.value_or(0));
  };
}

ReplayFn unique_rule(Node& node) {
  const std::optional<int64_t> axis = node.optional_integer("axis");
  return [axis, sorted = node.flag("sorted", true)](Builder& b, Inputs in, Outputs out) {
    const Value x = axis ? in[0] : reshape(b, in[0], {in[0].count()});
    const UniqueSlices found = find_unique(b, x, axis.value_or(0), sorted);
    out[0] = gather(b, x, found.first_positions, axis.value_or(0));
    out[1] = found.first_positions;
    out[2] = found.inverse;
    out[3] = found.counts;
  };
}

}  // namespace

RuleFamily indexing_rules() {
  static constexpr Rule kRules[] = {
      {"Compress", 9, 2, 2, 1, compress_rule, "Eager, unless the condition is a constant."},
      {"Gather", 1, 2, 2, 1, gather_rule},
      {"GatherElements", 11, 2, 2, 1, gather_elements_rule},
      {"GatherND", 11, 2, 2, 1, gather_nd_rule},
      {"NonZero", 9, 1, 1, 1, non_zero_rule, "Eager."},
      {"OneHot", 9, 3, 3, 1, one_hot_rule},
      {"ReverseSequence", 10, 2, 2, 1, reverse_sequence_rule},
      {"Scatter", 9, 3, 3, 1, scatter_elements_rule},
      {"ScatterElements", 11, 3, 3, 1, scatter_elements_rule, "Of equal indices, the last wins."},
      {"ScatterND", 11, 3, 3, 1, scatter_nd_rule, "Of equal indices, the last wins."},
      {"TensorScatter", 24, 2, 3, 1, tensor_scatter_rule},
      {"Trilu", 14, 1, 2, 1, trilu_rule},
      {"Unique", 11, 1, 1, 4, unique_rule, "Eager."},
  };
  return {"Indexing", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
