// Like std::function, for a callable that never changes. Copies share it, so each lambda costs only
// the code that calls it and, unless it is trivial, destroys it. The library has hundreds.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace weft {

// What does not depend on the callable's type.
class SharedState {
 public:
  SharedState() noexcept;
  SharedState(const void* trivial, size_t bytes);
  // It takes the object over, even if it throws.
  SharedState(void* object, void (*destroy)(void*));
  SharedState(const SharedState& other) noexcept;
  SharedState(SharedState&& other) noexcept;
  SharedState& operator=(SharedState other) noexcept;
  ~SharedState();

  const void* get() const { return object_.get(); }

 private:
  std::shared_ptr<void> object_;
};

template <class Signature>
class SharedFunction;

template <class Result, class... Args>
class SharedFunction<Result(Args...)> {
 public:
  SharedFunction() = default;
  SharedFunction(std::nullptr_t) {}
  template <class Given, class Callable = std::decay_t<Given>>
    requires(!std::is_same_v<Callable, SharedFunction> &&
             std::is_invocable_v<const Callable&, Args...>)
  SharedFunction(Given&& callable)  // NOLINT(bugprone-forwarding-reference-overload)
      : state_(keep<Callable>(std::forward<Given>(callable))),
        call_([](const void* state, Args... args) -> Result {
          return (*static_cast<const Callable*>(state))(std::forward<Args>(args)...);
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Args... args) const { return call_(state_.get(), std::forward<Args>(args)...); }

 private:
  template <class Callable, class Given>
  static SharedState keep(Given&& callable) {
    static_assert(alignof(Callable) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    if constexpr (std::is_trivially_copyable_v<Callable>) {
      const Callable& value = callable;
      return {static_cast<const void*>(&value), sizeof value};
    } else {
      return {
          std::make_unique<Callable>(std::forward<Given>(callable)).release(),
          [](void* object) { std::default_delete<Callable>()(static_cast<Callable*>(object)); }};
    }
  }

  SharedState state_;
  Result (*call_)(const void* state, Args... args) = nullptr;
};

}  // namespace weft
