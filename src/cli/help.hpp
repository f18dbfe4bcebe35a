// What the program says of itself: the welcome, the list of commands, and each command's help.
#pragma once

#include <string>
#include <vector>

#include "cli/subcommand.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

/// The four things that people come to do, each with a command to paste. It fits one screen.
std::string welcome_text(const Terminal& terminal);

/// All the commands, grouped by their job.
std::string commands_help(const std::vector<Subcommand>& commands, const Terminal& terminal);

/// Its usage, its flags and its examples. Many flags are grouped by their purpose.
std::string command_help(const Subcommand& command, const Terminal& terminal);

}  // namespace ecocompute
