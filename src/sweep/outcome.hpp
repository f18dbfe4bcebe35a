// The results of a sweep, gathered from its cells' folders, with published figures beside them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/crossover.hpp"
#include "record/measurement.hpp"
#include "sweep/cell_status.hpp"

namespace ecocompute {

/// One result of one cell; or the whole cell, where it has no session.
struct ResultRow {
  const CellStatus* status = nullptr;
  const Measurement* result = nullptr;
  /// Empty until a model has loaded.
  std::string stack_id;
  const record::Measurement* published = nullptr;
};

struct Outcome {
  /// The rows point into the statuses that were merged, which must outlive them.
  std::vector<ResultRow> rows;
  /// The model sizes at which quantizing begins to save energy, from this sweep's sessions alone.
  std::vector<Crossover> crossovers;
  fs::path table;
  /// Absent while there is no session to show.
  std::optional<fs::path> page;
};

}  // namespace ecocompute
