// Times ops that only move data, and broadcast binary ops, beside memcpy.
//
//   movement [--json] [--threads N] [TEXT]...
//
// With TEXT it times only the rows whose name contains one. Each op is an eager call of the public
// API, so its time includes planning and allocating the result. That result is checked first. Then
// bursts of the op alternate with bursts of a memcpy that reads and writes as many bytes in all,
// and a row gives each side's median. memcpy always has one thread, and so has weft by default.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "measure.h"
#include "movement_cases.h"

namespace movement {
namespace {

struct Options {
  bool json = false;
  int threads = 1;
  std::vector<std::string> filters;
};

Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--json") {
      options.json = true;
    } else if (argument == "--threads" && i + 1 < argc) {
      options.threads = std::stoi(argv[++i]);
    } else if (argument.starts_with("--")) {
      throw std::runtime_error("usage: movement [--json] [--threads N] [TEXT]...");
    } else {
      options.filters.push_back(argument);
    }
  }
  return options;
}

// The first calls of a burst only bring the data into the caches.
void time_burst(const std::function<void()>& call, int calls, std::vector<double>& times_us) {
  constexpr int kWarmUpCalls = 2;
  for (int i = -kWarmUpCalls; i < calls; ++i) {
    const double ms = weft_bench::time_ms(call);
    if (i >= 0) times_us.push_back(ms * 1000);
  }
}

struct Timing {
  double weft_us;
  double memcpy_us;
};

Timing time_beside_memcpy(const weft::Context& context, const Workload& work, int64_t bytes_moved) {
  // The same allocator gives memcpy the same kind of pages.
  const auto block = [&] { return weft::Tensor::create(context, WEFT_U8, {bytes_moved / 2}); };
  const weft::Mapping from(block(), WEFT_ACCESS_READ_WRITE);
  const weft::Mapping to(block(), WEFT_ACCESS_READ_WRITE);
  std::memset(from.data(), 1, bytes_moved / 2);
  const auto calls = static_cast<int>(std::clamp<int64_t>((32 << 20) / bytes_moved, 2, 50));
  std::vector<double> weft_us;
  std::vector<double> memcpy_us;
  for (int round = 0; round < 9; ++round) {
    time_burst([&] { work.run(); }, calls, weft_us);
    time_burst([&] { std::memcpy(to.data(), from.data(), bytes_moved / 2); }, calls, memcpy_us);
  }
  return {weft_bench::median(weft_us), weft_bench::median(memcpy_us)};
}

// Returns the bytes of the results.
int64_t check_results(const std::string& name, const Workload& work) {
  const std::vector<weft::Tensor> results = work.run();
  int64_t bytes = 0;
  for (size_t sample = 0; sample < results.size(); ++sample) {
    const weft::Tensor& result = results[sample];
    const bool is_f32 = result.dtype() == WEFT_F32;
    const auto floats = is_f32 ? result.to_vector<float>() : std::vector<float>();
    const auto integers = is_f32 ? std::vector<uint8_t>() : result.to_vector<uint8_t>();
    const weft::Shape shape = result.shape();
    Place extents = {1, 1, 1, 1};
    std::ranges::copy(shape, extents.end() - std::ssize(shape));
    Place at = {};
    for (int64_t i = 0, count = result.element_count(); i < count; ++i) {
      const int want = work.expected(sample, at);
      if (is_f32 ? floats[i] != static_cast<float>(want) : integers[i] != want % 256) {
        throw std::runtime_error(name + ": element " + std::to_string(i) + " is wrong");
      }
      for (int axis = 3; axis >= 0 && ++at[axis] == extents[axis]; --axis) at[axis] = 0;
    }
    bytes += static_cast<int64_t>(result.byte_size());
  }
  return bytes;
}

void run(const Options& options) {
  weft_context_options context_options = weft::context_options();
  context_options.threads = options.threads;
  const weft::Context context = weft::Context::create(context_options);
  std::vector<Case> cases = all_cases();
  std::erase_if(
      cases, [&](const Case& row) { return !weft_bench::is_selected(row.name, options.filters); });
  if (cases.empty()) throw std::runtime_error("no row's name contains the given text");

  if (!options.json) {
    std::printf("%-44s %10s %10s %8s %7s\n", "", "weft, us", "memcpy, us", "GB/s", "share");
  }
  for (const Case& row : cases) {
    const Workload work = row.prepare(context);
    const int64_t bytes = work.input_bytes + check_results(row.name, work);
    const auto [weft_us, memcpy_us] = time_beside_memcpy(context, work, bytes);
    if (options.json) {
      std::printf(R"(%s{"name": "%s", "bytes": %lld, "weft_us": %.3f, "memcpy_us": %.3f}%s)",
                  &row == &cases.front() ? "[" : " ", row.name.c_str(),
                  static_cast<long long>(bytes), weft_us, memcpy_us,
                  &row == &cases.back() ? "]\n" : ",\n");
    } else {
      std::printf("%-44s %10.1f %10.1f %8.1f %6.0f%%\n", row.name.c_str(), weft_us, memcpy_us,
                  static_cast<double>(bytes) / weft_us / 1e3, 100 * memcpy_us / weft_us);
    }
  }
}

}  // namespace
}  // namespace movement

int main(int argc, char** argv) {
  return weft_bench::exit_status("movement",
                                 [&] { movement::run(movement::parse_options(argc, argv)); });
}
