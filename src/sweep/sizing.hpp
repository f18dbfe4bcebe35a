// What can be told of a cell's models and input files without fetching anything: how large they
// are, whether they exist, and whether they have changed since they were measured.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/plan.hpp"

namespace ecocompute {

/// The size of an arm's weights. Nothing if the model's size or the bits per weight are unknown.
std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm);

/// The reason, if the weights of some arm are certain to overflow the cards' memory. Otherwise
/// nothing, so that a cell which might fit is tried.
std::optional<std::string> why_it_cannot_fit(const Plan& plan, const std::vector<Device>& cards);

}  // namespace ecocompute
