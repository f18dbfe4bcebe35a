// What a cell's folder records, and the status that follows from it. Beside session.json it holds
// cell.json, which says where the latest attempt ran and what stopped it. That is kept apart
// because session.json gets published, and so must name no machine.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "model/session.hpp"
#include "sweep/cell.hpp"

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

// How far a cell has come. This is always read from the cell's folder, so there is no separate
// index that a crash could leave out of date.

enum class CellState { complete, partial, failed, dropped, queued, awaiting_restart, pending };

const char* name_of(CellState state);

struct CellStatus {
  const Cell* cell = nullptr;
  CellState state = CellState::pending;
  /// Why it is not complete; may be empty.
  std::string reason;
  std::optional<Session> session;
  std::optional<Attempt> attempt;
  /// The folder's session measured an input that has changed since, so `session` is empty.
  bool outdated = false;

  void set(CellState new_state, const std::string& new_reason);
  /// Marks the cell as failed, or as partial if some of its runs succeeded.
  void fail(const std::string& why);
};

/// Reads the cell's status from its folder under `out`. `cell` must outlive the result.
CellStatus read_cell_status(const Cell& cell, const fs::path& out);

/// Reads each status again from its cell's folder. Several threads share the work, since parsing
/// takes CPU time and a network file system is slow to answer.
void reread_cell_statuses(const std::vector<CellStatus*>& statuses, const fs::path& out);

}  // namespace ecocompute
