// Runs a model at shapes that it has not seen.
//
//   shapes time MODEL THREADS WARM_RUNS FOLDER...
//     For each FOLDER/input_K.npy, as JSON: the first run, the median of the warm ones, and the
//     elements of the first output.
//   shapes memory MODEL THREADS
//     Memory over 1,000 shapes, of a text encoder whose inputs are all i64 [batch, length].
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "../../tools/cli/npy.h"
#include "measure.h"
#include "resident_memory.h"

namespace {

std::vector<weft::Tensor> read_inputs(const weft::Context& context, const std::string& folder) {
  std::vector<weft::Tensor> inputs;
  while (const std::ifstream file{folder + "/input_" + std::to_string(inputs.size()) + ".npy"}) {
    std::ostringstream bytes;
    bytes << file.rdbuf();
    inputs.push_back(weft::cli::to_tensor(context, weft::cli::parse_npy(bytes.str())));
  }
  return inputs;
}

void time_new_shapes(const weft::Context& context, const std::string& path, size_t warm_runs,
                     std::span<char* const> folders) {
  weft::Session session;
  const double load_ms =
      weft_bench::time_ms([&] { session = weft::Session(weft::Model::load(context, path)); });
  std::printf(R"({"version": "%s", "load_ms": %.4f, "runs": [)", weft_version(), load_ms);
  const char* separator = "";
  for (const char* folder : folders) {
    const std::vector<weft::Tensor> inputs = read_inputs(context, folder);
    long long elements = 0;
    const auto run_ms = [&] {
      return weft_bench::time_ms([&] { elements = session.run(inputs)[0].element_count(); });
    };
    const double first_ms = run_ms();
    std::vector<double> warm_ms(warm_runs);
    std::ranges::generate(warm_ms, run_ms);
    std::printf(R"(%s{"first_ms": %.4f, "warm_ms": %.4f, "elements": %lld})", separator, first_ms,
                weft_bench::median(warm_ms), elements);
    separator = ", ";
  }
  std::printf("]}\n");
}

void watch_memory(const weft::Context& context, const std::string& path) {
  const weft::Model model = weft::Model::load(context, path);
  weft::Session session(model);
  constexpr int64_t kMaxTokens = 190;
  constexpr size_t kShapes = 1000;
  std::vector<std::pair<int64_t, int64_t>> shapes;
  for (int64_t batch = 1; batch <= kMaxTokens; ++batch) {
    for (int64_t length = 1; batch * length <= kMaxTokens; ++length) {
      shapes.emplace_back(batch, length);
    }
  }
  std::ranges::shuffle(shapes, std::mt19937(1));
  std::printf("%9s %12s %12s\n", "shapes", "held MiB", "resident MiB");
  for (size_t done = 1; done <= kShapes; ++done) {
    const auto [batch, length] = shapes.at(done - 1);
    const std::vector<int64_t> ones(static_cast<size_t>(batch * length), 1);
    const weft::Tensor input = weft::Tensor::create(context, WEFT_I64, {batch, length}, ones.data(),
                                                    ones.size() * sizeof ones[0]);
    session.run(std::vector(model.input_count(), input));
    if (done != 1 && done != 20 && done % 200 != 0) continue;
    std::printf("%9zu %12.1f %12.1f\n", done,
                static_cast<double>(context.info().bytes_in_use) / (1 << 20),
                weft_bench::resident_mib());
  }
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("shapes", [&] {
    const bool is_memory = argc == 4 && std::string(argv[1]) == "memory";
    if (argc < 6 && !is_memory) {
      throw std::runtime_error("usage: shapes time|memory MODEL THREADS ...");
    }
    weft_context_options options = weft::context_options();
    options.threads = std::stoi(argv[3]);
    const weft::Context context = weft::Context::create(options);
    if (is_memory) return watch_memory(context, argv[2]);
    time_new_shapes(context, argv[2], std::max(std::stoul(argv[4]), 1UL), {argv + 5, argv + argc});
  });
}
