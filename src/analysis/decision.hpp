// Puts a session's results to the rule of model/decision.hpp. Nothing here changes a figure.
#pragma once

#include <string>
#include <vector>

#include "model/decision.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// Describes one of the session's results, with its arms' labels.
Contender as_contender(const Session& session, const Measurement& result);

QualityLimits quality_limits(const Plan& plan);

/// Decides about one of the session's results, under the limits of its plan.
Decision decide(const Session& session, const Measurement& result);

/// Only such a result is advice on quantizing.
bool differs_only_in_precision(const Measurement& result);
/// Whether that holds for the arm with this position in the plan, at every level.
bool differs_only_in_precision(const Session& session, std::size_t arm);
/// Whether it holds for every arm but the baseline.
bool compares_precisions(const Session& session);

/// The arm to use, followed by those that are tied with it. It is advice on quantizing, so there is
/// none under load, among arms that differ otherwise, or if any arm's figures are in doubt.
std::vector<std::string> best_arms(const Session& session);

}  // namespace ecocompute
