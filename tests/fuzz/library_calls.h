// What the targets on the public API share.
#pragma once

#include <functional>
#include <weft/weft.hpp>

#include "tests/api/data.h"
#include "tests/fuzz/target.h"

namespace weft_fuzz {

// One thread, and little memory, which also keeps each kernel short.
const weft::Context& small_context();

// False if `calls` throws a weft::Error, which must be a proper refusal.
bool succeeds(const std::function<void()>& calls);
// The same, and all memory must be back with small_context() afterwards.
bool succeeds_without_leak(const std::function<void()>& calls);

weft_test::Data read_tensor(const weft::Tensor& tensor);
weft::Tensor make_tensor(const weft_test::Data& data, const weft::Layout& layout = {});

// Cancels a session after a moment of CPU time, since a model may well loop for ever. If the
// session then goes on for long, the process aborts. Only one may exist at a time.
class Watchdog {
 public:
  explicit Watchdog(weft_session* session);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();
};

}  // namespace weft_fuzz
