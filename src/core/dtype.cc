#include "src/core/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft {
namespace {

template <class T>
T load(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void store(T value, void* element) {
  std::memcpy(element, &value, sizeof value);
}

template <class T>
T saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<T>(value);
}

// Rounds to a 16-bit float with the given number of mantissa bits, in integer arithmetic so that
// the floating-point mode plays no part.
uint16_t round_to_16_bits(double value, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const uint64_t infinity = static_cast<uint64_t>(2 * bias + 1) << mantissa_bits;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t sign = (bits >> 48) & 0x8000;
  if (std::isnan(value)) return static_cast<uint16_t>(sign | infinity | 1U << (mantissa_bits - 1));

  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + bias;
  const int shift = 52 - mantissa_bits + std::max(0, 1 - exponent);
  if (shift > 53) return static_cast<uint16_t>(sign);
  const uint64_t significand = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
  const uint64_t odd = (significand >> shift) & 1;
  const uint64_t rounded = (significand + (uint64_t{1} << (shift - 1)) - 1 + odd) >> shift;
  // The leading bit of `rounded` adds the last 1 to the exponent field.
  const uint64_t base = static_cast<uint64_t>(std::max(0, exponent - 1)) << mantissa_bits;
  return static_cast<uint16_t>(sign | std::min(base + rounded, infinity));
}

}  // namespace

const char* name_of(DType dtype) {
  static constexpr const char* kNames[] = {"?",   "f32", "f64", "f16", "bf16", "i8",  "u8",
                                           "i16", "u16", "i32", "u32", "i64",  "u64", "bool"};
  return kNames[static_cast<size_t>(dtype)];
}

float f16_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t exponent = (bits >> 10) & 31U;
  const uint32_t mantissa = bits & 1023U;
  if (exponent == 0) {
    const float magnitude = static_cast<float>(mantissa) * 0x1p-24F;
    return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(magnitude));
  }
  const uint32_t wide_exponent = exponent == 31 ? 255 : exponent + 112;
  return std::bit_cast<float>(sign | wide_exponent << 23 | mantissa << 13);
}

float bf16_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
uint16_t to_f16(double value) { return round_to_16_bits(value, 10); }
uint16_t to_bf16(double value) { return round_to_16_bits(value, 7); }

double load_as_double(DType dtype, const void* element) {
  switch (dtype) {
    case DType::kF32: return load<float>(element);
    case DType::kF64: return load<double>(element);
    case DType::kF16: return f16_to_float(load<uint16_t>(element));
    case DType::kBF16: return bf16_to_float(load<uint16_t>(element));
    case DType::kU64: return static_cast<double>(load<uint64_t>(element));
    default: return static_cast<double>(load_as_int64(dtype, element));
  }
}

int64_t load_as_int64(DType dtype, const void* element) {
  switch (dtype) {
    case DType::kI8: return load<int8_t>(element);
    case DType::kU8: return load<uint8_t>(element);
    case DType::kI16: return load<int16_t>(element);
    case DType::kU16: return load<uint16_t>(element);
    case DType::kI32: return load<int32_t>(element);
    case DType::kU32: return load<uint32_t>(element);
    case DType::kI64:
    case DType::kU64: return load<int64_t>(element);
    case DType::kBool: return load<uint8_t>(element) != 0 ? 1 : 0;
    default: return saturate<int64_t>(load_as_double(dtype, element));
  }
}

void store_double(DType dtype, double value, void* element) {
  switch (dtype) {
    case DType::kF32: return store(static_cast<float>(value), element);
    case DType::kF64: return store(value, element);
    case DType::kF16: return store(to_f16(value), element);
    case DType::kBF16: return store(to_bf16(value), element);
    case DType::kI8: return store(saturate<int8_t>(value), element);
    case DType::kU8: return store(saturate<uint8_t>(value), element);
    case DType::kI16: return store(saturate<int16_t>(value), element);
    case DType::kU16: return store(saturate<uint16_t>(value), element);
    case DType::kI32: return store(saturate<int32_t>(value), element);
    case DType::kU32: return store(saturate<uint32_t>(value), element);
    case DType::kI64: return store(saturate<int64_t>(value), element);
    case DType::kU64: return store(saturate<uint64_t>(value), element);
    case DType::kBool: return store(static_cast<uint8_t>(value != 0), element);
  }
}

}  // namespace weft
