// weft bench: times loading a model, its first run, and warm runs.
#include <algorithm>
#include <cstdio>
#include <fstream>

#include "files.h"
#include "inputs.h"
#include "median.h"
#include "profile.h"
#include "progress.h"
#include "runtime.h"
#include "value_info.h"

namespace weft::cli {
namespace {

// Without --runs, runs go on for this long, within these counts.
constexpr double kDefaultMs = 1000;
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;
constexpr size_t kMostProfiledRuns = 25;

// A size in the kernel's account of this process, such as "VmRSS:". 0 on a system without one.
int64_t process_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

// Repeats a run as a careful caller would: into the same outputs, where their shapes are fixed.
class Runner {
 public:
  Runner(const Context& context, Session& session, const std::vector<Tensor>& inputs,
         std::vector<Tensor> first_outputs)
      : session_(session), inputs_(inputs), outputs_(std::move(first_outputs)) {
    allocates_ = session.info().allocates != 0;
    if (allocates_) return;
    for (auto& output : outputs_) output = to_tensor(context, to_array(output));
    input_list_.assign(inputs_.begin(), inputs_.end());
    output_list_.assign(outputs_.begin(), outputs_.end());
  }

  double run_ms() {
    const Stopwatch stopwatch;
    if (allocates_) {
      outputs_ = session_.run(inputs_);
    } else {
      check(weft_session_run_into(session_, input_list_.data(), input_list_.size(),
                                  output_list_.data(), output_list_.size()));
    }
    return stopwatch.elapsed_ms();
  }

 private:
  Session& session_;
  const std::vector<Tensor>& inputs_;
  std::vector<Tensor> outputs_;
  bool allocates_;
  std::vector<weft_tensor*> input_list_;
  std::vector<weft_tensor*> output_list_;
};

struct Measurement {
  std::vector<std::pair<std::string, std::string>> inputs;  // name and type
  double load_ms = 0;
  double first_run_ms = 0;
  int64_t added_rss_bytes = 0;
  std::vector<double> runs_ms;  // sorted
  weft_context_info context{};
  weft_session_info session{};
  Profile profile;
};

class BenchCommand : public Command {
 public:
  const char* name() const override { return "bench"; }

  void declare(Options& options) override {
    options.describe("Time a model",
                     "An input without a file gets made-up values: floats in [0, 1), or ones.\n\n"
                     "Examples:\n"
                     "  weft bench resnet18.onnx --threads 1 --profile\n"
                     "  weft bench detector.onnx --shape 1x3x480x640 --runs 200 --json");
    options.argument("MODEL", model_path_, "An .onnx file");
    inputs_.declare_files(options);
    inputs_.declare_shapes(options);
    options.count("--runs", "N", 1, runs_, "Timed runs (default: a second's worth, at least 5)");
    options.count("--warmup", "N", 0, warmup_, "Untimed runs after the first (default: 3)");
    options.flag("--json", json_, "Print one JSON object");
    options.flag("--profile", profile_, "List each kernel with its time, share and GFLOP/s");
    options.text("--trace", "FILE", trace_path_, "Write a trace that Perfetto or Chrome opens");
    inputs_.image.declare(options);
    runtime_.declare(options);
  }

  void run() override {
    const Measurement result = measure();
    if (!trace_path_.empty()) {
      FileWriter writer;
      writer.add(trace_path_, result.profile.trace().text());
      writer.commit();
    }
    std::fputs((json_ ? json_report(result) : text_report(result)).c_str(), stdout);
  }

 private:
  Measurement measure() const {
    Measurement result;
    const int64_t rss_bytes = process_bytes("VmRSS:");
    const Context context = runtime_.create_context();
    const Stopwatch loading;
    const Model model = inputs_.load_model(runtime_, context, model_path_);
    Session session(model);
    result.load_ms = loading.elapsed_ms();

    const std::vector<Tensor> inputs = inputs_.read_or_make_up(context, model);
    for (const weft_value_info& info : input_infos(model)) {
      result.inputs.emplace_back(info.name, to_array(inputs[result.inputs.size()]).type());
    }
    const Stopwatch first_run;
    std::vector<Tensor> outputs = session.run(inputs);
    result.first_run_ms = first_run.elapsed_ms();

    Runner runner(context, session, inputs, std::move(outputs));
    result.runs_ms = time_runs(runner);
    result.added_rss_bytes = process_bytes("VmHWM:") - rss_bytes;
    result.context = context.info();
    result.session = session.info();
    if (profile_ || !trace_path_.empty()) {
      result.profile =
          profile_runs(runner, session, std::min(result.runs_ms.size(), kMostProfiledRuns));
    }
    return result;
  }

  std::vector<double> time_runs(Runner& runner) const {
    ProgressBar progress("Timing");
    for (int i = 0; i < warmup_; ++i) {
      runner.run_ms();
      progress.update(0);
    }
    std::vector<double> runs_ms;
    const Stopwatch stopwatch;
    for (double done = 0; done < 1; progress.update(done)) {
      runs_ms.push_back(runner.run_ms());
      const auto count = static_cast<double>(runs_ms.size());
      const double time_spent = std::max(stopwatch.elapsed_ms() / kDefaultMs, count / kMostRuns);
      done = runs_ > 0 ? count / runs_ : std::min(time_spent, count / kFewestRuns);
    }
    std::sort(runs_ms.begin(), runs_ms.end());
    return runs_ms;
  }

  // Runs of their own, since timing each step slows a run.
  static Profile profile_runs(Runner& runner, Session& session, size_t runs) {
    ProgressBar progress("Profiling");
    Profile profile;
    session.set_profiling(true);
    const Stopwatch stopwatch;
    for (size_t i = 1; i <= runs; ++i) {
      const double start_ms = stopwatch.elapsed_ms();
      runner.run_ms();
      profile.record(session, start_ms);
      progress.update(static_cast<double>(i) / static_cast<double>(runs));
    }
    return profile;
  }

  std::string text_report(const Measurement& result) const {
    std::string text = profile_ ? result.profile.table() + '\n' : "";
    text += "model      " + printable(model_path_) + '\n';
    for (const auto& [input, type] : result.inputs) {
      text += "input      " + quote(input) + ' ' + type + '\n';
    }
    text += format("device     %s (%s, %s)\n", result.context.device,
                   weft_simd_name(result.context.simd),
                   counted(result.context.threads, "thread").c_str());
    text += format("load       %.3f ms\n", result.load_ms);
    text += format("first run  %.3f ms, with compilation\n", result.first_run_ms);
    text += format("warm runs  min %.3f ms, median %.3f ms, max %.3f ms (%s)\n",
                   result.runs_ms.front(), median(result.runs_ms), result.runs_ms.back(),
                   counted(result.runs_ms.size(), "run").c_str());
    text += format("memory     arena %s, weights %s, host peak %s\n",
                   byte_count(result.session.arena_bytes).c_str(),
                   byte_count(result.session.weight_bytes).c_str(),
                   byte_count(result.context.peak_bytes).c_str());
    return text;
  }

  std::string json_report(const Measurement& result) const {
    std::vector<Json> inputs;
    for (const auto& [input, type] : result.inputs) {
      inputs.push_back(Json::object({{"name", input}, {"type", type}}));
    }
    std::vector<Json::Member> members = {
        {"model", model_path_},
        {"inputs", inputs},
        {"version", weft_version()},
        {"device", result.context.device},
        {"simd", weft_simd_name(result.context.simd)},
        {"threads", result.context.threads},
        {"runs", result.runs_ms.size()},
        {"load_ms", result.load_ms},
        {"first_run_ms", result.first_run_ms},
        {"min_ms", result.runs_ms.front()},
        {"median_ms", median(result.runs_ms)},
        {"max_ms", result.runs_ms.back()},
        {"arena_bytes", result.session.arena_bytes},
        {"weight_bytes", result.session.weight_bytes},
        {"peak_bytes", result.context.peak_bytes},
        {"added_rss_bytes", result.added_rss_bytes},
    };
    if (profile_) members.emplace_back("profile", result.profile.json());
    return Json::object(members).text();
  }

  std::string model_path_;
  InputSettings inputs_;
  int runs_ = 0;
  int warmup_ = 3;
  bool json_ = false;
  bool profile_ = false;
  std::string trace_path_;
  RuntimeSettings runtime_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace weft::cli
