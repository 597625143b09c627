// Times weft_frame_to_input on one frame, and writes its result.
//
//   camera FORMAT FIT SIDE THREADS SECONDS FRAME RESULT
//
// FORMAT and FIT are the constants' numbers. FRAME holds a 1080p frame, and RESULT gets f32 NCHW.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"

namespace {

constexpr int64_t kRows = 1080;
constexpr int64_t kColumns = 1920;

std::vector<weft::Shape> plane_shapes(weft_pixel_format format, int64_t bytes) {
  if (format == WEFT_PIXELS_NV12) return {{kRows * 3 / 2, kColumns}};
  if (format != WEFT_PIXELS_I420) return {{kRows, kColumns, bytes / kRows / kColumns}};
  return {{kRows, kColumns}, {kRows / 2, kColumns / 2}, {kRows / 2, kColumns / 2}};
}

void run(std::span<char* const> arguments) {
  if (arguments.size() != 7) throw std::runtime_error("it takes seven arguments");
  weft_frame_options options = weft::frame_options();
  options.format = std::stoi(arguments[0]);
  options.fit = std::stoi(arguments[1]);
  options.fill = 114;
  const int64_t side = std::stoi(arguments[2]);
  weft_context_options context_options = weft::context_options();
  context_options.threads = std::stoi(arguments[3]);
  const weft::Context context = weft::Context::create(context_options);

  std::ifstream file(arguments[5], std::ios::binary);
  std::vector<char> frame{std::istreambuf_iterator(file), {}};
  weft::Scope scope(context);
  std::vector<weft::Tensor> planes;
  std::vector<weft::Tensor> inputs;
  char* next = frame.data();
  for (const weft::Shape& shape : plane_shapes(options.format, std::ssize(frame))) {
    const int64_t bytes = shape[0] * shape[1] * (shape.size() > 2 ? shape[2] : 1);
    planes.push_back(weft::Tensor::wrap(context, WEFT_U8, shape, next, static_cast<size_t>(bytes)));
    inputs.push_back(scope.input("plane " + std::to_string(inputs.size()), WEFT_U8, shape));
    next += bytes;
  }
  const std::vector<weft_tensor*> symbols(inputs.begin(), inputs.end());
  weft::Session session(weft::Model::compile(
      scope,
      {scope.call(weft_frame_to_input, symbols.data(), symbols.size(), side, side, &options)}));

  std::vector<float> result(static_cast<size_t>(3 * side * side));
  const size_t result_bytes = result.size() * sizeof(float);
  const weft::Tensor output =
      weft::Tensor::wrap(context, WEFT_F32, {1, 3, side, side}, result.data(), result_bytes);
  const std::vector<weft_tensor*> sources(planes.begin(), planes.end());
  const std::vector<weft_tensor*> targets = {output};
  std::vector<double> times;
  for (double spent_ms = 0; spent_ms < 1000 * std::stod(arguments[4]); spent_ms += times.back()) {
    times.push_back(weft_bench::time_ms([&] { session.run_into(sources, targets); }));
  }
  std::ofstream(arguments[6], std::ios::binary)
      .write(reinterpret_cast<const char*>(result.data()),
             static_cast<std::streamsize>(result_bytes));
  std::printf("{\"median_ms\": %.4f}\n", weft_bench::median(times));
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("camera", [&] { run({argv + 1, argv + argc}); });
}
