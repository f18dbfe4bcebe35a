// How large a cell's models are, as far as can be told without fetching them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/plan.hpp"

namespace ecocompute {

/// Nothing where the model's size or the precision's width is unknown.
std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm);

/// The reason if some arm is certain to overflow the cards. A cell in doubt gets its try.
std::optional<std::string> why_it_cannot_fit(const Plan& plan, const std::vector<Device>& cards);

}  // namespace ecocompute
