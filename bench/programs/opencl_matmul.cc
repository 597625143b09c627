// Times a square matmul on the first OpenCL device, beside CLBlast on the same queue and buffers,
// and beside the CPU's FMA peak if the device is the CPU.
//
//   opencl_matmul CACHE_FOLDER [SIDE]
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <weft/opencl.h>

#include <cstdio>
#include <cstring>

#include "fma_peak.h"
#include "layers.h"
#include "measure.h"

#if WEFT_HAS_CLBLAST
#include <clblast_c.h>
#endif

namespace layers {
namespace {

struct Matrices {
  Matrices(const weft::Context& owner, int64_t side)
      : context(owner),
        shape{side, side},
        a_values(random_values({1, 1, side, side}, 1)),
        b_values(random_values({1, 1, side, side}, 2)),
        a(weft::Tensor::create(context, WEFT_F32, shape, a_values.data(), bytes())),
        b(weft::Tensor::create(context, WEFT_F32, shape, b_values.data(), bytes())) {}

  size_t bytes() const { return a_values.size() * sizeof(float); }

  std::vector<float> plain_product() const {
    const auto side = static_cast<size_t>(shape[0]);
    std::vector<float> c(side * side);
    for (size_t i = 0; i < side; ++i) {
      for (size_t k = 0; k < side; ++k) {
        const float factor = a_values[i * side + k];
        for (size_t j = 0; j < side; ++j) c[i * side + j] += factor * b_values[k * side + j];
      }
    }
    return c;
  }

  weft::Context context;
  weft::Shape shape;
  std::vector<float> a_values;
  std::vector<float> b_values;
  weft::Tensor a;
  weft::Tensor b;
};

// Unless B is a constant, each run packs it.
Runner weft_matmul_runner(const Matrices& m, bool is_constant) {
  weft::Scope scope(m.context);
  const weft::Tensor a = scope.input("a", WEFT_F32, m.shape);
  const weft::Tensor b = scope.input("b", WEFT_F32, m.shape);
  const weft::Tensor product = scope.call(weft_matmul, a, is_constant ? m.b : b);
  weft::Session session(weft::Model::compile(scope, {product}));
  const weft::Tensor c = weft::Tensor::create(m.context, WEFT_F32, m.shape);
  return {is_constant ? "weft, constant B" : "weft",
          [&m, session, c]() mutable { session.run_into({m.a, m.b}, {c}); },
          [c] { return c.to_vector<float>(); }};
}

#if WEFT_HAS_CLBLAST
Runner clblast_runner(const Matrices& m) {
  const auto memory_of = [](const weft::Tensor& tensor) {
    cl_mem memory = nullptr;
    size_t offset_bytes = 0;  // 0 in a created tensor
    weft::check(weft_opencl_tensor_memory(tensor, &memory, &offset_bytes, nullptr));
    return memory;
  };
  const weft::Tensor c = weft::Tensor::create(m.context, WEFT_F32, m.shape);
  const auto run = [&m, c, memory_of] {
    const auto n = static_cast<size_t>(m.shape[0]);
    cl_command_queue queue = nullptr;
    weft::check(weft_opencl_context_queue(m.context, &queue));
    const CLBlastStatusCode status = CLBlastSgemm(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, n, n, 1, memory_of(m.a),
        0, n, memory_of(m.b), 0, n, 0, memory_of(c), 0, n, &queue, nullptr);
    if (status != CLBlastSuccess) throw std::runtime_error("CLBlast: " + std::to_string(status));
    m.context.sync();
  };
  return {"CLBlast, as installed", run, [c] { return c.to_vector<float>(); }};
}
#endif

void time_matmul(const char* cache_folder, int64_t side) {
  constexpr int kRounds = 25;
  weft_context_options options = weft::context_options();
  options.device = "opencl";
  options.cache_folder = cache_folder;
  const Matrices matrices(weft::Context::create(options), side);
  std::vector<Runner> runners = {weft_matmul_runner(matrices, false),
                                 weft_matmul_runner(matrices, true)};
#if WEFT_HAS_CLBLAST
  runners.push_back(clblast_runner(matrices));
#else
  std::printf("CLBlast was not found when this was built.\n");
#endif
  const std::vector<float> want = matrices.plain_product();
  for (const Runner& runner : runners) {
    runner.run();
    compare(runner.algorithm, runner.result(), want);
  }

  const weft_device_info device = weft::devices().at(1);
  const bool is_cpu = std::strstr(device.features, ", cpu") != nullptr;
  const auto threads = static_cast<int>(device.compute_units);
  std::vector<double> flops(runners.size(), 2.0 * static_cast<double>(side * side * side));
  if (is_cpu) {
    runners.push_back({"the CPU's FMA peak", [threads] { run_multiply_adds(threads); }});
    flops.push_back(run_multiply_adds(threads));
  }
  const std::vector<double> ms = median_times_ms(runners, kRounds);
  std::printf("matmul of side %d on %s, %d compute units\n", static_cast<int>(side), device.name,
              threads);
  for (size_t i = 0; i < runners.size(); ++i) {
    const double rate = flops[i] / ms[i];
    std::printf("  %-24s %8.1f GFLOP/s", runners[i].algorithm.c_str(), rate * 1e-6);
    if (is_cpu) std::printf(" %5.0f%% of the peak", 100 * rate * ms.back() / flops.back());
    std::printf("\n");
  }
}

}  // namespace
}  // namespace layers

int main(int argc, char** argv) {
  return weft_bench::exit_status("opencl_matmul", [&] {
    if (argc < 2) throw std::runtime_error("usage: opencl_matmul CACHE_FOLDER [SIDE]");
    layers::time_matmul(argv[1], argc > 2 ? std::stoi(argv[2]) : 512);
  });
}
