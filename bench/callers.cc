// The throughput of two threads that call one image classifier, against that of one thread. Two
// threads with a model each show what the machine allows when nothing is shared.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <future>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>
#include <weft/weft.hpp>

namespace {

struct Caller {
  weft::Model model;
  std::vector<weft::Tensor> inputs;
  uint64_t expected_hash = 0;
};

Caller make_caller(const weft::Context& context, const weft::Model& model, unsigned seed) {
  constexpr int64_t kSide = 224;
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<float> pixels(size_t{3} * kSide * kSide);
  std::ranges::generate(pixels, [&] { return normal(random); });
  const std::vector<weft::Tensor> inputs = {weft::Tensor::create(
      context, WEFT_F32, {1, 3, kSide, kSide}, pixels.data(), pixels.size() * sizeof(float))};
  return {model, inputs, model.run(inputs).at(0).hash()};
}

double call_for(const Caller* caller, double seconds) {
  const auto start = std::chrono::steady_clock::now();
  for (int runs = 1;; ++runs) {
    if (caller->model.run(caller->inputs).at(0).hash() != caller->expected_hash) {
      throw std::runtime_error("a result differs from that of the first run");
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed.count() >= seconds) return runs / elapsed.count();
  }
}

double runs_per_second(const std::vector<const Caller*>& callers, double seconds) {
  std::vector<std::future<double>> rates;
  rates.reserve(callers.size());
  for (const Caller* caller : callers) {
    rates.push_back(std::async(std::launch::async, call_for, caller, seconds));
  }
  double total = 0;
  for (auto& rate : rates) total += rate.get();
  return total;
}

double median_rate(std::vector<double> rates) {
  std::ranges::sort(rates);
  return (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2;
}

void compare_callers(const std::filesystem::path& path, int rounds, double seconds) {
  weft_context_options options = weft::context_options();
  options.threads = 1;
  const weft::Context context = weft::Context::create(options);
  const weft::Context other_context = weft::Context::create(options);
  const Caller first = make_caller(context, weft::Model::load(context, path), 1);
  const Caller second = make_caller(context, first.model, 2);
  const Caller loner = make_caller(other_context, weft::Model::load(other_context, path), 2);

  runs_per_second({&first, &second}, seconds / 5);
  std::vector<double> alone;
  std::vector<double> sharing;
  std::vector<double> apart;
  for (int round = 0; round < rounds; ++round) {
    alone.push_back(runs_per_second({&first}, seconds));
    sharing.push_back(runs_per_second({&first, &second}, seconds));
    apart.push_back(runs_per_second({&first, &loner}, seconds));
  }
  const double one = median_rate(alone);
  std::printf("%-18s %10.1f %14.2f x %17.2f x\n", path.stem().c_str(), one,
              median_rate(sharing) / one, median_rate(apart) / one);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4 || std::stoi(argv[1]) < 1) {
    std::fputs("usage: callers ROUNDS SECONDS MODEL...\n", stderr);
    return 2;
  }
  std::printf("%-18s %10s %16s %19s\n", "callers", "one, per s", "two, one model",
              "two, a model each");
  for (int index = 3; index < argc; ++index) {
    compare_callers(argv[index], std::stoi(argv[1]), std::stod(argv[2]));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "callers: %s\n", error.what());
  return 1;
}
