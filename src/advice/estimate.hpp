// The figures of an answer: measured where they were, from the model where they were not.
#pragma once

#include "advice/advice.hpp"
#include "advice/scope.hpp"

namespace ecocompute {

/// Sets the basis, the delta with its interval, the absolute figures and the crossover.
/// `advice` has its question and memory. The basis stays `none` where nothing can answer.
void add_energy(Advice& advice, const Scope& scope, const EvidenceIndex& index);

/// The worst that was measured for the asked model on any card, or by the user if they did.
void add_perplexity(Advice& advice, const Scope& scope, const EvidenceIndex& index);

}  // namespace ecocompute
