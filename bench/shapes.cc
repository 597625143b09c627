// Runs a text encoder, whose inputs are all i64 [batch, length], at shapes that it has not seen.
#include <algorithm>
#include <cstdio>
#include <random>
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

// Each row is the median over a few neighbouring lengths, since a length is new only once.
void time_new_lengths(Encoder& encoder, int threads) {
  constexpr int64_t kNeighbours = 5;
  std::printf("%d thread(s); the first run of all takes %.0f ms\n", threads, encoder.run_ms(1, 24));
  std::printf("%9s %12s %9s %10s %7s\n", "lengths", "first ms", "warm ms", "warm runs", "worst");
  for (const int64_t shortest : {4, 16, 64, 128, 256}) {
    std::vector<double> firsts;
    std::vector<double> warms;
    std::vector<double> ratios;
    for (int64_t length = shortest; length < shortest + kNeighbours; ++length) {
      firsts.push_back(encoder.run_ms(1, length));
      warms.push_back(weft_bench::median(
          {encoder.run_ms(1, length), encoder.run_ms(1, length), encoder.run_ms(1, length)}));
      ratios.push_back(firsts.back() / warms.back());
    }
    const std::string range =
        std::to_string(shortest) + "-" + std::to_string(shortest + kNeighbours - 1);
    std::printf("%9s %12.2f %9.2f %10.2f %7.2f\n", range.c_str(), weft_bench::median(firsts),
                weft_bench::median(warms), weft_bench::median(ratios), std::ranges::max(ratios));
  }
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
    if (argc != 4) throw std::runtime_error("usage: shapes lengths|memory MODEL THREADS");
    weft_context_options options = weft::context_options();
    options.threads = std::stoi(argv[3]);
    const weft::Context context = weft::Context::create(options);
    Encoder encoder(context, argv[2]);
    if (std::string(argv[1]) == "memory") return watch_memory(encoder, context);
    time_new_lengths(encoder, options.threads);
  });
}
