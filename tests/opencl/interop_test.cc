// <weft/opencl.h>: a host's own context, queue and buffers.
#include <weft/opencl.h>

#include <array>

#include "opencl/driver.h"
#include "tests/opencl/contexts.h"
#include "tests/opencl/spy.h"

namespace weft_test {
namespace {

using weft::opencl::MemoryHandle;
using weft::opencl::QueueHandle;
using Floats = std::array<float, 6>;

struct Host {
  Host() {
    context.reset(weft::opencl::clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    queue.reset(weft::opencl::clCreateCommandQueue(context.get(), device, 0, &status));
    REQUIRE_EQ(status, CL_SUCCESS);
  }

  weft::Context share() const {
    const weft_context_options options = opencl_options();
    weft::Context shared;
    weft::check(weft_opencl_context_create(queue.get(), &options, shared.put()));
    return shared;
  }

  MemoryHandle buffer(Floats values, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return MemoryHandle(weft::opencl::clCreateBuffer(context.get(), flags | CL_MEM_COPY_HOST_PTR,
                                                     sizeof values, values.data(), &status));
  }

  template <size_t kCount>
  std::array<float, kCount> read(cl_mem memory, size_t offset_bytes) const {
    std::array<float, kCount> values{};
    CHECK_EQ(clEnqueueReadBuffer(queue.get(), memory, CL_TRUE, offset_bytes, sizeof values,
                                 values.data(), 0, nullptr, nullptr),
             CL_SUCCESS);
    return values;
  }

  cl_device_id device = weft::opencl::find_devices().at(0).id;
  cl_int status = CL_SUCCESS;
  weft::opencl::ContextHandle context;
  QueueHandle queue;
};

weft::Tensor wrap(const weft::Context& context, const Shape& shape, const MemoryHandle& memory,
                  size_t offset_bytes = 0) {
  weft::Tensor tensor;
  weft::check(weft_opencl_tensor_wrap(context, WEFT_F32, shape.data(), shape.size(), memory.get(),
                                      offset_bytes, tensor.put()));
  return tensor;
}

TEST_CASE("eager ops follow the host's work on its queue, and nothing is transferred") {
  Spy spy;
  Host host;
  const weft::Context context = host.share();
  cl_command_queue queue = nullptr;
  weft::check(weft_opencl_context_queue(context, &queue));
  CHECK_EQ(queue, host.queue.get());

  const MemoryHandle memory = host.buffer({9, 1, 2, 3, 4, 9});
  const weft::Tensor x = wrap(context, {2, 2}, memory, sizeof(float));
  const float five = 5;
  clEnqueueFillBuffer(queue, memory.get(), &five, sizeof five, 4, 4, 0, nullptr, nullptr);
  weft::Scope scope(context);
  const weft::Tensor y = scope.call(weft_matmul, x, x);
  CHECK_EQ(spy.transfers, 0);

  cl_mem result = nullptr;
  size_t offset_bytes = 0;
  std::array<int64_t, 2> strides{};
  weft::check(weft_opencl_tensor_memory(y, &result, &offset_bytes, strides.data()));
  CHECK(strides == std::array<int64_t, 2>{8, 4});
  CHECK(host.read<4>(result, offset_bytes) == std::array<float, 4>{31, 18, 27, 22});
}

TEST_CASE("a model runs from one of the host's buffers into another, and touches nothing else") {
  Host host;
  const weft::Context context = host.share();
  const Data weights = f32({2, 2}, {5, 6, 7, 8});
  weft::Session session(compile(context, Mode::kConstants, {weights, weights}, multiply));
  const MemoryHandle input = host.buffer({1, 2, 3, 4, 0, 0}, CL_MEM_READ_ONLY);
  const MemoryHandle output = host.buffer({9, 9, 9, 9, 9, 9});
  const weft::Tensor x = wrap(context, {2, 2}, input);
  const weft::Tensor y = wrap(context, {2, 2}, output, sizeof(float));
  session.run_into({x}, {y});
  CHECK(host.read<6>(output.get(), 0) == Floats{9, 19, 22, 43, 50, 9});
  check_throws([&] { session.run_into({y}, {x}); }, {"writable"});
}

TEST_CASE("weft keeps the host's objects for as long as it needs them, and no longer") {
  Spy spy;
  weft::Tensor x;
  {
    Host host;
    x = wrap(host.share(), {2}, host.buffer({1, 2}));
  }
  CHECK_EQ(x.to_string(), "f32[2] {1, 2}");
  x = {};
  CHECK_EQ(spy.references, 0);
}

TEST_CASE("objects that weft cannot use are refused") {
  Spy spy;
  Host host;
  const weft::Context context = host.share();
  const MemoryHandle memory = host.buffer({});
  const MemoryHandle foreign = Host().buffer({});
  const int references = spy.references;
  check_throws([&] { wrap(context, {7}, memory); }, {"f32[7]", "24 bytes"});
  check_throws([&] { wrap(context, {6}, memory, 4); }, {"offset 4"});
  check_throws([&] { wrap(context, {1}, memory, SIZE_MAX - 3); }, {"does not fit"});
  check_throws([&] { wrap(context, {1}, memory, 2); }, {"multiple"});
  check_throws([&] { wrap(context, {1}, foreign); }, {"another cl_context"});
  check_throws([&] { wrap(context, {1}, nullptr); }, {"NULL"});
  check_throws([&] { wrap(weft::Context::create(), {1}, memory); }, {"CPU"});
  CHECK_EQ(spy.references, references);

  const weft::Tensor on_host = upload(context, f32({1}, {1}), Placement::kGuarded);
  cl_mem found = nullptr;
  size_t offset_bytes = 0;
  check_error(weft_opencl_tensor_memory(on_host, &found, &offset_bytes, nullptr), {"host memory"});

  weft::Context refused;
  check_error(weft_opencl_context_create(nullptr, nullptr, refused.put()), {"NULL"});
  const QueueHandle unordered(weft::opencl::clCreateCommandQueue(
      host.context.get(), host.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &host.status));
  if (!unordered) return;
  check_error(weft_opencl_context_create(unordered.get(), nullptr, refused.put()), {"in order"});
}

}  // namespace
}  // namespace weft_test
