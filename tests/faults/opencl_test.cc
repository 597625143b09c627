// Each call of the OpenCL driver fails in turn, and each allocation on the way there.
#include <weft/opencl.h>

#include "tests/faults/scenarios.h"
#include "tests/onnx/onnx_writer.h"
#include "tests/opencl/contexts.h"

namespace weft_test {
namespace {

// Trials share the context, which therefore has to outlive every fault.
Setting on_device(const std::vector<Source>& sources) {
  weft_context_options options = opencl_options();
  use_host_allocator(options);
  return {options, sources, weft::Context::create(options)};
}

void list_devices(Trial& t) {
  size_t count = 0;
  weft_device_info info{sizeof info};
  t.call([&] { return weft_device_count(&count); });
  t.call([&] { return weft_device_get_info(0, &info); });
  // A platform that is lost is left out, so only the CPU is sure to be there.
  t.expect_same(info.id);
}

void share_objects(Trial& t) {
  const Data data = f32({2}, {1, 2});
  const weft::Tensor x = upload(t.context(), data);
  _cl_command_queue* queue = nullptr;
  _cl_mem* memory = nullptr;
  size_t offset = 0;
  weft::Context guest;
  weft::Tensor y;
  t.call([&] { return weft_opencl_context_queue(t.context(), &queue); });
  t.call([&] { return weft_opencl_tensor_memory(x, &memory, &offset, nullptr); });
  t.call([&] { return weft_opencl_context_create(queue, &t.options(), guest.put()); });
  t.call([&] {
    return weft_opencl_tensor_wrap(guest, WEFT_F32, data.shape.data(), 1, memory, offset, y.put());
  });
  t.expect_same(y);
  t.release(guest, y);
}

// The first op of a new context loads its program from `cache_folder`, or builds it.
void flip_in_new_context(Trial& t, const char* cache_folder) {
  const weft::Context context = opencl_context(cache_folder);
  const weft::Tensor x = upload(context, f32({3}, {1, 2, 3}));
  const int32_t axis = 0;
  weft::Scope scope(context);
  const weft_tensor* y = nullptr;
  t.call_ops(scope, [&] { y = weft_flip(scope, x, &axis, 1); });
  t.expect_same(y);
}

void load_program(Trial& t) { flip_in_new_context(t, WEFT_TEST_CACHE); }

void build_program(Trial& t) {
  const TemporaryFolder folder;
  const std::string path = folder.path("");
  flip_in_new_context(t, path.c_str());
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    REQUIRE_UNARY(file.path().extension() == ".program" || file.path().extension() == ".passed");
  }
}

void run_self_test(Trial& t) {
  weft_context_options options = t.options();
  options.cache_folder = nullptr;
  weft::Context context;
  t.call([&] { return weft_context_create(&options, context.put()); });
  t.release(context);
}

// However the report of a wrong index is disturbed, it is not blamed on a later op.
void report_wrong_index(Trial& t) {
  const weft::Tensor x = upload(t.context(), f32({2}, {1, 2}));
  weft::Scope scope(t.context());
  const weft::Tensor bad = upload(t.context(), {WEFT_I32, {1}, {5}});
  const weft::Tensor good = upload(t.context(), {WEFT_I32, {1}, {1}});
  t.call([&] {
    weft_gather(scope, x, bad, 0);
    weft_error* error = weft_scope_error(scope);
    weft_scope_reset(scope);
    return unless_code_is(WEFT_ERROR_INVALID_ARGUMENT, error);
  });
  const weft::Tensor y = scope.call(weft_gather, x, good, 0);
  t.expect_same(y);
}

Scenarios device_scenarios() {
  Scenarios scenarios = basic_scenarios();
  scenarios.push_back({"devices", list_devices});
  scenarios.push_back({"shared objects", share_objects});
  scenarios.push_back({"wrong index", report_wrong_index});
  return scenarios;
}

TEST_CASE("opencl: faults of the driver and of the host's allocator") {
  sweep_all(device_scenarios(), on_device({Source::kDriver, Source::kHostAllocator}));
}

TEST_CASE("opencl: faults of the heap" * doctest::test_suite("slow")) {
  sweep_all(device_scenarios(), on_device({Source::kHeap, Source::kSystem}));
}

TEST_CASE("opencl: faults while a program is loaded or built" * doctest::test_suite("slow")) {
  sweep_all({{"cached program", load_program},
             {"new program", build_program},
             {"self-test", run_self_test}},
            on_device({Source::kDriver, Source::kSystem}));
  sweep_all({{"cached program", load_program}}, on_device({Source::kHeap}));
}

}  // namespace
}  // namespace weft_test
