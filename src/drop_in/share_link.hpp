// A link that shows one result on the EcoCompute site. Making it sends nothing.
#pragma once

#include <optional>
#include <string>

#include "core/json.hpp"

namespace ecocompute {

/// Nothing for an energy.json without a delta.
std::optional<std::string> share_link(const Json& report, std::string site);

}  // namespace ecocompute
