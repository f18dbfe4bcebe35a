// What a long context, already in the cache, adds to each step. See docs/advice.md.
#pragma once

#include "advice/advice.hpp"

namespace ecocompute {

/// The evidence stands for any context up to this many tokens.
inline constexpr int kShortContext = 2048;
inline constexpr int kLongestContext = 10'000'000;

/// Each step also reads the cache, which costs an arm the same as its `baseline`.
Figures at_context(const Figures& arm, const Figures& baseline, const Question& question,
                   int context);

/// Past a short context the delta shrinks towards zero and becomes a prediction. Its sign holds.
Advice at_context(Advice advice, int context);

}  // namespace ecocompute
