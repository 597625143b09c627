#include "progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace weft::cli {
namespace {

constexpr double kFirstDrawMs = 300;
constexpr double kRedrawMs = 100;
constexpr size_t kBarColumns = 30;

bool stderr_is_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace

ProgressBar::ProgressBar(const char* title)
    : title_(title), on_terminal_(stderr_is_terminal()), next_draw_ms_(kFirstDrawMs) {}

void ProgressBar::update(double fraction_done) {
  if (!on_terminal_ || stopwatch_.elapsed_ms() < next_draw_ms_) return;
  fraction_done = std::clamp(fraction_done, 0.0, 1.0);
  std::string bar(static_cast<size_t>(fraction_done * kBarColumns), '#');
  bar.resize(kBarColumns, '.');
  std::fprintf(stderr, "\r%s [%s] %3.0f%%", title_, bar.c_str(), fraction_done * 100);
  drawn_ = true;
  next_draw_ms_ = stopwatch_.elapsed_ms() + kRedrawMs;
}

void ProgressBar::erase() {
  if (!drawn_) return;
  std::fputs("\r\033[K", stderr);
  drawn_ = false;
  next_draw_ms_ = 0;
}

}  // namespace weft::cli
