// cell.json: where the latest attempt at a cell ran, and what stopped it. session.json has the
// rest, and names no machine because it gets published.
#pragma once

#include <optional>
#include <string>

#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kAttemptFileName = "cell.json";

struct Attempt {
  std::string node;
  /// Changes whenever the machine, or the container that we run in, starts again.
  std::string boot;
  std::optional<std::string> slurm_job;
  /// What ended the attempt, where no run of the session says it.
  std::optional<std::string> error;
  /// Why the cell does not fit the card that it was given.
  std::optional<std::string> dropped;
};

Attempt attempt_here();

/// Nothing if the cell was never tried, or the file cannot be used.
std::optional<Attempt> read_attempt(const fs::path& cell_folder);
void write_attempt(const fs::path& cell_folder, const Attempt& attempt);

}  // namespace ecocompute
