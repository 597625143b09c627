#include "src/ops/common.h"

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

Value flip_sign_bit(Builder& b, const Value& x) {
  return binary(b, ElementOp::kXor, x, static_cast<double>(INT64_MIN));
}

}  // namespace

Value constant(Builder& b, DType dtype, const Dims& dims, const void* data) {
  Tensor host = b.allocate_host(dtype, dims);
  if (host.count() > 0) std::memcpy(host.data(), data, static_cast<size_t>(host.desc.bytes()));
  return b.constant(std::move(host));
}

Value scalar(Builder& b, DType dtype, double value) {
  Tensor host = b.allocate_host(dtype, {});
  store_double(dtype, value, host.data());
  return b.constant(std::move(host));
}

Value full(Builder& b, DType dtype, const Shape& dims, double value) {
  // Checked first, so that a negative extent is never taken for kKeepDim.
  check_shape(dims, "fill");
  return broadcast(b, scalar(b, dtype, value), dims);
}

Value iota(Builder& b, Extent count) { return b.emit(Iota{}, {}, DType::kI64, {count}); }

Value sizes(Builder& b, const Dims& dims, std::span<const Extent> values) {
  return b.emit(Sizes{{values.begin(), values.end()}}, {}, DType::kI64, dims);
}

Value size_as(Builder& b, DType dtype, Extent value) {
  return cast(b, sizes(b, {}, {&value, 1}), dtype);
}

std::vector<const Value*> pointers_to(std::span<const Value> values) {
  std::vector<const Value*> pointers;
  pointers.reserve(values.size());
  for (const Value& value : values) pointers.push_back(&value);
  return pointers;
}

int resolve_axis(const char* op, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    invalid(op, ": axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisMask resolve_axes(const char* op, std::span<const int64_t> axes, int rank) {
  AxisMask mask = 0;
  for (const int64_t axis : axes) {
    const int resolved = resolve_axis(op, axis, rank);
    if (has_axis(mask, resolved)) invalid(op, ": axis ", resolved, " is listed twice");
    mask |= axis_bit(resolved);
  }
  return mask;
}

void require_dtype(const char* op, const char* argument, const Value& x, DTypeSet dtypes) {
  if (contains(dtypes, x.dtype())) return;
  static constexpr const char* kNames[] = {"", "numbers", "floats", "integers",
                                           "integers or bools"};
  invalid(op, ": ", argument, " must hold ", kNames[static_cast<size_t>(dtypes)], ", but is ",
          x.type());
}

void require_same_dtype(const char* op, const Value& a, const Value& b) {
  if (a.dtype() == b.dtype()) return;
  invalid(op, ": operands ", a.type(), " and ", b.type(), " differ in dtype; cast one first");
}

void require_rank(const char* op, const char* argument, const Shape& dims, int rank) {
  if (dims.size() == rank) return;
  invalid(op, ": ", argument, " must have rank ", rank, ", but has shape ", dims);
}

void require_shape(const char* op, const char* argument, const Value& x, const Shape& dims) {
  if (x.dims() == dims) return;
  invalid(op, ": ", argument, " must have shape ", dims, ", but has ", x.dims());
}

DType compute_dtype(DType dtype) {
  if (is_float(dtype)) return dtype == DType::kF64 ? dtype : DType::kF32;
  return dtype == DType::kU32 || size_of(dtype) == 8 ? DType::kI64 : DType::kI32;
}

Value widen(Builder& b, const Value& x) { return x ? cast(b, x, compute_dtype(x.dtype())) : x; }

Value narrow(Builder& b, const Value& x, DType dtype) {
  if (!is_half(dtype) || x.dtype() != DType::kF32) return cast(b, x, dtype);
  Elementwise program;
  program.append({.op = ElementOp::kCast, .dtype = dtype, .is_narrowing = true});
  return b.emit(program, {&x}, dtype, x.dims());
}

Value widen_ordered(Builder& b, const Value& x) {
  return x.dtype() == DType::kU64 ? flip_sign_bit(b, widen(b, x)) : widen(b, x);
}
Value narrow_ordered(Builder& b, const Value& x, DType dtype) {
  return narrow(b, dtype == DType::kU64 ? flip_sign_bit(b, x) : x, dtype);
}

}  // namespace weft::ops
