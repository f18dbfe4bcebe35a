// What is worth saying of a flat report that has passed its schema.
#pragma once

#include "core/json.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

/// Notes figures that are implausible or disagree. It adds no violations, as the flat format has no
/// rule beyond its schema.
void note_flat_oddities(const Json& report, RuleFindings& findings);

}  // namespace ecocompute
