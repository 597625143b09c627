// weft tune: finds and stores the kernel variants that suit an OpenCL device.
#include <weft/opencl.h>

#include <cstdio>
#include <memory>

#include "command.h"
#include "runtime.h"
#include "text.h"

namespace weft::cli {
namespace {

class TuneCommand : public Command {
 public:
  const char* name() const override { return "tune"; }

  void declare(Options& options) override {
    options.describe(
        "Time the OpenCL kernel variants, and store the winners",
        "Later runs with the same cache folder use them. Keep the device idle meanwhile.");
    settings_.device = "opencl";
    options.text("--device", "D", settings_.device, "opencl (the default) or opencl:N");
    options.text("--cache", "DIR", settings_.cache_folder,
                 "Where to store them (default: $XDG_CACHE_HOME/weft or ~/.cache/weft)");
    options.flag("-v,--verbose", settings_.verbose, "Print each build and each variant's start");
  }

  void run() override {
    weft_string* made = nullptr;
    const Context context = settings_.create_context();
    check(weft_opencl_tune(context, &made));
    const std::unique_ptr<weft_string, void (*)(weft_string*)> report(made, weft_string_release);
    std::fputs(printable_lines(weft_string_data(report.get())).c_str(), stdout);
  }

 private:
  RuntimeSettings settings_;
};

}  // namespace

std::unique_ptr<Command> make_tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace weft::cli
