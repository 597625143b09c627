// A layer with constant weights is one product in i32, which the compiler hands to an 8-bit kernel.
// Other products use the tuned f32 kernels, whose sums are exact, in any order, while no partial
// sum can pass 2^24. A longer sum is cut into such runs, which add up in i32.
#include "src/ops/quantize.h"

#include <algorithm>

#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"

namespace weft::ops {
namespace {

constexpr int64_t kMaxExactFloat = int64_t{1} << 24;

Value centered(Builder& b, const Value& x, const Value& zero_point, DType dtype) {
  if (!zero_point) return cast(b, x, dtype);
  require_same_dtype("zero point", x, zero_point);
  const Value result = sub(b, cast(b, x, dtype), cast(b, zero_point, dtype));
  require_shape("zero point", "the tensor less its zero point", result, x.dims());
  return result;
}

Value centered(Builder& b, const Quantized& x, DType dtype) {
  return centered(b, x.values, x.zero_point, dtype);
}

// The largest magnitude that a value less its zero point can have.
int64_t magnitude_bound(Builder& b, const char* op, const Quantized& x) {
  const DType dtype = x.values.dtype();
  if (dtype != DType::kI8 && dtype != DType::kU8) {
    invalid(op, ": each operand must hold 8-bit integers, but one is ", x.values.type());
  }
  if (x.zero_point && (!x.zero_point.constant || x.zero_point.dtype() != dtype)) return 255;
  const int64_t lowest = dtype == DType::kI8 ? -128 : 0;
  int64_t bound = 128;
  for (const int64_t zero :
       x.zero_point ? to_int64s(b.host(x.zero_point)) : std::vector{int64_t{0}}) {
    bound = std::max({bound, zero - lowest, lowest + 255 - zero});
  }
  return bound;
}

int64_t max_exact_terms(Builder& b, const char* op, const Quantized& x, const Quantized& y) {
  return kMaxExactFloat / (magnitude_bound(b, op, x) * magnitude_bound(b, op, y));
}

bool is_layer(const Quantized& x, const Quantized& weights) {
  return weights.values.constant && (!weights.zero_point || weights.zero_point.constant) &&
         (!x.zero_point || x.zero_point.count() == 1);
}

// Adds up `partial(start, count)` over even runs of at most `longest` that cover `extent`.
Value sum_runs(Builder& b, int64_t extent, int64_t longest,
               FunctionRef<Value(int64_t, int64_t)> partial) {
  if (extent <= longest) return cast(b, partial(0, extent), DType::kI32);
  const int64_t length = ceil_div(extent, ceil_div(extent, longest));
  Value sum;
  for (int64_t start = 0; start < extent; start += length) {
    const Value term = cast(b, partial(start, length), DType::kI32);
    sum = sum ? add(b, sum, term) : term;
  }
  return sum;
}

}  // namespace

Value round_to_steps(Builder& b, const Value& x, const Value& zero_point, DType dtype) {
  if (!is_integer(dtype)) invalid("quantize: the result must hold integers, not ", dtype);
  const Value steps = unary(b, ElementOp::kRound, widen(b, x));
  return cast(b, zero_point ? add(b, steps, cast(b, zero_point, steps.dtype())) : steps, dtype);
}

// src/passes/dynamic_quantization.cc looks for these very ops.
std::array<Value, 3> dynamic_quantize(Builder& b, const Value& x) {
  using enum ElementOp;
  require_dtype("dynamic_quantize", "x", x, DTypeSet::kFloats);
  const Value low = binary(b, kMinimum, reduce(b, ReduceOp::kMin, x, ~0U, false), 0.0);
  const Value high = binary(b, kMaximum, reduce(b, ReduceOp::kMax, x, ~0U, false), 0.0);
  const Value step = div(b, sub(b, high, low), 255.0);
  const Value scale = where(b, binary(b, kEqual, high, low), scalar(b, x.dtype(), 1), step);
  const Value zero_point = round_to_steps(b, div(b, unary(b, kNeg, low), scale), {}, DType::kU8);
  return {round_to_steps(b, div(b, x, scale), zero_point, DType::kU8), scale, zero_point};
}

Value dequantize(Builder& b, const Value& x, const Value& scale, const Value& zero_point) {
  require_dtype("dequantize", "x", x, DTypeSet::kIntegers);
  require_dtype("dequantize", "the scale", scale, DTypeSet::kFloats);
  const Value factor = widen(b, scale);
  return mul(b, centered(b, x, zero_point, factor.dtype()), factor);
}

Value integer_matmul(Builder& b, const Quantized& x, const Quantized& y) {
  const int64_t longest = max_exact_terms(b, "integer_matmul", x, y);
  if (is_layer(x, y) && y.values.rank() == 2) {
    return matmul(b, centered(b, x, DType::kI32), centered(b, y, DType::kI32));
  }
  const Value left = centered(b, x, DType::kF32);
  const Value right = centered(b, y, DType::kF32);
  const int depth_axis = std::max(0, right.rank() - 2);
  if (left.rank() == 0 || right.rank() == 0 || left.dims().back() != right.dim(depth_axis)) {
    invalid("integer_matmul: the shapes ", left.dims(), " and ", right.dims(), " do not agree");
  }
  return sum_runs(b, left.dims().back(), longest, [&](int64_t start, int64_t count) {
    return matmul(b, take(b, left, left.rank() - 1, start, count),
                  take(b, right, depth_axis, start, count));
  });
}

Value integer_conv(Builder& b, const Quantized& x, const Quantized& filter,
                   const SpatialWindow& window, int64_t groups) {
  const int64_t terms = max_exact_terms(b, "integer_conv", x, filter);
  const Shape& dims = filter.values.dims();
  const bool is_valid = dims.size() > 2 && x.values.rank() == dims.size() && dims.product() > 0 &&
                        x.values.dim(1) % dims[1] == 0 && x.values.dim(1) / dims[1] == groups;
  const int64_t channels_per_run = is_valid ? terms / dims.product(2, dims.size()) : Extent(0);
  // Also the way to conv_nd's message about shapes that do not agree.
  if (channels_per_run == 0 || (is_layer(x, filter) && dims.size() <= 4)) {
    return conv_nd(b, centered(b, x, DType::kI32), centered(b, filter, DType::kI32), {}, window,
                   groups);
  }
  const Value grouped = split_axis(b, centered(b, x, DType::kF32), 1, {groups, dims[1]});
  const Value weights = centered(b, filter, DType::kF32);
  return sum_runs(b, dims[1], channels_per_run, [&](int64_t start, int64_t count) {
    return conv_nd(b, merge_axes(b, take(b, grouped, 2, start, count), 1, 3),
                   take(b, weights, 1, start, count), {}, window, groups, /*direct_only=*/true);
  });
}

}  // namespace weft::ops
