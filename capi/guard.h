// The checks at the C boundary, and the guard that turns exceptions into errors. `op` is the name
// that starts a message.
#pragma once

#include <span>

#include "capi/handles.h"
#include "src/core/error.h"
#include "src/core/function_ref.h"
#include "src/core/parts.h"

namespace weft::capi {

// Runs `body`, and gives its exception as an owned error, or null.
weft_error* guard(FunctionRef<void()> body) noexcept;
// An owned copy; null for null.
weft_error* copy_error(const weft_error* error) noexcept;

template <class T>
T& require(const char* op, const char* argument, T* pointer) {
  if (pointer == nullptr) invalid(op, ": ", argument, " is NULL");
  return *pointer;
}

// An output parameter for a handle, cleared so that a failure leaves NULL in it.
template <class Handle>
Handle*& output(const char* op, const char* argument, Handle** pointer) {
  return require(op, argument, pointer) = nullptr;
}

// False for a count that no array in memory can have, such as a negative one that was converted.
template <class T>
bool is_possible_count(size_t count) {
  return count <= PTRDIFF_MAX / sizeof(T[1]);
}

// An array that may be NULL only if it is empty.
template <class T>
std::span<T> require_array(const char* op, const char* argument, T* items, size_t count) {
  if (items == nullptr && count > 0) invalid(op, ": ", argument, " is NULL");
  if (!is_possible_count<T>(count)) invalid(op, ": ", argument, " cannot have ", count, " entries");
  return {items, count};
}

// A public constant from `first` to `last`, as the enum that has the same values.
template <class Enum>
Enum to_enum(const char* op, const char* argument, int32_t value, int32_t first, int32_t last) {
  if (value < first || value > last) invalid(op, ": ", argument, " has the unknown value ", value);
  return static_cast<Enum>(value);
}

inline DType to_dtype(const char* op, weft_dtype dtype) {
  return to_enum<DType>(op, "dtype", dtype, WEFT_F32, WEFT_BOOL);
}

// Reads every `step`-th item, `count` times.
template <class Integer>
Dims to_dims(const char* op, const char* argument, const Integer* items, size_t count,
             size_t step = 1) {
  if (count > kMaxRank) {
    fail(Code::kLimit, op, ": ", argument, " has ", count, " entries, above the rank limit of ",
         kMaxRank);
  }
  require_array(op, argument, items, count);
  Dims dims;
  for (size_t i = 0; i < count; ++i) dims.push_back(items[i * step]);
  return dims;
}

// A dense description; `minor_to_major` may be NULL.
TensorDesc to_desc(const char* op, weft_dtype dtype, const int64_t* shape, size_t rank,
                   const int32_t* minor_to_major = nullptr);

// The data of a tensor that is not symbolic and, if `context` is given, belongs to it.
const Tensor& data_of(const char* op, const char* argument, const weft_tensor* tensor,
                      const Context* context = nullptr);
const Tensor& writable_data_of(const char* op, const char* argument, const weft_tensor* tensor,
                               const Context* context = nullptr);

// Structs that start with `struct_size`; the caller's may be shorter or longer than ours.
void write_struct(void* target, size_t target_size, const void* source, size_t source_size);
void read_struct(const char* op, const void* source, void* target, size_t target_size,
                 size_t alignment);
// A size that is no multiple of the struct's alignment could cut a pointer in half.
size_t checked_struct_size(const char* op, const void* given, size_t alignment);

template <class Options>
void init_options(Options* options, size_t struct_size, const Options& defaults) {
  write_struct(options, struct_size, &defaults, sizeof defaults);
}

// The caller's options, with defaults for the fields that it does not know.
template <class Options>
Options read_options(const char* op, const Options* given, void (*init)(Options*, size_t)) {
  Options options;
  init(&options, sizeof options);
  if (given != nullptr) read_struct(op, given, &options, sizeof options, alignof(Options));
  bool uses_reserved = false;
  if constexpr (requires { options.reserved; }) uses_reserved = options.reserved != 0;
  if constexpr (requires { options.reserved_pointer; }) {
    uses_reserved = uses_reserved || options.reserved_pointer != nullptr;
  }
  if (uses_reserved) invalid(op, ": a reserved field of the options is not zero");
  return options;
}

template <class Info>
void write_info(const char* op, Info* target, const Info& info) {
  const size_t size = checked_struct_size(op, &require(op, "info", target), alignof(Info));
  write_struct(target, size, &info, sizeof info);
}

}  // namespace weft::capi
