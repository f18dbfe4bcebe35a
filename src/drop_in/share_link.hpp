// A link that shows one result on the EcoCompute site. Making it sends nothing.
#pragma once

#include <optional>
#include <string>

#include "core/json.hpp"

namespace ecocompute {

/// Returns nothing if the report has no change in energy against FP16.
std::optional<std::string> share_link(const Json& report, std::string site);

}  // namespace ecocompute
