// Figures and counts as the page words them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace ecocompute::page {

/// "+16.6%", "−7.7%", "+302%".
std::string percent_text(double percent);
/// "+14.3 to +19.0".
std::string interval_text(const Interval& percent);
/// "+16.6% (+14.3 to +19.0)".
std::string change_text(double percent, const std::optional<Interval>& interval);
/// "1.8B", "235B".
std::string size_text(double params_b);
/// Three digits, or nothing.
std::string figure_text(std::optional<double> value, int digits = 3);
/// "1 session", "3 sessions".
std::string count_text(std::size_t count, std::string_view noun);
/// The parts that are not empty, with dots between them.
std::string dotted(const std::vector<std::string>& parts);

}  // namespace ecocompute::page
