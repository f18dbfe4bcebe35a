// The JSON answers of the estimator: what the evidence holds for each architecture, and advice.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "advice/advisor.hpp"
#include "base/json.hpp"
#include "render/text/ranking.hpp"

namespace ecocompute {

/// The names that the estimator offers as choices.
struct Vocabulary {
  std::vector<std::string> architectures;
  std::vector<std::string> precisions;
};

/// The architectures that were measured or can be predicted, and the precisions that were measured.
Vocabulary collect_vocabulary(const Advisor& advisor);

/// The architecture of the measurements nearest to the question; nothing if there are none.
std::optional<std::string> nearest_architecture(const Advice& advice);

/// The answer of /v1/architectures.
Json architectures_json(const Advisor& advisor, const Vocabulary& vocabulary);

// Advice under the keys of /v1/estimate.

/// The answer of /v1/estimate. `advice` must already have been moved to `context` tokens by
/// at_context.
Json estimate_to_json(const Advice& advice, int context);

/// One entry of a ranking: what it is about, its figures and its verdict.
Json ranking_line_to_json(const Advice& advice);

/// The heading, the table and the remarks of `advise` for this ranking, as text that a client can
/// show as it is.
Json ranking_display_to_json(const Ranking& ranking, RankedFormats formats);

}  // namespace ecocompute
