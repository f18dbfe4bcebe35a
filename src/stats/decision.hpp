// What follows from a session's figures: each result's verdict, recommendation and gate, and the
// best arm. Nothing here changes a figure.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

/// Whatever the arms differ in: does this one use less energy than the baseline?
EnergyVerdict verdict_of(const Measurement& result);

/// The verdict that the gate and the best arm follow: at the wall, if the host's power is known.
EnergyVerdict deciding_verdict(const Measurement& result);

/// Only such a result is advice on quantizing.
bool differs_only_in_precision(const Measurement& result);
/// Whether that holds for the arm with this position in the plan, at every level.
bool differs_only_in_precision(const Session& session, std::size_t arm);
/// Whether it holds for every arm but the baseline.
bool compares_precisions(const Session& session);

/// A matter of the card's energy alone. A result under load recommends nothing.
Recommendation recommendation_of(const Measurement& result);

/// Whether the result's `eco_gate` is `allow_quant`. A result under load never opens it.
bool opens_gate(const Plan& plan, const Measurement& result);

/// The cheapest arm that passes the gate, else the baseline; then all that it does not beat. It is
/// advice on quantizing, so there is none under load, or among arms that differ otherwise.
std::vector<std::string> best_arms(const Session& session);

}  // namespace ecocompute
