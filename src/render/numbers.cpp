#include "render/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace ecocompute {
namespace {

std::string format_signed_points(double percent, Rounding rounding) {
  return (percent < 0 ? "-" : "+") + format_points(std::abs(percent), rounding);
}

}  // namespace

std::string format_figure(std::optional<double> value, int digits) {
  if (!value || !std::isfinite(*value)) return "";
  const double size = std::abs(*value);
  if (size >= 1e9) return fmt::format("{:.3g}", *value);
  // What rounds up to a power of ten has that one's digits: 99.96 is "100", and not "100.0".
  const double least_rounded_up = 1 - (0.5 * std::pow(10, -digits));
  const int magnitude =
      size == 0 ? 0 : static_cast<int>(std::floor(std::log10(size / least_rounded_up)));
  return fmt::format("{:.{}f}", *value, std::clamp(digits - 1 - magnitude, 0, 9));
}

std::string format_figure(std::optional<Joules> energy, int digits) {
  return energy ? format_figure(energy->value(), digits) : "";
}

std::string format_points(double percent, Rounding rounding) {
  const double size = std::abs(percent);
  // Only a damaged file holds such a change, and it must not fill the line with digits.
  if (size >= 1e6) return fmt::format("{:.2g}", percent);
  // What rounds up to the bound is written like it: 9.96 is "10", and not "10.0".
  const bool has_decimal =
      rounding == Rounding::tenths || size < (rounding == Rounding::estimate ? 9.95 : 2.95);
  return fmt::format("{:.{}f}", percent, has_decimal ? 1 : 0);
}

Rounding rounding_for(const std::optional<Interval>& percent, Rounding rounding) {
  const bool ends_meet =
      percent && format_points(percent->low, rounding) == format_points(percent->high, rounding);
  return ends_meet ? Rounding::tenths : rounding;
}

std::string format_percent(std::optional<double> percent, Rounding rounding) {
  if (!percent) return "";
  const std::string points = format_signed_points(*percent, rounding);
  return (points == "-0.0" ? "0.0" : points) + "%";
}

std::string format_interval(const std::optional<Interval>& percent, Rounding rounding) {
  if (!percent) return "";
  return format_signed_points(percent->low, rounding) + " to " +
         format_signed_points(percent->high, rounding);
}

std::string format_change(std::optional<double> percent, const std::optional<Interval>& interval,
                          Rounding rounding) {
  if (!percent || !interval) return format_percent(percent, rounding);
  return format_percent(percent, rounding) + " (" + format_interval(interval, rounding) + ")";
}

std::string format_parameters(double params_b) {
  return fmt::format("{:.{}g}B", params_b, params_b < 9.95 ? 2 : (params_b < 999.5 ? 3 : 5));
}

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string with_minus_signs(std::string_view figures) {
  std::string typeset;
  for (std::size_t at = 0; at < figures.size(); ++at) {
    const bool starts_word = at == 0 || figures[at - 1] == ' ' || figures[at - 1] == '(';
    const bool is_sign = figures[at] == '-' && starts_word && at + 1 < figures.size() &&
                         std::isdigit(static_cast<unsigned char>(figures[at + 1])) != 0;
    typeset += is_sign ? std::string_view("−") : figures.substr(at, 1);
  }
  return typeset;
}

}  // namespace ecocompute
