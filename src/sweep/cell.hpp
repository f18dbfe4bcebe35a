// One point of a plan's matrix. It becomes one session, in a folder of its name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/plan.hpp"
#include "io/env.hpp"
#include "io/files.hpp"
#include "record/settings.hpp"

namespace ecocompute {

struct Cell {
  /// Follows from the settings but for their secrets, so a plan can grow or be reordered and keep
  /// what it has.
  std::string name;
  /// Which of the plan's `sessions` it belongs to, from 1.
  int session = 1;
  /// The values of measure's flags, with a variable for each secret.
  SettingTexts settings;
  /// Only if that differs: earlier releases named the cell by these. They are never written.
  std::optional<SettingTexts> typed_settings;
  /// The settings over measure's defaults.
  Plan plan;
};

/// Throws the usage error that `measure` would.
Cell make_cell(SettingTexts typed, const Env& env);

/// The same cell in a later session.
Cell in_session(Cell first, int session);

/// Release 0.1.0 named a cell by its settings as they were spelt. A cell that has such a folder in
/// `out` takes its name. Returns the names that follow from a secret, by the name that each
/// replaced.
std::map<std::string, std::string> keep_earlier_names(std::vector<Cell>& cells,
                                                      const fs::path& out);

}  // namespace ecocompute
