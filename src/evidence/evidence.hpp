// All that advice rests on: the published rows and the user's own.
#pragma once

#include <optional>
#include <vector>

#include "evidence/observation.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// The bundled rows that still stand, then `own` without copies of any bundled row.
std::vector<Observation> with_bundled(std::vector<Observation> own);

/// The bundled rows and the store; or, with `tables`, only what still stands in that folder.
std::vector<Observation> load_evidence(const std::optional<fs::path>& tables = {});

}  // namespace ecocompute
