// What a driver can do wrong is an error, after which nothing is left allocated.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "tests/opencl/contexts.h"
#include "tests/opencl/spy.h"

namespace weft_test {
namespace {

TEST_CASE("a failed build gives the driver's log, and can be tried again") {
  Spy spy;
  {
    const weft::Context context = opencl_context(nullptr);
    spy.spoiler = "constant int spoiled = name_from_nowhere;\n";
    check_throws([&] { check_flip(context); }, {"does not build on", "name_from_nowhere"},
                 WEFT_ERROR_DEVICE);
    spy.spoiler = "";
    check_flip(context);
  }
  CHECK_EQ(spy.references, 0);
}

TEST_CASE("a driver that computes wrongly is refused") {
  struct Fault {
    const char* source;
    const char* taken_for;
    const char* subject;
  };
  const Fault faults[] = {{"s->digits.values[i]", "s->digits.values[i % 2]", "a structure"},
                          {"FOUR(OUTER, 12)", "", "a switch"},
                          {"i < smaller(lanes, VEC)", "i < 4", "a vector"},
                          {"exp(x[0])", "exp2(x[0])", "arithmetic"},
                          {"undefined != undefined", "0", "NaN"},
                          {"i < steps", "i < steps && i < 65535", "a long loop"}};
  for (const Fault& fault : faults) {
    Spy spy;
    spy.misread = fault.source;
    spy.misread_as = fault.taken_for;
    check_throws([] { opencl_context(nullptr); }, {"computes wrongly", fault.subject},
                 WEFT_ERROR_DEVICE);
    CHECK_EQ(spy.references, 0);
  }
}

TEST_CASE("an index out of range fails its own eager call, and none on another thread") {
  const weft::Context context = opencl_context();
  const weft::Tensor x = upload(context, f32({2}, {1, 2}));
  const weft::Tensor good = upload(context, {WEFT_I32, {1}, {1}});
  const weft::Tensor bad = upload(context, {WEFT_I32, {1}, {5}});
  constexpr int kRounds = 200;
  int right_results = 0;
  std::thread bystander([&] {
    weft::Scope scope(context);
    for (int round = 0; round < kRounds; ++round) {
      right_results += scope.call(weft_gather, x, good, 0).to_string() == "f32[1] {2}" ? 1 : 0;
    }
  });
  for (int round = 0; round < kRounds; ++round) {
    weft::Scope scope(context);
    check_throws([&] { scope.call(weft_gather, x, bad, 0); }, {"gather", "index 5"});
  }
  bystander.join();
  CHECK_EQ(right_results, kRounds);
  CHECK_EQ(weft_context_sync(context), nullptr);
}

// tests/faults has each call fail in turn.
TEST_CASE("a lost device is named as such") {
  const weft::Context context = opencl_context();
  Spy spy;
  spy.next_status = [] { return CL_OUT_OF_RESOURCES; };
  check_throws([&] { check_flip(context); }, {"was lost"}, WEFT_ERROR_DEVICE);
}

TEST_CASE("device memory is counted against the limit, and comes back") {
  weft_context_options options = opencl_options();
  options.memory_limit_bytes = 1 << 20;
  const weft::Context context = weft::Context::create(options);
  const auto allocate = [&] { return weft::Tensor::create(context, WEFT_U8, {400000}); };
  const weft::Tensor first = allocate();
  for (int round = 0; round < 3; ++round) {
    const weft::Tensor second = allocate();
    check_throws(allocate, {"400000", "limit"}, WEFT_ERROR_OUT_OF_MEMORY);
  }
  check_flip(context);
}

TEST_CASE("a tensor larger than the device is refused at once") {
  const weft::Context context = opencl_context();
  check_throws([&] { weft::Tensor::create(context, WEFT_F32, {1 << 22, 1 << 22}); },
               {"70368744177664"}, WEFT_ERROR_OUT_OF_MEMORY);
}

TEST_CASE("a kernel that allows only a small work-group is planned again") {
  Spy spy;
  spy.poses_as_gpu = true;
  spy.kernel_group_limit = 48;
  check_flip(opencl_context());
  CHECK_EQ(spy.largest_group, 32);
}

TEST_CASE("a context, a model and a tensor may be released in any order") {
  const Data x = f32({2, 2}, {1, 2, 3, 4});
  std::array order = {0, 1, 2};
  do {
    const Spy spy;
    weft::Context context = opencl_context();
    weft::Model model = compile(context, Mode::kConstants, {x, x}, multiply);
    weft::Tensor y = model.run({upload(context, x)})[0];
    for (const int which : order) {
      if (y.get() != nullptr) CHECK_EQ(mismatch(download(y), f32({2, 2}, {7, 10, 15, 22})), "");
      if (y.get() != nullptr && model.get() != nullptr) model.run({y});
      if (which == 0) context = {};
      if (which == 1) model = {};
      if (which == 2) y = {};
    }
    CHECK_EQ(spy.references, 0);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("the child of a fork gets an error, and can release its handles") {
  weft::Context context = opencl_context();
  weft::Tensor x = upload(context, f32({1}, {2}));
  const pid_t child = fork();
  if (child == 0) {
    float value = 0;
    const weft_status code = weft_error_code(weft_tensor_read(x, &value, sizeof value));
    x = {};
    context = {};
    _exit(code);
  }
  int status = 0;
  REQUIRE_EQ(waitpid(child, &status, 0), child);
  CHECK(WIFEXITED(status));
  CHECK_EQ(WEXITSTATUS(status), WEFT_ERROR_DEVICE);
  check_flip(context);
}

TEST_CASE("a driver whose device answers no question does not hide the others") {
  Spy spy;
  spy.has_broken_twin = true;
  check_flip(opencl_context());
}

TEST_CASE("a device that does not exist is named") {
  weft_context_options options = opencl_options();
  options.device = "opencl:99";
  check_throws([&] { weft::Context::create(options); }, {"opencl:99", "the last"},
               WEFT_ERROR_DEVICE);
  for (const char* name : {"opencl:", "opencl:-1", "opencl:0x", "opencl0"}) {
    options.device = name;
    check_throws([&] { weft::Context::create(options); }, {name, "unknown"});
  }
}

}  // namespace
}  // namespace weft_test
