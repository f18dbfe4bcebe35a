// From argv to a command and its arguments.
#pragma once

#include <optional>
#include <vector>

#include "cli/subcommand.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

struct Invocation {
  const Subcommand* command = nullptr;
  Arguments arguments;
};

/// Returns nothing if it has printed the help or the version, which it lays out for `terminal`.
/// Throws a usage error for bad arguments. `argc` must be at least 2.
std::optional<Invocation> parse_command_line(const std::vector<Subcommand>& commands, int argc,
                                             const char* const* argv, const Terminal& terminal);

}  // namespace ecocompute
