// Runs a text encoder, whose inputs are all i64 [batch, length], at shapes that it has not seen.
//
//   shapes lengths MODEL THREADS LENGTH...   the first and the warm run at each length, as JSON
//   shapes memory MODEL THREADS              memory over 1,000 shapes
#include <algorithm>
#include <cstdio>
#include <random>
#include <span>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"
#include "resident_memory.h"

namespace {

class Encoder {
 public:
  Encoder(const weft::Context& context, const std::string& path)
      : context_(context), model_(weft::Model::load(context, path)), session_(model_) {}

  double run_ms(int64_t batch, int64_t length) {
    const std::vector<int64_t> ones(static_cast<size_t>(batch * length), 1);
    const std::vector<weft::Tensor> inputs(
        model_.input_count(), weft::Tensor::create(context_, WEFT_I64, {batch, length}, ones.data(),
                                                   ones.size() * sizeof ones[0]));
    return weft_bench::time_ms([&] { session_.run(inputs); });
  }

 private:
  weft::Context context_;
  weft::Model model_;
  weft::Session session_;
};

void time_new_lengths(Encoder& encoder, std::span<char* const> lengths) {
  constexpr size_t kWarmRuns = 5;
  std::printf(R"({"version": "%s", "runs": {)", weft_version());
  const char* separator = "";
  for (const char* text : lengths) {
    const auto run_ms = [&] { return encoder.run_ms(1, std::stoll(text)); };
    const double first_ms = run_ms();
    std::vector<double> warm_ms(kWarmRuns);
    std::ranges::generate(warm_ms, run_ms);
    std::printf(R"(%s"%s": {"first_ms": %.4f, "warm_ms": %.4f})", separator, text, first_ms,
                weft_bench::median(warm_ms));
    separator = ", ";
  }
  std::printf("}}\n");
}

void watch_memory(Encoder& encoder, const weft::Context& context) {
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
    encoder.run_ms(shapes.at(done - 1).first, shapes.at(done - 1).second);
    if (done != 1 && done != 20 && done % 200 != 0) continue;
    std::printf("%9zu %12.1f %12.1f\n", done,
                static_cast<double>(context.info().bytes_in_use) / (1 << 20),
                weft_bench::resident_mib());
  }
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("shapes", [&] {
    if (argc < 4) throw std::runtime_error("usage: shapes lengths|memory MODEL THREADS ...");
    weft_context_options options = weft::context_options();
    options.threads = std::stoi(argv[3]);
    const weft::Context context = weft::Context::create(options);
    Encoder encoder(context, argv[2]);
    if (std::string(argv[1]) == "memory") return watch_memory(encoder, context);
    time_new_lengths(encoder, {argv + 4, argv + argc});
  });
}
