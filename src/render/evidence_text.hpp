// Published and stored measurements as text for the terminal: the rows behind a piece of advice,
// the model sizes at which quantizing begins to save (crossovers), and the output of `list`.
#pragma once

#include <string>
#include <vector>

#include "advice/crossover.hpp"
#include "core/session.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Where a row comes from: that the user measured or imported it, or else its DOI or its credit.
std::string source_of(const record::Measurement& row);

/// The rows as an indented table, under a heading for each card and software stack. Rows that share
/// a heading must be next to each other in `rows`.
std::string evidence_by_stack(const std::vector<record::Measurement>& rows);

std::string crossovers_text(const std::vector<Crossover>& crossovers);

/// A published result for a similar setup, to show after a session that had no energy sensor. The
/// text says that others measured it, and ends with an `advise` command.
std::string published_example_text(const Session& session);

}  // namespace ecocompute
