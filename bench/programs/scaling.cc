// How an image classifier scales: with a second caller, and with 10 times the batch or the pixels.
//
// A ratio is taken within each round, between turns of about the same length, and the median round
// is reported. A machine whose speed drifts then slows both sides alike.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <future>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"

namespace {

constexpr int64_t kSide = 224;
constexpr int64_t kGrowth = 10;
constexpr int64_t kGrownSide = 708;  // 9.99 times the pixels
constexpr double kMebibyte = 1 << 20;

// A model with one input, whose every result must be that of its first run.
class Caller {
 public:
  Caller(const std::string& path, int threads, int64_t batch = 1, int64_t side = kSide) {
    weft_context_options options = weft::context_options();
    options.threads = threads;
    context_ = weft::Context::create(options);
    model_ = weft::Model::load(context_, path);
    draw_input(batch, side, 1);
  }

  // A caller of the same model, with another image.
  Caller companion() const {
    Caller other = *this;
    other.draw_input(1, kSide, 2);
    return other;
  }

  double seconds_for(int64_t runs) const {
    const auto run_all = [&] {
      for (int64_t run = 0; run < runs; ++run) {
        if (model_.run(inputs_).at(0).hash() != expected_hash_) {
          throw std::runtime_error("a result differs from that of the first run");
        }
      }
    };
    return weft_bench::time_ms(run_all) / 1000;
  }

  double runs_per_second(double seconds) const {
    double runs = 1;
    double elapsed = seconds_for(1);
    for (; elapsed < seconds; ++runs) elapsed += seconds_for(1);
    return runs / elapsed;
  }

  double peak_mib() const { return static_cast<double>(context_.info().peak_bytes) / kMebibyte; }

  double arena_mib() const {
    weft::Session session(model_);
    session.prepare(inputs_);
    return static_cast<double>(session.info().arena_bytes) / kMebibyte;
  }

 private:
  void draw_input(int64_t batch, int64_t side, unsigned seed) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    std::vector<float> pixels(static_cast<size_t>(batch * 3 * side * side));
    std::ranges::generate(pixels, [&] { return normal(random); });
    inputs_ = {weft::Tensor::create(context_, WEFT_F32, {batch, 3, side, side}, pixels.data(),
                                    pixels.size() * sizeof(float))};
    expected_hash_ = model_.run(inputs_).at(0).hash();
  }

  weft::Context context_;
  weft::Model model_;
  std::vector<weft::Tensor> inputs_;
  uint64_t expected_hash_ = 0;
};

double joint_runs_per_second(const Caller& first, const Caller& second, double seconds) {
  auto second_rate =
      std::async(std::launch::async, [&] { return second.runs_per_second(seconds); });
  const double first_rate = first.runs_per_second(seconds);
  return first_rate + second_rate.get();
}

// Two callers with a model each show what the machine allows when nothing is shared.
void compare_callers(const std::filesystem::path& path, int rounds, double seconds) {
  const Caller first(path, 1);
  const Caller second = first.companion();
  const Caller stranger(path, 1);
  joint_runs_per_second(first, second, seconds / 5);
  std::vector<double> alone;
  std::vector<double> sharing;
  std::vector<double> apart;
  for (int round = 0; round < rounds; ++round) {
    const double shared_rate = joint_runs_per_second(first, second, seconds);
    alone.push_back(first.runs_per_second(seconds));
    sharing.push_back(shared_rate / alone.back());
    apart.push_back(joint_runs_per_second(first, stranger, seconds) / alone.back());
  }
  std::printf("%-16s one caller %.1f runs/s; two on one model %.2f x, on a model each %.2f x\n",
              path.stem().c_str(), weft_bench::median(alone), weft_bench::median(sharing),
              weft_bench::median(apart));
}

void compare_sizes(const std::filesystem::path& path, int rounds, int threads) {
  const Caller base(path, threads);
  const Caller batch(path, threads, kGrowth);
  const Caller pixels(path, threads, 1, kGrownSide);
  std::vector<double> base_ms;
  std::vector<double> batch_ratios;
  std::vector<double> pixel_ratios;
  for (int round = 0; round < rounds; ++round) {
    const double batch_seconds = batch.seconds_for(1);
    base.seconds_for(1);  // brings its weights back into the cache
    const double base_seconds = base.seconds_for(kGrowth) / kGrowth;
    base_ms.push_back(base_seconds * 1000);
    batch_ratios.push_back(batch_seconds / base_seconds);
    pixel_ratios.push_back(pixels.seconds_for(1) / base_seconds);
  }
  // The peak is read first, since asking for the arena makes a second one.
  const double base_peak = base.peak_mib();
  const double base_arena = base.arena_mib();
  const std::string label = path.stem().string() + ", " + std::to_string(threads);
  std::printf("%-16s %-12s time %6.2f ms  arena %5.1f MiB  with weights %5.1f MiB\n", label.c_str(),
              "one image", weft_bench::median(base_ms), base_arena, base_peak);
  const auto print = [&](const char* name, const Caller& grown, const std::vector<double>& ratios) {
    const double peak = grown.peak_mib();
    std::printf("%-16s %-12s time %6.2f x   arena %5.2f x    with weights %5.2f x\n", "", name,
                weft_bench::median(ratios), grown.arena_mib() / base_arena, peak / base_peak);
  };
  print("10 x batch", batch, batch_ratios);
  print("10 x pixels", pixels, pixel_ratios);
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("scaling", [&] {
    const std::string mode = argc == 5 && std::stoi(argv[3]) > 0 ? argv[1] : "";
    if (mode == "callers") return compare_callers(argv[2], std::stoi(argv[3]), std::stod(argv[4]));
    if (mode == "growth") return compare_sizes(argv[2], std::stoi(argv[3]), std::stoi(argv[4]));
    throw std::runtime_error(
        "usage: scaling callers MODEL ROUNDS SECONDS | growth MODEL ROUNDS THREADS");
  });
}
