// weft bench: times loading a model, its first run, and warm runs, or a decoder's tokens.
#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <fstream>

#include "files.h"
#include "inputs.h"
#include "median.h"
#include "profile.h"
#include "progress.h"
#include "runtime.h"
#include "value_info.h"
#include "workload.h"

namespace weft::cli {
namespace {

// Without --runs, runs go on for this long, within these counts.
constexpr double kDefaultMs = 1000;
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;
constexpr size_t kMostProfiledRuns = 25;
constexpr int kDefaultWarmup = 3;
constexpr int kDefaultPromptTokens = 128;
constexpr int kDefaultNewTokens = 64;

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

// The tokens of one part of a generation, over the whole batch.
struct Phase {
  int64_t tokens = 0;
  std::vector<double> runs_ms;

  double tokens_per_second() const {
    return tokens > 0 ? 1000 * static_cast<double>(tokens) / median(runs_ms) : 0;
  }
  std::string text() const {
    return format("%.1f tokens/s (%s in a median of %.3f ms)", tokens_per_second(),
                  counted(tokens, "token").c_str(), median(runs_ms));
  }
};

struct Measurement {
  std::vector<std::pair<std::string, std::string>> inputs;  // name and type
  double load_ms = 0;
  double first_run_ms = 0;
  int64_t added_rss_bytes = 0;
  std::vector<double> runs_ms;  // sorted
  bool is_decoder = false;
  Phase prompt;
  Phase decode;
  weft_context_info context{};
  weft_session_info session{};
  Profile profile;
};

class BenchCommand : public Command {
 public:
  const char* name() const override { return "bench"; }

  void declare(Options& options) override {
    options.describe("Time a model",
                     "An input without a file gets made-up values: floats in [0, 1), or ones.\n"
                     "A decoder's run is a prompt and then new tokens, one at a time.\n\n"
                     "Examples:\n"
                     "  weft bench resnet18.onnx --threads 1 --profile\n"
                     "  weft bench detector.onnx --shape 1x3x480x640 --runs 200 --json\n"
                     "  weft bench decoder.onnx --last-logits --prompt-tokens 512");
    options.argument("MODEL", model_path_, "An .onnx file");
    inputs_.declare_files(options);
    inputs_.declare_shapes(options);
    options.count("--runs", "N", 1, runs_, "Timed runs (default: a second's worth, at least 5)");
    options.count("--warmup", "N", 0, warmup_,
                  "Untimed runs after the first (default: 3, or none for a decoder)");
    options.count("--prompt-tokens", "N", 1, prompt_tokens_,
                  "The length of a decoder's made-up prompt (default: 128)");
    options.count(
        "--new-tokens", "N", 0, new_tokens_,
        "The tokens that a decoder adds (default: 64); with 0, --profile shows the prompt");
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

    const std::optional<Decoding> decoding = find_decoding(model);
    const std::vector<Tensor> inputs = inputs_.read_or_make_up(
        context, model, session, prompt_tokens_ > 0 ? prompt_tokens_ : kDefaultPromptTokens);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i])
        result.inputs.emplace_back(model.input_info(i).name, to_array(inputs[i]).type());
    }
    const auto workload = make_workload(context, model, session, inputs, decoding);
    result.first_run_ms = workload->run({}).first_ms;
    if (decoding) count_tokens(inputs[decoding->token_input].shape(), decoding->new_tokens, result);

    time_runs(*workload, result);
    result.added_rss_bytes = process_bytes("VmHWM:") - rss_bytes;
    result.context = context.info();
    result.session = session.info();
    if (profile_ || !trace_path_.empty()) {
      result.profile =
          profile_runs(*workload, session, std::min(result.runs_ms.size(), kMostProfiledRuns));
    }
    return result;
  }

  std::optional<Decoding> find_decoding(const Model& model) const {
    if (!inputs_.needs_cache(model)) {
      if (prompt_tokens_ == 0 && new_tokens_ < 0) return std::nullopt;
      throw Failure("--prompt-tokens and --new-tokens need a decoder whose cache is left out");
    }
    const std::vector<weft_value_info> infos = input_infos(model);
    const auto tokens = std::ranges::find(infos, WEFT_ROLE_TOKENS, &weft_value_info::role);
    return Decoding{static_cast<size_t>(tokens - infos.begin()),
                    new_tokens_ >= 0 ? new_tokens_ : kDefaultNewTokens};
  }

  void count_tokens(const Shape& prompt, int new_tokens, Measurement& result) const {
    if (prompt_tokens_ > 0 && prompt[1] != prompt_tokens_) {
      throw Failure(format("--prompt-tokens is %d, but the tokens have the shape %s",
                           prompt_tokens_, shape_text(prompt).c_str()));
    }
    result.is_decoder = true;
    result.prompt.tokens = prompt[0] * prompt[1];
    result.decode.tokens = prompt[0] * new_tokens;
  }

  void time_runs(Workload& workload, Measurement& result) const {
    ProgressBar progress("Timing");
    const int usual_warmup = result.is_decoder ? 0 : kDefaultWarmup;
    for (int i = warmup_ >= 0 ? warmup_ : usual_warmup; i > 0; --i) {
      workload.run({});
      progress.update(0);
    }
    const Stopwatch stopwatch;
    for (double done = 0; done < 1; progress.update(done)) {
      const RunTime time = workload.run({});
      result.runs_ms.push_back(time.first_ms + time.steps_ms);
      result.prompt.runs_ms.push_back(time.first_ms);
      result.decode.runs_ms.push_back(time.steps_ms);
      const auto count = static_cast<double>(result.runs_ms.size());
      const double time_spent = std::max(stopwatch.elapsed_ms() / kDefaultMs, count / kMostRuns);
      done = runs_ > 0 ? count / runs_ : std::min(time_spent, count / kFewestRuns);
    }
    std::sort(result.runs_ms.begin(), result.runs_ms.end());
  }

  // Runs of their own, since timing each step slows a run. One generation may show enough of them.
  static Profile profile_runs(Workload& workload, Session& session, size_t runs) {
    ProgressBar progress("Profiling");
    Profile profile;
    session.set_profiling(true);
    const Stopwatch stopwatch;
    double start_ms = 0;
    size_t recorded = 0;
    const auto record = [&] {
      if (recorded == runs) return;
      profile.record(session, start_ms);
      progress.update(static_cast<double>(++recorded) / static_cast<double>(runs));
      start_ms = stopwatch.elapsed_ms();
    };
    while (recorded < runs) workload.run(record);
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
    if (result.is_decoder) text += "prompt     " + result.prompt.text() + '\n';
    if (result.decode.tokens > 0) text += "decode     " + result.decode.text() + '\n';
    if (result.session.launch_count > 0) {
      text += format("launches   %" PRIu64 "\n", result.session.launch_count);
    }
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
        {"launches", result.session.launch_count},
        {"arena_bytes", result.session.arena_bytes},
        {"weight_bytes", result.session.weight_bytes},
        {"peak_bytes", result.context.peak_bytes},
        {"added_rss_bytes", result.added_rss_bytes},
    };
    if (result.is_decoder) {
      members.emplace_back("prompt_tokens", result.prompt.tokens);
      members.emplace_back("prompt_tokens_per_second", result.prompt.tokens_per_second());
      members.emplace_back("new_tokens", result.decode.tokens);
      members.emplace_back("decode_tokens_per_second", result.decode.tokens_per_second());
    }
    if (profile_) members.emplace_back("profile", result.profile.json());
    return Json::object(members).text();
  }

  std::string model_path_;
  InputSettings inputs_;
  int runs_ = 0;
  int warmup_ = -1;  // here and below, a value that the flag cannot take stands for the default
  int prompt_tokens_ = 0;
  int new_tokens_ = -1;
  bool json_ = false;
  bool profile_ = false;
  std::string trace_path_;
  RuntimeSettings runtime_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace weft::cli
