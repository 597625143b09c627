// Runs a scenario again and again, and each time makes one more of the calls under the library
// fail: first together with all later ones of its kind, then alone. The scenario must see the right
// error, get the results of an undisturbed run once it tries again, and leave nothing allocated.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/api/fixture.h"
#include "tests/faults/injector.h"

namespace weft_test {

struct Setting {
  weft_context_options options;
  std::vector<Source> sources;
  weft::Context shared;  // if it is null, each trial makes a context of its own
};

// One run of a scenario.
class Trial {
 public:
  explicit Trial(const Setting& setting);

  const weft::Context& context() const { return context_; }
  const weft_context_options& options() const { return setting_.options; }

  // Faults strike only inside `body`, which must not allocate but through the C API. After an error
  // this calls `check_unharmed`, and then `body` again.
  void call(const std::function<weft_error*()>& body,
            const std::function<void()>& check_unharmed = {});
  // The same for ops. The scope is reset after an error.
  void call_ops(weft_scope* scope, const std::function<void()>& body);

  template <class... Handles>
  void release(Handles&... handles) {
    call([&] { return ((handles = {}), ..., nullptr); });
  }

  // These add to the results, which must be the same in every trial.
  void expect_same(const std::string& bytes) { results_ += bytes; }
  void expect_same(const weft_tensor* tensor);
  const std::string& results() const { return results_; }

 private:
  const Setting& setting_;
  weft::Context context_;
  std::string results_;
};

// For a call that has to fail anyway: null if it has, with this code, and otherwise its error.
weft_error* unless_code_is(weft_status code, weft_error* error);

using Scenario = std::function<void(Trial&)>;

struct NamedScenario {
  std::string name;
  Scenario run;
};
using Scenarios = std::vector<NamedScenario>;

// Prints the number of faults that it has injected.
void sweep_all(const Scenarios& scenarios, const Setting& setting);

}  // namespace weft_test
