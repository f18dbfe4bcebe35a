// What a sweep found, for the terminal: the table of its comparisons, and the answer in sentences.
#pragma once

#include <string>

#include "render/terminal_text.hpp"
#include "sweep/plan_file.hpp"
#include "sweep/results.hpp"

namespace ecocompute {

/// Adds the comparisons, the published figures beside them, and the model sizes at which a format
/// begins to save energy. A part that has nothing to show is left out.
void add_findings(TerminalText& text, const SweepPlan& plan, const Outcome& outcome);

/// "Of 6 comparisons with the baseline, 4 save energy and 2 use more energy. The largest saving is
/// ...". It is empty if nothing was compared.
std::string findings_in_brief(const SweepPlan& plan, const Outcome& outcome);

/// The change that decides about one result: "NF4 changed the energy per token by -7.7% (n = 3)."
/// It is empty if the result has none.
std::string change_sentence(const Session& session, const Measurement& result);

}  // namespace ecocompute
