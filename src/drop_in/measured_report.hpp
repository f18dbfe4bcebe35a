// One repeat of `measure`, as the single energy.json that `energy_estimate` promises.
#pragma once

#include "core/json.hpp"
#include "drop_in/settings.hpp"
#include "io/env.hpp"

namespace ecocompute {

/// The whole session is kept under OUTPUT_DIR/sessions/, and the traces that the report names are
/// copied to OUTPUT_DIR. `sensor` is as for --sensor. Throws unless every run succeeded.
Json measured_report(const DropInSettings& settings, const std::string& sensor, const Env& env);

}  // namespace ecocompute
