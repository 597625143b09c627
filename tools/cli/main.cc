// The weft command: the list of subcommands, and the exit status.
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "command.h"
#include "errors.h"
#include "text.h"

namespace weft::cli {
namespace {

void run(int argc, char** argv) {
  const std::unique_ptr<Command> commands[] = {
      make_run_command(),     make_bench_command(), make_info_command(),
      make_devices_command(), make_check_command(), make_tune_command(),
  };
  if (Command* command = parse_command_line(commands, argc, argv)) command->run();
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    throw Failure(format("cannot write to standard output: %s", std::strerror(errno)));
  }
}

void report(const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "weft: %s\n", printable_lines(message).c_str());
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  using namespace weft::cli;
  // PoCL would compile each kernel twice, although weft's fix the size of their work-groups.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
  try {
    run(argc, argv);
    return 0;
  } catch (const UsageError& error) {
    report(error.what());
    std::fputs("Run with --help to see the usage.\n", stderr);
    return 2;
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return 1;
}
