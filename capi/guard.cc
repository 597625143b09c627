// Errors and strings, and the checks of guard.h.
#include "capi/guard.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

#include "src/core/float_mode.h"
#include "src/runtime/literal.h"

namespace weft::capi {
namespace {

// Handed out when there is no memory for an error of its own.
constinit weft_error out_of_memory{WEFT_ERROR_OUT_OF_MEMORY, "out of memory"};

weft_error* make_error(weft_status code, const char* message) noexcept {
  try {
    const size_t bytes = std::strlen(message) + 1;
    auto storage = std::make_unique<char[]>(bytes);
    const char* text = static_cast<char*>(std::memcpy(storage.get(), message, bytes));
    return std::make_unique<weft_error>(weft_error{code, text, std::move(storage)}).release();
  } catch (...) {
    return &out_of_memory;
  }
}

constexpr uint32_t kMaxStructSize = 4096;

}  // namespace

weft_error* guard(FunctionRef<void()> body) noexcept {
  const FloatMode float_mode;
  try {
    body();
    return nullptr;
  } catch (const Error& error) {
    return make_error(static_cast<weft_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::length_error&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return make_error(WEFT_ERROR_INTERNAL, error.what());
  } catch (...) {
    return make_error(WEFT_ERROR_INTERNAL, "an unknown exception was thrown");
  }
}

weft_error* copy_error(const weft_error* error) noexcept {
  return error == nullptr ? nullptr : make_error(error->code, error->message);
}

TensorDesc to_desc(const char* op, weft_dtype dtype, const int64_t* shape, size_t rank,
                   const int32_t* minor_to_major) {
  const Dims dims = to_dims(op, "shape", shape, rank);
  const Dims layout = to_dims(op, "minor_to_major", minor_to_major, minor_to_major ? rank : 0);
  return describe_layout(op, to_dtype(op, dtype), dims, layout);
}

const Tensor& data_of(const char* op, const char* argument, const weft_tensor* tensor,
                      const Context* context) {
  const weft_tensor& given = require(op, argument, tensor);
  if (given.recording_id != 0) invalid(op, ": ", argument, " is symbolic, and so has no data");
  if (context != nullptr && given.context.get() != context) {
    invalid(op, ": ", argument, " belongs to another context");
  }
  return given.value.tensor;
}

const Tensor& writable_data_of(const char* op, const char* argument, const weft_tensor* tensor,
                               const Context* context) {
  const Tensor& data = data_of(op, argument, tensor, context);
  if (tensor->is_writable) return data;
  invalid(op, ": ", argument, " is read-only; only created or wrapped tensors are writable");
}

size_t checked_struct_size(const char* op, const void* given, size_t alignment) {
  uint32_t size = 0;
  std::memcpy(&size, given, sizeof size);
  if (size < sizeof size || size > kMaxStructSize || size % alignment != 0) {
    invalid(op, ": struct_size is ", size, "; call the struct's _init function, or set its sizeof");
  }
  return size;
}

void write_struct(void* target, size_t target_size, const void* source, size_t source_size) {
  if (target == nullptr || target_size < sizeof(uint32_t)) return;
  // No struct is that large. It gets a size that the function which reads it will refuse.
  const auto size = static_cast<uint32_t>(target_size > kMaxStructSize ? 0 : target_size);
  std::memset(target, 0, size);
  std::memcpy(target, source, std::min<size_t>(size, source_size));
  std::memcpy(target, &size, sizeof size);
}

void read_struct(const char* op, const void* source, void* target, size_t target_size,
                 size_t alignment) {
  const std::span bytes(static_cast<const unsigned char*>(source),
                        checked_struct_size(op, source, alignment));
  const size_t known = std::min(bytes.size(), target_size);
  if (std::ranges::any_of(bytes.subspan(known), [](unsigned char byte) { return byte != 0; })) {
    fail(Code::kUnsupported, op, ": the options set a field that weft ", weft_version(),
         " does not know (struct_size ", bytes.size(), ")");
  }
  std::memcpy(target, source, known);
}

}  // namespace weft::capi

#define WEFT_TEXT(number) #number
#define WEFT_VERSION_TEXT(major, minor, patch) \
  WEFT_TEXT(major) "." WEFT_TEXT(minor) "." WEFT_TEXT(patch)

const char* weft_version() {
  return WEFT_VERSION_TEXT(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);
}

weft_status weft_error_code(const weft_error* error) { return error ? error->code : WEFT_OK; }
const char* weft_error_message(const weft_error* error) { return error ? error->message : ""; }

void weft_error_release(weft_error* error) {
  if (error != &weft::capi::out_of_memory) std::default_delete<weft_error>()(error);
}

const char* weft_string_data(const weft_string* string) {
  return string ? string->text.c_str() : nullptr;
}
void weft_string_release(weft_string* string) { weft::capi::release(string); }
