// A sweep's plan, from its file to its cells. docs/sweep.md describes the format.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "base/json.hpp"
#include "sweep/cell.hpp"

namespace ecocompute {

inline constexpr std::size_t kMostSweepCells = 100'000;

/// A key found only in the copies of a plan that a sweep saves for its jobs. It gives the folders
/// of cells whose names release 0.1.0 derived from a secret, since those copies hold no secrets.
inline constexpr const char* kEarlierNamesKey = "earlier_names";

struct SweepPlan {
  /// The file's content, without its secrets or its `sbatch`. Saved as JSON it gives the same
  /// cells, which is how jobs get it.
  Json source;
  /// All the cells of session 1, then those of session 2, and so on. Within a session, the last
  /// axis of the matrix varies fastest.
  std::vector<Cell> cells;
  int sessions = 1;
  bool restart_between_sessions = false;
  /// The DOI of the published dataset that the plan repeats.
  std::optional<std::string> dataset;
  std::vector<std::string> sbatch;
  /// The flags that the matrix sets.
  std::vector<std::string> varied;
  std::vector<std::string> warnings;

  std::size_t cells_per_session() const { return cells.size() / sessions; }
};

/// Checks every cell, and starts nothing. Throws invalid_input, naming the line, or
/// unreadable_input.
SweepPlan read_sweep_plan(const fs::path& path, const Env& env);

}  // namespace ecocompute
