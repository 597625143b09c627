#include "profile.h"

#include <algorithm>
#include <map>

#include "median.h"
#include "text.h"

namespace weft::cli {
namespace {

constexpr double kMsPerNs = 1e-6;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }
double billions_per_second(double amount, double ms) { return ratio(amount, ms * 1e6); }
std::string text_or_empty(const char* text) { return text ? text : ""; }

struct Cost {
  double ms = 0;
  double flops = 0;
  double bytes = 0;
  size_t steps = 0;
};

constexpr const char* kCostHeadings = "       ms   share  GFLOP/s     GB/s";

std::string cost_columns(const Cost& cost, double total_ms) {
  return format("%9.3f %6.1f%% %8.1f %8.1f", cost.ms, 100 * ratio(cost.ms, total_ms),
                billions_per_second(cost.flops, cost.ms), billions_per_second(cost.bytes, cost.ms));
}

}  // namespace

bool Profile::has_steps_of(const std::vector<weft_step_info>& infos) const {
  const auto is_same = [](const Step& step, const weft_step_info& info) {
    return step.kernel == text_or_empty(info.kernel);
  };
  return std::equal(steps_.begin(), steps_.end(), infos.begin(), infos.end(), is_same);
}

void Profile::record(const Session& session, double start_ms) {
  std::vector<weft_step_info> infos(session.info().step_count);
  for (size_t i = 0; i < infos.size(); ++i) {
    infos[i] = session.step_info(i);
  }
  // Control flow on random values may take another path each time. Only like runs are compared.
  if (!has_steps_of(infos)) {
    steps_.clear();
    for (const weft_step_info& info : infos) {
      steps_.push_back({text_or_empty(info.kernel), text_or_empty(info.label),
                        text_or_empty(info.device), text_or_empty(info.description), info.flops,
                        info.bytes});
    }
  }
  for (size_t i = 0; i < infos.size(); ++i) {
    steps_[i].starts_ms.push_back(start_ms + static_cast<double>(infos[i].start_ns) * kMsPerNs);
    steps_[i].durations_ms.push_back(static_cast<double>(infos[i].duration_ns) * kMsPerNs);
  }
}

double Profile::total_ms() const {
  double total = 0;
  for (const Step& step : steps_) total += median(step.durations_ms);
  return total;
}

std::string Profile::table() const {
  const double total = total_ms();
  int kernel_columns = 6;
  for (const Step& step : steps_)
    kernel_columns = std::max<int>(kernel_columns, step.kernel.size());
  kernel_columns = std::min(kernel_columns, 40);
  std::string text =
      format(" step%s  %-8s  %-*s  node\n", kCostHeadings, "device", kernel_columns, "kernel");
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const Cost cost{median(step.durations_ms), step.flops, static_cast<double>(step.bytes)};
    text += printable(format("%5zu%s  %-8s  %-*s  %s  %s", i, cost_columns(cost, total).c_str(),
                             step.device.c_str(), kernel_columns, step.kernel.c_str(),
                             step.label.c_str(), step.description.c_str()));
    text += '\n';
  }
  return text + '\n' + totals_table();
}

std::string Profile::totals_table() const {
  std::map<std::string, Cost> by_kernel;
  Cost all;
  for (const Step& step : steps_) {
    for (Cost* cost : {&by_kernel[step.kernel], &all}) {
      cost->ms += median(step.durations_ms);
      cost->flops += step.flops;
      cost->bytes += static_cast<double>(step.bytes);
      ++cost->steps;
    }
  }
  std::vector<std::pair<std::string, Cost>> rows(by_kernel.begin(), by_kernel.end());
  std::sort(rows.begin(), rows.end(),
            [](const auto& a, const auto& b) { return a.second.ms > b.second.ms; });
  rows.emplace_back("all", all);
  std::string text = format("steps%s  kernel\n", kCostHeadings);
  for (const auto& [kernel, cost] : rows) {
    text += format("%5zu%s  %s\n", cost.steps, cost_columns(cost, all.ms).c_str(),
                   printable(kernel).c_str());
  }
  return text;
}

Json Profile::json() const {
  const double total = total_ms();
  std::vector<Json> rows;
  for (const Step& step : steps_) {
    const double ms = median(step.durations_ms);
    rows.push_back(Json::object({
        {"kernel", step.kernel},
        {"node", step.label},
        {"device", step.device},
        {"types", step.description},
        {"ms", ms},
        {"share", ratio(ms, total)},
        {"gflops", billions_per_second(step.flops, ms)},
        {"flops", step.flops},
        {"bytes", step.bytes},
    }));
  }
  return rows;
}

Json Profile::trace() const {
  std::vector<Json> events;
  const size_t runs = steps_.empty() ? 0 : steps_[0].starts_ms.size();
  for (size_t run = 0; run < runs; ++run) {
    double end_ms = 0;
    for (const Step& step : steps_) {
      // A loop's step has the sum of its times, and viewers drop events that partly overlap.
      const double start_ms = std::max(step.starts_ms[run], end_ms);
      end_ms = start_ms + step.durations_ms[run];
      const Json details = Json::object({
          {"run", run},
          {"node", step.label},
          {"types", step.description},
          {"gflops", billions_per_second(step.flops, step.durations_ms[run])},
      });
      events.push_back(Json::object({
          {"name", step.kernel},
          {"cat", step.device},
          {"ph", "X"},
          {"ts", start_ms * 1000},
          {"dur", step.durations_ms[run] * 1000},
          {"pid", 1},
          {"tid", 1},
          {"args", details},
      }));
    }
  }
  return Json::object({{"traceEvents", events}, {"displayTimeUnit", "ms"}});
}

}  // namespace weft::cli
