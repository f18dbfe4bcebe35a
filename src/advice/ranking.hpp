// Puts the answers about one model on one card to the rule of model/decision.hpp.
#pragma once

#include <optional>

#include <span>

#include "advice/advice.hpp"
#include "advice/advisor.hpp"
#include "advice/physics/fitted_physics.hpp"
#include "model/decision.hpp"

namespace ecocompute {

/// A model that was measured to lose too much in one format will do so in a cruder one of the same
/// family too, whatever is typical of other models. This marks those among one model's contenders.
void carry_over_measured_faults(std::span<Contender> contenders, const QualityLimits& limits);

/// Only a format that was measured can be contradicted. So that none gains by being unmeasured, the
/// objection extends to a predicted one of its family, unless that is expected to save clearly
/// more.
void share_objection(const Contender& doubted, Contender& predicted);

/// Turns an answer about the baseline's own precision into the baseline's entry of a ranking.
void make_baseline_entry(Advice& advice);

/// The baseline of an answer as an entry of its own, with the figures that the answer has for it.
Advice baseline_entry(const Advice& advice);

/// Marks the pick and puts it first. The entries are grouped by engine, and each engine's own best
/// leads its group.
void choose_pick(Ranking& ranking);

bool has_pick_that_fits(const Ranking& ranking);

/// Makes one ranking of several that have each been through choose_pick, and come with the
/// likeliest engine first. It keeps the first pick that fits, or else the first pick of all, and
/// adds what the next better quality and a lower power limit would do.
Ranking join_contests(std::vector<Ranking> contests, const physics::FittedPhysics& fitted_physics);

/// The pick of the answer's own engine if its baseline cannot run, for a text to compare with.
std::optional<Advice> pick_in_place_of_baseline(const Advice& advice, const Advisor& advisor);

/// The change in energy from `reference` to `entry`, in percent. It is absent unless both are
/// known.
std::optional<double> energy_against(const Advice& entry, const Advice& reference);

}  // namespace ecocompute
