// Runs an op through the public API in every way that should not change its result: on each back
// end, eagerly and compiled, and with its inputs laid out in memory in several ways.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "tests/api/data.h"
#include "tests/support/effort.h"

namespace weft_test {

struct Backend {
  std::string name;  // "avx2", "avx2 on 3 threads", "opencl"
  bool is_cpu;
  weft_context_options options;  // for a test that needs a context of its own
  weft::Context context;
};

// Each Highway target that this machine runs, best first, then the best on three threads, then
// OpenCL where there is a device. WEFT_TEST_BACKEND keeps those whose name starts with its value.
const std::vector<Backend>& backends();

enum class Placement {
  kCreated,    // row-major, in the library's memory
  kAnyLayout,  // in the library's memory, with shuffled axes
  kGuarded,    // wrapped and row-major, ending at a page that may not be touched
  kStrided,    // wrapped and guarded, with shuffled axes and gaps that hold NaN
};

weft::Tensor upload(const weft::Context& context, const Data& data,
                    Placement placement = Placement::kCreated, uint64_t seed = 1);
Data download(const weft_tensor* tensor);

enum class Mode {
  kEager,
  kOptimized,    // a model of symbolic inputs, run into a guarded output
  kUnoptimized,  // the same with optimize = 0, giving a new output
  kConstants,    // optimised, with every input but the first a constant, as weights are
};
constexpr Mode kModes[] = {Mode::kEager, Mode::kOptimized, Mode::kUnoptimized, Mode::kConstants};
std::string name_of(Mode mode);

// Calls ops on the scope and returns their result. Write it as [&](Scope s, In in) { ... }.
using Scope = weft_scope*;
using In = weft_tensor* const*;
using Op = std::function<weft_tensor*(Scope, In)>;

weft_tensor* constant(Scope scope, const Data& data);

// A model of `op` with one output; `mode` is not kEager.
weft::Model compile(const weft::Context& context, Mode mode, const std::vector<Data>& inputs,
                    const Op& op);
// Throws weft::Error if the op fails.
Data run(const weft::Context& context, Mode mode, const std::vector<Data>& inputs, const Op& op,
         Placement placement = Placement::kCreated);

// Runs `op` on every back end, eagerly with every placement and in each compiled mode with one, and
// describes the first wrong result or error; "" if there is none.
std::string first_failure(const std::vector<Data>& inputs, const Op& op, const Data& want,
                          Tolerance tolerance);
void check_op(const std::vector<Data>& inputs, const Op& op, const Data& want,
              Tolerance tolerance = kExact);

// Checks that <f(x), v> = <x, adjoint(v)> for a random v, on every back end.
void check_adjoint(const Data& x, const Op& f, const Op& adjoint);

// Checks that `call` throws weft::Error with this code and with all of `words` in its message.
void check_throws(const std::function<void()>& call, const std::vector<std::string>& words,
                  weft_status code = WEFT_ERROR_INVALID_ARGUMENT);
// The same for the result of a C function, which it releases.
void check_error(weft_error* error, const std::vector<std::string>& words,
                 weft_status code = WEFT_ERROR_INVALID_ARGUMENT);

// The folder of the model `name` under WEFT_TEST_MODELS; or "", after printing a SKIPPED line.
std::string test_model_folder(const std::string& name);
std::string read_file(const std::string& path);

}  // namespace weft_test
