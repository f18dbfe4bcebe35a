#include "cli/subcommand.hpp"

namespace ecocompute {

// Each is defined in the file of its name.

std::vector<Subcommand> subcommands() {
  std::vector<Subcommand> all;
  return all;
}

}  // namespace ecocompute
