// What a long context, already in the cache, adds to each step. See docs/optimize.md.
#pragma once

#include "advice/advice.hpp"

namespace ecocompute {

/// Measurements are taken to hold for any context of up to this many tokens.
inline constexpr int kShortContext = 2048;
inline constexpr int kLongestContext = 10'000'000;

/// The figures of `arm` at a longer context. Each step then reads more of the KV cache, which adds
/// the same time and energy to the arm as to its `baseline`.
Figures at_context(const Figures& arm, const Figures& baseline, const Question& question,
                   int context);

/// The advice at a longer context. Past kShortContext the change in energy keeps its sign, but
/// shrinks towards zero and becomes a prediction.
Advice at_context(Advice advice, int context);

}  // namespace ecocompute
