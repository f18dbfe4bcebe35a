// Which formats a ranking covers, and in which engines.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "advice/comparisons/evidence_index.hpp"
#include "advice/question.hpp"

namespace ecocompute {

/// Pairs of an engine and a precision, by their names.
using Arms = std::set<std::pair<std::string, std::string>>;

/// The `named` formats, or without any the usual and the measured ones, each with its engine's
/// baseline. `engines` are those of engines_by_likelihood. Throws a usage error if a quantized
/// baseline leaves nothing to rank.
Arms ranked_formats(const Question& question, const std::vector<Precision>& named,
                    const std::vector<Engine>& engines, const EvidenceIndex& index);

/// The arms of each engine. Those of `engines` come first, in that order.
std::vector<Arms> split_by_engine(const Arms& arms, std::vector<Engine> engines);

}  // namespace ecocompute
