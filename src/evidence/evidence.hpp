// All that advice rests on: the published measurements and the user's own.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/measurement.hpp"

namespace ecocompute {

/// Whether a row of the evidence comes straight from the published tables, whose rows were checked
/// against their sources. No stored row does, although the store also holds other people's tables.
inline bool is_curated(const Measurement& row) { return !row.own() && !row.source.unchecked; }

/// What a format did to the quality of other models, from the least loss to the greatest.
struct QualityLoss {
  /// "perplexity_percent" for a rise in perplexity, or "mmlu_points" for a fall in that score.
  std::string metric;
  double low = 0;
  double high = 0;
  int models = 0;
};

struct Evidence {
  /// The oldest come first, since their order tells which of two undated rows is the newer.
  std::vector<Measurement> measurements;
  /// Whether the bundled measurements without a baseline count too. There are thousands of them, so
  /// they are not in the list, and advice reads those that a question needs.
  bool bundled = true;
  /// A table to take the place of data/physics.csv.
  std::optional<std::filesystem::path> constants;
};

/// The bundled measurements and those in the user's store. With `tables`, the evidence is only that
/// folder's sessions.csv and observations.csv, and its measurements.csv and physics.csv if it has
/// them.
Evidence gather_evidence(const std::optional<std::filesystem::path>& tables = {});

/// The bundled measurements, then those in the file `store` if one is named, and then `own`, which
/// take the place of stored rows of the same sessions. Copies of bundled rows are left out.
Evidence with_bundled(std::vector<Measurement> own = {},
                      const std::optional<std::filesystem::path>& store = {});

}  // namespace ecocompute
