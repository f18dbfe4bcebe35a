// What one more token of prompt costs: the slope over --prompt-lengths.
#pragma once

#include <optional>
#include <string>

#include "analysis/results.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// The cost of a prompt token in one repeat. It is absent unless the arm ran at every prompt length
/// in that repeat, and the slope is above zero.
std::optional<TokenCost> prompt_token_cost(const Session& session, const std::string& arm,
                                           int repeat);

/// The figures are left out if any whole repeat has no slope above zero: to drop only that repeat
/// would raise the mean.
PromptCost prompt_cost(const Session& session, const std::string& arm);

}  // namespace ecocompute
