// How fast an OpenCL device's driver copies memory. It prints the bytes read and written in a
// second.
//
//   device_bandwidth opencl:N
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <weft/opencl.h>

#include <cstdio>
#include <weft/weft.hpp>

#include "measure.h"

namespace {

constexpr int64_t kCount = int64_t{1} << 26;
constexpr size_t kBytes = kCount * sizeof(float);
constexpr int kQueuedCopies = 8;

cl_mem memory_of(const weft::Tensor& tensor) {
  cl_mem memory = nullptr;
  size_t offset = 0;
  weft::check(weft_opencl_tensor_memory(tensor, &memory, &offset, nullptr));
  return memory;
}

double copy_rate(const char* device) {
  weft_context_options options = weft::context_options();
  options.device = device;
  const weft::Context context = weft::Context::create(options);
  const weft::Tensor source = weft::Tensor::create(context, WEFT_F32, {kCount});
  const weft::Tensor target = weft::Tensor::create(context, WEFT_F32, {kCount});
  cl_command_queue queue = nullptr;
  weft::check(weft_opencl_context_queue(context, &queue));
  double best = 0;
  for (int round = 0; round < 4; ++round) {
    const double ms = weft_bench::time_ms([&] {
      cl_int status = CL_SUCCESS;
      for (int copy = 0; copy < kQueuedCopies; ++copy) {
        status |= clEnqueueCopyBuffer(queue, memory_of(source), memory_of(target), 0, 0, kBytes, 0,
                                      nullptr, nullptr);
      }
      if ((status | clFinish(queue)) != CL_SUCCESS) throw std::runtime_error("a copy failed");
    });
    best = std::max(best, 2000.0 * kQueuedCopies * kBytes / ms);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("device_bandwidth", [&] {
    if (argc != 2) throw std::runtime_error("usage: device_bandwidth opencl:N");
    std::printf("%.0f\n", copy_rate(argv[1]));
  });
}
