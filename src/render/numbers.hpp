// Figures, percentages and counts as every output writes them. An absent value gives an empty
// string, which leaves a table's cell blank.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.hpp"

namespace ecocompute {

/// With `digits` significant digits, and with no exponent below a billion: "1.88", "62.1", "1170".
std::string format_figure(std::optional<double> value, int digits = 3);
std::string format_figure(std::optional<Joules> energy, int digits = 3);

/// When a percentage keeps its decimal.
enum class Rounding {
  /// Always, as suits a measured figure in a table.
  tenths,
  /// Below 10%, as suits advice, which is rarely good to a tenth.
  estimate,
  /// Below 3%, where a whole number in a sentence would hide the sign or most of the figure.
  sentence,
};

/// Percentage points with no unit and no plus sign: "16.6", "-7.7".
std::string format_points(double percent, Rounding rounding = Rounding::tenths);
/// `rounding`, or tenths if it would make the two ends of the interval look the same.
Rounding rounding_for(const std::optional<Interval>& percent, Rounding rounding);
/// "+16.6%", "-7.7%".
std::string format_percent(std::optional<double> percent, Rounding rounding = Rounding::tenths);
/// "+14.3 to +19.0".
std::string format_interval(const std::optional<Interval>& percent,
                            Rounding rounding = Rounding::tenths);
/// "+16.6% (+14.3 to +19.0)", or the change alone if it has no interval.
std::string format_change(std::optional<double> percent, const std::optional<Interval>& interval,
                          Rounding rounding = Rounding::tenths);

/// A model's size: "1.8B", "235B".
std::string format_parameters(double params_b);
/// "1 session", "3 sessions".
std::string format_count(std::size_t count, std::string_view noun);

/// The functions above write a hyphen, as terminals and scripts expect. This sets true minus signs
/// for a page or a paper. Give it only figures, since it cannot tell them from a name such as "-1".
std::string with_minus_signs(std::string_view figures);

}  // namespace ecocompute
