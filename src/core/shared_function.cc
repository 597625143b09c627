#include "src/core/shared_function.h"

#include <cstring>

namespace weft {

SharedState::SharedState() noexcept = default;

SharedState::SharedState(const void* trivial, size_t bytes)
    : SharedState(std::memcpy(::operator new(bytes), trivial, bytes),
                  [](void* object) { ::operator delete(object); }) {}

SharedState::SharedState(void* object, void (*destroy)(void*)) : object_(object, destroy) {}

SharedState::SharedState(const SharedState& other) noexcept = default;
SharedState::SharedState(SharedState&& other) noexcept = default;
SharedState::~SharedState() = default;

SharedState& SharedState::operator=(SharedState other) noexcept {
  object_.swap(other.object_);
  return *this;
}

}  // namespace weft
