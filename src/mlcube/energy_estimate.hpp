// The task of the EcoCompute MLCube: it measures or estimates one configuration, and writes one
// energy.json, with a link to share it if asked. See docs/mlcube.md.
#pragma once

#include <optional>
#include <string>

#include "base/env.hpp"
#include "base/json.hpp"
#include "mlcube/settings.hpp"

namespace ecocompute {

inline constexpr const char* kMlcubeReportName = "energy.json";

/// Measures if there is a card and no dry run is asked for, else estimates. Writes the report into
/// the output folder and returns it. If a measurement fails it throws, and the folder has no
/// report.
Json run_energy_estimate(const MlcubeSettings& settings, const Env& env);

/// Returns one line that gives a report's result and whether it was measured or estimated.
std::string mlcube_summary(const Json& report);

// One repeat of `measure`, as the single energy.json that `energy_estimate` promises.

/// The whole session is kept under OUTPUT_DIR/sessions/, and the traces that the report names are
/// copied to OUTPUT_DIR. `sensor` is as for --sensor. Throws unless every run succeeded.
Json measured_report(const MlcubeSettings& settings, const std::string& sensor, const Env& env);

// A link that shows one result on the EcoCompute site. Making it sends nothing.

/// Returns nothing if the report has no change in energy against FP16.
std::optional<std::string> share_link(const Json& report, std::string site);

}  // namespace ecocompute
