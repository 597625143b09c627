#include "tests/fuzz/library_calls.h"

#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace weft_fuzz {
namespace {

constexpr int kTickMicroseconds = 200'000;
constexpr int kTicksToAbort = 150;

std::atomic<weft_session*> watched_session = nullptr;
std::atomic<int> watchdog_ticks = 0;

void on_tick(int /*signal*/) {
  weft_session_set_cancelled(watched_session, 1);
  if (++watchdog_ticks < kTicksToAbort) return;
  constexpr std::string_view kText = "FINDING: a cancelled session does not stop\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kText.data(), kText.size());
  std::abort();
}

void set_ticks(int microseconds) {
  const itimerval timer{{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

const weft::Context& small_context() {
  static const weft::Context kContext = [] {
    weft_context_options options = weft::context_options();
    options.threads = 1;
    options.memory_limit_bytes = 2 << 20;
    return weft::Context::create(options);
  }();
  return kContext;
}

bool succeeds(const std::function<void()>& calls) {
  try {
    calls();
    return true;
  } catch (const weft::Error& error) {
    require(error.code() != WEFT_ERROR_INTERNAL, std::string("internal error: ") + error.what());
    check_message(error.what());
    return false;
  }
}

bool succeeds_without_leak(const std::function<void()>& calls) {
  const uint64_t before = small_context().info().bytes_in_use;
  const bool result = succeeds(calls);
  require(small_context().info().bytes_in_use == before, "memory stays in use");
  return result;
}

weft_test::Data read_tensor(const weft::Tensor& tensor) {
  weft_test::Data data(tensor.dtype(), tensor.shape());
  tensor.read(data.bytes.data(), data.bytes.size());
  if (data.dtype != WEFT_BOOL) return data;
  for (const unsigned char value : data.bytes) require(value <= 1, "a bool is neither 0 nor 1");
  return data;
}

weft::Tensor make_tensor(const weft_test::Data& data, const weft::Layout& layout) {
  return weft::Tensor::create(small_context(), data.dtype, data.shape, data.bytes.data(),
                              data.bytes.size(), layout);
}

Watchdog::Watchdog(weft_session* session) {
  watched_session = session;
  watchdog_ticks = 0;
  struct sigaction action{};
  action.sa_handler = on_tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  set_ticks(kTickMicroseconds);
}

Watchdog::~Watchdog() {
  set_ticks(0);
  watched_session = nullptr;
}

}  // namespace weft_fuzz
