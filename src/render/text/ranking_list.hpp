// The text that `advise` prints for several cards or models, each of which has a ranking.
#pragma once

#include <string>
#include <vector>

#include "render/text/ranking.hpp"

namespace ecocompute {

/// One ranking gives ranking_text. There must be at least one, and none may be empty. Every card,
/// model and format that was named has a row, even where that takes more than a screen.
std::string rankings_text(const std::vector<Ranking>& rankings,
                          RankedFormats formats = RankedFormats::usual,
                          const Terminal& terminal = {}, Detail detail = Detail::plain);

}  // namespace ecocompute
