// Ops that move data.
#include "capi/scope.h"
#include "src/ops/indexing.h"
#include "src/ops/movement.h"
#include "src/ops/views.h"
#include "src/runtime/literal.h"

using namespace weft;
using namespace weft::capi;

PadMode weft::capi::to_pad_mode(const char* op, weft_pad_mode mode) {
  return to_enum<PadMode>(op, "mode", mode, WEFT_PAD_CONSTANT, WEFT_PAD_WRAP);
}

namespace {

// An op whose one attribute is a list of extents or axes.
template <class Integer, class List>
weft_tensor* apply_with_dims(weft_scope* scope, const char* op, const weft_tensor* x,
                             const char* argument, const Integer* items, size_t count,
                             Value (*function)(Builder&, const Value&, const List&)) {
  return in_scope(scope, [&] {
    const Dims dims = to_dims(op, argument, items, count);
    return apply(*scope, op, {{"x", x}},
                 [=](Builder& b, Operands in) { return function(b, *in[0], dims); });
  });
}

struct Margins {
  Dims before;
  Dims after;
};

Margins to_margins(const char* op, const char* argument, const int64_t* pairs, size_t count) {
  const Dims before = to_dims(op, argument, pairs, count, 2);
  return {before, count > 0 ? to_dims(op, argument, pairs + 1, count, 2) : before};
}

weft_tensor* apply_block_op(weft_scope* scope, bool to_batch, const weft_tensor* x,
                            const int64_t* block_shape, const int64_t* pairs, size_t count) {
  return in_scope(scope, [&] {
    const char* op = to_batch ? "space_to_batch_nd" : "batch_to_space_nd";
    const auto function = to_batch ? ops::space_to_batch_nd : ops::batch_to_space_nd;
    const Dims block = to_dims(op, "block_shape", block_shape, count);
    const Dims zeros = Dims::filled(block.size(), 0);
    const Margins margins = pairs ? to_margins(op, "pairs", pairs, count) : Margins{zeros, zeros};
    return apply(*scope, op, {{"x", x}}, [=](Builder& b, Operands in) {
      return function(b, *in[0], block, margins.before, margins.after);
    });
  });
}

}  // namespace

weft_tensor* weft_reshape(weft_scope* scope, const weft_tensor* x, const int64_t* shape,
                          size_t rank) {
  return apply_with_dims(scope, "reshape", x, "shape", shape, rank, ops::reshape);
}

weft_tensor* weft_transpose(weft_scope* scope, const weft_tensor* x, const int32_t* permutation,
                            size_t rank) {
  return apply_with_dims(scope, "transpose", x, "permutation", permutation, rank, ops::transpose);
}

weft_tensor* weft_broadcast(weft_scope* scope, const weft_tensor* x, const int64_t* shape,
                            size_t rank) {
  return apply_with_dims(scope, "broadcast", x, "shape", shape, rank, ops::broadcast);
}

weft_tensor* weft_flip(weft_scope* scope, const weft_tensor* x, const int32_t* axes, size_t count) {
  const auto flip = [](Builder& b, const Value& value, const Dims& listed) {
    return ops::flip(b, value, listed);
  };
  return apply_with_dims(scope, "flip", x, "axes", axes, count, +flip);
}

weft_tensor* weft_relayout(weft_scope* scope, const weft_tensor* x, const int32_t* minor_to_major,
                           size_t rank) {
  return in_scope(scope, [&] {
    const char* op = "relayout";
    const Argument argument{"x", x};
    const bool is_symbolic = check_arguments(*scope, op, {&argument, 1});
    const Value& value = x->value;
    const Dims layout = to_dims(op, "minor_to_major", minor_to_major, rank);
    if (layout.size() != value.rank()) {
      invalid(op, ": the layout ", layout, " is no permutation of the axes of ", value.dims());
    }
    const TensorDesc desc = describe_layout(op, value.dtype(), value.dims(), layout);
    if (is_symbolic) return add_symbolic_result(*scope, x->slot);
    return add_result(*scope, scope->eager.copy(value.tensor, desc));
  });
}

weft_tensor* weft_slice(weft_scope* scope, const weft_tensor* x, const int32_t* axes,
                        const int64_t* starts, const int64_t* stops, const int64_t* steps,
                        size_t count) {
  return in_scope(scope, [&] {
    const Dims first = to_dims("slice", "starts", starts, count);
    const Dims last = to_dims("slice", "stops", stops, count);
    std::vector<ops::SliceRange> ranges;
    for (int i = 0; i < first.size(); ++i) {
      ranges.push_back({axes ? axes[i] : i, first[i], last[i], steps ? steps[i] : 1});
    }
    return apply(*scope, "slice", {{"x", x}},
                 [=](Builder& b, Operands in) { return ops::slice(b, *in[0], ranges); });
  });
}

weft_tensor* weft_concat(weft_scope* scope, weft_tensor* const* tensors, size_t count,
                         int32_t axis) {
  return in_scope(scope, [&] {
    std::vector<Argument> arguments;
    for (const weft_tensor* tensor : require_array("concat", "tensors", tensors, count)) {
      arguments.push_back({"one of the tensors", tensor});
    }
    return apply(*scope, "concat", arguments, [=](Builder& b, Operands in) {
      std::vector<Value> parts;
      for (const Value* part : in) parts.push_back(*part);
      return ops::concat(b, parts, axis);
    });
  });
}

weft_tensor* weft_gather(weft_scope* scope, const weft_tensor* x, const weft_tensor* indices,
                         int32_t axis) {
  return in_scope(scope, [&] {
    return apply(*scope, "gather", {{"x", x}, {"indices", indices}},
                 [=](Builder& b, Operands in) { return ops::gather(b, *in[0], *in[1], axis); });
  });
}

weft_tensor* weft_pad(weft_scope* scope, const weft_tensor* x, const int64_t* paddings, size_t rank,
                      weft_pad_mode mode, const weft_tensor* fill) {
  return in_scope(scope, [&] {
    const Margins margins = to_margins("pad", "paddings", paddings, rank);
    const PadMode chosen = to_pad_mode("pad", mode);
    return apply(*scope, "pad", {{"x", x}, {"fill", fill, true}}, [=](Builder& b, Operands in) {
      return ops::pad(b, *in[0], margins.before, margins.after, chosen, *in[1]);
    });
  });
}

weft_tensor* weft_space_to_batch_nd(weft_scope* scope, const weft_tensor* x,
                                    const int64_t* block_shape, const int64_t* paddings,
                                    size_t count) {
  return apply_block_op(scope, true, x, block_shape, paddings, count);
}

weft_tensor* weft_batch_to_space_nd(weft_scope* scope, const weft_tensor* x,
                                    const int64_t* block_shape, const int64_t* crops,
                                    size_t count) {
  return apply_block_op(scope, false, x, block_shape, crops, count);
}
