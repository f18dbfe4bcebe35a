// A sweep for the terminal.
#pragma once

#include <string>

#include "sweep/cell_status.hpp"

namespace ecocompute {

class Sweep;

/// "qwen2-0.5b-nf4-1a2b3c4d5e complete: NF4 +17%".
std::string cell_line(const CellStatus& status);

/// How many cells are to run, and how long that may take.
std::string agenda_line(const Sweep& sweep);

/// After rehearse(): each cell with what would become of it.
std::string rehearsal_text(const Sweep& sweep);

/// After run() or merge(): results, crossovers, what is unfinished, and what to do next.
std::string outcome_text(const Sweep& sweep);

}  // namespace ecocompute
