// Advice under the keys of /v1/estimate.
#pragma once

#include "advice/advice.hpp"
#include "core/json.hpp"

namespace ecocompute {

/// The answer of /v1/estimate. `advice` must already have been moved to `context` tokens by
/// at_context.
Json estimate_to_json(const Advice& advice, int context);

/// A line for each answer, with its figures and its verdict.
Json ranking_to_json(const std::vector<Advice>& ranking);

}  // namespace ecocompute
