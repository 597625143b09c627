// The C++ wrapper's base: the exception, the owning handle, default options and contexts.
#ifndef WEFT_CPP_CONTEXT_HPP_
#define WEFT_CPP_CONTEXT_HPP_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "../weft.h"

// The inner namespace keeps these names apart from the library's own in a static link.
namespace weft {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(weft_status code, const std::string& message) : std::runtime_error(message), code_(code) {}
  weft_status code() const noexcept { return code_; }

 private:
  weft_status code_;
};

// Takes over the result of a C function, and throws it if it is an error.
inline void check(weft_error* error) {
  if (error == nullptr) return;
  const std::unique_ptr<weft_error, void (*)(weft_error*)> owner(error, weft_error_release);
  throw Error(weft_error_code(error), weft_error_message(error));
}

// Takes over a string that the library made.
inline std::string take_string(weft_string* string) {
  const std::unique_ptr<weft_string, void (*)(weft_string*)> owner(string, weft_string_release);
  return string == nullptr ? "" : weft_string_data(string);
}

// One reference to a C object, or none; copies share the object. A named handle converts to its C
// pointer, so any function of weft.h takes it. A temporary needs get(), as the pointer may dangle.
template <class Derived, class C, C* (*Retain)(C*), void (*Release)(C*)>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle& other) noexcept : pointer_(Retain(other.pointer_)) {}
  Handle(Handle&& other) noexcept : pointer_(other.detach()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Handle() { Release(pointer_); }

  // Takes over an owned pointer.
  static Derived adopt(C* pointer) noexcept {
    Derived handle;
    *handle.put() = pointer;
    return handle;
  }
  // Adds a reference to a borrowed pointer.
  static Derived retain(C* pointer) noexcept { return adopt(Retain(pointer)); }

  C* get() const noexcept { return pointer_; }
  operator C*() const& noexcept { return pointer_; }
  operator C*() const&& = delete;
  // Drops the reference, and gives the address for a C function's output parameter.
  C** put() noexcept {
    Release(detach());
    return &pointer_;
  }
  // Hands the reference to the caller.
  C* detach() noexcept { return std::exchange(pointer_, nullptr); }

 private:
  C* pointer_ = nullptr;
};

namespace detail {

template <class Options>
Options defaults(void (*init)(Options*, size_t)) {
  Options options;
  init(&options, sizeof options);
  return options;
}

// Calls a C function whose last parameter is a weft_*_info to fill.
template <class Info, class Function, class... Args>
Info query(Function function, Args... args) {
  Info info{};
  info.struct_size = sizeof info;
  check(function(args..., &info));
  return info;
}

[[noreturn]] inline void invalid(const std::string& message) {
  throw Error(WEFT_ERROR_INVALID_ARGUMENT, message);
}

}  // namespace detail

// Option structs that hold their defaults.
inline weft_context_options context_options() {
  return detail::defaults(weft_context_options_init);
}
inline weft_wrap_options wrap_options() { return detail::defaults(weft_wrap_options_init); }
inline weft_conv_options conv_options() { return detail::defaults(weft_conv_options_init); }
inline weft_pool_options pool_options() { return detail::defaults(weft_pool_options_init); }
inline weft_lrn_options lrn_options() { return detail::defaults(weft_lrn_options_init); }
inline weft_frame_options frame_options() { return detail::defaults(weft_frame_options_init); }
inline weft_resize_options resize_options() { return detail::defaults(weft_resize_options_init); }
inline weft_model_options model_options() { return detail::defaults(weft_model_options_init); }

inline std::vector<weft_device_info> devices() {
  size_t count = 0;
  check(weft_device_count(&count));
  std::vector<weft_device_info> all(count);
  for (size_t i = 0; i < count; ++i) {
    all[i] = detail::query<weft_device_info>(weft_device_get_info, i);
  }
  return all;
}

class Context : public Handle<Context, weft_context, weft_context_retain, weft_context_release> {
 public:
  static Context create(const weft_context_options& options = context_options()) {
    Context context;
    check(weft_context_create(&options, context.put()));
    return context;
  }

  weft_context_info info() const {
    return detail::query<weft_context_info>(weft_context_get_info, get());
  }
  void sync() const { check(weft_context_sync(get())); }
};

}  // namespace v1
}  // namespace weft

#endif  // WEFT_CPP_CONTEXT_HPP_
