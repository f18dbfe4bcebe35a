// Commands that put a question, or a wider one, to `advise` or to `optimize`.
#pragma once

#include <string>

#include "advice/question.hpp"

namespace ecocompute {

/// The command that sizes a fleet for the question's rate, in the question's engine.
std::string fleet_command(const Question& question);

/// The command that ranks the formats for the question, in its engine if it has one. With no size,
/// it ranks the common sizes of models.
std::string ranking_command(const Question& question);

}  // namespace ecocompute
