// The parts of a screen that the answers of `advise`, `gate` and `optimize` share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "advice/next_step.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// The model, the card and `engine`, and under them a line on the workload.
void add_title(Screen& screen, const Question& question, const Engine& engine,
               std::string workload);

/// The essential notes always show, at least in brief. The others show where there is room.
void add_notes(Screen& screen, std::span<const Note> notes, Priority others = Priority::medium);

/// Follows a verdict with what the reader must know of the figures of `advice`: how sure they are,
/// the day's totals, and its notes. `largest_fit_gb` is the most that any format which fits needs.
void add_figure_remarks(Screen& screen, const Advice& advice, double largest_fit_gb);

/// The next step, which measures the format of `advice`.
void add_measuring_step(Screen& screen, const Advice& advice);
void add_measuring_step(Screen& screen, const NextStep& step, const std::string& lead);
/// The next step where one replica cannot serve the question's rate.
void add_fleet_step(Screen& screen, const Question& question);

/// Names the engines that the answer is not for.
void add_other_engines(Screen& screen, const Question& question);

}  // namespace ecocompute
