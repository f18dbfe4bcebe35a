// Whose measurements an answer draws on: one line of credit, and for --verbose the rows themselves.
#pragma once

#include <vector>

#include "advice/advice.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// Adds one line with the authors of the rows nearest to these answers, as many as it can hold.
/// With no answers it credits the published measurements as a whole.
void add_credit(Screen& screen, const std::vector<const Advice*>& answers = {});

/// Adds the answer's comparisons and its nearest other measurements, each with its source.
void add_sources(Screen& screen, const Advice& advice);

}  // namespace ecocompute
