// Element types, and the conversions between f32 and the two 16-bit floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace weft {

// The values are those of the C API.
enum class DType : uint8_t {
  kF32 = 1,
  kF64,
  kF16,
  kBF16,
  kI8,
  kU8,
  kI16,
  kU16,
  kI32,
  kU32,
  kI64,
  kU64,
  kBool,
};

constexpr bool is_dtype(int64_t value) {
  return value >= static_cast<int64_t>(DType::kF32) && value <= static_cast<int64_t>(DType::kBool);
}
constexpr bool is_float(DType dtype) { return dtype <= DType::kBF16; }
constexpr bool is_half(DType dtype) { return dtype == DType::kF16 || dtype == DType::kBF16; }
constexpr bool is_integer(DType dtype) { return !is_float(dtype) && dtype != DType::kBool; }
constexpr bool is_signed_integer(DType dtype) {
  return dtype == DType::kI8 || dtype == DType::kI16 || dtype == DType::kI32 ||
         dtype == DType::kI64;
}

// Bytes per element.
constexpr int64_t size_of(DType dtype) {
  constexpr uint8_t kSizes[] = {0, 4, 8, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 1};
  return kSizes[static_cast<size_t>(dtype)];
}

const char* name_of(DType dtype);

// The dtype that stores a C++ type.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::kF32 : DType::kF64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? DType::kI8 : DType::kU8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? DType::kI16 : DType::kU16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? DType::kI32 : DType::kU32;
  } else {
    return std::is_signed_v<T> ? DType::kI64 : DType::kU64;
  }
}

// These round to nearest even, and keep NaN, infinities and f16's subnormals.
float f16_to_float(uint16_t bits);
float bf16_to_float(uint16_t bits);
uint16_t to_f16(double value);
uint16_t to_bf16(double value);

// One element of any dtype. Conversions follow the rules of the cast op.
double load_as_double(DType dtype, const void* element);
int64_t load_as_int64(DType dtype, const void* element);
void store_double(DType dtype, double value, void* element);

}  // namespace weft
