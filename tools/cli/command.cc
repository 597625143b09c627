#include "command.h"

#include <weft/weft.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <climits>
#include <utility>

#include "errors.h"
#include "text.h"

namespace weft::cli {
namespace {

// Shows an option's value by its name alone, and wraps each description.
class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    std::string line = "  " + make_option_name(option, is_positional);
    if (!is_positional && option->get_expected_max() > 0) line += " " + option->get_type_name();
    std::string text;
    if (line.size() >= kIndent) text = std::exchange(line, "") + '\n';
    for (const std::string_view word : split(option->get_description(), " ")) {
      if (line.size() + word.size() >= kWidth) text += std::exchange(line, "") + '\n';
      line.resize(std::max(line.size() + 1, kIndent), ' ');
      line += word;
    }
    return text + line + '\n';
  }

 private:
  static constexpr size_t kIndent = 28;
  static constexpr size_t kWidth = 80;
};

}  // namespace

void Options::describe(const char* summary, const char* details) {
  app_.description(summary);
  app_.footer(details);
}

void Options::argument(const char* name, std::string& target, const char* help) {
  const auto store = [&target](const CLI::results_t& values) {
    target = values.front();
    return true;
  };
  app_.add_option(name, CLI::callback_t(store), help)->required();
}

void Options::arguments(const char* name, std::vector<std::string>& target, const char* help) {
  const auto store = [&target](const CLI::results_t& values) {
    target = values;
    return true;
  };
  app_.add_option(name, CLI::callback_t(store), help)
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
}

void Options::flag(const char* names, bool& target, const char* help) {
  const auto set = [&target] { target = true; };
  app_.add_flag_callback(names, set, help)->group(group_);
}

void Options::parsed(const char* names, const char* value, const std::string& expected,
                     const std::function<bool(const std::string&)>& parse, const char* help) {
  const std::string long_name(split(names, ",").back());
  const auto parse_each = [=](const CLI::results_t& values) {
    for (const std::string& text : values) {
      if (!parse(text)) throw UsageError(long_name + " takes " + expected + ", not " + quote(text));
    }
    return true;
  };
  app_.add_option(names, CLI::callback_t(parse_each), help)
      ->type_name(value)
      ->group(group_)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Options::text(const char* names, const char* value, std::string& target, const char* help) {
  const auto store = [&target](const std::string& text) {
    target = text;
    return !text.empty();
  };
  parsed(names, value, value, store, help);
}

void Options::repeated(const char* names, const char* value, std::vector<std::string>& target,
                       const char* help) {
  const auto append = [&target](const std::string& text) {
    target.push_back(text);
    return !text.empty();
  };
  parsed(names, value, value, append, help);
}

void Options::choice(const char* names, const std::vector<std::string>& choices,
                     std::string& target, const char* help) {
  const auto store = [&target, choices](const std::string& text) {
    target = text;
    for (char& letter : target) letter = static_cast<char>(std::tolower(letter & 0xFF));
    return std::find(choices.begin(), choices.end(), target) != choices.end();
  };
  std::string list;
  for (const std::string& choice : choices) list += (list.empty() ? "" : "|") + choice;
  parsed(names, list.c_str(), list, store, help);
}

void Options::count(const char* names, const char* value, int minimum, int& target,
                    const char* help) {
  const auto store = [&target, minimum](const std::string& text) {
    const std::optional<int64_t> number = parse_count(text);
    if (!number || *number < minimum || *number > INT_MAX) return false;
    target = static_cast<int>(*number);
    return true;
  };
  parsed(names, value, format("a whole number from %d", minimum), store, help);
}

Command* parse_command_line(std::span<const std::unique_ptr<Command>> commands, int argc,
                            char** argv) {
  CLI::App app("Runs, times, inspects and checks ONNX models.", "weft");
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(12);
  app.set_version_flag("--version", format("weft %s", weft_version()),
                       "Print the version and exit");
  app.require_subcommand(0, 1);
  for (const auto& command : commands) {
    Options options(*app.add_subcommand(command->name()));
    command->declare(options);
  }
  app.footer(
      "'weft SUBCOMMAND --help' lists a subcommand's options.\n"
      "Exit status: 0 for success, 1 for a failure, 2 for wrong usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  std::string names;
  for (const auto& command : commands) {
    if (app.got_subcommand(command->name())) return command.get();
    names += format("%s%s", names.empty() ? "" : ", ", command->name());
  }
  throw UsageError("name a subcommand: " + names);
}

}  // namespace weft::cli
