// The results of a sweep, gathered from its cells' folders, with published figures beside them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "advice/crossover.hpp"
#include "base/env.hpp"
#include "formats/sweep_table.hpp"
#include "model/measurement.hpp"
#include "sweep/cell_status.hpp"
#include "sweep/plan_file.hpp"

namespace ecocompute {

/// One result of one cell; or the whole cell, where it has no session.
struct ResultRow {
  const CellStatus* status = nullptr;
  const Measurement* result = nullptr;
  /// Empty until a model has loaded.
  std::string stack_id;
  const Measurement* published = nullptr;
};

struct Outcome {
  /// The rows point into the statuses that were merged, which must outlive them.
  std::vector<ResultRow> rows;
  /// The model sizes at which quantizing begins to save energy, as the sweep's page shows them.
  std::vector<Crossover> crossovers;
  fs::path table;
  /// Absent while there is no session to show.
  std::optional<fs::path> page;
};

// The published row to show beside one of our own. It is shown, and never averaged in.

class PublishedFigures {
 public:
  /// `dataset` is the DOI that a plan repeats, if it names one. Throws invalid_input for a DOI
  /// that no bundled row has.
  explicit PublishedFigures(std::optional<std::string> dataset);

  /// The published row with the same model, precision, baseline, engine and batch size as `own`, or
  /// null. It is from the same card or, failing that, from another card in the plan's dataset.
  /// Where the publisher repeated the measurement, `session` picks the repeat.
  const Measurement* beside(const Measurement& own, int session);

 private:
  struct Row {
    const Measurement* measurement;
    std::string card_id;
  };

  const std::string& card_id(const Measurement& row);

  std::optional<std::string> dataset_;
  /// By the model's key, oldest first.
  std::map<std::string, std::vector<Row>> rows_;
  std::map<std::string, std::string> card_ids_;
};

// From the cells' folders to the table, the page, the crossovers and the store. Only this step
// opens the store, so no job ever does. It can run any number of times, and beside running cells.

Outcome merge_cells(const SweepPlan& plan, const std::vector<CellStatus>& statuses,
                    PublishedFigures& published, const fs::path& out, const Env& env);

}  // namespace ecocompute
