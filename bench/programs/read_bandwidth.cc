// How fast some threads can read memory that no cache holds. It prints bytes a second.
//
//   read_bandwidth THREADS
//
// One word of each cache line is enough to fetch the line, so the result does not depend on the
// vector width. It is the best of several counts of streams, which prefetchers favour differently.
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "measure.h"

namespace {

constexpr size_t kBytes = size_t{1} << 30;
constexpr size_t kWordsPerLine = 8;

template <size_t kStreams>
uint64_t sum_lines(std::span<const uint64_t> words) {
  // An odd count of lines keeps the streams out of one another's cache sets.
  const size_t stream_words = ((words.size() / kWordsPerLine / kStreams - 1) | 1) * kWordsPerLine;
  uint64_t sum = 0;
  for (size_t i = 0; i < stream_words; i += kWordsPerLine) {
    for (size_t stream = 0; stream < kStreams; ++stream) sum += words[stream * stream_words + i];
  }
  return sum;
}

double best_rate(std::span<const uint64_t> words, size_t threads) {
  const size_t share = words.size() / threads;
  std::atomic<uint64_t> total = 0;  // so that the sums are needed
  double best = 0;
  for (const auto sum : {sum_lines<1>, sum_lines<2>, sum_lines<4>, sum_lines<8>}) {
    for (int round = 0; round < 3; ++round) {
      const double ms = weft_bench::time_ms([&] {
        std::vector<std::jthread> readers(threads);
        for (size_t i = 0; i < threads; ++i) {
          readers[i] = std::jthread([&, i] { total += sum(words.subspan(i * share, share)); });
        }
      });
      best = std::max(best, 1000 * static_cast<double>(words.size_bytes()) / ms);
    }
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("read_bandwidth", [&] {
    if (argc != 2 || std::stoi(argv[1]) < 1)
      throw std::runtime_error("usage: read_bandwidth THREADS");
    void* memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::runtime_error("cannot map 1 GiB");
    madvise(memory, kBytes, MADV_HUGEPAGE);
    const std::span words(static_cast<uint64_t*>(memory), kBytes / sizeof(uint64_t));
    std::ranges::fill(words, 1);
    std::printf("%.0f\n", best_rate(words, std::stoul(argv[1])));
  });
}
