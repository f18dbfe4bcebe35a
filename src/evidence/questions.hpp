// The commands that are suggested after an import.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "record/measurement.hpp"

namespace ecocompute {

inline constexpr std::size_t kMostQuestions = 4;

/// Commands that are ready for a shell: `advise` under the rows' own conditions where advice can
/// use the rows, and otherwise a `list` that shows them.
std::vector<std::string> questions_on(const std::vector<record::Measurement>& rows);

}  // namespace ecocompute
