// Tab completion for three shells, written from the table of commands.
#pragma once

#include <string>
#include <vector>

#include "cli/subcommand.hpp"

namespace ecocompute {

std::string bash_completions(const std::vector<Subcommand>& commands);
std::string zsh_completions(const std::vector<Subcommand>& commands);
std::string fish_completions(const std::vector<Subcommand>& commands);

}  // namespace ecocompute
