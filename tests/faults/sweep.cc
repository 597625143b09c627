#include "tests/faults/sweep.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <thread>

#include "tests/api/heap_counter.h"
#include "tests/support/effort.h"
#if WEFT_HAS_OPENCL
#include "tests/opencl/spy.h"
#endif

namespace weft_test {
namespace {

constexpr const char* kSourceNames[kSourceCount] = {"heap", "host allocator", "system", "driver"};

struct Fault {
  const Setting& setting;
  int64_t position;  // among the calls that can fail
  bool lasts;

  std::atomic<int64_t> calls = 0;
  std::atomic<int> failed_calls = 0;
  std::atomic<Source> source = Source::kHeap;
  bool is_reported = false;
  const int* driver_calls = nullptr;  // in progress
  std::thread::id thread = std::this_thread::get_id();
};

Fault* fault = nullptr;

bool uses_driver(const Setting& setting) { return setting.options.device != nullptr; }

// Its compiler takes this program's copy of std::string, and must not meet the faults there.
bool is_in_driver() {
  if (!uses_driver(fault->setting)) return false;
  return std::this_thread::get_id() != fault->thread ||
         (fault->driver_calls != nullptr && *fault->driver_calls > 0);
}

bool strikes(Source source) {
  if (is_in_driver()) return false;
  const std::vector<Source>& sources = fault->setting.sources;
  if (std::ranges::find(sources, source) == sources.end()) return false;
  if (fault->calls++ == fault->position) {
    fault->source = source;
  } else if (!fault->lasts || fault->failed_calls == 0 || fault->source != source) {
    return false;
  }
  ++fault->failed_calls;
  return true;
}

bool fits_fault(weft_status code) {
  if (fault->failed_calls == 0) return false;
  if (fault->source == Source::kDriver && fault->lasts) return code == WEFT_ERROR_DEVICE;
  return code == WEFT_ERROR_OUT_OF_MEMORY ||
         (code == WEFT_ERROR_IO && fault->source == Source::kSystem);
}

std::array<int64_t, 4> things_held(const Setting& setting) {
  // A driver allocates as it likes. There, LeakSanitizer watches the heap.
  const int64_t blocks = uses_driver(setting) ? 0 : heap_allocations() - heap_frees();
  const uint64_t bytes = setting.shared.get() != nullptr ? setting.shared.info().bytes_in_use : 0;
  return {blocks, static_cast<int64_t>(bytes), host_allocator_bytes(), open_files()};
}

void check_trial(Fault& planned, const Scenario& scenario, const std::string& want) {
  const auto held = things_held(planned.setting);
#if WEFT_HAS_OPENCL
  Spy spy;
  planned.driver_calls = &spy.calls_in_progress;
  spy.next_status = [] {
    if (!must_fail(Source::kDriver)) return CL_SUCCESS;
    return fault->lasts ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
  };
#endif
  fault = &planned;
  {
    Trial trial(planned.setting);
    scenario(trial);
    REQUIRE_UNARY(trial.results() == want);
  }
  const auto still_held = things_held(planned.setting);
  for (size_t kind = 0; kind < held.size(); ++kind) REQUIRE_EQ(still_held[kind], held[kind]);
#if WEFT_HAS_OPENCL
  REQUIRE_EQ(spy.references, 0);
#endif
}

std::string undisturbed_results(const Setting& setting, const Scenario& scenario) {
  Fault none{setting, -1, false};
  fault = &none;
  Trial trial(setting);
  scenario(trial);
  return trial.results();
}

bool is_left_out(int position) { return scaled_rounds(position + 1) == scaled_rounds(position); }

using Counts = std::array<int, kSourceCount>;

// False if `position` is past the scenario's last call.
bool fail_call(int64_t position, const NamedScenario& scenario, const Setting& setting,
               const std::string& want, Counts& counts) {
  for (const bool lasts : {true, false}) {
    INFO(scenario.name, ": call ", position, " fails; lasting: ", lasts);
    Fault planned{setting, position, lasts};
    try {
      check_trial(planned, scenario.run, want);
    } catch (const weft::Error& error) {
      FAIL("error ", error.code(), ": ", std::string(error.what()));
    }
    if (planned.failed_calls == 0) return false;
    ++counts[static_cast<size_t>(planned.source.load())];
    // Where a lasting fault has struck only once, a passing one would do just the same.
    if (planned.failed_calls == 1 && planned.source != Source::kDriver) break;
  }
  return true;
}

}  // namespace

Trial::Trial(const Setting& setting) : setting_(setting), context_(setting.shared) {
  if (context_.get() == nullptr) context_ = weft::Context::create(setting.options);
}

void Trial::call(const std::function<weft_error*()>& body,
                 const std::function<void()>& check_unharmed) {
  if (!fault->is_reported) {
    weft_error* error = nullptr;
    {
      const Injector injector(strikes,
                              uses_driver(setting_) ? Reach::kLinkedCode : Reach::kWholeProcess);
      error = body();
    }
    if (error == nullptr) return;
    fault->is_reported = true;
    if (!fits_fault(weft_error_code(error))) weft::check(error);
    weft_error_release(error);
    if (check_unharmed) check_unharmed();
  }
  weft::check(body());
}

void Trial::call_ops(weft_scope* scope, const std::function<void()>& body) {
  const auto with_error = [&] {
    body();
    return weft_scope_error(scope);
  };
  call(with_error, [&] { weft_scope_reset(scope); });
}

void Trial::expect_same(const weft_tensor* tensor) {
  const Data data = download(tensor);
  results_.append(reinterpret_cast<const char*>(data.bytes.data()), data.bytes.size());
  results_ += text_of(data.shape);
}

weft_error* unless_code_is(weft_status code, weft_error* error) {
  if (weft_error_code(error) != code) return error;
  weft_error_release(error);
  return nullptr;
}

void sweep_all(const Scenarios& scenarios, const Setting& setting) {
  Counts counts{};
  for (const NamedScenario& scenario : scenarios) {
    const std::string want = undisturbed_results(setting, scenario.run);
    int position = 0;
    while (is_left_out(position) || fail_call(position, scenario, setting, want, counts))
      ++position;
  }
  for (const Source source : setting.sources) {
    const auto index = static_cast<size_t>(source);
    std::printf("%s: %d faults of the %s\n", uses_driver(setting) ? "opencl" : "cpu", counts[index],
                kSourceNames[index]);
  }
  CHECK_GT(counts[static_cast<size_t>(setting.sources[0])], 0);
}

}  // namespace weft_test
