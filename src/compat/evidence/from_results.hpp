// Observations from a session, or from a report of either format.
// Superseded by `import_into`, and the Measurements of record/measurement.hpp.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/session.hpp"
#include "evidence/evidence.hpp"
#include "evidence/observation.hpp"
#include "evidence/store.hpp"

namespace ecocompute {

/// What one input holds. With no rows, `passed_over` says why.
struct Findings {
  std::vector<Observation> rows;
  Standing standing = Standing::separate;
  /// What is not a measured comparison, each as a clause.
  std::vector<std::string> passed_over;
};

/// Throws invalid_input, naming `origin`, for a measurement that lacks something or contradicts
/// itself.
Findings findings_of_report(const Json& report, const std::string& origin);

/// Whether a description such as "interpolated from the dataset" admits to being no measurement.
bool describes_an_estimate(std::string_view text);

/// From a baseline's energy where there is one, else as stated. Throws invalid_input with a bare
/// cause if there is neither, or if the two disagree by more than rounding.
double checked_delta(Joules energy, std::optional<Joules> baseline, std::optional<double> stated);

/// Fills in the engine, the stack's id, the size and the architecture where they follow from the
/// rest.
void complete(Observation& row);

}  // namespace ecocompute
