#include "src/ops/gradient.h"

#include <algorithm>

#include "src/core/function_ref.h"
#include "src/ir/visit.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/lookup.h"
#include "src/ops/matmul.h"
#include "src/ops/movement.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Which element of an axis of `extent` a padded position reads.
int64_t pad_source(PadMode mode, int64_t position, int64_t extent) {
  if (position >= 0 && position < extent) return position;
  switch (mode) {
    case PadMode::kReflect: return position < 0 ? -position : 2 * extent - 2 - position;
    case PadMode::kSymmetric: return position < 0 ? -1 - position : 2 * extent - 1 - position;
    case PadMode::kWrap: return (position % extent + extent) % extent;
    default: return std::clamp<int64_t>(position, 0, extent - 1);
  }
}

// The taps that send each output back to the inputs that it was made of.
std::shared_ptr<const ResizeTaps> transposed(const ResizeTaps& taps, int64_t input_extent) {
  ResizeTaps result{std::vector<int32_t>(input_extent + 1), taps.indices, taps.weights};
  for (const int32_t index : taps.indices) ++result.first[index + 1];
  for (int64_t i = 0; i < input_extent; ++i) result.first[i + 1] += result.first[i];
  std::vector<int32_t> next = result.first;
  for (size_t output = 0; output + 1 < taps.first.size(); ++output) {
    for (int32_t tap = taps.first[output]; tap < taps.first[output + 1]; ++tap) {
      const int32_t slot = next[taps.indices[tap]]++;
      result.indices[slot] = static_cast<int32_t>(output);
      result.weights[slot] = taps.weights[tap];
    }
  }
  return std::make_shared<const ResizeTaps>(std::move(result));
}

class Rules {
 public:
  Rules(Builder& b, const Applied& applied, size_t input)
      : b_(b),
        applied_(applied),
        input_(input),
        x_(applied.inputs[input]),
        y_(applied.outputs[0]),
        dy_(applied.dy) {}

  Value operator()(const Transpose& op) {
    return transpose(b_, dy_, inverse_permutation(op.permutation));
  }
  Value operator()(const Reshape& /*op*/) { return reshape(b_, dy_, x_.dims()); }
  Value operator()(const Broadcast& /*op*/) { return sum_to(b_, dy_, x_.dims()); }
  Value operator()(const Elementwise& /*op*/) { return elementwise_gradient(b_, applied_, input_); }

  Value operator()(const Slice& op) {
    Value dx = dy_;
    Shape before = Shape::filled(x_.rank(), 0);
    Shape after = before;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      if (op.steps[axis] != 1) {
        dx = send_back(dx, axis, [&](int64_t i) { return op.starts[axis] + i * op.steps[axis]; });
        continue;
      }
      before[axis] = op.starts[axis];
      after[axis] = x_.dim(axis) - before[axis] - dy_.dim(axis);
    }
    return pad(b_, dx, before, after, PadMode::kConstant);
  }

  Value operator()(const Pad& op) {
    if (input_ == 1) {
      const Value inside = full(b_, DType::kBool, applied_.inputs[0].dims(), 1);
      const Value mask = pad(b_, inside, op.before, op.after, PadMode::kConstant);
      return reduce(b_, ReduceOp::kSum, where(b_, mask, zero(), dy_), ~AxisMask{0}, false);
    }
    Value dx = dy_;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      const Extent before = op.before[axis];
      const Extent extent = x_.dim(axis);
      if (op.mode == PadMode::kConstant || extent == dy_.dim(axis)) {
        dx = slice(b_, dx, {axis, before, before + extent});
      } else {
        dx =
            send_back(dx, axis, [&](int64_t i) { return pad_source(op.mode, i - before, extent); });
      }
    }
    return dx;
  }

  Value operator()(const Concat& op) {
    Extent start = 0;
    for (const Value& part : applied_.inputs.first(input_)) start += part.dim(op.axis);
    return slice(b_, dy_, {op.axis, start, start + x_.dim(op.axis)});
  }

  Value operator()(const BlockShuffle& op) {
    return (op.to_batch ? batch_to_space_nd : space_to_batch_nd)(b_, dy_, op.block, op.before,
                                                                 op.after);
  }

  Value operator()(const Conv& op) {
    if (input_ == 0) return like_input(ConvBackpropInput{op}, {&dy_, &other()});
    if (input_ == 1) return like_input(ConvBackpropFilter{op}, {&other(), &dy_});
    return reduce(b_, ReduceOp::kSum, dy_, axis_bit(3) - 1, false);
  }
  Value operator()(const ConvBackpropInput& op) {
    if (input_ == 0) return like_input(Conv{op, {}}, {&dy_, &other()});
    return like_input(ConvBackpropFilter{op}, {&dy_, &other()});
  }
  Value operator()(const ConvBackpropFilter& op) {
    if (input_ == 0) return like_input(ConvBackpropInput{op}, {&other(), &dy_});
    return like_input(Conv{op, {}}, {&other(), &dy_});
  }

  Value operator()(const MatMul& /*op*/) {
    if (input_ == 0) return sum_to(b_, matmul(b_, dy_, flipped(other())), x_.dims());
    if (x_.dims().product(0, x_.rank() - 2) > 1) {
      return sum_to(b_, matmul(b_, flipped(other()), dy_), x_.dims());
    }
    // One matrix serves the whole batch, so the sum over the batch is part of the product.
    const Value rows = reshape(b_, other(), {kInferDim, other().dims().back()});
    const Value dy_rows = reshape(b_, dy_, {kInferDim, dy_.dims().back()});
    return reshape(b_, matmul(b_, flipped(rows), dy_rows), x_.dims());
  }

  Value operator()(const Pool& op) {
    if (op.kind == PoolKind::kMax) return like_input(PoolGrad{op}, {&dy_, &x_});
    return like_input(PoolGrad{op}, {&dy_});
  }
  Value operator()(const PoolGrad& op) {
    return op.kind == PoolKind::kAverage ? like_input(Pool{op}, {&dy_}) : Value();
  }
  Value operator()(const Lrn& op) { return like_input(LrnGrad{op}, {&x_, &y_, &dy_}); }

  Value operator()(const Reduce& op) {
    const Extent terms = x_.count() / y_.count();
    switch (op.op) {
      case ReduceOp::kSum: return broadcast(b_, dy_, x_.dims());
      case ReduceOp::kMean: return broadcast(b_, div(b_, dy_, terms), x_.dims());
      case ReduceOp::kProduct: return product_gradient(op.axes);
      default: break;
    }
    // Ties share the gradient evenly.
    const Value chosen = binary(b_, ElementOp::kEqual, x_, y_);
    return where(b_, chosen, div(b_, dy_, count_of(chosen, op.axes)), zero());
  }

  Value operator()(const Softmax& op) {
    const auto sum = [&](const Value& value) {
      return reduce(b_, ReduceOp::kSum, value, axis_bit(op.axis), true);
    };
    if (op.log) return sub(b_, dy_, mul(b_, unary(b_, ElementOp::kExp, y_), sum(dy_)));
    return mul(b_, y_, sub(b_, dy_, sum(mul(b_, dy_, y_))));
  }

  Value operator()(const Scan& op) {
    return cumulative_sum(b_, dy_, op.axis, !op.reverse, op.exclusive);
  }
  Value operator()(const TopK& op) {
    return scatter_elements(b_, zeros(x_.dims()), applied_.outputs[1], dy_, op.axis,
                            ScatterOp::kAdd);
  }
  Value operator()(const Gather& op) {
    return scatter(b_, zeros(x_.dims()), applied_.inputs[1], dy_, op.axis, ScatterOp::kAdd);
  }

  Value operator()(const Scatter& op) {
    const Value& indices = applied_.inputs[1];
    if (op.op == ScatterOp::kAdd) return input_ == 0 ? dy_ : gather(b_, dy_, indices, op.axis);
    if (op.op != ScatterOp::kReplace) return reducing_scatter_gradient(op);
    if (input_ == 0)
      return scatter(b_, dy_, indices, zeros(applied_.inputs[2].dims()), op.axis, op.op);
    // Of the updates to one place, only the last has any effect.
    const Value positions = reshape(b_, iota(b_, indices.count()), indices.dims());
    const Value none = full(b_, DType::kI64, {dy_.dim(op.axis)}, -1);
    const Value winners = gather(b_, scatter(b_, none, indices, positions, 0, op.op), indices, 0);
    Value survives = binary(b_, ElementOp::kEqual, winners, positions);
    for (int axis = op.axis + 1; axis < dy_.rank(); ++axis) {
      survives = unsqueeze(b_, survives, survives.rank());
    }
    return where(b_, survives, gather(b_, dy_, indices, op.axis), zero());
  }

  Value operator()(const Resize& op) {
    const Resize back{op.axis, false, transposed(*op.rows, x_.dim(op.axis)),
                      transposed(*op.columns, x_.dim(op.axis + 1))};
    const Value wide = widen(b_, dy_);
    return narrow(b_, b_.emit(back, {&wide}, wide.dtype(), x_.dims()), x_.dtype());
  }

  // The other primitives have none.
  template <class Other>
  Value operator()(const Other& /*op*/) {
    return {};
  }

 private:
  // Of the two main inputs.
  const Value& other() const { return applied_.inputs[1 - input_]; }
  Value zero() { return scalar(b_, x_.dtype(), 0); }
  Value zeros(const Shape& dims) { return full(b_, x_.dtype(), dims, 0); }
  Value flipped(const Value& matrix) {
    return move_axis(b_, matrix, matrix.rank() - 1, matrix.rank() - 2);
  }
  Value like_input(const Primitive& op, std::initializer_list<const Value*> inputs) {
    return b_.emit(op, inputs, x_.dtype(), x_.dims());
  }
  Value count_of(const Value& flags, AxisMask axes) {
    return reduce(b_, ReduceOp::kSum, cast(b_, flags, x_.dtype()), axes, true);
  }

  // Adds position i of `gradient` along `axis` to position source(i) of an axis as long as x's.
  Value send_back(const Value& gradient, int axis, FunctionRef<int64_t(int64_t)> source) {
    Tensor indices = b_.allocate_host(DType::kI64, {gradient.dim(axis)});
    for (int64_t i = 0; i < indices.count(); ++i) indices.data<int64_t>()[i] = source(i);
    Dims dims = gradient.dims();
    dims[axis] = x_.dim(axis);
    return scatter(b_, zeros(dims), b_.constant(std::move(indices)), gradient, axis,
                   ScatterOp::kAdd);
  }

  // The product of the other factors, found without dividing by a zero.
  Value product_gradient(AxisMask axes) {
    const Value is_zero = binary(b_, ElementOp::kEqual, x_, 0.0);
    const Value factors = where(b_, is_zero, scalar(b_, x_.dtype(), 1), x_);
    const Value others = div(b_, reduce(b_, ReduceOp::kProduct, factors, axes, true), factors);
    const Value no_other_zero =
        binary(b_, ElementOp::kEqual, count_of(is_zero, axes), cast(b_, is_zero, x_.dtype()));
    return where(b_, no_other_zero, mul(b_, dy_, others), zero());
  }

  // As for Reduce, over the terms that meet in each place: the data and some of the updates.
  Value reducing_scatter_gradient(const Scatter& op) {
    const Value& data = applied_.inputs[0];
    const Value& indices = applied_.inputs[1];
    const Value& updates = applied_.inputs[2];
    const auto at_terms = [&](const Value& by_place) {
      return input_ == 0 ? by_place : gather(b_, by_place, indices, op.axis);
    };
    const auto as_number = [&](const Value& flags) { return cast(b_, flags, x_.dtype()); };
    const auto equal = [&](const Value& x, const auto& y) {
      return binary(b_, ElementOp::kEqual, x, y);
    };
    const auto count = [&](const Value& in_data, const Value& in_updates) {
      return scatter(b_, as_number(in_data), indices, as_number(in_updates), op.axis,
                     ScatterOp::kAdd);
    };
    if (op.op != ScatterOp::kMul) {
      const Value ties = count(equal(data, y_), equal(updates, gather(b_, y_, indices, op.axis)));
      return where(b_, equal(x_, at_terms(y_)), at_terms(div(b_, dy_, ties)), zero());
    }
    const auto factor = [&](const Value& x) { return add(b_, x, as_number(equal(x, 0.0))); };
    const Value product = scatter(b_, factor(data), indices, factor(updates), op.axis, op.op);
    const Value zeros = at_terms(count(equal(data, 0.0), equal(updates, 0.0)));
    return where(b_, equal(zeros, as_number(equal(x_, 0.0))),
                 div(b_, at_terms(mul(b_, dy_, product)), factor(x_)), zero());
  }

  Builder& b_;
  const Applied& applied_;
  size_t input_;
  const Value& x_;
  const Value& y_;
  const Value& dy_;
};

}  // namespace

Value input_gradient(Builder& b, const Applied& applied, size_t input) {
  return visit_kind(Rules(b, applied, input), applied.op);
}

Value sum_to(Builder& b, const Value& gradient, const Shape& dims) {
  AxisMask axes = 0;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != gradient.dim(axis)) axes |= axis_bit(axis);
  }
  return reduce(b, ReduceOp::kSum, gradient, axes, true);
}

Value identity(Builder& b, const Value& x, bool stops_gradient) {
  return b.emit(Reshape{stops_gradient}, {&x}, x.dtype(), x.dims());
}

}  // namespace weft::ops
