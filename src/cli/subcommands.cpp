#include "cli/subcommand.hpp"

namespace ecocompute {

// Each is defined in the file of its name.
Subcommand measure_command();
Subcommand doctor_command();

std::vector<Subcommand> subcommands() {
  std::vector<Subcommand> all;
  all.push_back(measure_command());
  all.push_back(doctor_command());
  return all;
}

}  // namespace ecocompute
