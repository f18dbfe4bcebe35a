// How far a cell has come. This is always read from the cell's folder, so there is no separate
// index that a crash could leave out of date.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/session.hpp"
#include "io/files.hpp"
#include "sweep/attempt.hpp"
#include "sweep/cell.hpp"

namespace ecocompute {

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
CellStatus survey(const Cell& cell, const fs::path& out);

/// Reads each status again from its cell's folder. Several threads share the work, since parsing
/// takes CPU time and a network file system is slow to answer.
void survey_again(const std::vector<CellStatus*>& statuses, const fs::path& out);

}  // namespace ecocompute
