// Comparisons and crossovers for the terminal.
#pragma once

#include <string>
#include <vector>

#include "advice/crossover.hpp"
#include "core/session.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// The DOI, else the credit, else that it is the user's own.
std::string source_of(const record::Measurement& row);

/// Indented, under a line for each card and stack; `rows` has those together.
std::string evidence_by_stack(const std::vector<record::Measurement>& rows);

std::string crossovers_text(const std::vector<Crossover>& crossovers);

/// For a session without a sensor: a published result like it, labelled, with its `advise` command.
std::string published_example_text(const Session& session);

}  // namespace ecocompute
