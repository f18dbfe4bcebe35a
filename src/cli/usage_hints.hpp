// What somebody probably meant by a command or a flag that does not exist.
#pragma once

#include <string>
#include <vector>

#include "cli/subcommand.hpp"

namespace ecocompute {

/// Each is a sentence such as "Did you mean --batch-size?", or empty if nothing comes close.
std::string command_hint(const std::string& typed, const std::vector<Subcommand>& commands);
std::string flag_hint(const std::string& typed, const Subcommand& command);

}  // namespace ecocompute
