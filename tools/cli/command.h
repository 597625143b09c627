// What a subcommand is, and how it declares its options.
//
// To add one, write a source with a subclass of Command and a function that makes it. Declare that
// function here, and list it in main.cc.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace weft::cli {

// Binds options to variables. It hides CLI11, so that only one source pays for compiling that.
// `names` reads "-i,--input", and `value` is what the help calls the option's value.
class Options {
 public:
  explicit Options(CLI::App& app) : app_(app) {}

  void describe(const char* summary, const char* details);
  // The heading in the help for the options that follow.
  void group(const char* heading) { group_ = heading; }

  void argument(const char* name, std::string& target, const char* help);
  void arguments(const char* name, std::vector<std::string>& target, const char* help);

  void flag(const char* names, bool& target, const char* help);
  void text(const char* names, const char* value, std::string& target, const char* help);
  void repeated(const char* names, const char* value, std::vector<std::string>& target,
                const char* help);
  void choice(const char* names, const std::vector<std::string>& choices, std::string& target,
              const char* help);
  void count(const char* names, const char* value, int minimum, int& target, const char* help);
  // Calls `parse` for each use. If that returns false, the error says that `expected` was.
  void parsed(const char* names, const char* value, const std::string& expected,
              const std::function<bool(const std::string&)>& parse, const char* help);

 private:
  CLI::App& app_;
  const char* group_ = "Options";
};

class Command {
 public:
  virtual ~Command() = default;
  virtual const char* name() const = 0;
  virtual void declare(Options& options) = 0;
  // Throws a Failure or a UsageError unless it succeeds.
  virtual void run() = 0;
};

std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_bench_command();
std::unique_ptr<Command> make_info_command();
std::unique_ptr<Command> make_devices_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_tune_command();

// The command that the line names, with its options set, or null after --help or --version.
Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            char** argv);

}  // namespace weft::cli
