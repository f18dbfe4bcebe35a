// A cell is one combination of the settings that a sweep's plan varies. It is measured as one
// session, in a folder that has the cell's name.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/file/files.hpp"
#include "model/plan.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {

struct Cell {
  /// Derived from the settings, leaving out their secrets. So a plan can grow or be reordered, and
  /// its cells still find their earlier results.
  std::string name;
  /// Which of the plan's `sessions` it belongs to, from 1.
  int session = 1;
  /// The values of the flags of `measure`, with a variable standing in for each secret.
  SettingTexts settings;
  /// The settings as they were typed, if those held a secret. Earlier releases named the cell by
  /// them. They are never written to a file.
  std::optional<SettingTexts> typed_settings;
  /// The plan that results from applying the settings to the defaults of `measure`.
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
