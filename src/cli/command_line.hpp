// From argv to a command and its arguments.
#pragma once

#include <optional>
#include <vector>

#include "cli/subcommand.hpp"

namespace ecocompute {

struct Invocation {
  const Subcommand* command = nullptr;
  Arguments arguments;
};

/// Returns nothing if it has printed the help or the version. Throws a usage error for bad
/// arguments.
std::optional<Invocation> parse_command_line(const std::vector<Subcommand>& commands, int argc,
                                             const char* const* argv);

}  // namespace ecocompute
