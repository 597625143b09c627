// weft check: runs ONNX test cases, and compares the outputs with the stored ones. Given a
// model, it compares that with itself in exact arithmetic.
#include <array>
#include <cstdio>

#include "errors.h"
#include "json.h"
#include "precision_cost.h"
#include "progress.h"
#include "test_case.h"
#include "text.h"

namespace weft::cli {
namespace {

// Indexed by Outcome.
constexpr std::array kOutcomeNames = {"passed", "wrong", "refused", "broken"};

auto tolerance_parser(std::optional<double>& target) {
  return [&target](const std::string& text) {
    target = parse_number(text);
    return target && *target >= 0;
  };
}

class CheckCommand : public Command {
 public:
  const char* name() const override { return "check"; }

  void declare(Options& options) override {
    options.describe(
        "Run ONNX test cases and compare their outputs",
        "A case holds model.onnx and test_data_set_N/ with input_K.pb and output_K.pb.\n"
        "It is passed, wrong (an output differs), refused (weft gave an error) or broken\n"
        "(a file is missing, or weft met a fault of its own).\n"
        "Unless a tolerance is given, a quantised or 16-bit model also gets slack in\n"
        "proportion to each output's magnitude.\n"
        "Given a model and inputs instead, it shows what --precision, --half-storage and\n"
        "--half-cache cost there: each output's error against exact arithmetic, and\n"
        "the times.\n\n"
        "Examples:\n"
        "  weft check /usr/share/libonnx-testdata/data/node --allow-refused --quiet\n"
        "  weft check resnet18.onnx -i cat.jpg --imagenet --precision fast");
    options.arguments("DIR", folders_, "A case, or a folder of them; or an .onnx file");
    inputs_.declare_files(options);
    options.parsed("--atol", "X", "a number from 0", tolerance_parser(tolerance_.absolute),
                   "Absolute tolerance (default: 1e-4; f16 1e-3; bf16 1e-2; integers 0)");
    options.parsed("--rtol", "X", "a number from 0", tolerance_parser(tolerance_.relative),
                   "Relative tolerance for floats (default: 1e-3; f16 1e-2; bf16 4e-2)");
    options.flag("--allow-refused", allow_refused_, "Succeed although some cases are refused");
    options.flag("-q,--quiet", quiet_, "Leave out the cases that pass");
    options.flag("--json", json_, "Print one JSON object");
    inputs_.image.declare(options);
    runtime_.declare(options);
  }

  void run() override {
    if (!inputs_.files.empty()) return show_precision_cost();
    const std::vector<std::string> cases = all_cases();
    const Context context = runtime_.create_context();
    ProgressBar progress("Checking");
    for (size_t i = 0; i < cases.size(); ++i) {
      const CaseResult result = run_case(cases[i], context, runtime_, tolerance_);
      ++totals_[static_cast<size_t>(result.outcome)];
      if (!quiet_ || result.outcome != Outcome::kPassed) report(cases[i], result, progress);
      progress.update(static_cast<double>(i + 1) / static_cast<double>(cases.size()));
    }
    progress.erase();
    report_totals();

    const size_t excused = allow_refused_ ? total(Outcome::kRefused) : 0;
    const size_t passed = total(Outcome::kPassed);
    if (passed == 0 || passed + excused < cases.size()) {
      throw Failure(format("%zu of %s did not pass", cases.size() - passed,
                           counted(cases.size(), "case").c_str()));
    }
  }

 private:
  void show_precision_cost() const {
    if (folders_.size() != 1) throw UsageError("--input needs one model, and no other argument");
    std::fputs(precision_cost(folders_[0], inputs_, runtime_, json_).c_str(), stdout);
  }

  size_t total(Outcome outcome) const { return totals_[static_cast<size_t>(outcome)]; }

  std::vector<std::string> all_cases() const {
    std::vector<std::string> cases;
    for (const std::string& folder : folders_) {
      const std::vector<std::string> found = find_cases(folder);
      if (found.empty())
        throw Failure(quote(folder) + " has no test case: no model.onnx is in or below it");
      cases.insert(cases.end(), found.begin(), found.end());
    }
    return cases;
  }

  void report(const std::string& folder, const CaseResult& result, ProgressBar& progress) {
    const char* outcome = kOutcomeNames[static_cast<size_t>(result.outcome)];
    if (json_) {
      json_cases_.push_back(
          Json::object({{"folder", folder}, {"outcome", outcome}, {"reason", result.reason}}));
      return;
    }
    std::string line = format("%-8s%s", outcome, printable(folder).c_str());
    if (!result.reason.empty()) line += ':';
    for (const std::string_view part : split(result.reason, "\n")) {
      if (!part.empty()) line += ' ' + printable(part);
    }
    progress.erase();
    std::puts(line.c_str());
    std::fflush(stdout);
  }

  void report_totals() const {
    std::vector<Json::Member> members;
    std::string line;
    for (size_t i = 0; i < totals_.size(); ++i) {
      members.emplace_back(kOutcomeNames[i], totals_[i]);
      line += format("%s%zu %s", i == 0 ? "" : ", ", totals_[i], kOutcomeNames[i]);
    }
    members.emplace_back("cases", json_cases_);
    std::fputs((json_ ? Json::object(members).text() : line + '\n').c_str(), stdout);
  }

  std::vector<std::string> folders_;
  InputSettings inputs_;
  Tolerance tolerance_;
  bool allow_refused_ = false;
  bool quiet_ = false;
  bool json_ = false;
  RuntimeSettings runtime_;
  std::array<size_t, kOutcomeNames.size()> totals_{};
  std::vector<Json> json_cases_;
};

}  // namespace

std::unique_ptr<Command> make_check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace weft::cli
