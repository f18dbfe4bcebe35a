// What `sweep` prints for people: how its cells stand, and what to do next.
#pragma once

#include <string>

#include "render/terminal_text.hpp"
#include "sweep/cell_status.hpp"
#include "sweep/sweep.hpp"

namespace ecocompute {

/// One cell's state and result, as sentences that begin with its `title`: "Qwen2-7B is complete.
/// NF4 changed the energy per token by +17.0% (n = 3)."
std::string cell_sentences(const std::string& title, const CellStatus& status);

/// How many cells are to run, and how long that may take.
std::string tasks_summary(const Sweep& sweep);

/// After dry_run(): each cell, with what a real run would do with it.
std::string dry_run_text(const Sweep& sweep, const Terminal& terminal);

/// After run() or merge(): the results, what is unfinished, the answer, and one next step.
std::string outcome_text(const Sweep& sweep, const Terminal& terminal);

}  // namespace ecocompute
