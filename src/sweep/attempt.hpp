// What a cell's folder records, and the status that follows from it. Beside session.json it holds
// cell.json, which says where the latest attempt ran and what stopped it. That is kept apart
// because session.json gets published, and so must name no machine.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kAttemptFileName = "cell.json";

/// A digest of the content of each model file, by the file's path.
using Fingerprints = std::map<std::string, std::string>;

struct Attempt {
  std::string node;
  /// For results.csv: it tells nodes apart without naming them. A cell of release 0.1.0 keeps the
  /// name that its table has always had.
  std::string node_alias;
  /// Changes whenever the machine, or the container that we run in, starts again.
  std::string boot;
  std::optional<std::string> slurm_job;
  /// The error that ended the attempt, if it is not one that a run of the session records.
  std::optional<std::string> error;
  /// Why the cell does not fit the card that it was given.
  std::optional<std::string> dropped;
  /// The fingerprints of the local model files, taken when the cell's session began.
  Fingerprints models;
};

Attempt attempt_here(const Env& env);

/// Nothing if the cell was never tried, or the file cannot be used.
std::optional<Attempt> read_attempt(const fs::path& cell_folder);
void write_attempt(const fs::path& cell_folder, const Attempt& attempt);

}  // namespace ecocompute
