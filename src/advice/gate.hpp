// Decides one answer by the rule of model/decision.hpp. The decision is on the card, or at the wall
// if the question gives the host's power.
#pragma once

#include "advice/advice.hpp"
#include "advice/comparisons/evidence_index.hpp"
#include "model/decision.hpp"

namespace ecocompute {

Contender as_contender(const Advice& advice);

QualityLimits quality_limits(const Question& question);

/// Fills the figures at the wall, and then the decision, from the rest of the answer. Whoever
/// changes an answer's figures calls it again.
void conclude(Advice& advice);

/// The same for a new answer, whose saving must also stand against all measurements of its
/// configuration. Unless the asker named the engine, those by any engine count.
void conclude_against_evidence(Advice& advice, bool engine_is_named, const EvidenceIndex& index);

// An answer at the wall, where the host's power is added to both formats. See model/wall.hpp.

/// Works out `break_even_host_watts` and `wall` from the answer's energies and speeds.
void add_wall_figures(Advice& advice);

/// The objection as it bears on a pick, where a saving that the user measured outweighs it. The
/// gate still heeds it, since a pipeline may run on another stack than the one in the store.
std::optional<std::string> objection_to_picking(const Advice& advice);

}  // namespace ecocompute
