// What `optimize` prints of a search for a batch: the best configuration within the user's limits.
#pragma once

#include <string>

#include "advice/optimizer.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// There is at least one candidate.
std::string optimization_text(const Optimization& optimization, const Terminal& terminal = {},
                              Detail detail = Detail::plain);

}  // namespace ecocompute
