#include <exception>
#include <filesystem>

#include "cli/command_line.hpp"
#include "cli/console.hpp"

namespace ecocompute {
namespace {

ExitCode fail(const Error& error) {
  print_error(error);
  return error.code();
}

ExitCode dispatch(int argc, const char* const* argv) {
  occupy_standard_streams();
  try {
    const std::vector<Subcommand> commands = subcommands();
    const auto invocation = parse_command_line(commands, argc, argv);
    return invocation ? invocation->command->run(invocation->arguments) : ExitCode::done;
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
