// cell.json: where the latest attempt at a cell ran, and what stopped it. session.json has the
// rest, and names no machine because it gets published.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kAttemptFileName = "cell.json";

/// By the file's path.
using Fingerprints = std::map<std::string, std::string>;

struct Attempt {
  std::string node;
  /// For results.csv: it tells nodes apart without naming them. A cell of release 0.1.0 keeps the
  /// name that its table has always had.
  std::string node_alias;
  /// Changes whenever the machine, or the container that we run in, starts again.
  std::string boot;
  std::optional<std::string> slurm_job;
  /// What ended the attempt, where no run of the session says it.
  std::optional<std::string> error;
  /// Why the cell does not fit the card that it was given.
  std::optional<std::string> dropped;
  /// Of the local models, when the cell's session began.
  Fingerprints models;
};

Attempt attempt_here(const Env& env);

/// Nothing if the cell was never tried, or the file cannot be used.
std::optional<Attempt> read_attempt(const fs::path& cell_folder);
void write_attempt(const fs::path& cell_folder, const Attempt& attempt);

}  // namespace ecocompute
