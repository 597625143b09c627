#include "host_array.h"

#include <bit>
#include <cinttypes>
#include <cmath>

#include "text.h"

namespace weft::cli {
namespace {

double half_to_double(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0) magnitude = std::ldexp(fraction, -24);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 ? -magnitude : magnitude;
}

bool is_integer(weft_dtype dtype) { return !is_float(dtype) && dtype != WEFT_BOOL; }

}  // namespace

double HostArray::number(size_t index) const {
  switch (dtype) {
    case WEFT_F32: return get<float>(index);
    case WEFT_F64: return get<double>(index);
    case WEFT_F16: return half_to_double(get<uint16_t>(index));
    case WEFT_BF16: return std::bit_cast<float>(uint32_t{get<uint16_t>(index)} << 16);
    case WEFT_I8: return get<int8_t>(index);
    case WEFT_I16: return get<int16_t>(index);
    case WEFT_U16: return get<uint16_t>(index);
    case WEFT_I32: return get<int32_t>(index);
    case WEFT_U32: return get<uint32_t>(index);
    case WEFT_I64: return static_cast<double>(get<int64_t>(index));
    case WEFT_U64: return static_cast<double>(get<uint64_t>(index));
    default: return get<uint8_t>(index);
  }
}

std::string HostArray::text(size_t index) const {
  if (dtype == WEFT_I64) return format("%" PRId64, get<int64_t>(index));
  if (dtype == WEFT_U64) return format("%" PRIu64, get<uint64_t>(index));
  return format(is_float(dtype) ? "%.7g" : "%.0f", number(index));
}

std::string HostArray::type() const { return weft_dtype_name(dtype) + shape_text(shape); }

bool is_float(weft_dtype dtype) {
  return dtype == WEFT_F32 || dtype == WEFT_F64 || dtype == WEFT_F16 || dtype == WEFT_BF16;
}

std::string shape_text(std::span<const int64_t> shape) {
  std::string list;
  for (const int64_t extent : shape) list += format("%s%" PRId64, list.empty() ? "" : ",", extent);
  return format("[%s]", list.c_str());
}

std::string index_text(const Shape& shape, size_t index) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    position[axis] = static_cast<int64_t>(index % shape[axis]);
    index /= shape[axis];
  }
  return shape_text(position);
}

size_t byte_size(weft_dtype dtype, const Shape& shape) {
  if (shape.size() > WEFT_MAX_RANK) {
    throw Failure(format("rank %zu is past the limit of %d", shape.size(), WEFT_MAX_RANK));
  }
  auto bytes = static_cast<ptrdiff_t>(weft_dtype_size(dtype));
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw Failure("the shape " + shape_text(shape) + " is too large");
    }
  }
  return bytes;
}

HostArray zeros(weft_dtype dtype, const Shape& shape) {
  return {dtype, shape, std::string(byte_size(dtype, shape), '\0')};
}

HostArray to_array(const Tensor& tensor) {
  HostArray array = zeros(tensor.dtype(), tensor.shape());
  tensor.read(array.bytes.data(), array.bytes.size());
  return array;
}

Tensor to_tensor(const Context& context, const HostArray& array) {
  return Tensor::create(context, array.dtype, array.shape, array.bytes.data(), array.bytes.size());
}

HostOps::HostOps() {
  weft_context_options options = context_options();
  options.threads = 1;
  context_ = Context::create(options);
  scope_ = Scope(context_);
}

weft_tensor* HostOps::constant(const HostArray& array) const {
  return weft_constant(scope(), array.dtype, array.shape.data(), array.shape.size(), nullptr,
                       array.bytes.data(), array.bytes.size());
}

HostArray HostOps::parse_onnx(std::string_view bytes, std::string* name) const {
  Tensor tensor;
  weft_string* stored_name = nullptr;
  check(weft_tensor_parse_onnx(context_, bytes.data(), bytes.size(), tensor.put(), &stored_name));
  const std::string text = take_string(stored_name);
  if (name) *name = text;
  return to_array(tensor);
}

HostArray cast(HostArray array, weft_dtype dtype) {
  if (array.dtype == dtype) return array;
  HostOps ops;
  return ops.read(weft_cast(ops.scope(), ops.constant(array), dtype));
}

HostArray convert(HostArray array, weft_dtype dtype) {
  if (array.dtype == dtype) return array;
  const bool floats = is_float(array.dtype) && is_float(dtype);
  const bool integers = is_integer(array.dtype) && is_integer(dtype);
  // Any other dtype was chosen, and may mean something else: u8 pixels are not yet scaled floats.
  const bool is_numpys_default = array.dtype == WEFT_F64 || array.dtype == WEFT_I64;
  if (!floats && !integers && !is_numpys_default) {
    throw Failure(format("it holds %s values, but the input takes %s", weft_dtype_name(array.dtype),
                         weft_dtype_name(dtype)));
  }
  HostArray result = cast(array, dtype);
  for (size_t i = 0; i < array.size(); ++i) {
    const double before = array.number(i);
    const double after = result.number(i);
    // Wrapping changes an integer by half its size or more, which a double always shows. It shows
    // rounding only below 2^53.
    const bool kept = floats ? std::isinf(after) == std::isinf(before)
                             : after == before && (integers || std::abs(before) < 0x1p53);
    if (!kept) {
      throw Failure(format("the value %s at %s does not fit the input's dtype, %s",
                           array.text(i).c_str(), index_text(array.shape, i).c_str(),
                           weft_dtype_name(dtype)));
    }
  }
  return result;
}

}  // namespace weft::cli
