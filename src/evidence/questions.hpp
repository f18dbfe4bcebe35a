// What newly stored rows allow one to ask.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "record/measurement.hpp"

namespace ecocompute {

inline constexpr std::size_t kMostQuestions = 4;

/// Commands, ready for a shell: advice on the rows' own conditions where they can inform it, else
/// how to list them.
std::vector<std::string> questions_on(const std::vector<record::Measurement>& rows);

}  // namespace ecocompute
