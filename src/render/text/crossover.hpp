// The text of `crossover`: the model sizes above which quantizing saved energy.
#pragma once

#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// A plain answer gives first the curves that cross, and last those of only one size.
std::string crossovers_text(const std::vector<Crossover>& crossovers, const Question& asked = {},
                            const Terminal& terminal = {}, Detail detail = Detail::plain);

}  // namespace ecocompute
