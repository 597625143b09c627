// The time of each kernel over several runs, as a table, as JSON, and as a trace.
#pragma once

#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "json.h"

namespace weft::cli {

class Profile {
 public:
  // Takes the steps of the session's last run, which began `start_ms` after the first one.
  void record(const Session& session, double start_ms);

  std::string table() const;
  Json json() const;
  // Chrome's trace event format, which Perfetto opens.
  Json trace() const;

 private:
  struct Step {
    std::string kernel;
    std::string label;
    std::string device;
    std::string description;
    double flops;
    uint64_t bytes;
    std::vector<double> starts_ms;  // one per run
    std::vector<double> durations_ms;
  };

  bool has_steps_of(const std::vector<weft_step_info>& infos) const;
  double total_ms() const;
  std::string totals_table() const;

  std::vector<Step> steps_;
};

}  // namespace weft::cli
