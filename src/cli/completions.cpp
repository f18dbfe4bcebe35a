#include "cli/completion_scripts.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

ExitCode run_completions(const Arguments& arguments, const Env& /*env*/) {
  const std::string shell = lower(arguments.operands.at(0));
  if (shell == "bash") {
    print(bash_completions(subcommands()));
  } else if (shell == "zsh") {
    print(zsh_completions(subcommands()));
  } else if (shell == "fish") {
    print(fish_completions(subcommands()));
  } else {
    throw usage_error("there are no completions for '" + shell + "'", "Name bash, zsh or fish.");
  }
  return ExitCode::done;
}

}  // namespace

Subcommand completions_command() {
  return {.name = "completions",
          .summary = "Print the script that completes commands and flags in a shell",
          .operands = {"SHELL", "bash, zsh or fish", 1, 1, {"bash", "zsh", "fish"}},
          .examples = "Example:\n  source <(ecocompute completions bash)",
          .run = run_completions};
}

}  // namespace ecocompute
