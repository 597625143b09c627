// A stopwatch, and a progress bar on standard error.
#pragma once

#include <chrono>

namespace weft::cli {

class Stopwatch {
 public:
  double elapsed_ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Shows only on a terminal, and only once the work has taken a moment.
class ProgressBar {
 public:
  explicit ProgressBar(const char* title);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void update(double fraction_done);
  // Call before printing a line; the next update draws the bar again.
  void erase();

 private:
  const char* title_;
  bool on_terminal_;
  bool drawn_ = false;
  double next_draw_ms_;
  Stopwatch stopwatch_;
};

}  // namespace weft::cli
