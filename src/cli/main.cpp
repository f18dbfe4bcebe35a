#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <string>

#include "base/env.hpp"
#include "cli/command_line.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"

namespace ecocompute {
namespace {

/// The Python package names its own process, so that a kernel that is killed leaves nothing
/// running.
void stop_with_parent() {
  constexpr const char* kVariable = "ECOCOMPUTE_STOP_WITH";
  const auto parent = Env::system().variable(kVariable);
  if (!parent) return;
  ::unsetenv(kVariable);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  // It may have ended already.
  if (*parent != std::to_string(::getppid())) static_cast<void>(std::raise(SIGTERM));
}

ExitCode dispatch(int argc, const char* const* argv) {
  occupy_standard_streams();
  stop_with_parent();
  const Env system = Env::system();
  ConsoleLog console(system);
  const Env env = system.with_log(console);
  const auto fail = [&](const Error& error) {
    print_error(error, env);
    return error.code();
  };
  try {
    if (argc <= 1) {
      print(welcome_text(output_terminal(env)));
      return ExitCode::done;
    }
    const std::vector<Subcommand> commands = subcommands();
    const auto invocation = parse_command_line(commands, argc, argv, output_terminal(env));
    if (!invocation) return ExitCode::done;
    if (invocation->arguments.has("verbose")) console.show_steps();
    return invocation->command->run(invocation->arguments, env);
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(unreadable_input(error.path1().string() + ": " + error.code().message(),
                                 "Check the path, its permissions and the free space."));
  } catch (const std::exception& error) {
    return fail(measurement_failed(std::string("internal fault: ") + error.what(),
                                   "Please report this, with the command that led to it."));
  }
}

}  // namespace
}  // namespace ecocompute

int main(int argc, char** argv) { return static_cast<int>(ecocompute::dispatch(argc, argv)); }
