// Runs the workload of soak_workload.h for a given time, and reports memory after each tenth of it.
#include <chrono>
#include <cstdio>
#include <string>

#include "measure.h"
#include "resident_memory.h"
#include "soak_workload.h"

namespace {

void soak_for(double seconds, int threads, const char* device) {
  constexpr int kShapes = 200;
  constexpr int kReports = 10;
  constexpr int64_t kAttemptsBetweenLooks = 2000;
  weft_context_options options = weft::context_options();
  options.threads = threads;
  options.device = device;
  weft_bench::Soak soak(options, kShapes);

  const auto start = std::chrono::steady_clock::now();
  const auto elapsed_seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::printf("%8s %12s %12s %12s %9s %13s\n", "seconds", "right runs", "cancelled", "compiled",
              "held MiB", "resident MiB");
  for (int report = 1; report <= kReports; ++report) {
    while (elapsed_seconds() < seconds * report / kReports) soak.run(kAttemptsBetweenLooks);
    const weft_bench::Soak::Counts counts = soak.counts();
    std::printf("%8.0f %12lld %12lld %12lld %9.1f %13.1f\n", elapsed_seconds(),
                static_cast<long long>(counts.runs), static_cast<long long>(counts.cancellations),
                static_cast<long long>(counts.compilations),
                static_cast<double>(soak.context().info().bytes_in_use) / (1 << 20),
                weft_bench::resident_mib());
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    std::fputs("usage: soak SECONDS THREADS [DEVICE]\n", stderr);
    return 2;
  }
  return weft_bench::exit_status(
      "soak", [&] { soak_for(std::stod(argv[1]), std::stoi(argv[2]), argv[3]); });
}
