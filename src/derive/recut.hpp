// Making the new report, and writing it.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "derive/recut_window.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct Recut {
  /// The new energy.json. Its block `recut` holds the window and the original figures, and
  /// `provenance` names the original report.
  Json report;
  std::vector<std::string> warnings;
};

/// Throws invalid_input if the report has no sound whole-run trace or was made under load, and a
/// usage error for a window that leaves out part of the generation, whose tokens could then not be
/// counted.
Recut recut(const fs::path& report, const RecutWindow& window, const Env& env);

/// Writes `out`/energy.json beside copies of its traces. Nothing is overwritten.
void write_recut(const Recut& recut, const fs::path& source_report, const fs::path& out);

}  // namespace ecocompute
