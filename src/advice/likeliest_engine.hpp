// Which engine the asker of a question most likely runs. A ranking and a search take their pick
// from it, since few people would change their engine to save a little energy.
#pragma once

#include <string>
#include <vector>

#include "advice/comparisons/evidence_index.hpp"
#include "advice/question.hpp"

namespace ecocompute {

/// The likeliest engine, followed by those to fall back on. The question's precision is ignored.
std::vector<Engine> engines_by_likelihood(const Question& question, const EvidenceIndex& index);

/// The other common engines that could run this model on this card. The question's own engine must
/// be settled.
std::vector<Engine> other_engines(const Question& question);

/// The engine's name as a sentence writes it, such as "vLLM".
std::string proper_name(const Engine& engine);

}  // namespace ecocompute
