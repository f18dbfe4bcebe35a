// One point of a plan's matrix. It becomes one session, in a folder of its name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "core/plan.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// The values of measure's flags, by the flag's name. A switch that is on has one empty value.
using Settings = std::map<std::string, std::vector<std::string>>;

struct Cell {
  /// Follows from the settings alone, so a plan can grow or be reordered and keep what it has.
  std::string name;
  /// Which of the plan's `sessions` it belongs to, from 1.
  int session = 1;
  Settings settings;
  /// The settings over measure's defaults.
  Plan plan;
};

/// Throws the usage error that `measure` would.
Cell make_cell(Settings settings);

/// The same cell in a later session.
Cell in_session(Cell first, int session);

/// Release 0.1.0 named a cell by its settings as they were spelt. A cell that has such a folder in
/// `out` takes its name.
void keep_earlier_names(std::vector<Cell>& cells, const fs::path& out);

Arguments arguments_of(const Settings& settings);

/// The plan's key for a flag: "batch_size" for "batch-size".
std::string key_of(const std::string& flag_name);

}  // namespace ecocompute
