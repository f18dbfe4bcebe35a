// The answer of `optimize --json`, of /v1/optimize and of the tool recommend_config.
#pragma once

#include "advice/optimizer.hpp"
#include "core/json.hpp"

namespace ecocompute {

/// The optimization must have at least one candidate.
Json optimization_to_json(const Optimization& optimization);

}  // namespace ecocompute
