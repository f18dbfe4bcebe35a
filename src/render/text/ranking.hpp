// The text that `advise` prints for a ranking: the formats of one model on one card.
#pragma once

#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "render/text/ranking_verdict.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// Formats that the asker named are all shown. Of the usual ones, a plain answer shows the few that
/// matter in the pick's engine, and among several rankings only the picks.
enum class RankedFormats { usual, named };

/// The ranking's table with the rows of a plain answer that has room for them all. Its one note, if
/// it has any, counts the others.
Table ranking_table(const Ranking& ranking, RankedFormats formats = RankedFormats::usual);

/// The ranking must not be empty.
std::string ranking_text(const Ranking& ranking, RankedFormats formats = RankedFormats::usual,
                         const Terminal& terminal = {}, Detail detail = Detail::plain);

}  // namespace ecocompute
