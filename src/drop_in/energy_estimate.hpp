// The task of the EcoCompute MLCube: it measures or estimates one configuration, and writes one
// energy.json, with a link to share it if asked. See docs/mlcube.md.
#pragma once

#include <string>

#include "core/json.hpp"
#include "drop_in/settings.hpp"
#include "io/env.hpp"

namespace ecocompute {

inline constexpr const char* kDropInReportName = "energy.json";

/// Measures if there is a card and no dry run is asked for, else estimates. Writes the report into
/// the output folder and returns it. If a measurement fails it throws, and the folder has no
/// report.
Json run_energy_estimate(const DropInSettings& settings, const Env& env);

/// Returns one line that gives a report's result and whether it was measured or estimated.
std::string drop_in_summary(const Json& report);

}  // namespace ecocompute
